package tf2nnpkg

import (
	"cmp"
	"context"
	"math/bits"
	"strconv"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/quantize"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// All the results of a run would not fit in memory, so an op's error is measured on an excerpt of each.
const (
	excerptElements = 1024
	// excerptStride is a prime larger than any tensor, so its multiples are spread over every axis.
	excerptStride = 2654435761
)

// turn is one time that a value is computed.
type turn struct {
	value  *ir.Value
	number uint
}

// measureOps gives the error of each op's results in one run.
func (c *calibrator) measureOps(ctx context.Context, s *sample) ([]record.OpError, error) {
	if len(c.inexact()) == 0 {
		return nil, nil
	}
	c.progress("the error of each op")
	placed, err := c.asPlaced(ctx)
	if err != nil {
		return nil, err
	}
	want := map[turn]*tensor.Tensor{}
	err = c.watchExcerpts(ctx, c.float32, c.graph, s, func(at turn, excerpt *tensor.Tensor) { want[at] = excerpt })
	if err != nil {
		return nil, err
	}
	sums := map[*ir.Value]*accuracy.Errors{}
	err = c.watchExcerpts(ctx, c.emulator, placed.Graph, s, func(at turn, excerpt *tensor.Tensor) {
		if c.quantizer != nil && !isInexact(at.value.Node) {
			return // it passes its error on, and a list of all would be a large part of a small package
		}
		if sums[at.value] == nil {
			sums[at.value] = &accuracy.Errors{}
		}
		exact := want[turn{cmp.Or(placed.Values[at.value], at.value), at.number}]
		if exact != nil {
			sums[at.value].Add(accuracy.CompareAtAnyScale(excerpt, exact))
		}
	})
	return worstByOp(placed.Graph, sums), err
}

func isInexact(node *ir.Node) bool {
	return node != nil && (node.Device == ir.NNPA || quantize.Rounds(node) || quantize.HasStoredWeights(node))
}

// watchExcerpts shows an excerpt of each result. Of a loop, it shows the turns 1, 2, 4, 8 and so on.
func (c *calibrator) watchExcerpts(
	ctx context.Context, system *infer.System, g *ir.Graph, s *sample, show func(turn, *tensor.Tensor),
) error {
	turns := map[*ir.Node]uint{}
	for i, v := range g.Inputs {
		show(turn{v, 1}, excerptOf(s.Inputs[i]))
	}
	watch := func(node *ir.Node, results []*tensor.Tensor) {
		turns[node]++
		if bits.OnesCount(turns[node]) != 1 {
			return
		}
		for i, v := range node.Outputs {
			excerpt := excerptOf(results[i])
			if v.Quant != nil {
				excerpt = ops.RealValues(excerpt, v.Quant)
			}
			show(turn{v, turns[node]}, excerpt)
		}
	}
	return c.withSession(ctx, system, g, func(session *infer.Session) error {
		_, err := session.Watch(ctx, watch, s.Inputs...)
		return err
	})
}

func excerptOf(t *tensor.Tensor) *tensor.Tensor {
	count, size := tensors.Len(t), t.DType().Size()
	if count <= excerptElements {
		return tensors.Clone(t)
	}
	excerpt := tensors.Zeros(t.DType(), tensor.Shape{excerptElements})
	for i := range excerptElements {
		at := i * excerptStride % count
		if t.DType() == tensor.String {
			excerpt.SetString(i, tensors.StringAt(t, at))
			continue
		}
		copy(excerpt.Bytes()[i*size:], t.Bytes()[at*size:][:size])
	}
	return excerpt
}

// worstByOp lists the ops that have an error, in order.
func worstByOp(g *ir.Graph, sums map[*ir.Value]*accuracy.Errors) (listed []record.OpError) {
	places := map[record.OpKey]int{}
	ops.Walk(g, func(node *ir.Node) {
		for _, v := range node.Outputs {
			if sums[v] == nil || sums[v].RelativeError() == 0 {
				continue
			}
			key := record.KeyOf(node)
			if _, isListed := places[key]; !isListed {
				places[key] = len(listed)
				listed = append(listed, record.OpError{OpKey: key})
			}
			entry := &listed[places[key]]
			entry.Error = max(entry.Error, shortened(sums[v].RelativeError()))
		}
	})
	return listed
}

// shortened drops the digits that an excerpt cannot support.
func shortened(x float64) float64 {
	const digits = 3
	short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64) // it is a number
	return short
}
