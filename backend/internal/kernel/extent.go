package kernel

import "math"

// Extent gives the least and the most of some floats. Both are NaN if any is, and may be if any is huge.
func (w *Worker) Extent(values []float32) (least, most float32) {
	const block = 2048 // which stays in the first cache
	least, most = float32(math.Inf(1)), float32(math.Inf(-1))
	for ; len(values) > 0; values = values[min(block, len(values)):] {
		part := values[:min(block, len(values))]
		if sum := w.Fold(Sum, part, 0); math.IsNaN(float64(sum)) {
			return sum, sum
		}
		negated := w.Scratch[0].Floats(len(part))
		w.Map(Neg, Unbounded, 1, len(part), Matrix(negated, 0), Matrix(part, 0))
		least = min(least, -w.Fold(Largest, negated, 0))
		most = max(most, w.Fold(Largest, part, 0))
	}
	return least, most
}
