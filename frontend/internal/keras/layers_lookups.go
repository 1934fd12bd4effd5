package keras

import (
	"cmp"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func init() {
	define("StringLookup", lookupLayer(tensor.String, "[UNK]"))
	define("IntegerLookup", lookupLayer(tensor.Int64, -1))
	define("TextVectorization", textVectorization)
}

// lookup numbers the tokens of a vocabulary. The first numbers are for the mask, and for tokens that it lacks.
type lookup struct {
	encoding
	vocabulary
	hash hasher
	// hashesIntegers says that an unknown integer gets its number by a hash, and not by its remainder.
	hashesIntegers bool
	// paddedDepth is 0, or the length to which vectors are padded.
	paddedDepth int
	// rarities is nil unless counts are weighted by inverse document frequency.
	rarities *weight
}

func (l *layer) lookup(words vocabulary) *lookup {
	l.autocast = false
	l.ignore("max_tokens", "idf_weights", "has_input_vocabulary") // the file has those weights, padded
	l.choice("encoding", "utf-8", "utf8", "UTF-8")
	k := &lookup{encoding: l.encoding("int", "tf_idf"), vocabulary: words, hash: l.hasher()}
	k.hashesIntegers = l.choice("oov_method", "floormod", "farmhash") == "farmhash"
	k.numbersMask = k.mask != nil && k.mode == "int"
	if l.flag("pad_to_max_tokens", false) && k.mode != "int" {
		k.paddedDepth = l.count("max_tokens")
	}
	if l.isKeras3() {
		k.dtype = tensor.Int64
	}
	if k.mode == "tf_idf" {
		k.dtype = l.compute
		k.rarities = l.statistic("idf_weights")
		k.rarities.key = "idf_weights"
	}
	k.declare(l)
	return k
}

func lookupLayer(dtype tensor.DType, usualUnknown any) constructor {
	return func(l *layer) forward {
		l.ignore("vocabulary_dtype")
		k := l.lookup(vocabulary{
			tokenType: dtype,
			mask:      l.raw("mask_token"),
			unknown:   cmp.Or(l.raw("oov_token"), usualUnknown),
			unknowns:  l.integer("num_oov_indices", 1),
		})
		inverts := l.flag("invert", false)
		return func(c *call) []signal {
			if inverts {
				return unmasked(k.tokensOf(c, c.input()))
			}
			return unmasked(k.encode(c, k.numbersOf(c, c.input())))
		}
	}
}

// table pairs the tokens with their numbers. The mask is among them, and has no place in a vector.
func (k *lookup) table(c *call) compose.Table {
	tokens := k.tokens(c)
	numbers := c.With(ops.Add, c.Cast(c.Iota(c.Size(tokens, 0)), tensor.Int64), float64(k.firstToken()))
	if k.mask == nil {
		return compose.Table{Keys: tokens, Values: numbers}
	}
	maskNumber := 0
	if !k.numbersMask {
		maskNumber = k.depth(c)
	}
	return compose.Table{
		Keys:   c.Concat(0, c.literal([]any{k.mask}, k.tokenType), tokens),
		Values: c.Concat(0, c.literal([]any{maskNumber}, tensor.Int64), numbers),
	}
}

func (k *lookup) tokensOf(c *call, numbers *ir.Value) *ir.Value {
	table := k.table(c)
	inverse := compose.Table{Keys: table.Values, Values: table.Keys}
	return c.Lookup(inverse, c.Cast(requireNumbers(numbers), tensor.Int64), c.literal(k.unknown, k.tokenType))
}

func (k *lookup) numbersOf(c *call, x *ir.Value) *ir.Value {
	const absent = -1
	if k.tokenType == tensor.String {
		requireStrings(x)
	} else {
		x = c.Cast(requireNumbers(x), tensor.Int64)
	}
	firstUnknown := float64(k.firstUnknown())
	if k.unknowns == 1 {
		return c.Lookup(k.table(c), x, c.Scalar(tensor.Int64, firstUnknown))
	}
	numbers := c.Lookup(k.table(c), x, c.Scalar(tensor.Int64, absent))
	isKnown := c.With(ops.NotEqual, numbers, absent)
	var buckets *ir.Value
	switch {
	case k.unknowns == 0:
		c.Require(isKnown, "its input has a value that is not in its vocabulary, and its num_oov_indices is 0")
		return numbers
	case k.tokenType == tensor.String || k.hashesIntegers:
		buckets = k.hash(c, x, k.unknowns)
	default:
		buckets = c.With(ops.FloorMod, x, float64(k.unknowns))
	}
	return c.Select(isKnown, numbers, c.With(ops.Add, buckets, firstUnknown))
}

func (k *lookup) depth(c *call) int {
	return cmp.Or(k.paddedDepth, k.firstToken()+k.tokens(c).Shape[0])
}

func (k *lookup) encode(c *call, numbers *ir.Value) *ir.Value {
	return k.weigh(c, k.apply(c, numbers, k.depth(c)))
}

func (k *lookup) weigh(c *call, counts *ir.Value) *ir.Value {
	if k.rarities == nil {
		return counts
	}
	return c.Cast(c.Mul(c.widen(counts), c.load(k.rarities, k.depth(c))), k.dtype)
}

// punctuation matches what TextVectorization strips: all of ASCII's.
const punctuation = "[!-/:-@\\[-`{-~]"

// vectorizer turns texts into the numbers of their words.
type vectorizer struct {
	*lookup
	lowers, strips bool
	// split is "", "whitespace" or "character".
	split string
	// widths is nil, or has the lengths of the runs of words that are tokens.
	widths []int
	// length is that of each row of numbers, or tensor.Unknown for the longest.
	length   int
	isRagged bool
}

func textVectorization(l *layer) forward {
	const longestRun = 1 << 10
	v := &vectorizer{lookup: l.lookup(vocabulary{tokenType: tensor.String, mask: "", unknown: "[UNK]", unknowns: 1})}
	standard := l.choice("standardize", "", "lower", "strip_punctuation", "lower_and_strip_punctuation")
	v.lowers = strings.HasPrefix(standard, "lower")
	v.strips = strings.HasSuffix(standard, "strip_punctuation")
	v.split = l.choice("split", "", "whitespace", "character")
	v.length = l.integer("output_sequence_length", tensor.Unknown)
	v.isRagged = l.flag("ragged", false)
	if v.isRagged && (v.split == "" || v.mode != "int") {
		refuse("a ragged result that is not the numbers of the words that it splits")
	}
	v.widths = l.integers("ngrams")
	if longest, isOne := l.raw("ngrams").(int); isOne {
		if longest < 1 || longest > longestRun {
			refuse("an n-gram of %d words", longest)
		}
		v.widths = ops.Axes(longest + 1)[1:]
	}
	return v.forward
}

func (v *vectorizer) forward(c *call) []signal {
	x := requireStrings(c.input())
	if v.lowers {
		x = c.Lower(x)
	}
	if v.strips {
		x = c.RegexReplace(x, punctuation, "")
	}
	if v.split == "" {
		return unmasked(v.ofTokens(c, x))
	}
	x = c.withoutLastOne(x)
	if len(x.Shape) != 1 {
		refuse("splitting an input of %v, with more than one text in a row,", x.Shape)
	}
	split := c.SplitWords
	if v.split == "character" {
		split = c.SplitCharacters
	}
	if v.isRagged {
		rows := v.numbered(c, split(x))
		return []signal{{Value: c.Cast(rows.Values, v.dtype), layout: layout{splits: rows.Splits}}}
	}
	return unmasked(v.ofRows(c, split(x)))
}

// ofTokens is for an input that has been split already.
func (v *vectorizer) ofTokens(c *call, x *ir.Value) *ir.Value {
	if v.widths != nil {
		compose.RequireRank(x, 2, "an input for n-grams that it does not split")
		splits := c.Mul(c.Iota(c.With(ops.Add, c.Size(x, 0), 1)), c.Size(x, 1))
		return v.ofRows(c, compose.Ragged{Values: c.Reshape(x, -1), Splits: c.Cast(splits, tensor.Int64)})
	}
	y := v.encode(c, v.numbersOf(c, x))
	if v.length == tensor.Unknown {
		return y
	}
	return c.Fit(y, build.Axis(-1, len(y.Shape)), c.Ints(v.length))
}

// numbered turns rows of words into rows of the numbers of their tokens.
func (v *vectorizer) numbered(c *call, rows compose.Ragged) compose.Ragged {
	if v.widths != nil {
		rows = c.NGrams(rows, v.widths, " ")
	}
	rows.Values = v.numbersOf(c, rows.Values)
	return rows
}

func (v *vectorizer) ofRows(c *call, words compose.Ragged) *ir.Value {
	rows := v.numbered(c, words)
	switch v.mode {
	case "int":
		return c.Cast(c.RaggedToDense(rows, v.length, c.Like(rows.Values, 0)), v.dtype)
	case "one_hot":
		refuse("the output mode one_hot for a text that it splits")
	}
	depth := c.Scalar(tensor.Int32, float64(v.depth(c)))
	counts := c.RaggedBincount(rows, depth, c.Zeros(tensor.Float32, 0), v.mode == "multi_hot")
	return v.weigh(c, c.Cast(counts, v.dtype))
}
