package kernel

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// The stand-ins are the native kernels, with other instructions in place of the three that qemu lacks.
func TestTheCodeAroundTheNativeConversions(t *testing.T) {
	calls := 0
	counted := func(kernel func(*mapArgs)) func(*mapArgs) {
		return func(a *mapArgs) {
			calls++
			kernel(a)
		}
	}
	set := vxSet
	set.offerNative(true, counted(vxStandInEncode), counted(vxStandInDecode))
	require.Equal(t, "VCRNF, VCLFNH and VCLFNL, which agree with the portable code", set.Conversions())

	const rows, floatStride, stickBytes = 3, 70, 128
	floats := random(rand.New(rand.NewPCG(1, 2)), rows*floatStride)
	roundTrip := func(set *Set, columns int) []any {
		w := &Worker{Set: set}
		halves := Halves{make([]byte, rows*stickBytes), stickBytes}
		back := Matrix(make([]float32, rows*floatStride), floatStride)
		largest := w.Encode(halves, Matrix(floats, floatStride), rows, columns)
		return []any{largest, w.Decode(back, halves, rows, columns), halves, back}
	}
	for columns := 1; columns <= 64; columns++ {
		calls = 0
		require.Equal(t, roundTrip(Portable, columns), roundTrip(&set, columns), columns)
		require.Equal(t, columns%nativeOctet == 0, calls == 2, columns)
	}
}
