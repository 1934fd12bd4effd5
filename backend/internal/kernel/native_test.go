package kernel

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

// flawed converts like the portable code, but for what its functions do to the elements first.
type flawed struct {
	*Worker
	float func(x float32) float32
	half  func(code []byte)
}

func (f flawed) Encode(to Halves, from Operand, rows, columns int) float32 {
	largest := f.Worker.Encode(to, from, rows, columns)
	if f.float != nil {
		changed := make([]float32, len(from.Data))
		for i, x := range from.Data {
			changed[i] = f.float(x)
		}
		f.Worker.Encode(to, Matrix(changed, from.Stride), rows, columns)
	}
	return largest
}

func (f flawed) Decode(to Operand, from Halves, rows, columns int) uint16 {
	for i := 0; f.half != nil && i < len(from.Data); i += halfBytes {
		f.half(from.Data[i:])
	}
	return f.Worker.Decode(to, from, rows, columns)
}

func TestConversionsThatDifferAreFoundOut(t *testing.T) {
	replacing := func(old, with float32) flawed {
		return flawed{float: func(x float32) float32 {
			if math.Float32bits(x) == math.Float32bits(old) {
				return with
			}
			return x
		}}
	}
	const largest = 8573157376
	nan := float32(math.NaN())
	for want, c := range map[string]flawed{
		"": replacing(nan, -nan),
		"they make 0x3e00 of 1.0009766, and not 0x3e01": replacing(1+0x1p-10, 1), // a tie goes to the even code
		"they make 0x7ffe of +Inf, and not 0x7fff":      replacing(float32(math.Inf(1)), largest),
		"they make 0x0000 of NaN, and not 0x7fff":       replacing(nan, 0),
		"they make 0x0000 of -1e-20, and not 0x8000":    replacing(-1e-20, 0),
		"they make 0 of 0x8000, and not -0":             {half: func(code []byte) { code[0] &^= signBit >> 8 }},
	} {
		c.Worker = &Worker{Set: Portable}
		require.Equal(t, want, disagreement(c))
	}
}

func TestNativeConversionsNeedTheFacilityAndMustAgree(t *testing.T) {
	for hasFacility, reason := range map[bool]string{false: "this machine lacks them", true: "they make 0 of 0x8000"} {
		calls := 0
		idle := func(*mapArgs) { calls++ }
		set := *Portable
		set.offerNative(hasFacility, idle, idle)
		require.Contains(t, set.Conversions(), "portable kernels, and not VCRNF, VCLFNH and VCLFNL, since "+reason)
		require.Equal(t, hasFacility, calls > 0)

		calls = 0
		require.Empty(t, disagreement(&Worker{Set: &set}))
		require.Zero(t, calls)
	}
}
