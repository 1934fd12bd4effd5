package tf2nnpkg

import (
	"context"
	"maps"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/quantize"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// observe shows the quantiser every value of one run in float32.
func (c *calibrator) observe(ctx context.Context, float32 *infer.Session, s *sample) error {
	if c.quantizer == nil {
		return nil
	}
	for i, v := range c.graph.Inputs {
		c.quantizer.Observe(v, s.Inputs[i])
	}
	_, err := float32.Watch(ctx, func(node *ir.Node, results []*tensor.Tensor) {
		for i, v := range node.Outputs {
			c.quantizer.Observe(v, results[i])
		}
	}, s.Inputs...)
	return err
}

// asPlaced gives the graph as the package would have it at this moment of the search.
// Without a quantiser that is the graph itself, and the result has no maps.
func (c *calibrator) asPlaced(ctx context.Context) (*quantize.Result, error) {
	if c.quantizer == nil {
		return &quantize.Result{Graph: c.graph}, nil
	}
	kept := maps.Clone(c.evidence.Float32)
	maps.Copy(kept, c.onTrial)
	result, err := c.quantizer.Apply(ctx, kept)
	if err != nil {
		return nil, c.blame(err)
	}
	return result, nil
}

// withPlaced opens that graph on the emulator.
func (c *calibrator) withPlaced(ctx context.Context, use func(*infer.Session) error) error {
	placed, err := c.asPlaced(ctx)
	if err != nil {
		return err
	}
	return c.withSession(ctx, c.emulator, placed.Graph, use)
}

// isQuantized reports whether a node's weights are rounded, as things stand.
func (c *calibrator) isQuantized(node *ir.Node) bool {
	return c.quantizer != nil && c.evidence.Float32[node] == "" && c.quantizer.Changes(node)
}

const (
	// int8Saving is the part of a product's time on the CPU that integers save.
	int8Saving = 0.7
	// priceOfAByte, in picoseconds, makes the smaller package win where the times are alike.
	priceOfAByte = 100
)

// quantizingGains gives what keeping each candidate in float32 would lose, apart from its time on NNPA.
func (c *calibrator) quantizingGains(candidates []*ir.Node, times map[*ir.Node]machine.NodeEstimate) []float64 {
	gains := make([]float64, len(candidates))
	for i, node := range candidates {
		if !c.isQuantized(node) {
			continue
		}
		if c.quantizer.Multiplies(node) {
			gains[i] = int8Saving * float64(times[node].OnCPU)
		}
		for _, v := range node.Inputs {
			if v.IsConstant() {
				gains[i] += float64(priceOfAByte * v.Bytes())
			}
		}
	}
	return gains
}

// magnification is how many times larger an error is made, to see which decisions it comes close to changing.
const magnification = 4

// magnified gives results whose errors are that much larger. Few rows hold too few changed decisions to show how
// many will change on others, but they hold about that many times more decisions that come so close.
func magnified(got, want []*tensor.Tensor) []*tensor.Tensor {
	results := make([]*tensor.Tensor, len(got))
	for i, t := range got {
		results[i] = t
		if t.DType() != tensor.Float32 || tensors.Len(t) != tensors.Len(want[i]) {
			continue
		}
		results[i] = tensors.Clone(t)
		values := tensors.F32(results[i])
		for at, exact := range tensors.F32(want[i]) {
			if values[at] != exact {
				values[at] = exact + float32(magnification*(values[at]-exact))
			}
		}
	}
	return results
}
