package cpu

import (
	"unsafe"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// lookup gives a kernel that shares the index of a table's keys with all sessions.
func (b binding) lookup(op ops.Lookup) (device.Kernel, error) {
	in := make([]*tensor.Tensor, len(b.in))
	for i, argument := range b.in {
		in[i] = argument.Tensor
	}
	keys := b.Inputs[ops.LookupKeys]
	if !keys.IsConstant() {
		return func() error { return op.Eval(in, []*tensor.Tensor{b.out[0].Tensor}) }, nil
	}
	index, err := b.indexOf(keys.Tensor())
	if err != nil {
		return nil, err
	}
	count := b.Inputs[ops.LookupQuery].Shape.Elements()
	hasOneFallback := len(b.Inputs[ops.LookupFallback].Shape) < len(b.Outputs[0].Shape)
	if b.Team.Parts(count*workOfAKey) == 1 || !hasOneFallback || b.Outputs[0].DType == tensor.String {
		return func() error { return op.EvalWith(index, in, b.out[0].Tensor) }, nil
	}
	shares := make([]struct{ query, out rowView }, min(b.Team.Parts(count*workOfAKey), count))
	job := kernel.JobFunc(func(_ *kernel.Worker, task int) {
		first, end := kernel.ShareLines(count, len(shares), task)
		part := [...]*tensor.Tensor{
			ops.LookupQuery:    shares[task].query.of(in[ops.LookupQuery], nil, first, end),
			ops.LookupValues:   in[ops.LookupValues],
			ops.LookupFallback: in[ops.LookupFallback],
		}
		out := shares[task].out.of(b.out[0].Tensor, in[ops.LookupFallback].Shape(), first, end)
		_ = op.EvalWith(index, part[:], out) // only a result of strings can fail
	})
	return func() error {
		b.Team.Run(len(shares), job)
		return nil
	}, nil
}

// rowView keeps a view of the same rows from run to run, for as long as their tensor stays in its memory.
type rowView struct {
	rows *tensor.Tensor
	data *byte
}

func (v *rowView) of(t *tensor.Tensor, row tensor.Shape, first, end int) *tensor.Tensor {
	data := unsafe.SliceData(t.Bytes())
	if v.rows == nil || v.data != data || !hasTextOf(v.rows, t) {
		v.rows = rowsOf(t, row, first, end)
		v.data = data
	}
	return v.rows
}

// hasTextOf reports whether a view reaches all of a tensor's text.
func hasTextOf(view, t *tensor.Tensor) bool {
	_, reached := view.Text()
	_, text := t.Text()
	return unsafe.SliceData(reached) == unsafe.SliceData(text) && len(reached) >= len(text)
}

// workOfAKey is mostly waiting for memory, which two threads can do at once.
const workOfAKey = 64 * kernel.ElementWork

// rowsOf gives some of a tensor's rows of a shape, without copying them.
func rowsOf(t *tensor.Tensor, row tensor.Shape, first, end int) *tensor.Tensor {
	shape := append(tensor.Shape{end - first}, row...)
	size := row.Elements()
	if t.DType() != tensor.String {
		size *= t.DType().Size()
		return tensors.Wrap(t.DType(), shape, t.Bytes()[first*size:end*size])
	}
	spans, text := t.Text()
	part, err := tensor.FromText(shape, spans[first*size:end*size], text)
	if err != nil {
		panic(err) // the spans of a tensor lie within its text
	}
	return part
}

func (d *Device) indexOf(keys *tensor.Tensor) (*ops.KeyIndex, error) {
	type key struct{ *tensor.Tensor }
	return device.Form(d.Weights, key{keys}, func() (*ops.KeyIndex, error) {
		count := ops.SlotsFor(keys)
		memory, err := d.Weights.Floats(count * int(unsafe.Sizeof(ops.KeySlot{})) / tensor.Float32.Size())
		if err != nil {
			return nil, err
		}
		return ops.IndexIn(tensors.Cast[ops.KeySlot](memory)[:count], keys), nil
	})
}
