package kernel

import (
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
)

type intMapKind int

const (
	intFlip intMapKind = iota
	intWiden
	intQuantize
	intDequantize
	intAdd
	intMul
	intAffine
	intTable
	intMapKinds
)

const (
	// maxIntOperands counts the result, the input, and the three constants for each column of an affine map.
	maxIntOperands = 5
)

// elementSizes has the bytes of an element of the result, and of each operand.
var elementSizes = [intMapKinds][]int{
	intFlip:       {1, 1},
	intWiden:      {halfBytes, 1},
	intQuantize:   {1, floatBytes},
	intDequantize: {floatBytes, 1},
	intAdd:        {1, 1, 1},
	intMul:        {1, 1, 1},
	intAffine:     {1, 1, floatBytes, floatBytes, floatBytes},
	intTable:      {1, 1},
}

type intMapArgs struct {
	clamp     clampArgs
	constants [4]int32
	table     uintptr
	// A row has some blocks, each a vector of bytes, and then the elements that have a bit in edge.
	rows, blocks int
	edge         uint64
	pointers     [maxIntOperands]uintptr
	// skips lead from the end of a row's blocks to the next row.
	skips [maxIntOperands]int
}

// IntMap is an elementwise function that reads or gives 8-bit integers.
type IntMap struct {
	kind      intMapKind
	signed    bool
	clamp     clampArgs
	constants [4]int32
	table     *[256]byte
	// columns are the operands that have an element for each column.
	columns [][]byte
}

func bitsOf(x float32) int32     { return int32(math.Float32bits(x)) }
func floatOf(bits int32) float32 { return math.Float32frombits(uint32(bits)) }

// CopyMap copies bytes.
var CopyMap = &IntMap{kind: intFlip}

// flipMap turns signed bytes into unsigned ones, and back.
var flipMap = &IntMap{kind: intFlip, constants: [4]int32{byteSign*eachByte - 1<<32}}

// QuantizeMap multiplies floats by a factor, and stores them.
func QuantizeMap(factor float32, out Storing) *IntMap {
	return &IntMap{kind: intQuantize, clamp: out.args(), constants: [4]int32{bitsOf(factor)}}
}

// DequantizeMap gives floats.
func DequantizeMap(in Coding, scale float32) *IntMap {
	return &IntMap{kind: intDequantize, signed: in.Signed, constants: [4]int32{bitsOf(scale), int32(-in.ZeroPoint)}}
}

// AddMap stores (bias + x*multipliers[0] + y*multipliers[1]) >> shift.
func AddMap(signed bool, multipliers [2]int, bias, shift int, out Storing) *IntMap {
	constants := [4]int32{int32(multipliers[0]), int32(multipliers[1]), int32(bias), int32(shift)}
	return &IntMap{kind: intAdd, signed: signed, clamp: out.args(), constants: constants}
}

// MulMap stores the scaled product of two operands, which are both signed or both not.
func MulMap(x, y Coding, scale float32, out Storing) *IntMap {
	constants := [4]int32{bitsOf(scale), int32(-x.ZeroPoint), int32(-y.ZeroPoint)}
	return &IntMap{kind: intMul, signed: x.Signed, clamp: out.args(), constants: constants}
}

// AffineMap is a depthwise convolution of one tap.
func AffineMap(in Coding, weights *IntWeights, out Storing) *IntMap {
	factors := make([]int32, weights.Columns)
	biases := make([]int32, weights.Columns)
	scales := make([]float32, weights.Columns)
	for column := range factors {
		factors[column] = weights.at(column, 0)
		biases[column] = weights.bias(column) - int32(in.ZeroPoint)*factors[column]
		scales[column] = ofColumn(weights.Scales, column)
	}
	columns := [][]byte{tensors.Cast[byte](factors), tensors.Cast[byte](biases), tensors.Cast[byte](scales)}
	return &IntMap{kind: intAffine, signed: in.Signed, clamp: out.args(), columns: columns}
}

// TableMap looks each byte up.
func TableMap(entries [256]byte) *IntMap { return &IntMap{kind: intTable, table: &entries} }

// flipped gives a map to bytes that is followed by flipMap.
func (m IntMap) flipped() *IntMap {
	m.clamp.flip()
	if m.table != nil {
		entries := *m.table
		for i := range entries {
			entries[i] ^= byteSign
		}
		m.table = &entries
	}
	return &m
}

// Area is some rows of a matrix that is given from its corner on.
type Area struct {
	Rows, Columns int
	// Column is the first, which selects the constants of an affine map.
	Column int
}

// MapIntegers applies a function of one or two operands. The result may take the place of one of its own size.
func (w *Worker) MapIntegers(m *IntMap, area Area, out Bytes, in ...Bytes) {
	if area.Rows == 0 || area.Columns == 0 {
		return
	}
	var all [maxIntOperands]Bytes
	operands := append(append(all[:0], out), in...)
	for _, constants := range m.columns {
		operands = append(operands, Bytes{Data: constants[floatBytes*area.Column:]})
	}
	sizes := elementSizes[m.kind]
	rows, columns := area.Rows, area.Columns
	isDense := true
	for i, size := range sizes {
		isDense = isDense && operands[i].Stride == size*columns
	}
	if isDense {
		rows, columns = 1, rows*columns
	}
	done := w.mapBlocks(m, rows, columns, operands)
	if done == columns {
		return
	}
	for row := range rows {
		var rest [maxIntOperands][]byte
		for i, size := range sizes {
			rest[i] = operands[i].From(row, size*done).Data[:size*(columns-done)]
		}
		m.applyPortably(&rest)
	}
}

// mapBlocks computes as many columns as assembly can, and counts them.
func (w *Worker) mapBlocks(m *IntMap, rows, columns int, operands []Bytes) int {
	set := w.integers
	kernel := set.maps[m.kind][0]
	if m.signed {
		kernel = set.maps[m.kind][1]
	}
	block := floatBytes * set.lanes
	inBlocks := columns / block * block
	if !set.masksEdges {
		columns = inBlocks
	}
	if kernel == nil || columns == 0 {
		return 0
	}
	a := &w.intMapArgs
	a.clamp = m.clamp
	a.constants = m.constants
	a.rows = rows
	a.blocks = columns / block
	a.edge = firstBits(columns - inBlocks)
	if m.table != nil {
		a.table = address(m.table[:], len(m.table))
	}
	for i, size := range elementSizes[m.kind] {
		a.pointers[i] = address(operands[i].Data, extent(rows, operands[i].Stride, size*columns))
		a.skips[i] = operands[i].Stride - size*inBlocks
	}
	kernel(a)
	return columns
}

// applyPortably computes one row.
func (m *IntMap) applyPortably(operands *[maxIntOperands][]byte) {
	out, x, y := operands[0], operands[1], operands[2]
	k := m.constants
	switch m.kind {
	case intFlip:
		for i, stored := range x {
			out[i] = stored ^ byte(k[0])
		}
	case intTable:
		for i, stored := range x {
			out[i] = m.table[stored]
		}
	case intWiden:
		halves := tensors.Cast[int16](out)
		for i, stored := range x {
			halves[i] = int16(valueOf(stored, m.signed))
		}
	case intQuantize:
		for i, number := range tensors.Cast[float32](x) {
			out[i] = m.clamp.round(number * floatOf(k[0]))
		}
	case intDequantize:
		numbers := tensors.Cast[float32](out)
		for i, stored := range x {
			numbers[i] = float32(valueOf(stored, m.signed)+k[1]) * floatOf(k[0])
		}
	case intAdd:
		for i := range out {
			sum := valueOf(x[i], m.signed)*k[0] + valueOf(y[i], m.signed)*k[1] + k[2]
			out[i] = m.clamp.store(sum >> k[3])
		}
	case intMul:
		for i := range out {
			product := (valueOf(x[i], m.signed) + k[1]) * (valueOf(y[i], m.signed) + k[2])
			out[i] = m.clamp.round(float32(product) * floatOf(k[0]))
		}
	case intAffine:
		factors := tensors.Cast[int32](y)
		biases := tensors.Cast[int32](operands[3])
		scales := tensors.Cast[float32](operands[4])
		for i, stored := range x {
			sum := valueOf(stored, m.signed)*factors[i] + biases[i]
			out[i] = m.clamp.round(float32(sum) * scales[i])
		}
	}
}
