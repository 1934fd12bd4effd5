package build

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

const (
	// Constants up to internedBytes are the same value when they are equal.
	internedBytes = 256
	// Results above eagerBytes are computed only when they are read.
	eagerBytes = 16 << 10
	// A result may be grownBytes, or growth times its inputs: beyond that it is cheaper to compute than to store.
	grownBytes = 1 << 20
	growth     = 8
	// A chain of deferred constants is cut at maxDeferrals, since reading its end recomputes all of it.
	maxDeferrals = 6
	// Folding gives up on an op past maxFoldedMACs, and on the graph once it holds maxFoldedBytes.
	maxFoldedMACs  = 1 << 24
	maxFoldedBytes = 1 << 30
)

// Pool holds the constants of graphs that are built together, so that folding the same thing twice gives one value.
type Pool struct {
	// KeepProducts leaves matrix products unfolded, so that the first step of a recurrent cell looks like the others.
	KeepProducts bool

	ctx       context.Context
	interned  map[string]*ir.Value
	zeros     map[ir.TypeKey]*ir.Value
	folded    map[Key]folding
	deferrals map[*ir.Value]int
	heldBytes int
	rewritten int
	// latest is the graph that was last rewritten, whose constants need no adopting.
	latest *ir.Graph
}

// folding holds on to its inputs, since a Key may have only their addresses.
type folding struct{ in, results []*ir.Value }

// NewPool makes an empty Pool.
func NewPool() *Pool {
	return &Pool{
		ctx:       context.Background(),
		interned:  map[string]*ir.Value{},
		zeros:     map[ir.TypeKey]*ir.Value{},
		folded:    map[Key]folding{},
		deferrals: map[*ir.Value]int{},
	}
}

// Constant makes a value of a tensor.
func (p *Pool) Constant(t *tensor.Tensor) *ir.Value {
	if len(t.Bytes()) > internedBytes || t.DType() == tensor.String {
		return ir.Constant(t)
	}
	key := append(make([]byte, 0, 2*internedBytes), byte(t.DType()), byte(len(t.Shape())))
	key = append(key, tensors.Cast[byte](t.Shape())...)
	key = append(key, t.Bytes()...)
	v := p.interned[string(key)]
	if v == nil {
		v = ir.Constant(t)
		p.interned[string(key)] = v
	}
	return v
}

// adopt gives the pool's own value for a constant from elsewhere.
func (p *Pool) adopt(v *ir.Value) *ir.Value {
	if v.Bytes() > internedBytes || v.DType == tensor.String || v.Quant != nil || v.Stored != nil {
		return v
	}
	return p.Constant(v.Tensor())
}

// Key is the same for the same op on the same values.
type Key struct {
	op    ir.Op
	first [3]*ir.Value
	// rest spells what cannot be compared as it is.
	rest string
}

// KeyOf makes a Key.
func KeyOf(op ir.Op, in []*ir.Value) (key Key) {
	var rest []byte
	if reflect.TypeOf(op).Comparable() {
		key.op = op
	} else {
		rest = fmt.Appendf(rest, "%T%v", op, op)
	}
	held := copy(key.first[:], in)
	for _, v := range in[held:] {
		rest = fmt.Appendf(rest, " %p", v)
	}
	key.rest = string(rest)
	return key
}

// known gives an op's results if they can be had without running the model.
func (p *Pool) known(op ir.Op, in []*ir.Value, types []ir.Type) []*ir.Value {
	inBytes, outBytes := 0, 0
	for _, t := range types {
		if !t.Shape.Static() {
			return nil
		}
		outBytes += t.Bytes()
	}
	if outBytes == 0 && !mayNotFit(op, in) {
		return p.constants(allocate(types), types)
	}
	for _, v := range in {
		if !v.IsConstant() {
			return nil
		}
		inBytes += v.Bytes()
	}
	growsTooMuch := outBytes > max(grownBytes, growth*inBytes)
	if !ops.IsPure(op) || !ops.CanEval(op) || growsTooMuch || !p.worthFolding(op, in, types) {
		return nil
	}
	key := KeyOf(op, in)
	f, done := p.folded[key]
	if !done {
		f.in = slices.Clone(in)
		if stored := storedAfter(op, in, types[0]); stored != nil {
			f.results = []*ir.Value{p.dequantized(stored)}
		} else {
			f.results = p.fold(op, f.in, types, inBytes+outBytes)
		}
		p.folded[key] = f
	}
	return f.results
}

// mayNotFit reports whether only a run can tell if the sizes of an op's operands agree, though its result is empty.
func mayNotFit(op ir.Op, in []*ir.Value) bool {
	switch op.(type) {
	case ops.Binary, ops.Select, ops.MatMul, ops.ArgMax, ops.Bitcast:
		return slices.ContainsFunc(in, func(v *ir.Value) bool { return !v.Shape.Static() })
	}
	return false
}

func (p *Pool) worthFolding(op ir.Op, in []*ir.Value, types []ir.Type) bool {
	switch op := op.(type) {
	case ops.Multiplier:
		return !p.KeepProducts && op.MACs(ops.NominalShapes(in), []tensor.Shape{types[0].Shape}) <= maxFoldedMACs
	case ops.Pool:
		return types[0].Shape.Elements() <= maxFoldedMACs/op.Size[0]/op.Size[1]
	case ops.FFT, ops.Spectrogram, ops.MFCC:
		return false // their last bits depend on the host
	}
	return true
}

func (p *Pool) fold(op ir.Op, in []*ir.Value, types []ir.Type, bytes int) []*ir.Value {
	depth := 1
	for _, v := range in {
		depth = max(depth, p.deferrals[v]+1)
	}
	if bytes > eagerBytes && types[0].Bytes() > internedBytes && depth <= maxDeferrals && cannotFail(op, in, types) {
		v := ir.Deferred(types[0], func() *tensor.Tensor { return evaluateDeferred(op, in, types[0]) })
		p.deferrals[v] = depth
		return []*ir.Value{v}
	}
	p.heldBytes += bytes * depth
	if p.heldBytes > maxFoldedBytes && bytes > internedBytes {
		return nil
	}
	data := make([]*tensor.Tensor, len(in))
	out := allocate(types)
	for i, v := range in {
		data[i], _ = v.Peek()
	}
	err := ops.Eval(op, data, out)
	if err != nil {
		return nil // it may lie on a path that never runs
	}
	return p.constants(out, types)
}

func cannotFail(op ir.Op, in []*ir.Value, types []ir.Type) bool {
	if types[0].DType == tensor.String { // their text may grow past the limit
		return false
	}
	switch op := op.(type) {
	case ops.Mover:
		_, err := op.Moves(in, types[0].Shape)
		return err == nil
	case ops.Binary:
		return tensors.IsFloat(in[0].DType)
	case ops.Unary, ops.Cast, ops.ScaleShift:
		return true
	}
	return false
}

// evaluateDeferred reuses the memory of a first input that nobody else holds.
func evaluateDeferred(op ir.Op, in []*ir.Value, result ir.Type) *tensor.Tensor {
	data := make([]*tensor.Tensor, len(in))
	var out *tensor.Tensor
	for i, v := range in {
		var fresh bool
		data[i], fresh = v.Peek()
		isReusable := i == 0 && fresh && v.DType == result.DType && v.Bytes() == result.Bytes()
		if !isReusable {
			continue
		}
		switch op.(type) {
		case ops.Reshape:
			return tensors.Wrap(result.DType, result.Shape, data[0].Bytes())
		case ops.Binary:
			out = tensors.Wrap(result.DType, result.Shape, data[0].Bytes())
		}
	}
	if out == nil {
		out = allocateDeferred(op, result)
	}
	err := ops.Eval(op, data, []*tensor.Tensor{out})
	if err != nil {
		panic(err)
	}
	return out
}

// allocateDeferred spares clearing the result of the op that most weights go through, which sets every element.
func allocateDeferred(op ir.Op, result ir.Type) *tensor.Tensor {
	if _, setsAll := op.(ops.Transpose); setsAll {
		return tensors.Unset(result.DType, result.Shape)
	}
	return tensors.Zeros(result.DType, result.Shape)
}

func allocate(types []ir.Type) []*tensor.Tensor {
	out := make([]*tensor.Tensor, len(types))
	for i, t := range types {
		out[i] = tensors.Zeros(t.DType, t.Shape)
	}
	return out
}

func (p *Pool) constants(data []*tensor.Tensor, types []ir.Type) []*ir.Value {
	values := make([]*ir.Value, len(data))
	for i, t := range data {
		if types[i].Quant == nil {
			values[i] = p.Constant(t)
		} else {
			values[i] = ir.QuantizedConstant(t, types[i].Quant)
		}
	}
	return values
}

// IsAll reports whether v is a constant of modest size whose elements all equal value.
func IsAll(v *ir.Value, value float64) bool {
	return isModest(v) && (v.Bytes() == 0 || firstOf(v) == value) &&
		!slices.ContainsFunc(tensors.Floats(v.Tensor()), func(x float64) bool { return x != value })
}

func isModest(v *ir.Value) bool {
	isPlainNumber := v.DType != tensor.Complex64 && v.DType != tensor.String && v.Quant == nil
	return v.IsConstant() && v.Bytes() <= grownBytes && isPlainNumber
}

func firstOf(v *ir.Value) float64 {
	return tensors.Floats(tensors.Wrap(v.DType, nil, v.Tensor().Bytes()[:v.DType.Size()]))[0]
}

// Uniform gives the value of a constant of modest size whose elements are all the same.
func Uniform(v *ir.Value) (float64, bool) {
	if !isModest(v) || v.Bytes() == 0 {
		return 0, false
	}
	first := firstOf(v)
	return first, IsAll(v, first)
}
