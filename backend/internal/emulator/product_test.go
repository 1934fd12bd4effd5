package emulator

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

// array is a tensor of any size, whose elements are read and written one by one.
type array struct {
	isa.Descriptor
	sticks sticks
}

func newArray(t *testing.T, dims machine.Dims, layout isa.Layout, element func(at machine.Dims) float32) *array {
	pages, err := memory.Map(byteSize(dims))
	require.NoError(t, err)
	t.Cleanup(pages.Free)
	fillWithJunk(pages.MMap)
	a := &array{isa.Descriptor{Dims: dims, Layout: layout, Address: pages.Address()}, layOut(dims, layout)}
	a.sticks.data = pages.MMap
	for i := range dims.Elements() {
		a.set(placeOf(i, dims), element(placeOf(i, dims)))
	}
	return a
}

func placeOf(i int, d machine.Dims) machine.Dims {
	return machine.Dims{i / d[3] / d[2] / d[1], i / d[3] / d[2] % d[1], i / d[3] % d[2], i % d[3]}
}

func (a *array) cell(at machine.Dims) []byte {
	s := &a.sticks
	stick := at[0]*s.stackStep + at[1]*s.planeStep + at[2]*stickBytes + at[3]/stickColumns*s.groupStep
	return s.data[stick+at[3]%stickColumns*cellBytes:]
}

func (a *array) set(at machine.Dims, x float32) {
	binary.BigEndian.PutUint16(a.cell(at), kernel.ToDLFloat(x))
}

func (a *array) at(at machine.Dims) float32 {
	return kernel.FromDLFloat(binary.BigEndian.Uint16(a.cell(at)))
}

// convolutionCase has no padding, and small whole numbers, whose sums are exact in any order.
type convolutionCase struct {
	in, filter machine.Dims
	stride     int
	isDiagonal bool
}

// arrays gives the input, the filter, the bias and the output.
func (c convolutionCase) arrays(t *testing.T) (in, filter, bias, out *array) {
	random := rand.New(rand.NewPCG(1, 2))
	small := func(machine.Dims) float32 { return float32(random.IntN(5) - 2) }
	weight := func(at machine.Dims) float32 {
		if c.isDiagonal && at[2] != at[3] {
			return 0
		}
		return small(at)
	}
	size := func(axis int) int { return (c.in[1+axis]-c.filter[axis])/c.stride + 1 }
	return newArray(t, c.in, isa.Feature, small),
		newArray(t, c.filter, isa.Kernel, weight),
		newArray(t, machine.Dims{1, 1, 1, c.filter[3]}, isa.Feature, small),
		newArray(t, machine.Dims{c.in[0], size(0), size(1), c.filter[3]}, isa.Feature, small)
}

func (c convolutionCase) execute(e *Emulator, in, filter, bias, out *array) isa.Outcome {
	var block isa.Block
	block.Fill(&isa.Operands{
		In:         [3]isa.Descriptor{in.Descriptor, filter.Descriptor, bias.Descriptor},
		Out:        [2]isa.Descriptor{out.Descriptor},
		Parameters: [isa.ParameterCount]uint32{1: uint32(c.stride), 2: uint32(c.stride)},
	})
	return isa.Complete(e, isa.Convolution, &block)
}

// definition gives one element of the output.
func (c convolutionCase) definition(in, filter, bias *array, at machine.Dims) float32 {
	sum := bias.at(machine.Dims{3: at[3]})
	for k := range filter.Dims.Elements() / c.filter[3] {
		tap := placeOf(k*c.filter[3]+at[3], c.filter)
		x := in.at(machine.Dims{at[0], at[1]*c.stride + tap[0], at[2]*c.stride + tap[1], tap[2]})
		sum += x * filter.at(tap)
	}
	return sum
}

func TestConvolutionsMatchTheirDefinition(t *testing.T) {
	for name, c := range map[string]convolutionCase{
		"bands end within a row": {machine.Dims{2, 5, 6, 70}, machine.Dims{3, 3, 70, 130}, 1, false},
		"several blocks of rows": {machine.Dims{1, 43, 45, 3}, machine.Dims{5, 3, 3, 17}, 2, false},
		"several stripes":        {machine.Dims{2, 40, 50, 140}, machine.Dims{1, 2, 140, 2}, 2, false},
		"diagonal, in stripes":   {machine.Dims{2, 30, 250, 40}, machine.Dims{2, 1, 40, 40}, 7, true},
		"pointwise, by columns":  {machine.Dims{1, 7, 7, 200}, machine.Dims{1, 1, 200, 193}, 1, false},
		"pointwise, by rows":     {machine.Dims{1, 40, 11, 80}, machine.Dims{1, 1, 80, 64}, 1, false},
		"diagonal":               {machine.Dims{2, 9, 11, 50}, machine.Dims{3, 2, 50, 50}, 2, true},
	} {
		t.Run(name, func(t *testing.T) {
			set, err := kernel.Default()
			require.NoError(t, err)
			e := New(isa.Of(machine.Z16), kernel.NewTeam(kernel.NewPool(2), set))
			in, filter, bias, out := c.arrays(t)
			outcome := c.execute(e, in, filter, bias, out)
			require.Empty(t, outcome.Failure())
			require.False(t, outcome.RangeViolation())
			require.Equal(t, c.isDiagonal, e.window.Weights != nil, "whether it ran as a depthwise convolution")
			for i := range out.Dims.Elements() {
				at := placeOf(i, out.Dims)
				require.Equal(t, c.definition(in, filter, bias, at), out.at(at), at)
			}

			binary.BigEndian.PutUint16(in.cell(machine.Dims{}), ninf)
			require.True(t, c.execute(e, in, filter, bias, out).RangeViolation())
			require.Equal(t, uint16(ninf), binary.BigEndian.Uint16(out.cell(machine.Dims{3: 1}))&ninf)
		})
	}
}
