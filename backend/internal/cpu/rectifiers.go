package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// mergeRectifiers makes one pass of each PReLU that is spelt in several.
func mergeRectifiers(passes []pass) []pass {
	for i := range passes {
		p := &passes[i]
		if operands := selectedSlope(passes, *p); operands != nil {
			p.Function = kernel.Sloped
			p.operands = operands
		}
		if operands := addedSlope(passes, *p); operands != nil {
			p.Function = kernel.SlopedByAbs
			p.operands = operands
		}
	}
	for i := len(passes) - 2; i >= 0; i-- {
		if !isReadBy(passes[i+1:], passes[i].result) {
			passes = slices.Delete(passes, i, i+1)
		}
	}
	return passes
}

// operandsOf gives the operands of the pass that computes a value, if it has the given function and parameters.
func operandsOf(passes []pass, v *ir.Value, function kernel.Function, params kernel.Params) []*ir.Value {
	for _, p := range passes {
		if p.result == v && p.Function == function && p.Params == params {
			return p.operands
		}
	}
	return nil
}

// bothOrders gives a pair as it is and swapped, or nothing for nil.
func bothOrders(pair []*ir.Value) [][2]*ir.Value {
	if pair == nil {
		return nil
	}
	return [][2]*ir.Value{{pair[0], pair[1]}, {pair[1], pair[0]}}
}

func factorsOf(passes []pass, v *ir.Value) [][2]*ir.Value {
	return bothOrders(operandsOf(passes, v, kernel.Mul, kernel.Unbounded))
}

// selectedSlope gives x and a, if a pass ends select(x > 0, x, x * a).
func selectedSlope(passes []pass, p pass) []*ir.Value {
	if p.Function != kernel.Select {
		return nil
	}
	x := p.operands[1]
	compared := operandsOf(passes, p.operands[0], kernel.Greater, kernel.Unbounded)
	if compared == nil || compared[0] != x || !isZero(compared[1]) {
		return nil
	}
	for _, factors := range factorsOf(passes, p.operands[2]) {
		if factors[0] == x {
			return factors[:]
		}
	}
	return nil
}

func isZero(v *ir.Value) bool {
	return v.IsConstant() && v.DType == tensor.Float32 && v.Shape.Elements() == 1 && tensors.F32(v.Tensor())[0] == 0
}

// addedSlope gives x, a and b, if a pass ends relu(x) + (x - |x|) * a * b.
func addedSlope(passes []pass, p pass) []*ir.Value {
	if p.Function != kernel.Add || p.Params != kernel.Unbounded {
		return nil
	}
	for _, terms := range bothOrders(p.operands) {
		x := operandsOf(passes, terms[0], kernel.Clamp, boundsOf(ops.Activation(ops.Relu)))
		if x == nil {
			continue
		}
		for _, outer := range factorsOf(passes, terms[1]) {
			for _, inner := range factorsOf(passes, outer[0]) {
				if isLessItsMagnitude(passes, inner[0], x[0]) {
					return []*ir.Value{x[0], inner[1], outer[1]}
				}
			}
		}
	}
	return nil
}

// isLessItsMagnitude reports whether v is x - |x|.
func isLessItsMagnitude(passes []pass, v, x *ir.Value) bool {
	terms := operandsOf(passes, v, kernel.Sub, kernel.Unbounded)
	if terms == nil || terms[0] != x {
		return false
	}
	return slices.Contains(operandsOf(passes, terms[1], kernel.Abs, kernel.Unbounded), x)
}
