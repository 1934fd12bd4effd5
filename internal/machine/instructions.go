package machine

import "github.com/tf2nnpkg/tf2nnpkg/internal/ops"

// Pass names a measured function that passes once over a tensor.
type Pass int

// The passes. Any other function is priced as the one that is most like it.
const (
	AddPass Pass = iota
	DivPass
	ReluPass
	ExpPass
	LogPass
	TanhPass
	SigmoidPass
	GeluPass
	SoftmaxPass
	MeanPass
)

// PassTime is the time of one instruction over a tensor.
func (t Target) PassTime(p Pass, d Dims) Picoseconds {
	m := t.regressions()
	costs := [...]cost{
		AddPass:     m.add,
		DivPass:     m.div,
		ReluPass:    m.relu,
		ExpPass:     m.exp,
		LogPass:     m.log,
		TanhPass:    m.tanh,
		SigmoidPass: m.sigmoid,
		GeluPass:    m.unary[ops.Gelu],
		SoftmaxPass: m.softmax,
		MeanPass:    m.mean,
	}
	return costs[p].over(d).nnpa
}

// ProductTime is the time of a stack of matrix products, on the CPU and as one instruction.
func (t Target) ProductTime(count, rows, depth, columns int) (onCPU, onNNPA Picoseconds) {
	spent := t.regressions().product(count, rows, depth, columns)
	return spent.cpu, spent.nnpa
}
