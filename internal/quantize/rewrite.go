package quantize

import (
	"cmp"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/hazard"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

const convertsReason = "it converts between float32 and int8"

// application is one call of Apply.
type application struct {
	*Quantizer
	kept   map[*ir.Node]string
	pool   *build.Pool
	result *Result
}

func (a *application) isKept(node *ir.Node) bool {
	_, isKept := a.kept[node]
	return isKept || a.mustStay(node)
}

// rewriter builds one graph anew. A value is converted when a reader first needs its other form.
type rewriter struct {
	*application
	plan
	b *build.Builder
	// plain and integer have the two forms of each old value.
	plain, integer map[*ir.Value]*ir.Value
}

func (a *application) rewrite(g *ir.Graph) *ir.Graph {
	r := &rewriter{
		application: a,
		plan:        a.newPlan(g),
		b:           build.New(a.pool),
		plain:       map[*ir.Value]*ir.Value{},
		integer:     map[*ir.Value]*ir.Value{},
	}
	var inputs, outputs []*ir.Value
	for _, old := range g.Inputs {
		r.plain[old] = r.standsFor(&ir.Value{Type: old.Type, Hint: old.Hint}, old)
		inputs = append(inputs, r.plain[old])
	}
	for _, node := range g.Nodes {
		r.b.Heed()
		r.add(node)
	}
	for _, old := range g.Outputs {
		outputs = append(outputs, r.plainForm(old))
	}
	fresh := r.b.Graph(inputs, outputs)
	fresh.InputNames, fresh.OutputNames = g.InputNames, g.OutputNames
	joinRegions(fresh, machine.Modelled(r.target))
	return fresh
}

func (r *rewriter) standsFor(fresh, old *ir.Value) *ir.Value {
	if r.result.Values[fresh] == nil {
		r.result.Values[fresh] = old
	}
	return fresh
}

// encodingOf is false if the value's range is not known.
func (r *rewriter) encodingOf(v *ir.Value) (ops.Encoding, bool) {
	g := r.groupOf(v)
	if !g.isChosen {
		g.encoding, _ = r.encodingFor(g.values)
		g.isChosen = true
	}
	return g.encoding, g.encoding.Scale > 0
}

func (r *rewriter) plainForm(old *ir.Value) *ir.Value {
	if old.IsConstant() {
		return old
	}
	if r.plain[old] == nil {
		r.plain[old] = r.convert(old, func() *ir.Value { return r.b.Dequantize(r.integer[old]) })
	}
	return r.plain[old]
}

// integerForm takes a value that has an encoding.
func (r *rewriter) integerForm(old *ir.Value) *ir.Value {
	if r.integer[old] == nil {
		encoding, _ := r.encodingOf(old)
		r.integer[old] = r.convert(old, func() *ir.Value { return r.b.Quantize(r.plain[old], encoding) })
	}
	return r.integer[old]
}

// convert adds a conversion of a value, under the name of the node that computes it, or else first reads it.
func (r *rewriter) convert(old *ir.Value, conversion func() *ir.Value) *ir.Value {
	beside := cmp.Or(old.Node, cmp.Or(r.readers[old]...))
	sources := beside.Sources[:min(len(beside.Sources), 1)]
	r.b.Origin = build.Origin{Sources: sources, Device: ir.CPU, Reason: convertsReason}
	fresh := conversion()
	if fresh.Node != nil && r.result.Nodes[fresh.Node] == nil {
		r.result.Nodes[fresh.Node] = beside
	}
	return r.standsFor(fresh, old)
}

func (r *rewriter) add(node *ir.Node) {
	if len(node.Outputs) == 1 && r.integer[node.Outputs[0]] != nil {
		return // it is an activation, which the op before it has applied
	}
	switch r.roles[node] {
	case product, computing, moving:
		if r.addInIntegers(node) {
			return
		}
	case inFloats, function:
	}
	r.addInFloats(node)
}

// append adds the node that stands for an old one, and whose results stand for some old values.
func (r *rewriter) append(old *ir.Node, op ir.Op, in []*ir.Value, types []ir.Type, results ...*ir.Value) *ir.Node {
	r.b.Origin = build.Origin{Sources: old.Sources, Device: old.Device, Reason: r.reasonOf(old)}
	fresh := r.b.Append(op, in, types)
	r.result.Nodes[fresh] = old
	for i, v := range fresh.Outputs {
		v.Hint, v.Names = results[i].Hint, results[i].Names
		r.standsFor(v, results[i])
	}
	return fresh
}

// reasonOf tells why weights stay in float32, where placement had no cause to say so.
func (r *rewriter) reasonOf(old *ir.Node) string {
	if len(weightsOf(old)) == 0 || hazard.IsKept(old) {
		return old.Reason
	}
	return cmp.Or(r.kept[old], r.hazards[old], old.Reason)
}

func (r *rewriter) addInFloats(node *ir.Node) {
	op := node.Op
	in := make([]*ir.Value, len(node.Inputs))
	for i, v := range node.Inputs {
		if isA[ops.Shape](node) && r.integer[v] != nil {
			in[i] = r.integer[v]
		} else {
			in[i] = r.plainForm(v)
		}
	}
	switch old := op.(type) {
	case ops.Quantize:
		if stored := r.integer[node.Inputs[0]]; stored != nil && ops.EncodingOf(stored.Type) == old.To {
			r.plain[node.Outputs[0]] = stored
			return
		}
	case ops.Nested:
		var graphs []*ir.Graph
		for _, inner := range old.Graphs() {
			graphs = append(graphs, r.rewrite(inner))
		}
		op = old.WithGraphs(graphs)
	}
	if !r.isKept(node) {
		r.storeWeights(node, in)
	}
	fresh := r.append(node, op, in, build.Types(node.Outputs), node.Outputs...)
	for i, old := range node.Outputs {
		r.plain[old] = fresh.Outputs[i]
	}
}

// storeWeights replaces the weights among a node's inputs with floats that are stored as int8, and mends its biases.
func (r *rewriter) storeWeights(node *ir.Node, in []*ir.Value) {
	for _, o := range weightsOf(node) {
		if !o.isWorthStoring() {
			continue
		}
		w := r.roundedOnce(o, o.slackInFloats())
		if w == nil {
			continue
		}
		in[o.input] = r.b.Dequantize(w.stored)
		if o.bias != noBias && in[o.bias].IsConstant() && r.seen[o.factor] != nil {
			in[o.bias] = ir.Constant(tensors.FromFloats(tensor.Float32, in[o.bias].Shape, r.correctedBias(o, w)...))
		}
	}
	recurrent, _ := node.Op.(ops.Recurrent)
	if recurrent.Cell == ops.LSTM && slices.ContainsFunc(in, isStored) {
		r.shareBiases(in)
	}
}

// shareBiases gives an LSTM, which adds its two biases, half of their sum as each. The package then holds only one.
func (r *rewriter) shareBiases(in []*ir.Value) {
	ofInput, ofHidden := in[ops.RecurrentBias], in[ops.RecurrentHiddenBias]
	if ofInput.IsConstant() && ofHidden.IsConstant() {
		half := r.b.With(ops.Div, r.b.Add(ofInput, ofHidden), 2)
		in[ops.RecurrentBias], in[ops.RecurrentHiddenBias] = half, half
	}
}

// addInIntegers reports whether it could add the node so.
func (r *rewriter) addInIntegers(node *ir.Node) bool {
	result, act := r.activatedResult(node)
	isUnknown := func(v *ir.Value) bool {
		_, isKnown := r.encodingOf(v)
		return !isKnown
	}
	if isUnknown(result) || slices.ContainsFunc(dataOf(node), isUnknown) {
		if r.roles[node] == product {
			r.result.WithoutRange = append(r.result.WithoutRange, node)
		}
		return false
	}
	out, _ := r.encodingOf(result)
	op, in := r.integerOp(node, out)
	if op == nil {
		return false
	}
	for i, v := range dataOf(node) {
		in[i] = r.integerForm(v)
	}
	if ops.HasIntegerForm(op) {
		op = build.IntegerForm(op, act, out, in)
	}
	fresh := r.append(node, op, in, []ir.Type{out.Type(result.Shape)}, result)
	if result.Node != node {
		fresh.Sources = slices.Compact(slices.Concat(node.Sources, result.Node.Sources))
	}
	r.integer[result] = fresh.Outputs[0]
	return true
}

// activatedResult looks through a clamp that only the integer form of a node can apply.
func (r *rewriter) activatedResult(node *ir.Node) (*ir.Value, ops.Activation) {
	result := node.Outputs[0]
	reader := r.onlyReader(result)
	if !isA[ops.ScaleShift](node) || r.roles[reader] != function {
		return result, ops.Linear
	}
	switch reader.Op {
	case ops.Unary{Kind: ops.Relu}:
		return reader.Outputs[0], ops.ActRelu
	case ops.Unary{Kind: ops.Relu6}:
		return reader.Outputs[0], ops.ActRelu6
	}
	return result, ops.Linear
}

// integerOp gives the op to compute in integers, or nil, and its inputs. The data among them is yet to be converted.
func (r *rewriter) integerOp(node *ir.Node, out ops.Encoding) (ir.Op, []*ir.Value) {
	if isA[ops.ScaleShift](node) {
		node = asDepthwise(node)
	}
	in := slices.Clone(node.Inputs)
	first, _ := r.encodingOf(in[0])
	switch node.Op.(type) {
	case ops.Conv, ops.Depthwise, ops.Dense:
		var ok bool
		in[1], in[2], ok = r.integerOperands(weightsOf(node)[0], first, out)
		if !ok {
			return nil, nil
		}
	case ops.Binary, ops.Reduce:
		if !r.hasModestScales(node, out) {
			return nil, nil
		}
	default:
		for i := len(dataOf(node)); i < len(in); i++ {
			in[i] = r.plainForm(in[i])
		}
		if isA[ops.Pad](node) {
			in[2] = r.b.Quantize(in[2], out)
		}
	}
	return node.Op, in
}

// asDepthwise spells a batch norm as the one op that has a scale for each channel.
func asDepthwise(node *ir.Node) *ir.Node {
	scale := node.Inputs[1]
	filter := ir.Constant(tensors.Reshaped(scale.Tensor(), tensor.Shape{1, 1, 1, scale.Shape[0]}))
	inputs := []*ir.Value{node.Inputs[0], filter, node.Inputs[2]}
	return &ir.Node{Op: ops.Depthwise{Window: ops.UnitWindow}, Inputs: inputs, Outputs: node.Outputs}
}

// hasModestScales reports whether the scales of a sum, a mean or a product of values suit TensorFlow Lite's kernels.
func (r *rewriter) hasModestScales(node *ir.Node, out ops.Encoding) bool {
	const leastOfSum, leastOfProduct = 0x1p-8, 0x1p-15
	var scales []float32
	for _, v := range dataOf(node) {
		encoding, _ := r.encodingOf(v)
		scales = append(scales, encoding.Scale)
	}
	if op, _ := node.Op.(ops.Binary); op.Kind == ops.Mul {
		factor := scales[0] * scales[1] / out.Scale
		return factor >= leastOfProduct && factor <= mostFactor
	}
	return slices.Min(scales)/out.Scale >= leastOfSum && slices.Max(scales)/out.Scale <= mostFactor
}
