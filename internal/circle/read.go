package circle

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// Read decodes a circle file of ours into the verified graph of its first signature, whose constants share data's
// memory. For a model that lacks our notes the graph is nil: OpenForeign takes those.
func Read(data []byte) (*ir.Graph, record.Record, error) {
	signatures, err := ReadAll(data)
	if len(signatures) == 0 {
		return nil, record.Record{}, err
	}
	return signatures[0].Graph, signatures[0].Record, nil
}

// ReadAll is Read for every signature. A weight that several have is one value.
func ReadAll(data []byte) ([]Signature, error) {
	r, err := newReader(data)
	if err != nil || r.notes == nil {
		return nil, err
	}
	provenance, err := r.readProvenance()
	if err != nil {
		return nil, err
	}
	if err := r.openChecks(); err != nil {
		return nil, err
	}
	listed, err := r.notes.signatures()
	if err != nil {
		return nil, err
	}
	signatures := make([]Signature, len(listed))
	for i, n := range listed {
		signatures[i], err = r.signature(n)
		if err != nil {
			return nil, err
		}
		signatures[i].Record.Provenance = provenance
	}
	return signatures, nil
}

func (r *reader) signature(n signatureNote) (Signature, error) {
	var g *ir.Graph
	err := build.Try(func() { g = r.graph(n.Subgraph).Graph })
	if err != nil {
		return Signature{}, fault.Mark(fault.ErrDamaged, err)
	}
	// The file's shapes are not trusted: all but those of the inputs and constants are inferred again.
	r.pool.KeepProducts = true
	g, err = build.Rewrite(r.pool, g, nil)
	if err != nil {
		return Signature{}, fault.Errorf(fault.ErrDamaged, "it is not a valid model: %w", err)
	}
	if !n.Record.Fits(g) {
		return Signature{}, errDamaged
	}
	return Signature{Key: n.Key, Graph: g, Record: *n.Record}, nil
}

// reader builds the graphs of one of our files.
type reader struct {
	model *storedModel
	// notes is nil for another tool's file.
	notes     *notes
	pool      *build.Pool
	constants constants
	twins     twins
	// graphs has nil for a subgraph while it is being read.
	graphs map[int]*readGraph
	// depth counts the subgraphs that are being read, one within another.
	depth int
	// checks reads the model of checks, and checksOf says which of its graphs belongs to each subgraph.
	checks   *reader
	checksOf map[int]checksNote
}

type readGraph struct {
	*ir.Graph
	// height is how deep loops and conditionals nest within the graph.
	height int
}

func newReader(data []byte) (*reader, error) {
	model, err := decode(data)
	if err != nil {
		return nil, err
	}
	r := &reader{
		model:     model,
		pool:      build.NewPool(),
		constants: constants{},
		twins:     twins{},
		graphs:    map[int]*readGraph{},
	}
	if text, found := model.entry(notesName); found {
		r.notes, err = decodeNotes(text)
	}
	return r, err
}

// graph reads a subgraph once, however many operators refer to it.
func (r *reader) graph(index int) *readGraph {
	requireIntact(inRange(index, r.model.graphs) && inRange(index, r.notes.Graphs))
	g, seen := r.graphs[index]
	if seen && g == nil {
		build.Fail("subgraph %d contains itself", index)
	}
	deepest := r.depth
	if seen {
		deepest += g.height
	}
	if deepest > limits.Nesting {
		build.Check(fault.Errorf(fault.ErrLimit, "its subgraphs are nested past the limit of %d", limits.Nesting))
	}
	if seen {
		return g
	}
	r.graphs[index] = nil
	r.depth++
	s := &graphReader{reader: r, stored: &r.model.graphs[index], values: map[int]*ir.Value{}}
	r.graphs[index] = s.read(index)
	r.depth--
	return r.graphs[index]
}

// requireIntact ends the building of a graph unless a condition holds of its file.
func requireIntact(holds bool) {
	if !holds {
		build.Check(errDamaged)
	}
}
