// Package circle writes and reads circle, the model format of Samsung ONE.
package circle

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strconv"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Model is a graph as circle's tables, ready to be written.
type Model struct {
	// NeedFlex names the ops that only nnrun, or TensorFlow Lite with TensorFlow's kernels, can run.
	NeedFlex []string
	// BeyondONE names the ops that ONE's runtime would refuse or get wrong, those of NeedFlex among them.
	BeyondONE []string

	pool      *build.Pool
	subgraphs []*subgraph
	opcodes   []opcode
	// buffers holds the constants. Buffer 0, which is empty, is not among them.
	buffers []*ir.Value
	stored  map[*ir.Value]int
	shared  sharedWeights
	twins   twins
	notes   notes
	// provenance is nil if the notes have none.
	provenance *lateProvenance
	// checks is the model that holds the checks, or nil. isChecks marks that model itself.
	checks   *Model
	isChecks bool
	tables   []byte
	size     int64
}

type operator struct {
	opcode          int
	inputs, outputs []int32
	optionsTag      schema.BuiltinOptions
	options         []option
	custom          []byte
}

type subgraph struct {
	*Model
	tensors         []*ir.Value
	names           []string
	index           map[*ir.Value]int32
	inputs, outputs []int32
	operators       []operator
	notes           []note
	role            role
	sizings         map[int32]sizing
	// unsigned marks the tensors that are written without a signature.
	unsigned map[int32]bool
}

// Lower turns a graph that has been placed into a Model, which keeps the record of the compile.
func Lower(ctx context.Context, g *ir.Graph, about record.Record) (*Model, error) {
	return LowerAll(ctx, []Signature{{Graph: g, Record: about}})
}

// LowerAll is Lower for one or more signatures, of which the first is the default. Weights are stored once.
func LowerAll(ctx context.Context, signatures []Signature) (*Model, error) {
	m := newModel(ctx, signatures[0].Record.Target)
	m.notes.Record = signatures[0].Record
	err := build.Try(func() {
		for _, signature := range signatures {
			m.addSignature(signature)
		}
	})
	if err == nil {
		err = m.finish()
	}
	if err != nil {
		return nil, fault.Mark(fault.ErrUnsupported, build.Blameless(ctx, err))
	}
	slices.Sort(m.NeedFlex)
	slices.Sort(m.BeyondONE)
	return m, nil
}

func newModel(ctx context.Context, target string) *Model {
	m := &Model{
		pool:   build.NewPoolUntil(ctx),
		stored: map[*ir.Value]int{},
		twins:  twins{},
		notes:  notes{Version: floatVersion, Record: record.Record{Target: target}},
	}
	m.pool.KeepProducts = true
	return m
}

// finish encodes the model, once it has all its graphs.
func (m *Model) finish() error {
	operators := 0
	for _, s := range m.subgraphs {
		m.notes.Graphs = append(m.notes.Graphs, s.notes)
		operators += len(s.operators)
	}
	if operators > limits.PackageOperators {
		return fault.Errorf(fault.ErrLimit,
			"the package would have more operators than the limit of %d", limits.PackageOperators)
	}
	return m.encode()
}

// intern gives an item's place in a short list, and adds it if it is new.
func intern[T comparable](list *[]T, item T) int {
	if i := slices.Index(*list, item); i >= 0 {
		return i
	}
	*list = append(*list, item)
	return len(*list) - 1
}

// addGraph adds a graph that no operator calls, and gives its number.
func (m *Model) addGraph(g *ir.Graph) int { return m.addSubgraph(g, mainGraph, inputSizings(g)) }

func (m *Model) addSubgraph(g *ir.Graph, r role, arguments []sizing) int {
	s := &subgraph{
		Model:    m,
		role:     r,
		index:    map[*ir.Value]int32{},
		sizings:  map[int32]sizing{},
		unsigned: map[int32]bool{},
	}
	number := len(m.subgraphs)
	m.subgraphs = append(m.subgraphs, s)
	s.inputs = s.indices(g.Inputs)
	for i, v := range g.Inputs {
		s.setSizing(v, arguments[i])
	}
	visible, checks := m.setChecksApart(g)
	s.addWeights(visible)
	weights := len(s.notes) // which are no nodes
	s.addTransposes(visible)
	for i := range checks.places {
		checks.places[i] += len(s.notes) - weights
	}
	for _, node := range visible {
		m.pool.Heed()
		err := build.Try(func() { s.addNode(node) })
		build.Check(build.Blame(ops.Describe(node), err))
	}
	s.addChecks(number, checks)
	s.addOutputs(g)
	s.name(g)
	s.nameIdleTensors()
	return number
}

func (s *subgraph) addOutputs(g *ir.Graph) {
	taken := map[int32]bool{}
	for _, v := range g.Outputs {
		// Each output needs a tensor of its own, for its name; a loop's value may go round as it is.
		if v.IsConstant() || v.Node == nil && s.role == mainGraph || taken[s.tensor(v)] {
			b := s.outputBuilder()
			v = copied(b, v)
			for _, node := range b.Nodes {
				s.addNode(node)
			}
		}
		if s.signatureStopsONE(v) {
			v = s.withoutSignature(v)
		}
		taken[s.tensor(v)] = true
		s.outputs = append(s.outputs, s.tensor(v))
	}
}

func (s *subgraph) outputBuilder() *build.Builder {
	b := build.New(s.pool)
	b.Origin = build.Origin{Device: ir.CPU, Reason: "it copies an output"}
	return b
}

// copied gives v in a tensor of its own. The node is appended as it is, or it would fold away.
func copied(b *build.Builder, v *ir.Value) *ir.Value {
	if ops.IsUnranked(v) {
		def := &ops.Definition{Node: "copy", Op: "Identity", Attributes: map[string]any{"T": v.DType}}
		return b.One(ops.Custom{Def: def, Results: []ir.Type{v.Type}, Unranked: []bool{true}}, v)
	}
	shape := b.Ints(v.Shape...)
	if !build.Spellable(v.Shape) {
		shape = b.Shape(v)
	}
	return b.Append(ops.Reshape{}, []*ir.Value{v, shape}, []ir.Type{v.Type}).Outputs[0]
}

// name gives the two ends the user's names, and every other tensor one that differs from those.
func (s *subgraph) name(g *ir.Graph) {
	for i := range s.tensors {
		s.names = append(s.names, "%"+strconv.Itoa(i))
	}
	for i, name := range g.InputNames {
		s.names[s.inputs[i]] = name
	}
	for i, name := range g.OutputNames {
		s.names[s.outputs[i]] = name
	}
}

func (s *subgraph) tensor(v *ir.Value) int32 {
	index, ok := s.index[v]
	if !ok {
		index = int32(len(s.tensors))
		s.index[v] = index
		s.tensors = append(s.tensors, v)
		if v.Quant != nil {
			s.Model.notes.Version = notesVersion
		}
		// A constant of no elements needs its buffer too: onert crashes on an operand that has no data vector.
		if v.IsConstant() {
			s.store(v)
		}
	}
	return index
}

func (s *subgraph) indices(values []*ir.Value) []int32 {
	indices := make([]int32, len(values))
	for i, v := range values {
		indices[i] = s.tensor(v)
	}
	return indices
}

// addNode adds a node's operators, and the note from which Read makes the node again.
func (s *subgraph) addNode(node *ir.Node) {
	first := len(s.operators)
	n := note{
		Device:  cmp.Or(node.Device, ir.CPU),
		Reason:  intern(&s.Model.notes.Reasons, node.Reason),
		Sources: node.Sources,
		Tensors: tensorNames(node),
	}
	switch op := node.Op.(type) {
	case ops.Custom:
		s.operators = append(s.operators, s.customOperator(node, op))
		n.Custom = &customNote{Unranked: op.Unranked, Target: op.Target, Everywhere: op.Everywhere}
	case ops.Check:
		n.Composite = s.composite(node)
	default:
		isSpelt := s.emit(node)
		_, isInteger := op.(ops.Quantized)
		if isSpelt || isInteger {
			n.Composite = s.composite(node)
		}
	}
	n.Operators = len(s.operators) - first
	s.notes = append(s.notes, n)
}

// composite describes a node that is not one operator.
func (s *subgraph) composite(node *ir.Node) *composite {
	inputs, unsigned := s.storedInputs(node)
	return &composite{
		Op:       reflect.TypeOf(node.Op).Name(),
		Fields:   compositeFields(node.Op),
		Inputs:   s.indices(inputs),
		Unsigned: unsigned,
		Outputs:  s.indices(node.Outputs),
	}
}

// emit adds a node's operators, and reports whether they spell it with other ops.
func (s *subgraph) emit(node *ir.Node) (spelt bool) {
	b := build.New(s.pool)
	var results []*ir.Value
	if isQuantized(node) {
		results = single(s.spellQuantized(b, node))
	}
	if results == nil {
		results = spell(b, node)
	}
	if results == nil {
		results = s.cure(b, node)
	}
	if results == nil {
		s.operators = append(s.operators, s.operator(node))
		return false
	}
	for i, v := range results {
		if !slices.Contains(b.Nodes, v.Node) {
			results[i] = copied(b, v)
		}
		// A spelling may lose track of sizes that its op knows.
		results[i].Shape = bestKnown(results[i].Shape, node.Outputs[i].Shape)
	}
	for _, part := range build.NeededBy(b.Nodes, results, nil) {
		s.emit(part)
	}
	for i, v := range results {
		s.index[node.Outputs[i]] = s.tensor(v)
	}
	return true
}

func bestKnown(a, b tensor.Shape) tensor.Shape {
	best := slices.Clone(a)
	for axis, size := range b {
		best[axis] = max(best[axis], size)
	}
	return best
}

// operator gives the one operator of a node: a builtin where there is one, and else an op of TensorFlow.
func (s *subgraph) operator(node *ir.Node) operator {
	row, isBuiltin := builtinsByName[ops.FloatForm(node.Op).Name()]
	c := &codec{
		writing: true,
		code:    row.code,
		inputs:  slices.Clone(node.Inputs),
		outputs: slices.Clone(node.Outputs),
		pool:    s.pool,
		number:  func(g *ir.Graph) int { return s.addCallee(node, g) },
	}
	var o operator
	if isBuiltin && !needsFlexForType(node) {
		o = s.builtinOperator(node, row, c)
	} else {
		o = s.flexOperator(node, c)
	}
	if _, nested := node.Op.(ops.Nested); !nested {
		s.sizeResults(node)
	}
	o.inputs = s.indices(c.inputs)
	o.outputs = s.indices(c.outputs)
	return o
}

func (s *subgraph) builtinOperator(node *ir.Node, row builtin, c *codec) operator {
	op := node.Op
	if quantized, ok := op.(ops.Quantized); ok {
		op, _ = ops.WithActivation(quantized.Op, quantized.Act)
	}
	row.carry(c, op)
	if gap := s.gap(node); gap != "" {
		intern(&s.BeyondONE, gap)
	}
	return operator{
		opcode:     intern(&s.opcodes, opcode{builtin: c.code}),
		optionsTag: row.options,
		options:    c.written,
	}
}

func (s *subgraph) flexOperator(node *ir.Node, c *codec) operator {
	row, found := findFlex(func(f flex) bool { return f.op.Name() == node.Op.Name() })
	if !found {
		build.Fail("circle has no operator for it; optimise the graph first")
	}
	for _, t := range row.spare {
		c.outputs = append(c.outputs, &ir.Value{Type: t})
	}
	s.needFlex(row.name)
	return operator{
		opcode: intern(&s.opcodes, opcode{builtin: schema.CUSTOM, custom: flexPrefix + row.name}),
		custom: row.encode(c, node.Op),
	}
}

func (m *Model) needFlex(name string) {
	intern(&m.NeedFlex, name)
	intern(&m.BeyondONE, name)
}

// needsFlexForType finds elementwise ops on types that no other runtime's builtin takes.
func needsFlexForType(node *ir.Node) bool {
	taken := float32s | bools
	switch op := node.Op.(type) {
	case ops.Unary:
		switch op.Kind {
		case ops.Gelu, ops.GeluTanh:
			return false // TensorFlow has no such op
		case ops.ComplexAbs:
			return false
		case ops.Abs:
			taken |= int32s
		case ops.Neg:
			taken |= int32s | int64s
		}
	case ops.Binary:
		taken |= int32s
		if op.Kind != ops.Div && op.Kind != ops.FloorDiv && op.Kind != ops.Pow {
			taken |= int64s
		}
	default:
		return false
	}
	return !taken.has(node.Inputs[0].DType)
}
