package keras

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
)

// walk builds the calls that one call of a model needs, each once.
type walk struct {
	*importer
	network *network
	// prefix starts the paths of its layers.
	prefix string
	// isTraining is set if the model is called with training=True, which it passes on to its layers.
	isTraining bool
	fed        map[reference]signal
	// results has the results of each call, by the reference to its first. It has nil for a call that is under way.
	results map[reference][]signal
}

func (im *importer) newWalk(n *network, prefix string) *walk {
	return &walk{
		importer: im,
		network:  n,
		prefix:   prefix,
		fed:      map[reference]signal{},
		results:  map[reference][]signal{},
	}
}

// signals gives the tensor that a reference names, or all that it names.
func (w *walk) signals(r reference) []signal {
	if x, isFed := w.fed[reference{r.layer, r.node, max(r.result, 0)}]; isFed {
		return []signal{x.current()}
	}
	var results []signal
	for _, y := range w.call(r.layer, r.node) {
		results = append(results, y.current())
	}
	if r.result == allResults {
		return results
	}
	if r.result >= len(results) {
		build.Fail("result %d of the layer %q is needed, and it has %d", r.result, w.prefix+r.layer, len(results))
	}
	return results[r.result : r.result+1]
}

func (w *walk) call(name string, index int) []signal {
	key := reference{layer: name, node: index}
	results, isStarted := w.results[key]
	if results != nil {
		return results
	}
	if isStarted {
		damaged("the layer %q depends on itself", w.prefix+name)
	}
	m, arguments := w.find(name, index)
	w.results[key] = nil
	w.pending++
	if w.pending > limits.KerasLayers {
		build.Check(fault.Errorf(fault.ErrLimit, "it has a chain of more than %d layers", limits.KerasLayers))
	}
	positional := mapLeaves(arguments.positional, w.resolve).([]any)
	keywords := mapLeaves(arguments.keywords, w.resolve).(object)
	w.pending--

	// A model's own setting overrules what it has noted for a call.
	if w.isTraining {
		keywords["training"] = true
	}
	for _, y := range w.applyAndName(m.layer, key, positional, keywords) {
		results = append(results, y.slotted())
	}
	w.results[key] = results
	return results
}

// find gives a layer of the model, and one of its calls.
func (w *walk) find(name string, index int) (*member, node) {
	m := w.network.members[name]
	if m == nil || index >= len(m.nodes) {
		damaged("call %d of the layer %q is needed, and the model has none", index, w.prefix+name)
	}
	return m, m.nodes[index]
}

// resolve replaces a reference by its tensor, or its tensors.
func (w *walk) resolve(value any) (any, bool) {
	r, isReference := value.(reference)
	if !isReference {
		return nil, false
	}
	signals := w.signals(r)
	if len(signals) == 1 {
		return signals[0], true
	}
	return asList(signals), true
}

// asList makes an argument of tensors.
func asList(signals []signal) []any {
	list := make([]any, len(signals))
	for i, x := range signals {
		list[i] = x
	}
	return list
}
