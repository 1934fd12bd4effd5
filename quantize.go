package tf2nnpkg

import (
	"context"
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/quantize"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/passes"
)

// QuantizeMode says what a package holds in 8 bits. It is a string, so a setting can be assigned to it.
type QuantizeMode = string

// The ways to quantise. With either, the inputs and outputs keep their types.
const (
	// QuantizeWeights stores the weights as int8, and needs no data. The arithmetic stays that of floats.
	QuantizeWeights QuantizeMode = "weights"
	// QuantizeInt8 also computes in int8. It needs calibration data, unless the graph has FakeQuant nodes.
	QuantizeInt8 QuantizeMode = "int8"
)

// Quantization says what the compiler has quantised.
type Quantization struct {
	Mode QuantizeMode `json:"mode"`
	// Int8Ops counts the ops that compute in int8, and Int8Share is their share of the multiply-accumulates.
	Int8Ops   int     `json:"int8_ops"`
	Int8Share float64 `json:"int8_share"`
	// WeightOps counts the ops that compute in floats, from weights that are stored as int8.
	WeightOps int `json:"weight_ops"`
}

func (j job) checkQuantize() error {
	if !slices.Contains([]QuantizeMode{"", QuantizeWeights, QuantizeInt8}, j.Quantize) {
		return fault.Errorf(ErrOption, "%q is no way to quantise; the ways are weights and int8", j.Quantize)
	}
	return nil
}

// newQuantizer gives nil unless the model is to be quantised.
func (t *translation) newQuantizer() (*quantize.Quantizer, error) {
	if t.Quantize == "" {
		return nil, nil
	}
	q := quantize.New(t.placed.Graph, t.placed.Target, t.Quantize == QuantizeInt8)
	if t.Quantize == QuantizeInt8 && !t.Calibrate.hasData() && !q.HasGivenRanges() {
		err := fault.Errorf(ErrOption, "to compute in int8 it needs the ranges of its values, and no FakeQuant node "+
			"states them; give real inputs to calibrate on, or quantise only the weights")
		return nil, t.blame(fault.Advise(err, fault.Calibrate.To(t.keyed("FILE")), fault.Quantize.To(QuantizeWeights)))
	}
	return q, nil
}

// keyed starts a setting with the signature's key, if there is one.
func (t *translation) keyed(setting string) string {
	if t.key == "" {
		return setting
	}
	return t.key + ":" + setting
}

// applyQuantizer replaces the placed graph with its quantised form, and gives what the user should know of that.
func (t *translation) applyQuantizer(ctx context.Context) ([]warning, error) {
	if t.quantizer == nil {
		return nil, nil
	}
	result, err := t.quantizer.Apply(ctx, t.placed.Evidence.Float32)
	if err != nil {
		return nil, t.blame(err)
	}
	warnings := t.quantizeWarnings(result)
	t.placed.Graph = result.Graph
	t.placed.Evidence = passes.Evidence{Workloads: []passes.Workload{translateWorkload(t.placed.Workload(), result)}}
	return warnings, nil
}

// translateWorkload gives a workload of the graph of floats as one of the quantised graph.
func translateWorkload(old passes.Workload, result *quantize.Result) passes.Workload {
	w := passes.Workload{Shapes: map[*ir.Value]tensor.Shape{}, Runs: map[*ir.Node]int{}}
	for fresh, v := range result.Values {
		if shape, isGiven := old.Shapes[v]; isGiven {
			w.Shapes[fresh] = shape
		}
	}
	for fresh, node := range result.Nodes {
		w.Runs[fresh] = old.RunsOf(node)
	}
	return w
}

func (t *translation) quantizeWarnings(result *quantize.Result) (warnings []warning) {
	if lacking := result.WithoutRange; len(lacking) > 0 && !t.Calibrate.hasData() {
		text := fmt.Sprintf("%s computes in floats, since no FakeQuant node states the ranges of its values "+
			"(%d ops in all); give real inputs to calibrate on", ops.Describe(lacking[0]), len(lacking))
		warnings = append(warnings, warning{text: text, advice: fault.Calibrate.To(t.keyed("FILE"))})
	}
	if !quantize.Any(result.Graph, quantize.IsQuantized) && len(t.placed.Evidence.Float32) == 0 {
		warnings = append(warnings, warning{text: "nothing was quantised: the model has too few weights in float32"})
	}
	return warnings
}

// summariseQuantization gives nil unless the model was to be quantised.
func (t *translation) summariseQuantization() *Quantization {
	if t.Quantize == "" {
		return nil
	}
	summary := &Quantization{Mode: t.Quantize}
	workload := t.placed.Workload()
	var all, inIntegers float64
	ops.Walk(t.placed.Graph, func(node *ir.Node) {
		macs := float64(workload.MACsOf(node))
		all += macs
		if _, isInteger := node.Op.(ops.Quantized); isInteger {
			summary.Int8Ops++
			inIntegers += macs
		}
		if quantize.HasStoredWeights(node) {
			summary.WeightOps++
		}
	})
	summary.Int8Share = inIntegers / max(all, 1)
	return summary
}
