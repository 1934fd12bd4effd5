package circle

import (
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// detectionName is that of the custom operator with which TensorFlow Lite's SSD models end.
const detectionName = "TFLite_Detection_PostProcess"

// detection is that operator with its options.
type detection struct {
	*foreignOperator
	numbers map[string]float64
}

// readDetection gives the boxes, the classes, the scores and the count of what is found in one image.
// The rows past the count are zeros.
func readDetection(o *foreignOperator) []*ir.Value {
	const encodingsInput, scoresInput, anchorsInput = 0, 1, 2
	const listRank = 3 // images, boxes, and numbers for each
	numbers, err := parseFlexNumbers(o.customOptions)
	build.Check(err)
	d := detection{foreignOperator: o, numbers: numbers}
	oneImage := func(input int) *ir.Value { return o.CheckedSqueeze(o.ranked(input, listRank), 0) }
	boxes := d.decodeBoxes(oneImage(encodingsInput), o.ranked(anchorsInput, matrixRank))
	scores := oneImage(scoresInput)

	classes := d.limit("num_classes")
	background := scores.Shape[1] - classes
	if background != 0 && background != 1 {
		build.Fail("it has %d classes, and the scores %v", classes, scores.Type)
	}
	if d.limit("max_classes_per_detection") != 1 {
		build.Fail("several classes for one box are not supported; export it with max_classes_per_detection 1")
	}
	scores = o.Narrow(scores, 1, background, classes)
	suppress := d.suppressBestClasses
	if numbers["use_regular_nms"] != 0 {
		suppress = d.suppressEachClass
	}
	found := suppress(boxes, scores)
	return []*ir.Value{found.Boxes, found.Classes, found.Scores, o.Cast(found.Count, tensor.Float32)}
}

// limit reads an option that counts boxes or classes.
func (d detection) limit(name string) int {
	number := d.numbers[name]
	if !(number >= 1 && number <= limits.TensorBytes) {
		build.Fail("its option %s is %v, and must be positive", name, number)
	}
	return int(number)
}

// decodeBoxes gives corners. An anchor is a centre and a size, and an encoding says how a box differs from it.
func (d detection) decodeBoxes(encodings, anchors *ir.Value) *ir.Value {
	const centreColumn, sizeColumn, pair = 0, 2, 2
	unscaled := func(column int, first, second string) *ir.Value {
		scales, err := tensor.New([]float32{float32(d.numbers[first]), float32(d.numbers[second])}, pair)
		build.Check(err)
		return d.Div(d.Narrow(encodings, 1, column, pair), d.Constant(scales))
	}
	anchorCentres := d.Narrow(anchors, 1, centreColumn, pair)
	anchorSizes := d.Narrow(anchors, 1, sizeColumn, pair)
	centres := d.Add(d.Mul(unscaled(centreColumn, "y_scale", "x_scale"), anchorSizes), anchorCentres)
	sizes := d.Mul(d.Unary(ops.Exp, unscaled(sizeColumn, "h_scale", "w_scale")), anchorSizes)
	halves := d.With(ops.Div, sizes, 2)
	return d.Concat(1, d.Sub(centres, halves), d.Add(centres, halves))
}

// thresholds gives those of compose.Suppression. Here a score that equals its threshold passes.
func (d detection) thresholds() (overlap, score *ir.Value) {
	least := math.Nextafter32(float32(d.numbers["nms_score_threshold"]), -math.MaxFloat32)
	if least < 0 {
		least = min(least, -0x1p-126) // a subnormal number could be flushed to zero
	}
	return d.Scalar(tensor.Float32, d.numbers["nms_iou_threshold"]), d.Scalar(tensor.Float32, float64(least))
}

// suppressBestClasses ranks each box by its best class alone.
func (d detection) suppressBestClasses(boxes, scores *ir.Value) compose.Detections {
	total := d.Ints(d.limit("max_detections"))
	settings := compose.Suppression{Limit: total}
	settings.Overlap, settings.Threshold = d.thresholds()
	kept, keptScores, count := d.Suppress(boxes, d.Reduce(ops.Max, scores, false, 1), settings)
	classes := d.Cast(d.One(ops.ArgMax{Axis: 1, Index: tensor.Int32}, scores), tensor.Float32)
	filled := func(rows *ir.Value) *ir.Value {
		shape := append([]int{1, d.limit("max_detections")}, rows.Shape[1:]...)
		return d.Reshape(d.Fit(rows, 0, total), shape...)
	}
	return compose.Detections{
		Boxes:   filled(d.Gather(boxes, 0, kept)),
		Scores:  filled(keptScores),
		Classes: filled(d.Gather(classes, 0, kept)),
		Count:   d.Reshape(count, 1),
	}
}

func (d detection) suppressEachClass(boxes, scores *ir.Value) compose.Detections {
	const perClassOption, defaultPerClass = "detections_per_class", 100
	perClass := defaultPerClass
	if _, isGiven := d.numbers[perClassOption]; isGiven {
		perClass = d.limit(perClassOption)
	}
	settings := compose.ClassSuppression{PerClass: d.Ints(perClass), Total: d.Ints(d.limit("max_detections"))}
	settings.Overlap, settings.Threshold = d.thresholds()
	sharedBoxes := d.ExpandDims(d.ExpandDims(boxes, 1), 0)
	return d.SuppressByClass(sharedBoxes, d.ExpandDims(scores, 0), settings, d.MapRows)
}
