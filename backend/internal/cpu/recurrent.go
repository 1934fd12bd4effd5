package cpu

import (
	"errors"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// recurrence multiplies the inputs of several steps at once, and then takes each step's hidden state through its gates.
type recurrence struct {
	binding
	isLSTM                             bool
	steps, batch, inputs, units, gates int
	// burst is the number of steps whose inputs are multiplied together.
	burst            int
	hasFiniteWeights bool
	shares           []cellShare
	// space is the floats that all shares need for their sums.
	space int
}

// cellShare is one thread's part of a recurrence: some units of some sequences.
type cellShare struct {
	first, rows, left, units int
	weights                  []gateWeights
	// offsets says where the inputs of a burst are.
	offsets []int
	// start is where its sums begin: those of the hidden state, and then those of a burst's inputs.
	start int
}

// gateWeights is some neighbouring outputs of the gates. own multiplies the input, and fed the hidden state.
type gateWeights struct {
	own, fed kernel.Packed
	// output is the first among all outputs, and column its place among the share's sums.
	output, column int
}

const (
	// cachedWeights is the number of weights that stay in a core's second cache from one step to the next.
	cachedWeights = 160 << 10
	// Multiplying cachedRows takes as long as reading the weights from the cache, and ampleRows as from memory.
	cachedRows = 3
	ampleRows  = 12
	// burstRows is how many rows of inputs a thread multiplies at a time, so that their sums stay in the cache.
	burstRows = 96
	// leastStepWork is the multiply-accumulates of a step that are worth handing to another thread.
	leastStepWork = 70_000
	// unitsTogether are never parted, so that they fill vectors.
	unitsTogether = 16
	// gateWork is the work for each of a step's sums, once it is multiplied.
	gateWork = 2 * kernel.ElementWork
)

func (b binding) recurrent(op ops.Recurrent) (device.Kernel, error) {
	if !b.Inputs[ops.RecurrentWeights].IsConstant() || !b.Inputs[ops.RecurrentHiddenWeights].IsConstant() {
		return nil, nil
	}
	x := b.Inputs[ops.RecurrentInput].Shape
	r := &recurrence{binding: b, isLSTM: op.Cell == ops.LSTM, steps: x[0], batch: x[1], inputs: x[2]}
	r.units = channels(b.Outputs[0].Shape)
	r.gates = op.Cell.Gates()
	if err := limits.CheckTensor(tensor.Float32, tensor.Shape{r.steps, r.batch, r.gates * r.units}); err != nil {
		return nil, err
	}
	r.hasFiniteWeights = b.isFinite(b.Inputs[ops.RecurrentHiddenWeights])
	if tasks := r.unitTasks(); tasks > 1 {
		return r.byUnits(tasks)
	}
	return r.bySequences()
}

// unitTasks gives the number of threads that should share the units of each step.
func (r *recurrence) unitTasks() int {
	threads, width := r.Team.Threads(), r.gates*r.units
	enoughRows := ampleRows
	if r.units*width <= cachedWeights {
		enoughRows = cachedRows
	}
	if r.batch >= enoughRows*threads {
		return 1
	}
	work := width * (r.units*max(r.batch, cachedRows) + (r.inputs+gateWork)*r.batch)
	return min(threads, work/leastStepWork, r.units/unitsTogether)
}

// bySequences gives each thread some sequences from start to end, so that none waits for another at each step.
func (r *recurrence) bySequences() (device.Kernel, error) {
	work := r.steps * r.batch * r.gates * r.units * (r.inputs + r.units + gateWork)
	tasks := min(r.Team.Parts(work), r.batch, max(r.Team.Threads(), r.batch/burstRows))
	r.burst = min(max(burstRows*tasks/r.batch, 1), r.steps)
	for task := range tasks {
		first, end := kernel.Share(r.batch, tasks, task)
		if err := r.addShare(cellShare{first: first, rows: end - first, units: r.units}); err != nil {
			return nil, err
		}
	}
	job := kernel.JobFunc(func(w *kernel.Worker, task int) {
		for t := range r.steps {
			r.step(w, &r.shares[task], t)
		}
	})
	return func() error {
		r.sums.Floats(r.space)
		r.Team.Run(tasks, job)
		return nil
	}, nil
}

// byUnits gives each thread some units of every gate, so that it reads only their weights.
// Nothing but the hidden state passes between the threads.
func (r *recurrence) byUnits(tasks int) (device.Kernel, error) {
	r.burst = min(max(burstRows/r.batch, 1), r.steps)
	for task := range tasks {
		left, right := kernel.Share((r.units+unitsTogether-1)/unitsTogether, tasks, task)
		left *= unitsTogether
		right = min(right*unitsTogether, r.units)
		if err := r.addShare(cellShare{rows: r.batch, left: left, units: right - left}); err != nil {
			return nil, err
		}
	}
	var t int
	job := kernel.JobFunc(func(w *kernel.Worker, task int) { r.step(w, &r.shares[task], t) })
	return func() error {
		r.sums.Floats(r.space)
		for t = 0; t < r.steps; t++ {
			r.Team.Run(tasks, job)
		}
		return nil
	}, nil
}

// addShare packs a share's weights, and gives it room for its sums.
func (r *recurrence) addShare(s cellShare) error {
	matrices, outputs := r.gates, s.units
	if s.units == r.units { // the gates then follow each other
		matrices, outputs = 1, r.gates*r.units
	}
	for gate := range matrices {
		g := gateWeights{output: gate*r.units + s.left, column: gate * s.units}
		var ownErr, fedErr error
		g.own, ownErr = r.packedOutputs(r.Inputs[ops.RecurrentWeights], g.output, outputs)
		g.fed, fedErr = r.packedOutputs(r.Inputs[ops.RecurrentHiddenWeights], g.output, outputs)
		if err := errors.Join(ownErr, fedErr); err != nil {
			return err
		}
		s.weights = append(s.weights, g)
	}
	for row := range r.burst * s.rows {
		step, sequence := row/s.rows, row%s.rows
		s.offsets = append(s.offsets, (step*r.batch+sequence)*r.inputs)
	}
	s.start = r.space
	r.space += machine.Up((1+r.burst)*s.rows*r.gates*s.units, memory.Line)
	r.shares = append(r.shares, s)
	return nil
}

// packedOutputs packs some outputs of a matrix. Their precision is that of the whole, however threads share it.
func (r *recurrence) packedOutputs(weights *ir.Value, first, count int) (kernel.Packed, error) {
	narrow := r.narrowFor(r.Node, weights, kernel.Pointwise, r.gates*r.units)
	return r.packedAs(narrow, weights, first, count)
}

// step computes a share of step t.
func (r *recurrence) step(w *kernel.Worker, s *cellShare, t int) {
	fed := kernel.Matrix(r.sums.Floats(r.space)[s.start:], r.gates*s.units)
	own := fed.From((1+t%r.burst)*s.rows, 0)
	if t%r.burst == 0 {
		r.multiplyInputs(w, s, t, own)
	}
	r.multiplyHidden(w, s, t, own, fed)
	out := r.hidden(t+1).From(s.first, s.left)
	units := s.units
	if !r.isLSTM {
		before := r.hidden(t).From(s.first, s.left)
		w.Map(kernel.Add, kernel.Unbounded, s.rows, 2*units, fed, fed, own)
		w.Map(kernel.GRUCell, kernel.Unbounded, s.rows, units,
			out, fed, fed.From(0, units), own.From(0, 2*units), fed.From(0, 2*units), before)
		return
	}
	cell := matrix(r.out[1]).From(s.first, s.left)
	before := cell
	if t == 0 {
		before = matrix(r.in[ops.RecurrentCell]).From(s.first, s.left)
	}
	w.Map(kernel.LSTMCell, kernel.Unbounded, s.rows, units,
		out, cell, fed, fed.From(0, units), fed.From(0, 2*units), fed.From(0, 3*units), before)
}

// hidden gives the state before a step.
func (r *recurrence) hidden(t int) kernel.Operand {
	if t == 0 {
		return matrix(r.in[ops.RecurrentHidden])
	}
	return matrix(r.out[0]).From((t-1)*r.batch, 0)
}

// multiplyInputs computes the sums of the burst that begins at step t.
func (r *recurrence) multiplyInputs(w *kernel.Worker, s *cellShare, t int, own kernel.Operand) {
	p := kernel.Product{A: matrix(r.in[ops.RecurrentInput]).From(t*r.batch+s.first, 0), Finish: kernel.Plain}
	p.Rows = min(r.burst, r.steps-t) * s.rows
	p.Offsets = s.offsets[:p.Rows]
	for i := range s.weights {
		g := &s.weights[i]
		p.Weights = g.own
		p.Start = kernel.Matrix(floats(r.in[ops.RecurrentBias])[g.output:], 0)
		p.Out = own.From(0, g.column)
		w.Multiply(&p)
	}
}

// multiplyHidden computes the sums of the state before step t. An LSTM's own sums are added to them at once.
func (r *recurrence) multiplyHidden(w *kernel.Worker, s *cellShare, t int, own, fed kernel.Operand) {
	p := kernel.Product{A: r.hidden(t).From(s.first, 0), Rows: s.rows, Finish: kernel.Plain}
	// Most sequences start from zeros, whose product is known.
	isKnown := t == 0 && r.hasFiniteWeights && !slices.ContainsFunc(p.A.Data[:s.rows*r.units], isNotZero)
	for i := range s.weights {
		g := &s.weights[i]
		if t%2 == 1 { // the weights that were read last are still in the cache
			g = &s.weights[len(s.weights)-1-i]
		}
		p.Weights = g.fed
		p.Start = kernel.Matrix(floats(r.in[ops.RecurrentHiddenBias])[g.output:], 0)
		p.Out = fed.From(0, g.column)
		if r.isLSTM {
			p.Finish.Before = own.From(0, g.column)
		}
		switch {
		case !isKnown:
			w.Multiply(&p)
		case r.isLSTM:
			w.Map(kernel.Add, kernel.Unbounded, s.rows, g.fed.Columns, p.Out, p.Start, p.Finish.Before)
		default:
			kernel.CopyRows(p.Out, p.Start, s.rows, g.fed.Columns)
		}
	}
}

func isNotZero(x float32) bool { return x != 0 }

// isFinite reports whether zeros times some weights are zeros.
func (d *Device) isFinite(weights *ir.Value) bool {
	type key struct{ *ir.Value }
	finite, _ := device.Form(d.Weights, key{weights}, func() (bool, error) {
		return ops.AllFinite(tensors.F32(weights.Tensor())), nil
	})
	return finite
}
