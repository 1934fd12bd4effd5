package keras

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func init() {
	define("CategoryEncoding", categoryEncoding)
	define("Hashing", hashing)
	define("HashedCrossing", hashedCrossing)
}

// encoding is how a layer gives the indices of categories: as they are, or as vectors with a place for each category.
type encoding struct {
	mode  string
	dtype tensor.DType
}

// olderModes has the names that some modes once had.
var olderModes = map[string]string{"binary": "multi_hot", "tf-idf": "tf_idf"}

func (l *layer) encoding(fallback string, moreModes ...string) encoding {
	l.givesSparse = l.flag("sparse", false)
	mode := l.text("output_mode", fallback)
	e := encoding{mode: cmp.Or(olderModes[mode], mode), dtype: cmp.Or(dtypeNamed(l.dtype), l.compute)}
	if !slices.Contains(append(moreModes, "int", "one_hot", "multi_hot", "count"), e.mode) {
		refuse("its output mode %q", mode)
	}
	switch {
	case e.mode == "int" && !tensors.IsInteger(e.dtype):
		e.dtype = tensor.Int64
	case e.dtype == tensor.String:
		e.dtype = tensor.Float32
	}
	return e
}

// apply encodes indices. One that is not below the depth has no place.
func (e encoding) apply(c *call, indices *ir.Value, depth int) *ir.Value {
	return e.applyWeighted(c, indices, depth, nil)
}

func (e encoding) applyWeighted(c *call, indices *ir.Value, depth int, weights *ir.Value) *ir.Value {
	if e.mode == "int" {
		return c.Cast(indices, e.dtype)
	}
	if len(indices.Shape) == 0 {
		indices = c.ExpandDims(indices, 0)
	}
	if e.mode == "one_hot" {
		return c.Cast(c.oneHot(c.withoutLastOne(indices), depth), e.dtype)
	}
	onlyMarks := e.mode == "multi_hot"
	if len(indices.Shape) <= 2 {
		weights = cmp.Or(weights, c.Zeros(tensor.Float32, 0))
		return c.Cast(c.Bincount(indices, c.Scalar(tensor.Int32, float64(depth)), weights, onlyMarks), e.dtype)
	}
	marks := c.oneHot(indices, depth)
	if onlyMarks {
		return c.Cast(c.Reduce(ops.Max, marks, false, 1), e.dtype)
	}
	if weights != nil {
		marks = c.Mul(c.Cast(marks, weights.DType), c.ExpandDims(weights, -1))
	}
	return c.Cast(c.Reduce(ops.Sum, marks, false, 1), e.dtype)
}

func (c *call) oneHot(indices *ir.Value, depth int) *ir.Value {
	return c.OneHot(indices, c.Ints(depth), c.Float(1), c.Float(0), -1)
}

// withoutLastOne makes [batch] of [batch, 1], and so on.
func (c *call) withoutLastOne(x *ir.Value) *ir.Value {
	if len(x.Shape) > 1 && lastSize(x) == 1 {
		return c.Squeeze(x, len(x.Shape)-1)
	}
	return x
}

// requireNumbers refuses strings, which no cast would convert.
func requireNumbers(x *ir.Value) *ir.Value {
	if x.DType == tensor.String {
		build.Fail("its input holds strings, and it takes numbers")
	}
	return x
}

func requireStrings(x *ir.Value) *ir.Value {
	if x.DType != tensor.String {
		build.Fail("its input holds %v, and it takes strings", x.DType)
	}
	return x
}

func categoryEncoding(l *layer) forward {
	depth := l.count(l.either("max_tokens", "num_tokens"))
	encoding := l.encoding("multi_hot")
	return func(c *call) []signal {
		c.named("inputs", "count_weights")
		x := requireNumbers(c.input())
		if !l.isKeras3() {
			inRange := c.Binary(ops.LogicalAnd, c.With(ops.GreaterEqual, x, 0), c.With(ops.Less, x, float64(depth)))
			c.Require(inRange, fmt.Sprintf("its input must lie from 0 to below %d", depth))
		}
		weights := c.operand("count_weights").Value
		if weights != nil {
			weights = c.toCompute(weights)
		}
		return unmasked(encoding.applyWeighted(c, c.Cast(x, tensor.Int64), depth, weights))
	}
}

// hasher gives the bucket of each string or integer.
type hasher func(c *call, x *ir.Value, buckets int) *ir.Value

func (l *layer) hasher() hasher {
	salted := l.has("salt")
	salt := l.perAxis("salt", 2, 0)
	return func(c *call, x *ir.Value, buckets int) *ir.Value {
		if x.DType != tensor.String {
			x = c.AsString(c.Cast(x, tensor.Int64))
		}
		if salted {
			return c.HashBucketStrong(x, int64(buckets), [2]int64{int64(salt[0]), int64(salt[1])})
		}
		return c.HashBucketFast(x, int64(buckets))
	}
}

// bins reads a count that may need more than 32 bits.
func (l *layer) bins() int {
	bins := l.integer("num_bins", 0)
	if bins < 1 {
		l.wrongType("num_bins", "a positive integer")
	}
	return bins
}

func hashing(l *layer) forward {
	l.autocast = false
	bins := l.bins()
	hash := l.hasher()
	encoding := l.encoding("int")
	masks := l.has("mask_value") && bins > 1
	return func(c *call) []signal {
		x := c.input()
		if encoding.mode == "one_hot" && l.isKeras3() {
			x = c.withoutLastOne(x)
		}
		if !masks {
			return unmasked(encoding.apply(c, hash(c, x, bins), bins))
		}
		// The first bin is the mask's.
		isMask := c.Binary(ops.Equal, x, c.literal(l.raw("mask_value"), x.DType))
		indices := c.With(ops.Add, hash(c, x, bins-1), 1)
		return unmasked(encoding.apply(c, c.Select(isMask, c.Like(indices, 0), indices), bins))
	}
}

func hashedCrossing(l *layer) forward {
	l.autocast = false
	bins := l.bins()
	encoding := l.encoding("int")
	return func(c *call) []signal {
		var columns []*ir.Value
		for _, input := range c.inputs() {
			column := input.Value
			if column.DType != tensor.String {
				column = c.Cast(column, tensor.Int64)
			}
			columns = append(columns, column)
		}
		return unmasked(encoding.apply(c, c.HashedCross(int64(bins), columns...), bins))
	}
}
