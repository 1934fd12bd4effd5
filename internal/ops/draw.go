package ops

import (
	"fmt"
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Distribution says what Draw draws.
type Distribution string

// The distributions.
const (
	// Uniform is from 0 to below 1.
	Uniform Distribution = "uniform"
	Normal  Distribution = "normal"
	// Truncated is Normal without the values beyond two standard deviations.
	Truncated Distribution = "truncated"
	// Integers is from input 3 to below input 4.
	Integers Distribution = "integers"
	// Bits is any value of an integer type.
	Bits Distribution = "bits"
	// Permutation is each place of the result once, in a random order.
	Permutation Distribution = "permutation"
)

// Draw gives TensorFlow's random values for a state of its generator, so it is a pure function of its inputs.
// Those are the shape, the key as one int64, and the counter as two, the lower first.
type Draw struct {
	Distribution Distribution
	DType        tensor.DType
}

func (Draw) Name() string { return "StatelessRandom" }

func (op Draw) Infer(in []*ir.Value) ([]ir.Type, error) {
	words := exactly(tensor.Int64)
	operands := []operand{{"the shape", i32, 1}, {"the key", words, 1}, {"the counter", words, 1}}
	canDraw := false
	switch op.Distribution {
	case Uniform, Normal, Truncated:
		canDraw = tensors.IsFloat(op.DType)
	case Integers:
		bound := exactly(op.DType)
		operands = append(operands, operand{"the least value", bound, 0}, operand{"the limit", bound, 0})
		canDraw = op.DType == tensor.Int32 || op.DType == tensor.Int64
	case Permutation:
		canDraw = op.DType == tensor.Int32
	case Bits:
		canDraw = op.DType == tensor.Int32 || op.DType == tensor.Int64 || op.DType == tensor.Uint32
	}
	if !canDraw {
		return nil, fmt.Errorf("it cannot draw %s values of %v", op.Distribution, op.DType)
	}
	if err := expect(in, operands...); err != nil {
		return nil, err
	}
	if !agree(in[1].Shape[0], 1) || in[2].Shape[0] == 0 || in[2].Shape[0] == 1 {
		return nil, fmt.Errorf("the key is %v and the counter %v; they need 1 and 2 elements", in[1].Type, in[2].Type)
	}
	shape, err := knownSizes(in[0])
	return []ir.Type{{DType: op.DType, Shape: shape}}, err
}

func (op Draw) Eval(in, out []*tensor.Tensor) error {
	key, counter := tensors.Cast[uint64](in[1].Bytes()), tensors.Cast[uint64](in[2].Bytes())
	source := philox{key: key[0], low: counter[0], high: counter[1]}
	switch op.Distribution {
	case Uniform:
		source.fill(out[0], appendUniform)
	case Normal:
		source.fill(out[0], appendNormal)
	case Truncated:
		source.fillTruncated(out[0])
	case Bits:
		tensors.SetInts(out[0], source.words(out[0]))
	case Permutation:
		source.fillPermutation(out[0])
	case Integers:
		return source.fillBetween(out[0], tensors.Ints(in[3])[0], tensors.Ints(in[4])[0])
	}
	return nil
}

// fill sets a tensor's elements to what some function makes of block after block.
func (p *philox) fill(out *tensor.Tensor, appendValues func([]float64, philoxBlock, tensor.DType) []float64) {
	count := tensors.Len(out)
	values := make([]float64, 0, count+len(philoxBlock{}))
	for len(values) < count {
		values = appendValues(values, p.next(), out.DType())
	}
	tensors.SetFloats(out, values[:count])
}

// fillTruncated draws again for each value that is too far out. Nobody knows how often that will be, so each group of
// values has a stretch of the counter to itself.
func (p *philox) fillTruncated(out *tensor.Tensor) {
	const furthest = 2
	group := len(appendNormal(nil, philoxBlock{}, out.DType()))
	stretch := uint64(group * BlocksPerValue / len(philoxBlock{}))
	var values, drawn []float64
	for len(values) < tensors.Len(out) {
		own, end := *p, len(values)+group
		for len(values) < end {
			drawn = appendNormal(drawn[:0], own.next(), out.DType())
			for _, x := range drawn {
				if math.Abs(x) < furthest && len(values) < end {
					values = append(values, x)
				}
			}
		}
		p.skip(stretch)
	}
	tensors.SetFloats(out, values[:tensors.Len(out)])
}

// words gives random bits for each element of a tensor of integers.
func (p *philox) words(out *tensor.Tensor) (words []int) {
	for len(words) < tensors.Len(out) {
		block := p.next()
		if out.DType() == tensor.Int64 {
			low, high := block.halves()
			words = append(words, int(low), int(high))
			continue
		}
		for _, word := range block {
			words = append(words, int(word))
		}
	}
	return words[:tensors.Len(out)]
}

func (p *philox) fillBetween(out *tensor.Tensor, least, limit int) error {
	if least >= limit && tensors.Len(out) > 0 {
		return fmt.Errorf("there is no number from %d to below %d", least, limit)
	}
	values := p.words(out)
	for i, word := range values {
		values[i] = least + int(uint64(word)%uint64(limit-least))
	}
	tensors.SetInts(out, values)
	return nil
}

// fillPermutation is the shuffle of Fisher and Yates, from the front.
func (p *philox) fillPermutation(out *tensor.Tensor) {
	order := make([]int, tensors.Len(out))
	for i := range order {
		order[i] = i
	}
	for i, word := range p.words(out) {
		other := i + word%(len(order)-i)
		order[i], order[other] = order[other], order[i]
	}
	tensors.SetInts(out, order)
}

// SeedState gives the key and the counter for Draw that TensorFlow's stateless ops make of a seed of two integers.
type SeedState struct{}

func (SeedState) Name() string { return "StatelessRandomState" }

func (SeedState) Infer(in []*ir.Value) ([]ir.Type, error) {
	if err := expect(in, operand{"the seed", integers, 1}); err != nil {
		return nil, err
	}
	if !agree(in[0].Shape[0], 2) {
		return nil, fmt.Errorf("the seed is %v, and must have 2 elements", in[0].Type)
	}
	return []ir.Type{{DType: tensor.Int64, Shape: tensor.Shape{1}}, {DType: tensor.Int64, Shape: tensor.Shape{2}}}, nil
}

func (SeedState) Eval(in, out []*tensor.Tensor) error {
	// One round of the generator spreads the seed's bits, under a key that TensorFlow chose.
	const mixingKey = 0x02461e29_3ec8f720
	seed := tensors.Ints(in[0])
	mixer := philox{key: mixingKey, low: uint64(seed[0]), high: uint64(seed[1])}
	key, high := mixer.next().halves()
	tensors.SetInts(out[0], []int{int(key)})
	tensors.SetInts(out[1], []int{0, int(high)})
	return nil
}
