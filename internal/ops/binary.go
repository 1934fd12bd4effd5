package ops

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// BinaryKind names a function of two elements, as TensorFlow does.
type BinaryKind string

// The kinds that passes and devices refer to. Div truncates integers.
const (
	Add               BinaryKind = "Add"
	Sub               BinaryKind = "Sub"
	Mul               BinaryKind = "Mul"
	Div               BinaryKind = "Div"
	FloorDiv          BinaryKind = "FloorDiv"
	FloorMod          BinaryKind = "FloorMod"
	Maximum           BinaryKind = "Maximum"
	Minimum           BinaryKind = "Minimum"
	Pow               BinaryKind = "Pow"
	SquaredDifference BinaryKind = "SquaredDifference"
	Equal             BinaryKind = "Equal"
	NotEqual          BinaryKind = "NotEqual"
	Less              BinaryKind = "Less"
	LessEqual         BinaryKind = "LessEqual"
	Greater           BinaryKind = "Greater"
	GreaterEqual      BinaryKind = "GreaterEqual"
	LogicalAnd        BinaryKind = "LogicalAnd"
	LogicalOr         BinaryKind = "LogicalOr"
)

type binaryRow struct {
	float    func(a, b float64) float64
	integer  func(a, b int) int
	compares bool // the result is bool
	logical  bool // the operands are bool
	divides  bool // an integer b must not be 0
}

func add[T int | float64](a, b T) T     { return a + b }
func sub[T int | float64](a, b T) T     { return a - b }
func mul[T int | float64](a, b T) T     { return a * b }
func div[T int | float64](a, b T) T     { return a / b }
func larger[T int | float64](a, b T) T  { return max(a, b) }
func smaller[T int | float64](a, b T) T { return min(a, b) }

func squaredDifference[T int | float64](a, b T) T { return (a - b) * (a - b) }

// floored gives a truncated remainder the sign of the divisor.
func floored[T int | float64](remainder, divisor T) T {
	if remainder != 0 && (remainder < 0) != (divisor < 0) {
		return remainder + divisor
	}
	return remainder
}

// flooredQuotient corrects the truncated quotient, since taking the remainder off a first could overflow.
func flooredQuotient(a, b int) int {
	if a%b != 0 && (a < 0) != (b < 0) {
		return a/b - 1
	}
	return a / b
}

func integerPower(base, exponent int) int {
	result := 1
	for ; exponent > 0; base, exponent = base*base, exponent>>1 {
		if exponent&1 == 1 {
			result *= base
		}
	}
	return result
}

// comparison builds a row from the result for a < b, a == b, a > b and NaN.
func comparison(less, equal, greater, unordered bool) binaryRow {
	return binaryRow{
		compares: true,
		float: func(a, b float64) float64 {
			if math.IsNaN(a) || math.IsNaN(b) {
				return float64(truth(unordered))
			}
			return float64(truth(less && a < b || equal && a == b || greater && a > b))
		},
		integer: func(a, b int) int { return truth(less && a < b || equal && a == b || greater && a > b) },
	}
}

var binaryRows = map[BinaryKind]binaryRow{
	Add:               {float: add[float64], integer: add[int]},
	Sub:               {float: sub[float64], integer: sub[int]},
	Mul:               {float: mul[float64], integer: mul[int]},
	Div:               {float: div[float64], integer: div[int], divides: true},
	Maximum:           {float: larger[float64], integer: larger[int]},
	Minimum:           {float: smaller[float64], integer: smaller[int]},
	Pow:               {float: math.Pow, integer: integerPower},
	SquaredDifference: {float: squaredDifference[float64], integer: squaredDifference[int]},
	// The quotient of floats must be rounded to their type before its floor is taken: see Eval.
	FloorDiv: {float: div[float64], integer: flooredQuotient, divides: true},
	FloorMod: {
		float:   func(a, b float64) float64 { return floored(math.Mod(a, b), b) },
		integer: func(a, b int) int { return floored(a%b, b) }, divides: true,
	},
	"TruncateMod": {float: math.Mod, integer: func(a, b int) int { return a % b }, divides: true},
	"Atan2":       {float: math.Atan2},
	"BitwiseAnd":  {integer: func(a, b int) int { return a & b }},
	"BitwiseOr":   {integer: func(a, b int) int { return a | b }},
	"BitwiseXor":  {integer: func(a, b int) int { return a ^ b }},
	"LeftShift":   {integer: func(a, b int) int { return a << max(b, 0) }},
	"RightShift":  {integer: func(a, b int) int { return a >> max(b, 0) }},
	Equal:         comparison(false, true, false, false),
	NotEqual:      comparison(true, false, true, true),
	Less:          comparison(true, false, false, false),
	LessEqual:     comparison(true, true, false, false),
	Greater:       comparison(false, false, true, false),
	GreaterEqual:  comparison(false, true, true, false),
	LogicalAnd:    {integer: smaller[int], logical: true},
	LogicalOr:     {integer: larger[int], logical: true},
}

// BinaryKinds lists every kind, sorted.
func BinaryKinds() []BinaryKind { return slices.Sorted(maps.Keys(binaryRows)) }

// Binary applies a function to the elements of two inputs that broadcast.
type Binary struct {
	Kind BinaryKind `json:"Kind"`
	Act  Activation `json:"Act,omitempty"`
}

func (op Binary) Name() string           { return string(op.Kind) }
func (op Binary) Activation() Activation { return op.Act }

func (Binary) isElementwise() {}

func (Binary) Follow(in []*ir.Value) Labels { return elementwise(in) }

func (op Binary) Infer(in []*ir.Value) ([]ir.Type, error) {
	if err := expect(in, operand{"x", anyType, anyRank}, operand{"y", likeFirst, anyRank}); err != nil {
		return nil, err
	}
	row, dtype := binaryRows[op.Kind], in[0].DType
	takes := row.float != nil && tensors.IsFloat(dtype) ||
		row.integer != nil && !row.logical && tensors.IsInteger(dtype) && op.Act == Linear ||
		dtype == tensor.Bool && row.logical ||
		(dtype == tensor.Bool || dtype == tensor.String) && (op.Kind == Equal || op.Kind == NotEqual)
	if !takes {
		return nil, fmt.Errorf("%s does not take %v", op.Kind, dtype)
	}
	if row.compares {
		dtype = tensor.Bool
	}
	shape, err := Broadcast(in[0].Shape, in[1].Shape)
	return []ir.Type{{DType: dtype, Shape: shape}}, err
}

func (op Binary) Eval(in, out []*tensor.Tensor) error {
	if op == (Binary{Kind: Mul}) && scaleRows(out[0], in[0], in[1]) {
		return nil
	}
	if op == (Binary{Kind: SquaredDifference}) { // the difference is rounded to its type first
		return errors.Join(Binary{Kind: Sub}.Eval(in, out), Unary{Kind: Square}.Eval(out, out))
	}
	row := binaryRows[op.Kind]
	x, y := expanded(in[0], out[0].Shape()), expanded(in[1], out[0].Shape())
	if isStrings(x) {
		compareStrings(out[0], x, y, op.Kind == Equal)
		return nil
	}
	if op.Act == Linear && combineFloat32(op, out[0], x, y) {
		return nil
	}
	if tensors.IsFloat(x.DType()) {
		values := tensors.Floats(x)
		for i, b := range tensors.Floats(y) {
			values[i] = op.Act.apply(row.float(values[i], b))
		}
		tensors.SetFloats(out[0], values)
		if op.Kind == FloorDiv {
			mapFloats(out[0], out[0], math.Floor)
		}
		return nil
	}
	values := tensors.Ints(x)
	for i, b := range tensors.Ints(y) {
		switch {
		case row.divides && b == 0:
			return errors.New("integer division by zero")
		case op.Kind == Pow && b < 0:
			return errors.New("an integer cannot be raised to a negative power")
		case op.Kind == "LeftShift" || op.Kind == "RightShift":
			b = min(b, 8*x.DType().Size()-1)
		}
		values[i] = row.integer(values[i], b)
	}
	tensors.SetInts(out[0], values)
	return nil
}

// scaleRows multiplies float32 weights by one factor for each index of their first axis, if that is what is asked.
// Every weight under a batch norm passes through here.
func scaleRows(out, weights, factors *tensor.Tensor) bool {
	shape, count := weights.Shape(), tensors.Len(factors)
	if weights.DType() != tensor.Float32 || len(shape) < 2 || len(factors.Shape()) != len(shape) ||
		factors.Shape()[0] != count || shape[0] != count || count == 0 {
		return false
	}
	width := tensors.Len(weights) / count
	for row, factor := range tensors.F32(factors) {
		scaled := tensors.F32(out)[row*width:][:width]
		for i, weight := range tensors.F32(weights)[row*width:][:width] {
			scaled[i] = weight * factor
		}
	}
	return true
}
