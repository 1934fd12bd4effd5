package cpu

import (
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
)

// random takes uniform values without a seed, which dropout draws. They need not be those of TensorFlow's generator.
func (b binding) random(op ops.Random) device.Kernel {
	if op != (ops.Random{}) {
		return nil
	}
	return b.parallel(b.Outputs[0].Shape.Elements(), scalarWork, func(_ *kernel.Worker, first, end int) {
		fillUniform(floats(b.out[0])[first:end], rand.Uint64())
	})
}

// fillUniform uses Wang Yi's generator wyrand, which takes one multiplication for two values.
// Those of math/rand take several times as long.
func fillUniform(values []float32, state uint64) {
	const step, mixer = 0xA0761D6478BD642F, 0xE7037ED1A0B428DB
	for ; len(values) > 1; values = values[2:] {
		state += step
		high, low := bits.Mul64(state, state^mixer)
		word := high ^ low
		values[0] = fraction(uint32(word))
		values[1] = fraction(uint32(word >> 32))
	}
	if len(values) > 0 {
		values[0] = fraction(rand.Uint32())
	}
}

// fraction has only as many random bits as a mantissa, so that 1 + x stays below 2.
func fraction(word uint32) float32 {
	const oneBits, mantissa = 0x3F800000, 1<<23 - 1
	return math.Float32frombits(word&mantissa|oneBits) - 1
}
