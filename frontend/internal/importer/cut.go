package importer

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
)

var changesVariable = regexp.MustCompile(`Assign|^Resource(Scatter|Apply|SparseApply)|^Rng|^Stateful[^P]`)

// Uncover makes the tensors that a request names within functions tensors of the graph itself, and gives the request
// for that graph. If it names none, both stay as they are. whole has the outputs of the model as it is usually run.
func Uncover(
	ctx context.Context, graph *tfproto.GraphDef, whole []string, request Request,
) (*tfproto.GraphDef, Request, error) {
	if len(graph.GetLibrary().GetFunction()) == 0 {
		return graph, request, nil
	}
	err := build.Try(func() {
		nodes := newIndex(graph.GetNode())
		isHidden := func(name string) bool { return nodes[nodeOf(name)] == nil }
		hidden := slices.DeleteFunc(request.names(), func(name string) bool { return !isHidden(name) })
		if len(hidden) == 0 {
			return
		}
		if len(whole) == 0 {
			whole = newDataFlow(graph.GetNode()).outputs()
		}
		in := newInliner(newImporter(newBuilder(ctx), graph, request, newFindings()))
		in.inlineCalls(nodes, slices.DeleteFunc(slices.Concat(whole, namesOf(request.Outputs)), isHidden))
		graph = in.inlinedGraph()
		in.numberFirsts()
		for _, name := range hidden {
			in.checkReachable(nodeOf(name), graph.GetNode())
		}
		in.releaseStarved(graph.GetNode())
		request.Updates = in.updates
	})
	return graph, request, fault.Mark(fault.ErrUnsupported, err)
}

func namesOf(ends []Endpoint) (names []string) {
	for _, end := range ends {
		names = append(names, canonical(end.Name))
	}
	return names
}

// fed names the tensors that a request gives values.
func (r Request) fed() []string {
	return slices.Concat(namesOf(r.Inputs), slices.Sorted(maps.Keys(r.Set)))
}

func (r Request) names() []string { return slices.Concat(r.fed(), namesOf(r.Outputs)) }

func newInliner(im *importer) *inliner {
	in := &inliner{
		importer:  im,
		replaced:  map[*tfproto.NodeDef]*tfproto.NodeDef{},
		namesakes: map[string][]*tfproto.NodeDef{},
		taken:     map[string]bool{},
		holding:   map[holdingKey]bool{},
	}
	for _, def := range im.graph.GetNode() {
		in.taken[def.GetName()] = true
	}
	return in
}

func (in *inliner) inlinedGraph() *tfproto.GraphDef {
	nodes := slices.Concat(in.graph.GetNode(), in.copies)
	for i, def := range in.graph.GetNode() {
		if in.replaced[def] != nil {
			nodes[i] = in.replaced[def]
		}
	}
	return &tfproto.GraphDef{Node: nodes, Library: in.graph.GetLibrary(), Versions: in.graph.GetVersions()}
}

// numberFirsts renames the first of several copies with one path to PATH@1, so that the path alone names none.
func (in *inliner) numberFirsts() {
	renamed := map[string]string{}
	for path, namesakes := range in.namesakes {
		first := path + "@1"
		if len(namesakes) > 1 && namesakes[0].GetName() == path && !in.taken[first] {
			namesakes[0].Name = first
			renamed[path] = first
			in.taken[first] = true
		}
	}
	rename := func(references []string) {
		for i, reference := range references {
			if name := nodeOf(reference); renamed[name] != "" {
				references[i] = strings.Replace(reference, name, renamed[name], 1)
			}
		}
	}
	for _, def := range in.made() {
		rename(def.Input)
	}
	rename(in.updates)
}

// made lists the nodes that are not the graph's own, and so may be changed.
func (in *inliner) made() []*tfproto.NodeDef {
	return slices.AppendSeq(slices.Clone(in.copies), maps.Values(in.replaced))
}

// checkReachable refuses a path that several nodes have, or that leads into a loop or a conditional.
func (in *inliner) checkReachable(path string, nodes []*tfproto.NodeDef) {
	if namesakes := in.namesakes[path]; len(namesakes) > 1 {
		var choices []string
		for _, def := range namesakes {
			choices = append(choices, fmt.Sprintf("%q, the %s of %q", def.GetName(), def.GetOp(), def.GetInput()))
		}
		failOption("%d nodes go by %q; name one of these: %s", len(namesakes), path, strings.Join(choices, "; "))
	}
	if in.taken[path] {
		return
	}
	for _, def := range nodes {
		if len(in.calledBy(def)) > 0 && !isCall(def.GetOp()) && strings.HasPrefix(path, def.GetName()+"/") {
			failInside(path, def)
		}
	}
}

// failInside refuses a path that leads into a loop or a conditional, and names the tensors around that.
func failInside(path string, def *tfproto.NodeDef) {
	why := "a branch may not run at all"
	if strings.HasSuffix(def.GetOp(), "While") {
		why = "a loop's body runs once for each turn, or never"
	}
	inputs := slices.DeleteFunc(slices.Clone(def.GetInput()), func(reference string) bool {
		return strings.HasPrefix(reference, controlMark)
	})
	const message = "%q lies inside %s, where a model cannot be cut, since %s; " +
		"name one of that node's results, %q, %q and so on, or one of its inputs, %q"
	failOption(message, path, describe(def), why, def.GetName()+":0", def.GetName()+":1", inputs)
}

type holdingKey struct {
	function string
	kind     *regexp.Regexp
}

// holds reports whether a node is an op of some kind, or runs a function that holds one.
func (in *inliner) holds(def *tfproto.NodeDef, kind *regexp.Regexp) bool {
	inFunction := func(name string) bool {
		key := holdingKey{function: name, kind: kind}
		if _, seen := in.holding[key]; !seen {
			in.holding[key] = false // ends a recursion
			in.holding[key] = slices.ContainsFunc(in.library[name].GetNodeDef(), func(inner *tfproto.NodeDef) bool {
				return in.holds(inner, kind)
			})
		}
		return in.holding[key]
	}
	return kind.MatchString(def.GetOp()) || slices.ContainsFunc(in.calledBy(def), inFunction)
}

// releaseStarved stops the copies from waiting for what lies before the cut.
// A function's results wait for all its checks, and those of the inputs that are cut off go with them.
func (in *inliner) releaseStarved(nodes []*tfproto.NodeDef) {
	starved := starvedNodes(nodes, in.request.fed())
	isCutOff := func(reference string) bool {
		def := starved[nodeOf(reference)]
		return strings.HasPrefix(reference, controlMark) && def != nil && !in.holds(def, changesVariable)
	}
	for _, def := range in.made() {
		def.Input = slices.DeleteFunc(def.Input, isCutOff)
	}
}

// starvedNodes finds those that need a placeholder which is not fed. An IdentityN keeps its inputs apart.
func starvedNodes(nodes []*tfproto.NodeDef, fed []string) index {
	type reading struct {
		reader   *tfproto.NodeDef
		position int
	}
	readings := map[string][]reading{}
	resultsRead := map[string][]string{}
	var unfed []string
	for _, def := range nodes {
		for position, reference := range def.GetInput() {
			tensor := canonical(reference)
			readings[tensor] = append(readings[tensor], reading{reader: def, position: position})
			if !strings.HasPrefix(tensor, controlMark) {
				resultsRead[nodeOf(tensor)] = append(resultsRead[nodeOf(tensor)], tensor)
			}
		}
		if isPlaceholder(def) && len(def.GetInput()) == 0 {
			unfed = append(unfed, def.GetName())
		}
	}
	for _, tensor := range fed {
		delete(readings, tensor)
	}
	starved := index{}
	reach(unfed, func(tensor string) (next []string) {
		for _, r := range readings[tensor] {
			name := r.reader.GetName()
			switch {
			case r.reader.GetOp() == "IdentityN":
				next = append(next, canonical(fmt.Sprintf("%s:%d", name, r.position)))
			case starved[name] == nil:
				starved[name] = r.reader
				next = append(next, resultsRead[name]...)
			}
		}
		return next
	})
	return starved
}
