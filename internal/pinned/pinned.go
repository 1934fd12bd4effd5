// Package pinned reads the value that a tensor is pinned to, as people type it: 1, 0.5, false or [1, 2].
package pinned

import (
	"strconv"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Words gives a word for each element, and reports whether they are written as a list.
func Words(text string) (words []string, isList bool) {
	words = strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("[], \t", r) })
	return words, len(words) != 1 || strings.Contains(text, "[")
}

// Parse sets a scalar, and reports whether the word is a value of its type.
func Parse(scalar *tensor.Tensor, word string) bool {
	if scalar.DType() == tensor.Bool {
		truth, err := strconv.ParseBool(strings.ToLower(word))
		tensors.Cast[bool](scalar.Bytes())[0] = truth
		return err == nil
	}
	if tensors.IsInteger(scalar.DType()) {
		whole, err := strconv.Atoi(word)
		tensors.SetInts(scalar, []int{whole})
		fits := tensors.Ints(scalar)[0] == whole
		return err == nil && fits
	}
	number, err := strconv.ParseFloat(word, 64)
	tensors.SetFloats(scalar, []float64{number})
	return err == nil
}

// Spell gives one spelling for all that mean the same value, as 1, 1.0 and 1e0 do. Parse must have taken each word.
func Spell(dtype tensor.DType, text string) string {
	if dtype == tensor.String {
		return text
	}
	words, isList := Words(text)
	for i, word := range words {
		words[i] = spellWord(dtype, word)
	}
	if isList {
		return "[" + strings.Join(words, ",") + "]"
	}
	return words[0]
}

func spellWord(dtype tensor.DType, word string) string {
	switch {
	case dtype == tensor.Bool:
		truth, _ := strconv.ParseBool(strings.ToLower(word))
		return strconv.FormatBool(truth)
	case tensors.IsInteger(dtype):
		whole, _ := strconv.Atoi(word)
		return strconv.Itoa(whole)
	default:
		number, _ := strconv.ParseFloat(word, 64)
		return strconv.FormatFloat(number, 'g', -1, 64)
	}
}
