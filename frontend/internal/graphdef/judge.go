package graphdef

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Verdict is what some constants show of their byte order. Often they show neither.
type Verdict struct {
	Big, Little bool
	// Empty says that no constant depends on the byte order.
	Empty bool
	// Suspect names the constant that looks most big-endian.
	Suspect string
}

const (
	// sampledElements of a constant are looked at, so that weights stay on the disk.
	sampledElements = 256
	// One constant counts for at most mostWeight, and a verdict needs leastWeight.
	mostWeight  = 8
	leastWeight = 2
	// margin is how many times the evidence for an order must outweigh that against it.
	margin = 4
)

// Judge tells the byte order of some parts of a graph, from values that are absurd in one order and usual in the other.
func Judge(graph *tfproto.GraphDef, parts Parts) Verdict {
	verdict := Verdict{Empty: true}
	var forBig, forLittle, heaviest int
	for name, t := range constants(graph, parts) {
		verdict.Empty = false
		big, little := weigh(t)
		forBig += big
		forLittle += little
		if big > heaviest {
			heaviest = big
			verdict.Suspect = name
		}
	}
	verdict.Big = forBig >= leastWeight && forBig > margin*forLittle
	verdict.Little = forLittle >= leastWeight && forLittle > margin*forBig
	return verdict
}

// look is how likely a model is to hold a value.
type look int

const (
	absurd look = iota
	// rare is unlikely, but refutes nothing.
	rare
	// extreme is a limit that people use, or says nothing of the order.
	extreme
	usual
	// plain is so round or short that chance hardly gives it.
	plain
)

// reading collects the evidence for one byte order of a constant.
type reading struct {
	weight  int
	refuted bool
	// counted has the values that have added weight, since each does so only once.
	counted []uint64
}

// add weighs one value by how it looks in this order and in the other.
func (r *reading) add(word uint64, own, other look) {
	switch {
	case own == absurd:
		r.refuted = true
	case own < usual || other == extreme || other >= own:
		// It does not speak for this order.
	case r.weight >= mostWeight || slices.Contains(r.counted, word):
		// It says nothing new.
	case own == plain || other == absurd:
		r.weight += leastWeight
		r.counted = append(r.counted, word)
	default:
		r.weight++
		r.counted = append(r.counted, word)
	}
}

func (r *reading) total() int {
	if r.refuted {
		return 0
	}
	return min(r.weight, mostWeight)
}

// weigh gives one constant's evidence for each order.
func weigh(t *tfproto.TensorProto) (forBig, forLittle int) {
	dtype, _ := t.GetDtype().DType()
	if dtype == tensor.Complex64 {
		dtype = tensor.Float32
	}
	width := dtype.Size()
	count := min(len(t.TensorContent)/width, sampledElements)
	var big, little reading
	for element := range slices.Chunk(t.TensorContent[:count*width], width) {
		var padded [8]byte
		copy(padded[:], element)
		word := binary.LittleEndian.Uint64(padded[:])
		swappedWord := bits.ReverseBytes64(word) >> (64 - 8*width)
		if big.refuted && little.weight >= mostWeight { // as it soon is for most weights
			little.refuted = little.refuted || lookOf(dtype, word) == absurd
			continue
		}
		asRead := lookOf(dtype, word)
		swapped := lookOf(dtype, swappedWord)
		big.add(word, swapped, asRead)
		little.add(word, asRead, swapped)
	}
	return big.total(), little.total()
}

func lookOf(dtype tensor.DType, word uint64) look {
	switch dtype {
	case tensor.Int32:
		return lookOfInteger(int64(int32(word)), 32)
	case tensor.Int64:
		return lookOfInteger(int64(word), 64)
	case tensor.Float32:
		return lookOfFloat(float64(math.Float32frombits(uint32(word))), 32)
	case tensor.Float64:
		return lookOfFloat(math.Float64frombits(word), 64)
	case tensor.BFloat16:
		// Any of these is round, so none counts as plain.
		return min(lookOfFloat(float64(math.Float32frombits(uint32(word)<<16)), 32), usual)
	case tensor.Float16:
		return lookOfHalf(uint16(word))
	}
	return extreme
}

// lookOfInteger expects shapes, axes and limits.
func lookOfInteger(x int64, width int) look {
	const largestSize = 1 << 16
	// Swapped, the numbers from 1 to 7 lie below this power of two.
	vast := uint64(1) << (width - 5)
	magnitude := uint64(max(x, -x))
	isRound := bits.OnesCount64(magnitude) == 1 || bits.OnesCount64(magnitude+1) == 1
	switch {
	case x > 0 && x < 1<<8:
		return plain
	case magnitude < largestSize:
		return usual
	case magnitude >= vast && isRound:
		return extreme
	}
	return absurd
}

// lookOfFloat expects weights, and the extremes that people write.
func lookOfFloat(x float64, width int) look {
	const (
		usualRange = 1e6
		rareRange  = 1e9
		// roundBits is the number of mantissa bits of 0.5, 3 or 255.
		roundBits           = 7
		signAndExponentBits = 12
	)
	magnitude := math.Abs(x)
	mantissa := math.Float64bits(x) << signAndExponentBits
	isPlainNaN := math.IsNaN(x) && mantissa<<1 == 0
	within := func(limit float64) bool { return magnitude >= 1/limit && magnitude <= limit }
	switch {
	case within(usualRange) && (mantissa<<roundBits == 0 || isWritten(magnitude, width)):
		return plain
	case within(usualRange):
		return usual
	case magnitude == 0, magnitude == math.MaxFloat32, magnitude >= math.MaxFloat64:
		return extreme
	case isPlainNaN, isWritten(magnitude, width):
		return extreme
	case within(rareRange):
		return rare
	}
	return absurd
}

// isWritten reports whether a number is as short as one that a person writes, such as 1e30.
func isWritten(magnitude float64, width int) bool {
	if hasManyDigits(magnitude) {
		return false
	}
	digits, _, _ := strings.Cut(strconv.FormatFloat(magnitude, 'e', -1, width), "e")
	fewBits := 0x1p-133 // the subnormals that fit two bytes
	if width == 64 {
		fewBits = 0x1p-1058
	}
	if magnitude < fewBits { // many of those are short by chance
		return digits == "1"
	}
	return !math.IsNaN(magnitude) && len(digits) <= len("1.23")
}

// hasManyDigits spares spelling most of the numbers that have more than three digits. It is never true of another.
func hasManyDigits(magnitude float64) bool {
	const smallestNormal = 0x1p-126
	const slack = 1e-3 // several times what float32 rounds away from a number below 2000
	if magnitude < smallestNormal || magnitude > math.MaxFloat32 {
		return false
	}
	_, exponent := math.Frexp(magnitude)
	decade := int(math.Floor(float64(exponent-1) * (math.Ln2 / math.Ln10)))
	scaled := magnitude * math.Pow10(2-decade) // from 100 to 2000
	return math.Abs(scaled-math.RoundToEven(scaled)) > slack
}

// lookOfHalf can go only by NaNs that no computation gives, since the whole range of float16 is in use.
func lookOfHalf(word uint16) look {
	const infinity, quietNaN, fullNaN, sign = 0x7c00, 0x7e00, 0x7fff, 0x8000
	magnitude := word &^ sign
	if magnitude > infinity && magnitude != quietNaN && magnitude != fullNaN {
		return absurd
	}
	return usual
}
