package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// pass is a link whose operands have no places yet.
type pass struct {
	kernel.Link
	operands []*ir.Value
	result   *ir.Value
}

func isReadBy(passes []pass, v *ir.Value) bool {
	return slices.ContainsFunc(passes, func(p pass) bool { return slices.Contains(p.operands, v) })
}

// passesOf gives the passes of a chain's nodes. Where one function does the work of several, and rounds as they do,
// it takes their place.
func passesOf(nodes []*ir.Node) []pass {
	passes := make([]pass, len(nodes))
	for i, node := range nodes {
		link, operands, _ := linkOf(node)
		passes[i] = withConstantBound(pass{link, operands, node.Outputs[0]})
	}
	passes = mergeRectifiers(passes)
	for i := 0; i < len(passes); i++ {
		passes = mergeBounds(passes, i)
		passes = mergeLevel(passes, i)
	}
	return passes
}

// withConstantBound makes a Clamp of a maximum or a minimum with one number.
func withConstantBound(p pass) pass {
	if p.Function != kernel.Maximum && p.Function != kernel.Minimum {
		return p
	}
	for side, v := range p.operands {
		if !v.IsConstant() || v.DType != tensor.Float32 || v.Shape.Elements() != 1 {
			continue
		}
		bound := tensors.F32(v.Tensor())[0]
		if bound != bound {
			continue
		}
		if p.Function == kernel.Maximum {
			p.Params.Low = bound
		} else {
			p.Params.High = bound
		}
		p.Function = kernel.Clamp
		p.operands = p.operands[1-side:][:1]
		break
	}
	return p
}

// feedsOnlyNext reports whether a pass's result goes to the next, which has the given function, and to no other.
func feedsOnlyNext(passes []pass, i int, next kernel.Function) bool {
	return i+1 < len(passes) && passes[i+1].Function == next &&
		isReadBy(passes[i+1:i+2], passes[i].result) && !isReadBy(passes[i+2:], passes[i].result)
}

// mergeBounds lets a pass that has bounds apply those of the Clamps after it.
func mergeBounds(passes []pass, i int) []pass {
	for passes[i].Function <= kernel.Clamp && feedsOnlyNext(passes, i, kernel.Clamp) {
		own, next := &passes[i].Params, passes[i+1].Params
		own.Low = min(max(own.Low, next.Low), next.High)
		own.High = min(max(own.High, next.Low), next.High)
		passes[i].result = passes[i+1].result
		passes = slices.Delete(passes, i+1, i+2)
	}
	return passes
}

// mergeLevel joins the sum, the floor and the product with which a quantisation ends.
func mergeLevel(passes []pass, i int) []pass {
	isLevel := passes[i].Function == kernel.Add && passes[i].Params == kernel.Unbounded &&
		feedsOnlyNext(passes, i, kernel.Floor) && feedsOnlyNext(passes, i+1, kernel.Mul)
	if !isLevel {
		return passes
	}
	floor, product := passes[i+1].result, passes[i+2]
	step := product.operands[1-slices.Index(product.operands, floor)]
	if step == floor || product.Params != kernel.Unbounded {
		return passes
	}
	passes[i].Function = kernel.Level
	passes[i].operands = append(slices.Clip(passes[i].operands), step)
	passes[i].result = product.result
	return slices.Delete(passes, i+1, i+3)
}
