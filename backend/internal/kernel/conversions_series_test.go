package kernel

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestConversionsFindNINFInAnyCallAndLane(t *testing.T) {
	const calls, columns = mostPendingCalls + 3, maxLanes + 1
	set, err := Default()
	require.NoError(t, err)
	w := NewTeam(NewPool(1), set).Caller()
	floats := make([]float32, calls*columns)
	codes := make([]byte, halfBytes*len(floats))
	roundTrip := func() (wrote, read bool) {
		halves := func(call int) Halves { return Halves{Data: codes[call*columns*halfBytes:]} }
		encodings := w.encodings()
		for call := range calls {
			encodings.Encode(halves(call), floats[call*columns:], 0, 1, columns)
		}
		wrote = encodings.MetNINF()
		decodings := w.decodings()
		for call := range calls {
			decodings.Decode(floats[call*columns:], 0, halves(call), 1, columns)
		}
		return wrote, decodings.MetNINF()
	}
	const halfWay = 8573157376 + 1<<22 // from the largest number to the next
	for i := range floats {
		for _, x := range []float32{math.Nextafter32(halfWay, 0), -halfWay, float32(math.NaN())} {
			clear(floats)
			floats[i] = x
			wrote, read := roundTrip()
			want := !(x > 0)
			require.Equal(t, [2]bool{want, want}, [2]bool{wrote, read}, "%v at %d", x, i)
		}
	}
}
