package importer

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
)

// functionRows has the calls, conditionals and loops of TensorFlow 2, whose bodies are functions of the library.
func functionRows(t table) {
	t.lenient("PartitionedCall StatefulPartitionedCall", func(n *node) []value {
		return n.call(n.function("f"), n.inputs)
	})
	t.lenient("If StatelessIf", importIf)
	t.lenient("Case StatelessCase", importCase)
	t.lenient("While StatelessWhile", importWhile)
}

func importIf(n *node) []value {
	then, otherwise := n.function("then_branch"), n.function("else_branch")
	n.noteUpdatesOf(then, otherwise)
	predicate := n.Predicate(conditionOf(n.value(0)))
	return n.conditional(n.vertex, predicate,
		func() []value { return n.call(then, n.inputs[1:]) },
		func() []value { return n.call(otherwise, n.inputs[1:]) },
	)
}

func importCase(n *node) []value {
	branches := n.attr("branches").GetList().GetFunc()
	n.noteUpdatesOf(branches...)
	require(n.value(0))
	if len(branches) == 0 {
		build.Check(fault.Errorf(fault.ErrDamaged, "it has no branches"))
	}
	return n.chooseCase(branches, 0)
}

// chooseCase chooses by halving among branches, the first of which has the given number.
// An index that is out of range takes the last.
func (n *node) chooseCase(branches []*tfproto.NameAttrList, first int) []value {
	if len(branches) == 1 {
		return n.call(branches[0], n.inputs[1:])
	}
	half := len(branches) / 2
	notNegative := n.With(ops.GreaterEqual, n.in(0), 0)
	belowUpper := n.With(ops.Less, n.in(0), float64(first+half))
	inLower := n.Reshape(n.Binary(ops.LogicalAnd, notNegative, belowUpper))
	return n.conditional(n.vertex, inLower,
		func() []value { return n.chooseCase(branches[:half], first) },
		func() []value { return n.chooseCase(branches[half:], first+half) },
	)
}

func importWhile(n *node) []value {
	condition, body := n.function("cond"), n.function("body")
	return n.loopWithVariables(n.vertex, n.inputs, func(state []value) (turn, []value) {
		holds := n.call(condition, state)
		bodyStart := n.Flow.Now()
		afterCondition := n.variables.current
		next := n.call(body, state)
		if len(holds) != 1 || len(next) != len(state) {
			const message = "its condition gives %d results, and its body %d for %d inputs"
			build.Check(fault.Errorf(fault.ErrDamaged, message, len(holds), len(next), len(state)))
		}
		return turn{Condition: holds[0], Next: next, BodyStart: bodyStart}, afterCondition
	})
}

// call inlines a function.
func (im *importer) call(function *tfproto.NameAttrList, arguments []value) (results []value) {
	name := function.GetName()
	if im.functions[name] == nil {
		im.functions[name] = im.functionBody(name)
	}
	b := im.functions[name]
	if len(arguments) != len(b.parameters) {
		const message = "it passes %d values to the function %q, which takes %d"
		build.Check(fault.Errorf(fault.ErrDamaged, message, len(arguments), name, len(b.parameters)))
	}
	im.Flow.Step()
	if im.library[name].GetAttr()["_noinline"].GetB() {
		outer := im.draws
		defer func() { im.draws = outer }()
		im.draws = sharedDraws(name)
	}
	im.asCallee(func() {
		im.Flow.Nested(func() { results = im.run(b, arguments, function.GetAttr()) })
	})
	return results
}

func argumentNames(arguments []*tfproto.OpDef_ArgDef) []string {
	names := make([]string, len(arguments))
	for i, argument := range arguments {
		names[i] = argument.GetName()
	}
	return names
}

func (im *importer) functionBody(name string) *body {
	function := im.library[name]
	if function == nil {
		const message = "the function %q is not in the graph's library; " +
			"the tool that cut the graph must keep the library"
		build.Check(fault.Errorf(fault.ErrDamaged, message, name))
	}
	parameters := argumentNames(function.GetSignature().GetInputArg())
	var results []string
	for _, result := range argumentNames(function.GetSignature().GetOutputArg()) {
		results = append(results, function.GetRet()[result])
	}
	nodes := newIndex(function.GetNodeDef())
	effects := slices.Concat(im.checksOf(function), updatesOf(function, nodes), im.tables.effectsOf(function, nodes))
	return im.newBody(nodes, parameters, results, im.functionResolver(name, nodes), effects...)
}

// functionResolver reads the references within a function. They are spelt node:result:index,
// where the result has its name in the op's signature, and the index counts within a result that is a list.
func (im *importer) functionResolver(function string, nodes index) resolver {
	return func(reference string) (string, int) {
		parts := strings.Split(reference, ":")
		if len(parts) != 3 {
			return graphReference(reference)
		}
		node, result, index := parts[0], parts[1], parts[2]
		first, isResult := im.resultPlace(nodes[node], result)
		within, err := strconv.Atoi(index)
		if err != nil || within < 0 || !isResult {
			failDamaged("%q in the function %q does not name a tensor", reference, function)
		}
		return node, first + within
	}
}

// resultPlace counts a node's tensors before its result of some name. The node's op may be a function.
func (im *importer) resultPlace(def *tfproto.NodeDef, name string) (place int, isResult bool) {
	if called := im.library[def.GetOp()]; called != nil {
		place = slices.Index(argumentNames(called.GetSignature().GetOutputArg()), name)
		return place, place >= 0
	}
	results := tfops.NamedResults(def.GetOp())
	for _, result := range results {
		if result.Name == name {
			return place, true
		}
		place += tensorsOf(def, result)
	}
	return 0, len(results) == 0
}

// tensorsOf counts the tensors of one of a node's results.
func tensorsOf(def *tfproto.NodeDef, result tfops.NamedResult) int {
	if result.Length == "" {
		return 1
	}
	attr := def.GetAttr()[result.Length]
	if attr.GetPlaceholder() != "" {
		failDamaged("the node %q leaves the number of its results to its caller", def.GetName())
	}
	return max(bounded(attr.GetI()), len(attr.GetList().GetType()))
}
