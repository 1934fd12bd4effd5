package passes

import (
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	m "github.com/tf2nnpkg/tf2nnpkg/internal/match"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// fuseActivation moves a ReLU into the op before it.
func fuseActivation(r *build.Rewriter, node *ir.Node) []*ir.Value {
	unary, ok := node.Op.(ops.Unary)
	if !ok || unary.Kind != ops.Relu && unary.Kind != ops.Relu6 || node.Inputs[0].DType != tensor.Float32 {
		return nil
	}
	x, wrap := underReshape(r, node.Inputs[0])
	if x.Node == nil || !r.ReadOnce(x) {
		return nil
	}
	before, ok := x.Node.Op.(ops.Activated)
	if !ok || before.Activation() != ops.Linear {
		return nil
	}
	var fused ir.Op
	switch act := ops.Activation(unary.Kind); op := before.(type) {
	case ops.Conv:
		fused = ops.Conv{Window: op.Window, Act: act}
	case ops.Depthwise:
		fused = ops.Depthwise{Window: op.Window, Act: act}
	case ops.Dense:
		fused = ops.Dense{Act: act}
	case ops.ScaleShift:
		fused = ops.ScaleShift{Act: act}
	case ops.Binary:
		if !slices.Contains([]ops.BinaryKind{ops.Add, ops.Sub, ops.Mul}, op.Kind) {
			return nil
		}
		fused = ops.Binary{Kind: op.Kind, Act: act}
	}
	return wrap(r.One(fused, x.Node.Inputs...))
}

// recogniseActivations finds the activations that TensorFlow spells with several ops.
func recogniseActivations(r *build.Rewriter, node *ir.Node) []*ir.Value {
	op, ok := node.Op.(ops.Binary)
	if !ok || node.Outputs[0].DType != tensor.Float32 {
		return nil
	}
	var x *ir.Value
	var slope float64
	some, same, one := m.Any(&x), m.Same(&x), m.Number(1)
	var raised ir.Op
	switch v := node.Outputs[0]; {
	case op.Kind == ops.Minimum && m.Binary(ops.Minimum, m.Unary(ops.Relu, some), m.Number(6))(v),
		op.Kind == ops.Maximum && m.Binary(ops.Maximum, m.Either(m.Binary(ops.Minimum, some, m.Number(6)), m.Unary(ops.Relu6, some)), m.Number(0))(v):
		raised = ops.Unary{Kind: ops.Relu6}
	case op.Kind == ops.Maximum && m.Binary(ops.Maximum, some, m.Number(0))(v):
		raised = ops.Unary{Kind: ops.Relu}
	case op.Kind == ops.Maximum && m.Binary(ops.Maximum, some, m.Mul(same, m.Scalar(&slope)))(v) && slope > 0 && slope < 1:
		raised = ops.LeakyRelu{Alpha: float32(slope)}
	case op.Kind != ops.Mul:
	case m.Mul(some, m.Unary(ops.Sigmoid, same))(v):
		raised = ops.Unary{Kind: ops.Swish}
	case m.Mul(some, m.Unary(ops.Tanh, m.Unary(ops.Softplus, same)))(v):
		raised = ops.Unary{Kind: ops.Mish}
	case m.Product(r, 0.5, some, m.Either(
		m.Unary(ops.Erfc, m.Product(r, -1/math.Sqrt2, same)), m.Add(one, m.Unary(ops.Erf, m.Product(r, 1/math.Sqrt2, same)))))(v):
		raised = ops.Unary{Kind: ops.Gelu}
	case m.Product(r, 0.5, some, m.Add(one, m.Unary(ops.Tanh,
		m.Product(r, math.Sqrt2/math.SqrtPi, m.Add(same, m.Product(r, 0.044715, same, same, same))))))(v):
		raised = ops.Unary{Kind: ops.GeluTanh}
	}
	if raised == nil || len(x.Shape) != len(node.Outputs[0].Shape) {
		return nil
	}
	return result(r.One(raised, x))
}
