package circle

import (
	"cmp"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/signature"
)

// storedSignature is a SignatureDef.
type storedSignature struct {
	key             string
	subgraph        int
	inputs, outputs []storedName
}

// storedName is what a signature calls a tensor.
type storedName struct {
	name   string
	tensor int
}

func (d *decoder) signature(table *schema.SignatureDef) storedSignature {
	return storedSignature{
		key:      string(d.paidFor(table.SignatureKey())),
		subgraph: int(table.SubgraphIndex()),
		inputs:   decodeTables(d, table.InputsLength(), table.Inputs, d.tensorName),
		outputs:  decodeTables(d, table.OutputsLength(), table.Outputs, d.tensorName),
	}
}

func (d *decoder) tensorName(table *schema.TensorMap) storedName {
	return storedName{name: string(d.paidFor(table.Name())), tensor: int(table.TensorIndex())}
}

// ForeignSignatures lists the signatures of another tool's model, in the order of their subgraphs.
func ForeignSignatures(data []byte) ([]signature.Use, error) {
	stored, err := decode(data)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(stored.signatures, func(a, b storedSignature) int {
		return cmp.Compare(a.subgraph, b.subgraph)
	})
	var uses []signature.Use
	for _, s := range stored.signatures {
		if !inRange(s.subgraph, stored.graphs) {
			return nil, errDamaged
		}
		use, err := stored.graphs[s.subgraph].variablesUsed()
		if err != nil {
			return nil, err
		}
		use.Key = s.key
		uses = append(uses, use)
	}
	return uses, nil
}

// variablesUsed names the variables that a subgraph reads and assigns. Any other use of one is refused on import.
func (g *storedGraph) variablesUsed() (use signature.Use, err error) {
	handles := map[int]resource{}
	for _, o := range g.operators {
		switch {
		case o.builtin == schema.VAR_HANDLE:
			if err := noteHandle(&o, handles); err != nil {
				return use, err
			}
		case isAssignment(&o):
			use.Changes = append(use.Changes, handles[o.inputs[0]].name)
		case o.builtin == schema.READ_VARIABLE && len(o.inputs) > 0:
			use.Reads = append(use.Reads, handles[o.inputs[0]].name)
		}
	}
	return use, nil
}

// OpenForeignSignature is OpenForeign for the signature of a key, whose names the inputs and outputs get.
func OpenForeignSignature(data []byte, key string) (*Foreign, error) {
	stored, err := decode(data)
	if err != nil {
		return nil, err
	}
	chosen, err := stored.choose(key)
	if err != nil {
		return nil, err
	}
	f, err := openForeign(stored, len(data))
	if err != nil {
		return nil, err
	}
	main := f.graphs[mainSubgraph]
	nameAsSignature(f.Inputs, main.inputs, chosen.inputs)
	nameAsSignature(f.Outputs, main.outputs, chosen.outputs)
	return f, nil
}

// choose makes a signature's subgraph the main one, and empties those of the others, which may hold anything.
func (m *storedModel) choose(key string) (storedSignature, error) {
	var keys []string
	for _, s := range m.signatures {
		if !inRange(s.subgraph, m.graphs) {
			return storedSignature{}, errDamaged
		}
		keys = append(keys, s.key)
	}
	position, err := signature.Find(keys, key)
	if err != nil {
		return storedSignature{}, err
	}
	chosen := m.signatures[position]
	main := m.graphs[chosen.subgraph]
	for _, s := range m.signatures {
		m.graphs[s.subgraph] = storedGraph{}
	}
	m.graphs[mainSubgraph] = main
	return chosen, nil
}

// nameAsSignature renames the ports of some tensors. A tensor that is listed twice takes its names in turn.
func nameAsSignature(ports []Port, indices []int, names []storedName) {
	unused := map[int][]string{}
	for _, n := range names {
		unused[n.tensor] = append(unused[n.tensor], n.name)
	}
	for i, index := range indices {
		if len(unused[index]) > 0 {
			ports[i].Name = unused[index][0]
			unused[index] = unused[index][1:]
		}
	}
}
