package savedmodel

import (
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/signature"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
)

// Signatures describes the signatures or functions of some keys, in the SavedModel in a folder.
// Without keys it describes every signature: serving_default, and then the others by their keys.
func Signatures(folder fs.FS, dir string, tags, keys []string) ([]signature.Use, error) {
	saved, err := read(folder, dir)
	if err != nil {
		return nil, err
	}
	meta, err := chooseGraph(saved.GetMetaGraphs(), tags)
	if err != nil {
		return nil, err
	}
	if len(keys) == 0 {
		keys = defaultFirst(signatureKeys(meta))
	}
	m := &Model{Graph: meta.GetGraphDef(), objects: objects{meta.GetObjectGraphDef()}}
	outputs := make([]Ends, len(keys))
	for i, key := range keys {
		chosen, err := m.chooseSignature(meta, key)
		if err != nil {
			return nil, err
		}
		outputs[i] = endsOf(chosen.GetOutputs())
	}
	finder := newUseFinder(m.Graph) // a function's call has been added to it
	uses := make([]signature.Use, len(keys))
	for i, key := range keys {
		uses[i] = finder.usesOf(outputs[i])
		uses[i].Key = key
	}
	return uses, nil
}

func defaultFirst(keys []string) []string {
	i := slices.Index(keys, defaultSignature)
	if i < 0 {
		return keys
	}
	return slices.Concat(keys[i:i+1], keys[:i], keys[i+1:])
}

// signatureKeys leaves out the signatures that TensorFlow keeps for itself.
func signatureKeys(meta *tfproto.MetaGraphDef) []string {
	isInternal := func(key string) bool { return strings.HasPrefix(key, "__") }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(meta.GetSignatureDef())), isInternal)
}

var (
	// changingOp matches the ops that change the variable or the table that is their first input.
	changingOp = regexp.MustCompile(`^(Assign|(Resource)?(Scatter(Nd)?[A-MO-Z]|StridedSliceAssign|(Sparse)?Apply|` +
		`CountUpTo)|Rng(ReadAnd)?Skip|Stateful(Uniform|Standard|Truncated|Random)|LookupTable(Insert|Remove|Import))`)
	// holdingOp matches the ops that stand for a variable or a table.
	holdingOp = regexp.MustCompile(`^(VarHandleOp|Variable|(Mutable(Dense)?)?HashTable)`)
)

// touch is what is done with a variable.
type touch struct{ reads, changes bool }

// touches has that by the name of a node, or of a function's parameter.
type touches map[string]touch

func (all touches) add(name string, more touch) {
	all[name] = touch{reads: all[name].reads || more.reads, changes: all[name].changes || more.changes}
}

// useFinder follows variables into the functions of a graph.
type useFinder struct {
	nodes     map[string]*tfproto.NodeDef
	functions map[string]*tfproto.FunctionDef
	// known has the functions that have been followed, or are being followed.
	known map[string]touches
}

func newUseFinder(graph *tfproto.GraphDef) *useFinder {
	f := &useFinder{
		nodes:     nodesByName(graph.GetNode()),
		functions: map[string]*tfproto.FunctionDef{},
		known:     map[string]touches{},
	}
	for _, function := range graph.GetLibrary().GetFunction() {
		f.functions[function.GetSignature().GetName()] = function
	}
	return f
}

func nodesByName(nodes []*tfproto.NodeDef) map[string]*tfproto.NodeDef {
	named := map[string]*tfproto.NodeDef{}
	for _, node := range nodes {
		named[node.GetName()] = node
	}
	return named
}

// producerOf gives the name of the node or parameter in an input, such as ^a, a:1 or a:output:0.
func producerOf(input string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(input, "^"), ":")
	return name
}

func (f *useFinder) usesOf(outputs Ends) (use signature.Use) {
	found := f.touchesOf(f.neededFor(outputs), f.nodes)
	for _, name := range slices.Sorted(maps.Keys(found)) {
		if !holdingOp.MatchString(f.nodes[name].GetOp()) {
			continue
		}
		if found[name].reads {
			use.Reads = append(use.Reads, name)
		}
		if found[name].changes {
			use.Changes = append(use.Changes, name)
		}
	}
	return use
}

func (f *useFinder) neededFor(outputs Ends) (needed []*tfproto.NodeDef) {
	var pending []string
	for _, info := range outputs.Tensors {
		pending = append(pending, info.GetName())
	}
	isSeen := map[string]bool{}
	for len(pending) > 0 {
		name := producerOf(pending[0])
		pending = pending[1:]
		if f.nodes[name] != nil && !isSeen[name] {
			isSeen[name] = true
			needed = append(needed, f.nodes[name])
			pending = append(pending, f.nodes[name].GetInput()...)
		}
	}
	return needed
}

// touchesOf says what some nodes of a scope do with their inputs.
func (f *useFinder) touchesOf(nodes []*tfproto.NodeDef, scope map[string]*tfproto.NodeDef) touches {
	found := touches{}
	for _, node := range nodes {
		var inputs []string
		for _, input := range node.GetInput() {
			if !strings.HasPrefix(input, "^") {
				inputs = append(inputs, originOf(input, scope))
			}
		}
		callees := f.calleesOf(node)
		for _, callee := range callees {
			f.follow(callee, inputs, found)
		}
		if len(callees) > 0 {
			continue
		}
		for i, input := range inputs {
			changes := i == 0 && changingOp.MatchString(node.GetOp())
			found.add(input, touch{reads: !changes, changes: changes})
		}
	}
	return found
}

// originOf looks through the ops that pass a variable on.
func originOf(input string, scope map[string]*tfproto.NodeDef) string {
	name := producerOf(input)
	for range len(scope) { // a damaged graph may have a cycle
		node := scope[name]
		passesOn := slices.Contains([]string{"Identity", "Enter", "RefEnter", "Switch", "RefSwitch"}, node.GetOp())
		if !passesOn || len(node.GetInput()) == 0 {
			break
		}
		name = producerOf(node.GetInput()[0])
	}
	return name
}

func (f *useFinder) calleesOf(node *tfproto.NodeDef) (callees []*tfproto.FunctionDef) {
	names := []string{node.GetOp()}
	for _, value := range node.GetAttr() {
		names = append(names, value.GetFunc().GetName())
		for _, branch := range value.GetList().GetFunc() {
			names = append(names, branch.GetName())
		}
	}
	for _, name := range names {
		if f.functions[name] != nil {
			callees = append(callees, f.functions[name])
		}
	}
	return callees
}

// follow adds what a function does with its arguments, which are the last inputs of the node that calls it.
func (f *useFinder) follow(function *tfproto.FunctionDef, inputs []string, found touches) {
	name := function.GetSignature().GetName()
	if f.known[name] == nil {
		f.known[name] = touches{}
		f.known[name] = f.touchesOf(function.GetNodeDef(), nodesByName(function.GetNodeDef()))
	}
	parameters := function.GetSignature().GetInputArg()
	for i, parameter := range parameters {
		position := len(inputs) - len(parameters) + i
		if position >= 0 {
			found.add(inputs[position], f.known[name][parameter.GetName()])
		}
	}
}
