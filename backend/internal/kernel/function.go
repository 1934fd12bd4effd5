package kernel

import "math"

// Function is an elementwise function.
type Function int

// The functions, with their inputs where they have several. Those up to Clamp keep their result within the bounds.
const (
	Add Function = iota
	Sub
	Mul
	Div
	MulAdd // x, scale, shift
	Clamp
	Maximum
	Minimum
	SquaredDifference
	ExpOfDifference
	Normalize // x, mean, 1 / deviation, scale, shift
	Leaky
	Abs
	Neg
	Square
	Lerp // from, to, weight; rounded after each step
	// The comparisons give 1 for true, and 0 for false.
	Greater
	GreaterEqual
	Equal
	NotEqual
	Select // a condition of 1 or 0, and what to give for each
	Not
	Level // the floor of x + offset, times a step; rounded after each step
	// These are two spellings of PReLU, rounded after each step.
	Sloped      // x if that is positive, or else x * a
	SlopedByAbs // relu(x) + (x - |x|) * a * b
	Floor
	Ceil
	Round // halves go to the even neighbour
	Sqrt
	Rsqrt
	Exp
	Log
	Sigmoid
	Tanh
	Erf
	Gelu
	GeluTanh
	Swish
	Mish
	Elu
	Softplus
	// These have only their twins.
	Pow
	Sin
	Cos
	Log1p
	Expm1
	LSTMCell // gives the hidden and the cell state, from the sums of four gates and the cell state
	GRUCell  // from the sums of two gates, the two parts of the candidate, and the hidden state
	functionCount
)

// Params are the scalars that some functions take.
type Params struct {
	Low, High float32
	// Slope is Leaky's.
	Slope float32
}

// Unbounded clamps nothing.
var Unbounded = Params{Low: float32(math.Inf(-1)), High: float32(math.Inf(1)), Slope: 1}

// elements holds one element of each input.
type elements [maxOperands]float64

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func choose(condition bool, ifTrue, ifFalse float64) float64 {
	if condition {
		return ifTrue
	}
	return ifFalse
}

// Work is roughly the work of one element that is in the cache already.
func (f Function) Work() int {
	if f >= Pow && f <= Expm1 {
		return 32 * ElementWork
	}
	if f >= Sqrt {
		return 2 * ElementWork
	}
	return ElementWork / 4
}

// twins has each function in plain Go, but for what twin adds.
var twins = [functionCount]func(x elements) float64{
	Add:               func(x elements) float64 { return x[0] + x[1] },
	Sub:               func(x elements) float64 { return x[0] - x[1] },
	Mul:               func(x elements) float64 { return x[0] * x[1] },
	Div:               func(x elements) float64 { return x[0] / x[1] },
	MulAdd:            func(x elements) float64 { return x[0]*x[1] + x[2] },
	Clamp:             func(x elements) float64 { return x[0] },
	Maximum:           func(x elements) float64 { return max(x[0], x[1]) },
	Minimum:           func(x elements) float64 { return min(x[0], x[1]) },
	SquaredDifference: func(x elements) float64 { return (x[0] - x[1]) * (x[0] - x[1]) },
	ExpOfDifference:   func(x elements) float64 { return math.Exp(x[0] - x[1]) },
	Normalize:         func(x elements) float64 { return (x[0]-x[1])*x[2]*x[3] + x[4] },
	Leaky:             func(x elements) float64 { return x[0] },
	Abs:               func(x elements) float64 { return math.Abs(x[0]) },
	Neg:               func(x elements) float64 { return -x[0] },
	Square:            func(x elements) float64 { return x[0] * x[0] },
	Sqrt:              func(x elements) float64 { return math.Sqrt(x[0]) },
	Rsqrt:             func(x elements) float64 { return 1 / math.Sqrt(x[0]) },
	Exp:               func(x elements) float64 { return math.Exp(x[0]) },
	Log:               func(x elements) float64 { return math.Log(x[0]) },
	Sigmoid:           func(x elements) float64 { return sigmoid(x[0]) },
	Tanh:              func(x elements) float64 { return math.Tanh(x[0]) },
	Erf:               func(x elements) float64 { return math.Erf(x[0]) },
	Gelu:              func(x elements) float64 { return x[0] / 2 * math.Erfc(-x[0]/math.Sqrt2) },
	GeluTanh: func(x elements) float64 {
		return x[0] * sigmoid(2*math.Sqrt2/math.SqrtPi*(x[0]+0.044715*x[0]*x[0]*x[0]))
	},
	Swish: func(x elements) float64 { return x[0] * sigmoid(x[0]) },
	Mish:  func(x elements) float64 { return x[0] * math.Tanh(math.Log1p(math.Exp(x[0]))) },
	Lerp: func(x elements) float64 {
		distance := float32(x[1]) - float32(x[0])
		return float64(float32(x[0]) + float32(distance*float32(x[2])))
	},
	Greater:      func(x elements) float64 { return choose(x[0] > x[1], 1, 0) },
	GreaterEqual: func(x elements) float64 { return choose(x[0] >= x[1], 1, 0) },
	Equal:        func(x elements) float64 { return choose(x[0] == x[1], 1, 0) },
	NotEqual:     func(x elements) float64 { return choose(x[0] != x[1], 1, 0) },
	Select:       func(x elements) float64 { return choose(x[0] != 0, x[1], x[2]) },
	Not:          func(x elements) float64 { return 1 - x[0] },
	Level:        func(x elements) float64 { return math.Floor(float64(float32(x[0]+x[1]))) * x[2] },
	Sloped:       func(x elements) float64 { return choose(x[0] > 0, x[0], x[0]*x[1]) },
	SlopedByAbs: func(x elements) float64 {
		below := float32(x[0]-math.Abs(x[0])) * float32(x[1])
		return max(x[0], 0) + float64(float32(below*float32(x[2])))
	},
	Pow:      func(x elements) float64 { return math.Pow(x[0], x[1]) },
	Sin:      func(x elements) float64 { return math.Sin(x[0]) },
	Cos:      func(x elements) float64 { return math.Cos(x[0]) },
	Log1p:    func(x elements) float64 { return math.Log1p(x[0]) },
	Expm1:    func(x elements) float64 { return math.Expm1(x[0]) },
	Floor:    func(x elements) float64 { return math.Floor(x[0]) },
	Ceil:     func(x elements) float64 { return math.Ceil(x[0]) },
	Round:    func(x elements) float64 { return math.RoundToEven(x[0]) },
	Elu:      func(x elements) float64 { return choose(x[0] < 0, math.Expm1(x[0]), x[0]) },
	Softplus: func(x elements) float64 { return max(x[0], 0) + math.Log1p(math.Exp(-math.Abs(x[0]))) },
	LSTMCell: func(x elements) float64 { return sigmoid(x[0])*x[4] + sigmoid(x[1])*math.Tanh(x[2]) },
	GRUCell: func(x elements) float64 {
		candidate := math.Tanh(x[2] + sigmoid(x[1])*x[3])
		return candidate + sigmoid(x[0])*(x[4]-candidate)
	},
}

func (f Function) outputs() int {
	if f == LSTMCell {
		return 2
	}
	return 1
}

func (f Function) twin(p Params, x elements) [2]float32 {
	y := twins[f](x)
	switch {
	case f <= Clamp:
		return [2]float32{min(max(float32(y), p.Low), p.High)}
	case f == Leaky && y < 0:
		y *= float64(p.Slope)
	case f == LSTMCell:
		return [2]float32{float32(sigmoid(x[3]) * math.Tanh(y)), float32(y)}
	}
	return [2]float32{float32(y)}
}
