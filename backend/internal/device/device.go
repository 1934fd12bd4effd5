// Package device is what the engine and the devices know of each other.
package device

import (
	"fmt"
	"time"

	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Kernel runs one prepared node. Between runs its tensors may come to point at other memory, but keep their shapes.
type Kernel func() error

// Argument is an input or an output of a node.
type Argument struct {
	*tensor.Tensor
	// Offset is where the value starts along the tensor's last axis, if it is embedded in a wider one.
	Offset int
	// IsOpen says that the data decides the shapes. A device then keeps no weights that are expanded to them,
	// since there is no end to the shapes that may occur.
	IsOpen bool
}

// Embedding places a value in some of the last axis of another, so that a concatenation copies nothing.
type Embedding struct {
	Whole  *ir.Value
	Offset int
}

// Fuser tells the engine, while that makes a plan, which nodes a device would rather run as one.
type Fuser interface {
	// Fuse joins those nodes in the graph, and gives the values that the device can compute inside a concatenation.
	// It changes no node's device. Sessions share the plan, so the answer must depend only on the graph
	// and on what all sessions share: the instruction set and the number of threads.
	Fuse(g *ir.Graph) map[*ir.Value]Embedding
}

// Processor runs single nodes.
type Processor interface {
	Fuser
	// Overwrites lists the inputs over which a node's kernel can write its result.
	// Whether it does is for the engine to decide, which knows what else reads them.
	Overwrites(node *ir.Node) []int
	// Prepare gives a kernel for a node of static shapes, or errors.ErrUnsupported.
	Prepare(node *ir.Node, in, out []Argument) (Kernel, error)
}

// Accelerator runs regions: graphs whose values stay in its own form between their edges.
type Accelerator interface {
	// Target gives the limits of the machine.
	Target() machine.Target
	// Prepare gives a kernel for a region of static shapes. It, or the kernel, may fail with a *Fallback.
	Prepare(region *ir.Graph, in, out []Argument) (Kernel, error)
}

// Fallback says that a region must be run on the CPU. Its inputs are intact.
type Fallback struct {
	Node, Reason string
	// LacksMemory says that a higher memory limit would avoid it.
	LacksMemory bool
}

func (f *Fallback) Error() string { return fmt.Sprintf("node %q: %s", f.Node, f.Reason) }

// Counts is what one run did.
type Counts struct {
	CPUMACs, NNPAMACs         int64
	Instructions, Conversions int64
	Fallbacks                 []Fallback
	// Unfit says that a region fell back for its values. Other fallbacks are the same for any inputs of these shapes.
	Unfit bool
	// UnfitRows marks the rows that were the cause, if the run has computed its rows in parts.
	UnfitRows []bool
	// Observe, if it is set, is told of each step as it ends.
	Observe func(Step)
}

// Step is one node as it ran.
type Step struct {
	Node   *ir.Node
	Device ir.Device
	MACs   int
	Start  time.Time
	// Converting is the time that it spent on conversions to and from sticks.
	Converting time.Duration
	// IsReference says that the op's reference evaluation computed it, for lack of a kernel.
	IsReference bool
}

// Reset starts a run.
func (c *Counts) Reset() { *c = Counts{Fallbacks: c.Fallbacks[:0], Observe: c.Observe} }

// Now reads the clock, if anybody observes.
func (c *Counts) Now() (now time.Time) {
	if c.Observe != nil {
		now = time.Now()
	}
	return now
}

// Tell reports a step, if anybody observes.
func (c *Counts) Tell(step Step) {
	if c.Observe != nil {
		c.Observe(step)
	}
}

// NodeName gives what users call a node.
func NodeName(node *ir.Node) string {
	if len(node.Sources) == 0 {
		return node.Op.Name()
	}
	return node.Sources[0]
}
