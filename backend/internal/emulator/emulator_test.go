package emulator

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

// These tests need no driver: each address and each code is worked out by hand from docs/nnpa.md.
// The driver's tests hold the emulator against IBM's data.

// Some numbers in DLFLOAT16, whose exponent has the bias 31 and stands above 9 bits of fraction.
const (
	one     = 0x3E00
	two     = 0x4000
	three   = 0x4100
	four    = 0x4200
	five    = 0x4280
	six     = 0x4300
	largest = 0x7FFE
	ninf    = 0x7FFF
)

// cells maps places in a tensor's memory, in bytes, to their codes.
type cells map[int]uint16

// operand is a tensor with its memory.
type operand struct {
	isa.Descriptor
	data []byte
}

// newOperand gives a tensor of up to eight pages, which is zero but for some cells.
func newOperand(t *testing.T, dims machine.Dims, given cells) operand {
	pages, err := memory.Map(8 * isa.PageBytes)
	require.NoError(t, err)
	t.Cleanup(pages.Free)
	for at, code := range given {
		binary.BigEndian.PutUint16(pages.MMap[at:], code)
	}
	return operand{isa.Descriptor{Dims: dims, Address: pages.Address()}, pages.MMap}
}

// nonZero gives all cells that are not zero, those of the padding too.
func (o operand) nonZero() cells {
	found := cells{}
	for at := 0; at < len(o.data); at += 2 {
		if code := binary.BigEndian.Uint16(o.data[at:]); code != 0 {
			found[at] = code
		}
	}
	return found
}

func operandsOf(out operand, in ...operand) *isa.Operands {
	o := &isa.Operands{Out: [2]isa.Descriptor{out.Descriptor}}
	for i := range in {
		o.In[i] = in[i].Descriptor
	}
	return o
}

func execute(target machine.Target, f isa.Function, o *isa.Operands) isa.Outcome {
	var block isa.Block
	block.Fill(o)
	team := kernel.NewTeam(kernel.NewPool(1), kernel.Portable)
	return isa.Complete(New(isa.Of(target), team), f, &block)
}

func TestElementsLieInSticksAndPages(t *testing.T) {
	// 33 rows take two pages, and 65 columns two groups. So each index of E4 takes four pages.
	dims := machine.Dims{2, 1, 33, 65}
	const (
		row1Column2     = 128 + 2*2
		row32Column64   = 3 * 4096
		secondStack     = 4 * 4096
		paddingOfRow    = row32Column64 + 2
		paddingOfColumn = 4096 + 128
	)
	a := newOperand(t, dims, cells{row1Column2: one, row32Column64: two, secondStack: three})
	b := newOperand(t, dims, cells{row1Column2: one, row32Column64: three, paddingOfRow: ninf, paddingOfColumn: ninf})
	out := newOperand(t, dims, nil)

	outcome := execute(machine.Z16, isa.Add, operandsOf(out, a, b))
	require.Empty(t, outcome.Failure())
	require.False(t, outcome.RangeViolation(), "the padding is not read")
	require.Equal(t, cells{row1Column2: two, row32Column64: five, secondStack: three}, out.nonZero())
}

func TestAProductAddsOrCompares(t *testing.T) {
	const greater = isa.MatMulAdd + 1
	for name, c := range map[string]struct {
		parameters [5]uint32
		want       cells
	}{
		// [1 2] × [[1 2] [0 1]] is [1 4], and with the matrix transposed [5 2]. The third operand is [1 2].
		"add":        {want: cells{0: two, 2: six}},
		"compare":    {[5]uint32{greater}, cells{2: one}},
		"transposed": {[5]uint32{isa.MatMulAdd, isa.TransposeSecond}, cells{0: six, 2: four}},
	} {
		t.Run(name, func(t *testing.T) {
			row := newOperand(t, machine.Dims{1, 1, 1, 2}, cells{0: one, 2: two})
			matrix := newOperand(t, machine.Dims{1, 1, 2, 2}, cells{0: one, 2: two, 130: one})
			out := newOperand(t, row.Dims, nil)
			o := operandsOf(out, row, matrix, row)
			o.Version = 1
			copy(o.Parameters[:], c.parameters[:])
			require.Empty(t, execute(machine.Z17, isa.MatMul, o).Failure())
			require.Equal(t, c.want, out.nonZero())
		})
	}
}

func TestOverflowGivesNINFAndRaisesTheFlag(t *testing.T) {
	x := newOperand(t, machine.Dims{1, 1, 1, 2}, cells{0: largest, 2: one})
	out := newOperand(t, x.Dims, nil)
	require.True(t, execute(machine.Z16, isa.Add, operandsOf(out, x, x)).RangeViolation())
	require.Equal(t, cells{0: ninf, 2: two}, out.nonZero())
}

func TestARefusalWritesNothing(t *testing.T) {
	for want, spoil := range map[isa.Response]func(o *isa.Operands){
		isa.BadVersion:        func(o *isa.Operands) { o.Version = 1 },
		isa.BadLayout:         func(o *isa.Operands) { o.In[1].Layout = isa.Kernel },
		isa.BadType:           func(o *isa.Operands) { o.In[0].Type = isa.Float32 },
		isa.DimensionTooLarge: func(o *isa.Operands) { o.Out[0].Dims[3] = 1<<15 + 1 },
		isa.TensorMisaligned:  func(o *isa.Operands) { o.Out[0].Address += 128 },
	} {
		x := newOperand(t, machine.Dims{1, 1, 1, 1}, cells{0: one})
		out := newOperand(t, x.Dims, nil)
		o := operandsOf(out, x, x)
		spoil(o)
		require.Equal(t, want, execute(machine.Z16, isa.Add, o).Response())
		require.Empty(t, out.nonZero())
	}
}
