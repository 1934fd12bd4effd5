package machine

import (
	"fmt"
	"slices"
	"time"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Picoseconds is a time. It is an integer, so that placement is the same on every host.
type Picoseconds int

// Microseconds gives the time in a unit that people read.
func (p Picoseconds) Microseconds() float64 { return float64(p) / 1e6 }

// Milliseconds gives the time in the unit of whole runs.
func (p Picoseconds) Milliseconds() float64 { return float64(p) / 1e9 }

// Duration gives the time to the nanosecond.
func (p Picoseconds) Duration() time.Duration { return time.Duration(p / 1000) }

// longest is over three days. Times stop there, so that their sums stay within 64 bits.
const longest Picoseconds = 1 << 58

func (p Picoseconds) plus(other Picoseconds) Picoseconds { return min(p+other, longest) }

func (p Picoseconds) repeated(count int) Picoseconds {
	if count > 0 && p > longest/Picoseconds(count) {
		return longest
	}
	return p * Picoseconds(count)
}

// Choice is one way to run a node.
type Choice struct {
	Device ir.Device
	// Time leaves out the conversions at the node's borders.
	Time Picoseconds
}

// Sizes has the shapes that values with open sizes are taken to have.
type Sizes map[*ir.Value]tensor.Shape

// Of gives a value's shape. An open size that s says nothing of is the smallest that does any work, which is 1.
func (s Sizes) Of(v *ir.Value) tensor.Shape {
	if shape, given := s[v]; given {
		return ops.Nominal(shape)
	}
	return ops.Nominal(v.Shape)
}

// OfEach gives the shapes of several values.
func (s Sizes) OfEach(values []*ir.Value) []tensor.Shape {
	shapes := make([]tensor.Shape, len(values))
	for i, v := range values {
		shapes[i] = s.Of(v)
	}
	return shapes
}

// Choices lists the ways to run a node that NNPA does not refuse.
func (t Target) Choices(node *ir.Node, sizes Sizes) []Choice {
	spent := t.ask(node, sizes).times()
	return []Choice{{ir.CPU, spent.cpu}, {ir.NNPA, spent.nnpa}}
}

// Border is the time that it takes to bring a value of a shape from one device to another.
func (t Target) Border(shape tensor.Shape, from, to ir.Device) Picoseconds {
	work := paddedWork(Image(shape))
	if t.Version > 0 { // z17 was measured by the element
		work = Image(shape).Elements()
	}
	switch {
	case from == to:
		return 0
	case to == ir.NNPA:
		return t.regressions().stick.at(work)
	}
	return t.regressions().unstick.at(work)
}

// Refusal says why a node cannot run on the target's NNPA, or gives "". What the driver can split is no reason.
func (t Target) Refusal(node *ir.Node, sizes Sizes) string {
	q := t.ask(node, sizes)
	// An op that NNPA lacks is refused for that, and not for the type of an operand, such as its sizes or indices.
	ownReason := rowOf(node.Op).refusal(q)
	_, givesIndices := node.Op.(ops.ArgMax)
	if ownReason == q.lacksFunction() || givesIndices {
		return ownReason
	}
	data := slices.Concat(DataInputs(node), node.Outputs)
	for _, v := range data {
		if reason := typeRefusal(v); reason != "" {
			return reason
		}
	}
	if ownReason != "" {
		return ownReason
	}
	for _, shape := range sizes.OfEach(data) {
		if shape.Elements() == 0 {
			return "a tensor is empty"
		}
		if Image(shape).Bytes() > maxStickBytes {
			return fmt.Sprintf("%v would take more than 1 GiB in sticks", shape)
		}
	}
	if t.Veto != nil {
		return t.Veto(node)
	}
	return ""
}

// DataInputs gives a node's inputs, but for the shapes and indices that steer a move.
func DataInputs(node *ir.Node) []*ir.Value {
	mover, ok := node.Op.(ops.Mover)
	if !ok || len(mover.Controls()) == 0 {
		return node.Inputs
	}
	var data []*ir.Value
	for i, v := range node.Inputs {
		if !slices.Contains(mover.Controls(), i) {
			data = append(data, v)
		}
	}
	return data
}
