package keras

import (
	"cmp"
	"maps"
	"regexp"
	"strconv"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/suggest"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Endpoint is an input or an output. It goes by its key in the model's dictionary, or by its layer's name.
// After that name, @N chooses a later call of a shared layer, and :N a later result.
type Endpoint struct {
	Name string
	ir.Type
}

func (e end) name() string {
	if e.key != "" {
		return e.key
	}
	name := e.layer
	if e.node > 0 {
		name += "@" + strconv.Itoa(e.node)
	}
	if e.result > 0 {
		name += ":" + strconv.Itoa(e.result)
	}
	return name
}

// namesOf gives each end a name of its own. A name that is taken gets the end's position.
func namesOf(ends []end) (names []string) {
	taken := map[string]bool{}
	for _, e := range ends {
		name := e.name()
		if taken[name] {
			name = numbered(name, len(names))
		}
		for taken[name] {
			name += "_"
		}
		taken[name] = true
		names = append(names, name)
	}
	return names
}

// Names gives the names of the model's own inputs and outputs, in its own order.
func (m *Model) Names() (inputs, outputs []string) {
	return namesOf(m.root.network.fedEnds()), namesOf(m.root.network.outputs)
}

// Inputs gives the types that the model declares for some tensors. Without one, it is float32 with a nil shape.
func (m *Model) Inputs(names []string) (inputs []Endpoint, err error) {
	n := m.root.network
	find := n.finder(n.fedEnds())
	err = build.Try(func() {
		for _, name := range names {
			declared := n.declared(find(name)).Clone()
			declared.DType = cmp.Or(declared.DType, tensor.Float32)
			inputs = append(inputs, Endpoint{Name: name, Type: declared})
		}
	})
	return inputs, err
}

var tensorName = regexp.MustCompile(`(?s)^(.*?)(?:@(\d{1,9}))?(?::(\d{1,9}))?$`)

// finder gives the function that finds a tensor by name: among some ends, or else among the layers.
func (n *network) finder(ends []end) func(name string) reference {
	own := map[string]reference{}
	for i, name := range namesOf(ends) {
		own[name] = ends[i].reference
	}
	return func(name string) reference {
		if r, isOwn := own[name]; isOwn {
			return r
		}
		parts := tensorName.FindStringSubmatch(name)
		r := reference{layer: parts[1]}
		r.node, _ = strconv.Atoi(parts[2]) // without a number, it is the first
		r.result, _ = strconv.Atoi(parts[3])
		m := n.members[r.layer]
		if m == nil || r.node >= len(m.nodes) {
			failOption("%q is not a layer of the outermost model%s", name, suggest.Hint(name, maps.Keys(n.members)))
		}
		return r
	}
}
