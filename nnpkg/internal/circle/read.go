package circle

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/nnpkg/internal/schema"
)

var errDamaged = errors.New("it is truncated or damaged; copy it again, or compile it again")

// reader decodes one file. Go checks each access against the bounds of the file, and Read reports a failure as damage.
type reader struct {
	data  []byte
	model *schema.Model
	pool  *build.Pool
	notes *notes
	// budget is what may still be decoded. Tables can share their vectors, so a small file could ask for endless work.
	budget    int
	operators int
	graphs    map[int]*readGraph
	constants map[constantKey]*ir.Value
	depth     int
}

type readGraph struct {
	*ir.Graph
	height int
}

type constantKey struct {
	buffer uint32
	t      string
}

// Read decodes a circle file into a verified graph, whose constants share data's memory.
// The target is that of the placement, or "" if the file has none.
func Read(data []byte) (g *ir.Graph, target string, err error) {
	if len(data) < 8 || !schema.ModelBufferHasIdentifier(data) {
		return nil, "", errors.New("it is not a circle model")
	}
	r := &reader{
		data: slices.Clip(data), pool: build.NewPool(), budget: 4*len(data) + 1<<16,
		graphs: map[int]*readGraph{}, constants: map[constantKey]*ir.Value{},
	}
	if g, err = r.decode(); err != nil {
		return nil, "", err
	}
	if r.notes != nil {
		target = r.notes.Target
	}
	// The file's shapes are not trusted: all but those of the inputs and constants are inferred again.
	r.pool.KeepProducts = true
	if g, err = build.Rewrite(r.pool, g, nil); err != nil {
		return nil, "", fmt.Errorf("it is not a valid model: %w", err)
	}
	return g, target, nil
}

func (r *reader) decode() (g *ir.Graph, err error) {
	defer func() {
		if caught := recover(); caught != nil {
			if _, outOfBounds := caught.(runtime.Error); !outOfBounds {
				panic(caught)
			}
			err = errDamaged
		}
	}()
	err = build.Try(func() {
		r.model = schema.GetRootAsModel(r.data, 0)
		r.readNotes()
		g = r.graph(0).Graph
	})
	return g, err
}

func (r *reader) spend(count int) int {
	if r.budget -= count; count < 0 || r.budget < 0 {
		build.Check(errDamaged)
	}
	return count
}

// inRange checks an index into a vector of tables, which the generated code does not.
func inRange[T int | int32 | uint32](index T, length int) int {
	if index < 0 || int(index) >= length {
		build.Check(errDamaged)
	}
	return int(index)
}

func (r *reader) ints(length int, at func(int) int32) []int32 {
	values := make([]int32, r.spend(length))
	for i := range values {
		values[i] = at(i)
	}
	return values
}

func (r *reader) buffer(index uint32) []byte {
	var buffer schema.Buffer
	if index == 0 {
		return nil
	}
	r.model.Buffers(&buffer, inRange(index, r.model.BuffersLength()))
	if buffer.Offset() > 1 {
		return r.data[buffer.Offset():][:buffer.Size()]
	}
	return buffer.DataBytes()
}

func (r *reader) readNotes() {
	for i := range r.spend(r.model.MetadataLength()) {
		var entry schema.Metadata
		if r.model.Metadata(&entry, i); string(entry.Name()) != notesName {
			continue
		}
		var version struct{ Version int }
		text := r.buffer(entry.Buffer())
		r.notes = &notes{}
		err := json.Unmarshal(text, r.notes)
		if err != nil || r.notes.Version != notesVersion {
			if json.Unmarshal(text, &version) == nil && version.Version > notesVersion {
				build.Fail("it is of format version %d, and this release reads up to %d; upgrade nnrun", version.Version, notesVersion)
			}
			build.Check(errDamaged)
		}
		return
	}
}

// graph reads a subgraph once, however many operators refer to it.
func (r *reader) graph(index int) *readGraph {
	g, seen := r.graphs[index]
	if seen && g == nil {
		build.Fail("subgraph %d contains itself", index)
	}
	if r.depth++; r.depth > limits.Nesting+1 || seen && r.depth+g.height > limits.Nesting+1 {
		build.Fail("its subgraphs are nested past the limit of %d", limits.Nesting)
	}
	if !seen {
		r.graphs[index] = nil
		s := &graphReader{reader: r, values: map[int32]*ir.Value{}}
		r.model.Subgraphs(&s.table, inRange(index, r.model.SubgraphsLength()))
		g = s.read(index)
		r.graphs[index] = g
	}
	r.depth--
	return g
}

func (r *reader) tensorType(t *schema.Tensor) ir.Type {
	sizes := r.ints(t.ShapeLength(), t.Shape)
	if t.ShapeSignatureLength() > 0 {
		sizes = r.ints(t.ShapeSignatureLength(), t.ShapeSignature)
	}
	declared := ir.Type{Shape: make(tensor.Shape, len(sizes))}
	for i, size := range sizes {
		declared.Shape[i] = int(size)
	}
	for dtype, code := range typeCodes {
		if code == int32(t.Type()) {
			declared.DType = dtype
		}
	}
	if q := t.Quantization(nil); declared.DType == 0 || q != nil && q.ScaleLength() > 0 || t.Sparsity(nil) != nil {
		build.Fail("the tensor %q is quantised, sparse or of a type that is not supported", t.Name())
	}
	build.Check(limits.CheckTensor(declared.DType, declared.Shape))
	return declared
}

// constant gives a tensor's value if the file holds one, or nil.
func (r *reader) constant(t *schema.Tensor) *ir.Value {
	declared := r.tensorType(t)
	data, key := r.buffer(t.Buffer()), constantKey{t.Buffer(), declared.String()}
	if len(data) == 0 && (!declared.Shape.Static() || declared.Shape.Elements() > 0) {
		return nil
	}
	if r.constants[key] == nil {
		if !declared.Shape.Static() || len(data) != build.Bytes(declared) {
			build.Check(errDamaged)
		}
		r.constants[key] = ir.Constant(tensors.Wrap(declared.DType, declared.Shape, tensors.LittleEndian(declared.DType, data)))
	}
	return r.constants[key]
}
