package keras

import (
	"slices"
	"strconv"
	"strings"
)

// release is a version of Keras, by its numbers.
type release []int

// The releases of Keras 3 that changed a layer's results. A file is computed as by the release that wrote it.
var (
	// boundsDotNorm is when Dot began to bound the norm that it divides by, and not its square.
	boundsDotNorm = release{3, 0, 5}
	// misalignsValueMask and alignsValueMask enclose the time when Attention took a batch's masks for its queries'.
	misalignsValueMask = release{3, 0, 5}
	alignsValueMask    = release{3, 12}
	// wrapsIndices is when Embedding stopped clamping its indices, and let negative ones count from the end.
	wrapsIndices = release{3, 3}
	// unitesMasks is when a layer that takes a list began to give its result a mask. Since then the merging layers
	// keep what any mask keeps, and leave out masked operands.
	unitesMasks = release{3, 4}
	// boundsUnitNorm is boundsDotNorm for UnitNormalization.
	boundsUnitNorm = release{3, 6}
	// guessesBiases is when a sum began to take some addends for biases, and guessesEinsumBias when EinsumDense did.
	guessesBiases     = release{3, 7}
	guessesEinsumBias = release{3, 10}
	// fusesAttention is when attention with heads got a way of its own to mask scores.
	fusesAttention = release{3, 7}
	// spendsOperandMasks is when MultiHeadAttention began to take the masks off its operands.
	spendsOperandMasks = release{3, 8}
	// zeroesMaskedShares is when Softmax began to give 0 wherever its mask bars, even if that bars all.
	zeroesMaskedShares = release{3, 10}
	// forwardsPassedMask is when the keyword mask began to reach a layer's result.
	forwardsPassedMask = release{3, 11}
	// replacesMaskedScores is when Softmax began to replace a barred score, and not to lower it.
	replacesMaskedScores = release{3, 13}
)

// releaseOf reads the numbers at the start of a version, such as 3.4.0.dev2024.
func releaseOf(version string) (numbers release) {
	for part := range strings.SplitSeq(version, ".") {
		number, err := strconv.Atoi(part)
		if err != nil {
			break
		}
		numbers = append(numbers, number)
	}
	return numbers
}

// since reports whether the layer was written by a release, or by a later one.
func (l *layer) since(first release) bool {
	return slices.Compare(releaseOf(l.from.version), first) >= 0
}

// withMasksOfRelease corrects the masks of a call's results for the earlier releases of Keras 3. They look for a mask
// only on the first argument, and the earliest find none on a list.
func (c *call) withMasksOfRelease(results []signal) []signal {
	l := c.layer
	if !l.isKeras3() || l.network != nil || l.since(forwardsPassedMask) {
		return results
	}
	_, takesList := c.first.([]any)
	losesMasks := takesList && !l.since(unitesMasks) && l.class != "Identity"
	isMask := func(passed any) bool { return passed != nil }
	for i, result := range results {
		switch {
		case result.mask == nil:
		case losesMasks:
			results[i].mask = nil
		case slices.ContainsFunc(c.passedMasks(), isMask):
			results[i].mask = c.inputs()[0].mask
		}
	}
	return results
}
