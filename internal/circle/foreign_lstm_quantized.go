package circle

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// A quantised LSTM is computed in floats. What TensorFlow Lite keeps in 16 bits is as good as exact, but it rounds the
// hidden state to 8 bits on each step, and that shows in the steps after it.

// stateEncoding gives that of the hidden state, 0, or of the cell, 1. It has no scale unless the LSTM is in integers.
func (o *foreignOperator) stateEncoding(state int) ops.Encoding {
	if !o.has(lstmStates + state) {
		return ops.Encoding{}
	}
	declared, _ := o.stored(lstmStates + state).declared() // a type that we lack has no scale
	return ops.EncodingOf(declared)
}

// cellBound gives the greatest magnitude of the cell state, or 0 if it has none.
func (o *foreignOperator) cellBound() float32 {
	clip := o.float(schema.UnidirectionalSequenceLSTMOptions.CellClip)
	cell := o.stateEncoding(1)
	if cell.Scale == 0 {
		return clip
	}
	_, highest := ops.IntegerRange(cell.DType)
	greatest := cell.Scale * float32(highest)
	if clip > 0 {
		return min(clip, greatest)
	}
	return greatest
}

// mapLSTMSteps is MapRows for the steps of an LSTM, and rounds the hidden state that each one leaves to the next.
func (o *foreignOperator) mapLSTMSteps(steps *ir.Value, first []*ir.Value, step compose.RowFunc) []*ir.Value {
	const hidden = 1 // the state is the cell's, and then this
	encoding := o.stateEncoding(0)
	return o.MapRows(steps, first, func(time *ir.Value, state []*ir.Value) (results, next []*ir.Value) {
		results, next = step(time, state)
		if encoding.Scale != 0 {
			next[hidden] = o.Dequantize(o.Quantize(next[hidden], encoding))
		}
		next[hidden] = o.hybridRows(next[hidden], schema.UnidirectionalSequenceLSTMOptions.AsymmetricQuantizeInputs, -1)
		return results, next
	})
}
