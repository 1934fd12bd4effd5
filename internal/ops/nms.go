package ops

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// NonMaxSuppression picks boxes by falling score, and drops or weakens those that overlap a picked one.
// It gives their indices and scores.
type NonMaxSuppression struct{}

func (NonMaxSuppression) Name() string { return "NonMaxSuppression" }

func (NonMaxSuppression) Infer(in []*ir.Value) ([]ir.Type, error) {
	err := expect(in, operand{"the box list", f32, 2}, operand{"the score list", f32, 1}, operand{"max_output_size", i32, 0},
		operand{"iou_threshold", f32, 0}, operand{"score_threshold", f32, 0}, operand{"soft_nms_sigma", f32, 0})
	if err != nil {
		return nil, err
	}
	if !agree(in[0].Shape[1], 4) || !agree(in[0].Shape[0], in[1].Shape[0]) {
		return nil, fmt.Errorf("the boxes %v do not fit the scores %v", in[0].Shape, in[1].Shape)
	}
	if t := in[3].Tensor(); t != nil && !(scalar(t) >= 0 && scalar(t) <= 1) {
		return nil, fmt.Errorf("iou_threshold is %v, and must be from 0 to 1", scalar(t))
	}
	shape := tensor.Shape{unknown}
	if allConstant(in) {
		shape[0] = len(suppress(dataOf(in)))
	}
	return []ir.Type{{DType: tensor.Int32, Shape: shape}, {DType: tensor.Float32, Shape: shape}}, nil
}

func (NonMaxSuppression) Eval(in, out []*tensor.Tensor) error {
	for i, picked := range suppress(in) {
		tensors.Cast[int32](out[0].Bytes())[i], tensors.F32(out[1])[i] = int32(picked.index), picked.score
	}
	return nil
}

type candidate struct {
	index    int
	score    float32
	compared int // with this many of the picked boxes
}

func byScore(a, b candidate) int { return cmp.Or(cmp.Compare(a.score, b.score), b.index-a.index) }

func suppress(in []*tensor.Tensor) (picked []candidate) {
	boxes, limit := tensors.F32(in[0]), tensors.Ints(in[2])[0]
	maxOverlap, minScore, sigma := tensors.F32(in[3])[0], tensors.F32(in[4])[0], tensors.F32(in[5])[0]
	var queue []candidate // best last
	for i, score := range tensors.F32(in[1]) {
		if score > minScore {
			queue = append(queue, candidate{index: i, score: score})
		}
	}
	slices.SortFunc(queue, byScore)
	for len(queue) > 0 && len(picked) < limit {
		next := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		before, dropped := next.score, false
		for j := len(picked) - 1; j >= next.compared && !dropped; j-- {
			overlap := intersectionOverUnion(boxes[4*next.index:], boxes[4*picked[j].index:])
			if sigma > 0 {
				next.score *= float32(math.Exp(float64(-0.5 / sigma * overlap * overlap)))
			}
			dropped = sigma <= 0 && overlap > maxOverlap || !(next.score > minScore) // NaN too
		}
		switch next.compared = len(picked); {
		case dropped:
		case next.score == before:
			picked = append(picked, next)
		default:
			at, _ := slices.BinarySearchFunc(queue, next, byScore)
			queue = slices.Insert(queue, at, next)
		}
	}
	return picked
}

func intersectionOverUnion(a, b []float32) float32 {
	areaA, areaB, shared := float32(1), float32(1), float32(1)
	for axis := range 2 {
		lowA, highA := min(a[axis], a[axis+2]), max(a[axis], a[axis+2])
		lowB, highB := min(b[axis], b[axis+2]), max(b[axis], b[axis+2])
		areaA, areaB = float32(areaA*(highA-lowA)), float32(areaB*(highB-lowB))
		shared = float32(shared * max(min(highA, highB)-max(lowA, lowB), 0))
	}
	if areaA <= 0 || areaB <= 0 {
		return 0
	}
	return shared / (areaA + areaB - shared)
}
