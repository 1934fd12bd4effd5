package server

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unsafe"

	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// array collects the numbers of nested lists. A general JSON library would make a tree of many times their size.
type array struct {
	dtype tensor.DType
	shape tensor.Shape
	// rank is the depth at which numbers lie, or -1 until the first.
	rank   int
	floats []float64
	ints   []int
	// room is the number of values that may still come.
	room int64
}

var errRagged = errors.New("its lists differ in length or depth")

// decodeArray reads a value of JSON that is known to be valid, as a tensor of at most some bytes.
func decodeArray(text []byte, dtype tensor.DType, most int64) (*tensor.Tensor, error) {
	a := &array{dtype: dtype, rank: -1, room: most / int64(max(dtype.Size(), 4))}
	if dtype == tensor.Complex64 {
		return nil, errors.New("JSON has no complex numbers; use gRPC")
	}
	if estimate := min(int64(bytes.Count(text, []byte{','}))+1, a.room); tensors.IsFloat(dtype) {
		a.floats = make([]float64, 0, estimate)
	}
	var counts []int
	for at := 0; at < len(text); at++ {
		var err error
		switch text[at] {
		case ' ', '\t', '\r', '\n', ',':
			continue
		case '[':
			if counts = append(counts, 0); len(counts) > limits.Rank {
				return nil, fmt.Errorf("it has more axes than the limit of %d", limits.Rank)
			}
			if len(counts) > len(a.shape) {
				a.shape = append(a.shape, tensor.Unknown)
			}
			continue
		case ']':
			depth := len(counts) - 1
			if a.shape[depth] != tensor.Unknown && a.shape[depth] != counts[depth] {
				err = errRagged
			}
			a.shape[depth], counts = counts[depth], counts[:depth]
		default:
			if x, length := plainDecimal(text[at:]); length > 0 && dtype == tensor.Float32 && a.rank == len(counts) && a.room > 0 {
				a.floats, a.room, at = append(a.floats, x), a.room-1, at+length-1
				break
			}
			end := at
			for end < len(text) && text[end] > ' ' && text[end] != ',' && text[end] != ']' {
				end++
			}
			err, at = a.add(text[at:end], len(counts)), end-1
		}
		if err != nil {
			return nil, err
		}
		if len(counts) > 0 {
			counts[len(counts)-1]++
		}
	}
	if a.rank >= 0 && a.rank != len(a.shape) || a.shape.Elements() != len(a.floats)+len(a.ints) {
		return nil, errRagged
	}
	if tensors.IsFloat(dtype) {
		return tensors.FromFloats(dtype, a.shape, a.floats...), nil
	}
	return tensors.FromInts(dtype, a.shape, a.ints...), nil
}

func (a *array) add(token []byte, depth int) (err error) {
	if a.rank >= 0 && a.rank != depth {
		return errRagged
	}
	if a.rank, a.room = depth, a.room-1; a.room < 0 {
		return errors.New("it is larger than the limit on a request; send less at a time, or raise --max-body")
	}
	switch word := unsafe.String(unsafe.SliceData(token), len(token)); {
	case word == `"NaN"` || word == `"Infinity"` || word == `"-Infinity"`:
		if err = strconv.ErrSyntax; tensors.IsFloat(a.dtype) {
			return a.add(token[1:len(token)-1], depth)
		}
	case tensors.IsFloat(a.dtype):
		var x float64
		x, err = strconv.ParseFloat(word, 64)
		a.floats = append(a.floats, x)
	case a.dtype == tensor.Bool:
		var truth bool
		truth, err = strconv.ParseBool(word)
		a.ints = append(a.ints, map[bool]int{true: 1}[truth])
	default:
		var x int
		x, err = parseWhole(word, a.dtype)
		a.ints = append(a.ints, x)
	}
	if err != nil {
		return fmt.Errorf("%.40q is not a value of type %v", token, a.dtype)
	}
	return nil
}

// plainDecimal reads a number of up to 19 digits and no exponent, to more than the precision of float32; else the length is 0.
// Nearly all numbers of a request are such, and strconv took a third of a small model's time for them.
func plainDecimal(text []byte) (x float64, length int) {
	const mostDigits = 19
	var whole uint64
	sign, first, point := 1.0, 0, -1
	if text[0] == '-' {
		sign, first = -1, 1
	}
	for length = first; length < len(text); length++ {
		if digit := text[length] - '0'; digit <= 9 {
			whole = 10*whole + uint64(digit)
		} else if text[length] == '.' {
			point = length
		} else {
			break
		}
	}
	if length == first || length-first > mostDigits+min(point+1, 1) || length < len(text) && text[length]|0x20 == 'e' {
		return 0, 0
	}
	if x = sign * float64(whole); point >= 0 {
		x /= math.Pow10(length - point - 1)
	}
	return x, length
}

// parseWhole takes 3.0 too, which is how a list of floats spells it.
func parseWhole(word string, dtype tensor.DType) (int, error) {
	x, err := strconv.Atoi(word)
	if err != nil {
		if f, failure := strconv.ParseFloat(word, 64); failure == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
			x, err = int(f), nil
		}
	}
	if low, high := ops.IntegerRange(dtype); err == nil && (x < low || x > high) {
		err = strconv.ErrRange
	}
	return x, err
}

// speller writes a tensor's values as JSON, with the words NaN and Infinity as TensorFlow Serving and Python have them.
type speller struct {
	dtype  tensor.DType
	floats []float64
	ints   []int
}

func newSpeller(t *tensor.Tensor) speller {
	if tensors.IsInteger(t.DType()) || t.DType() == tensor.Bool {
		return speller{dtype: t.DType(), ints: tensors.Ints(t)}
	}
	return speller{dtype: t.DType(), floats: tensors.Floats(t)}
}

// append spells the values from first on as nested lists of a shape.
func (s speller) append(text []byte, first int, shape tensor.Shape) []byte {
	if len(shape) == 0 {
		return s.appendValue(text, first)
	}
	text = append(text, '[')
	for k, step := 0, shape[1:].Elements(); k < shape[0]; k++ {
		if k > 0 {
			text = append(text, ',')
		}
		text = s.append(text, first+k*step, shape[1:])
	}
	return append(text, ']')
}

func (s speller) appendValue(text []byte, i int) []byte {
	switch {
	case s.dtype == tensor.Bool:
		return strconv.AppendBool(text, s.ints[i] != 0)
	case s.ints != nil:
		return strconv.AppendInt(text, int64(s.ints[i]), 10)
	case math.IsInf(s.floats[i], 1):
		return append(text, "Infinity"...)
	case math.IsInf(s.floats[i], -1):
		return append(text, "-Infinity"...)
	}
	return strconv.AppendFloat(text, s.floats[i], 'g', -1, max(32, 8*s.dtype.Size()))
}

// spellable refuses the outputs that HTTP's protocols have no type for.
func spellable(outputs []*tensor.Tensor) error {
	if slices.ContainsFunc(outputs, func(t *tensor.Tensor) bool { return t.DType() == tensor.Complex64 }) {
		return errors.New("an output has complex numbers, which this protocol lacks; use gRPC")
	}
	return nil
}

// checkShape refuses a shape that a client states, before anything is allocated for it.
func (s *Server) checkShape(dtype tensor.DType, shape tensor.Shape) error {
	if !shape.Static() {
		return fmt.Errorf("its shape %v has a negative size", shape[:min(len(shape), limits.Rank)])
	}
	if err := limits.CheckTensor(dtype, shape); err != nil {
		return err
	}
	if int64(ops.Nominal(shape).Elements()*dtype.Size()) > s.MaxBody {
		return fmt.Errorf("its shape %v makes it larger than the limit of %d bytes; send less at a time, or raise --max-body", shape, s.MaxBody)
	}
	return nil
}
