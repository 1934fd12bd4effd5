package tf2nnpkg_test

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
)

// mutate makes a small change that keeps a graph well-formed as protobuf, which the mutation of bytes seldom does.
func mutate(r *rand.Rand, graph *tfproto.GraphDef, ops []string) {
	nodes := graph.GetNode()
	if functions := graph.GetLibrary().GetFunction(); len(functions) > 0 && r.IntN(2) == 0 {
		nodes = functions[r.IntN(len(functions))].GetNodeDef()
	}
	if len(nodes) == 0 {
		return
	}
	node, other := nodes[r.IntN(len(nodes))], nodes[r.IntN(len(nodes))]
	number := func() int64 {
		return []int64{0, 1, -1, 2, 3, -2, 5, 64, -100, 1 << 20, 1<<31 - 1, -1 << 31}[r.IntN(12)]
	}
	switch choice := r.IntN(10); {
	case choice == 0:
		node.Op = ops[r.IntN(len(ops))]
	case choice == 1:
		node.Op, node.Attr = ops[r.IntN(len(ops))], nil
	case choice == 2 && len(node.Input) > 0:
		node.Input = slices.Delete(node.Input, 0, 1)
	case choice <= 5 && len(node.Input) > 0:
		candidates := append(slices.Clone(other.Input), other.Name)
		node.Input[r.IntN(len(node.Input))] = candidates[r.IntN(len(candidates))]
	case len(node.Attr) > 0:
		names := slices.Sorted(maps.Keys(node.Attr))
		mutateAttribute(r, node.Attr[names[r.IntN(len(names))]], number)
	}
}

func mutateAttribute(r *rand.Rand, attr *tfproto.AttrValue, number func() int64) {
	switch value := attr.GetValue().(type) {
	case *tfproto.AttrValue_I:
		value.I = number()
	case *tfproto.AttrValue_F:
		value.F = float32(number())
	case *tfproto.AttrValue_B:
		value.B = !value.B
	case *tfproto.AttrValue_Type:
		value.Type = tfproto.DataType(r.IntN(24))
	case *tfproto.AttrValue_List:
		if list := value.List.GetI(); len(list) > 0 {
			list[r.IntN(len(list))] = number()
		}
	case *tfproto.AttrValue_Tensor:
		switch t, dims := value.Tensor, value.Tensor.GetTensorShape().GetDim(); {
		case r.IntN(3) == 0 && len(dims) > 0:
			t.TensorContent, dims[r.IntN(len(dims))].Size = nil, number()
		case r.IntN(6) == 0:
			t.TensorContent, t.Dtype, t.TensorShape = nil, tfproto.DataType(r.IntN(12)), &tfproto.TensorShapeProto{Dim: dims[:len(dims)/2]}
		case len(t.TensorContent) >= 4:
			binary.LittleEndian.PutUint32(t.TensorContent[4*r.IntN(len(t.TensorContent)/4):], uint32(number()))
		default:
			t.IntVal, t.Int64Val = []int32{int32(number())}, []int64{number()}
		}
	}
}

// FuzzMutatedGraph compiles and runs graphs that are slightly wrong. Either may fail, but with an error of its own.
func FuzzMutatedGraph(f *testing.F) {
	for seed := range uint64(500) {
		f.Add(seed)
	}
	cases, ops, system := smallCases(f), frontend.Ops(), fuzzedSystem(f)
	f.Fuzz(func(t *testing.T, seed uint64) {
		r := rand.New(rand.NewPCG(seed, 0))
		c := cases[r.IntN(len(cases))]
		var graph tfproto.GraphDef
		require.NoError(t, proto.Unmarshal(c.GraphDef, &graph))
		for range 1 + r.IntN(3) {
			mutate(r, &graph, ops)
		}
		graphDef, err := proto.Marshal(&graph)
		require.NoError(t, err)
		if d, err := draft(t.Context(), graphDef, c.Info); err == nil && d.Size() < fuzzedBytes {
			var circle bytes.Buffer
			require.NoError(t, d.WriteCircle(t.Context(), &circle))
			openAndRun(t, system, []byte(manifest), circle.Bytes(), c.Inputs...)
		}
	})
}
