package infer

import (
	"time"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// Report is what one run executed.
type Report struct {
	// The multiply-accumulates of the model's convolutions and matrix products, as they are written.
	NNPAMACs, CPUMACs int64
	// Instructions counts those of NNPA.
	Instructions int64
	// Conversions counts the tensors that went into or out of NNPA's sticks, or TensorFlow.
	Conversions int64
	Fallbacks   []Fallback
}

// Fallback is work that was placed on NNPA, and ran on the CPU.
type Fallback struct {
	Node   string `json:"node"`
	Reason string `json:"reason"`
	// LacksMemory says that a higher Config.MaxMemory would avoid it.
	LacksMemory bool `json:"-"`
}

// Step is one op as it ran, or several that ran as one.
type Step struct {
	// Node is the name of the first TensorFlow node that the step stands for.
	Node, Op string
	// Device is "CPU", "NNPA", "TensorFlow", or "handler" and its index.
	Device   string
	MACs     int64
	Start    time.Time
	Duration time.Duration
	// Converting is the part of Duration in which the CPU converted tensors to and from NNPA's sticks.
	Converting time.Duration
	// Reference says that the op has no tuned kernel for its types, and ran in plain code on one thread.
	Reference bool

	node *ir.Node
}

// Report says what the last run executed.
func (s *Session) Report() Report { return s.exclusive.report() }

// Observe has later runs tell observe of each step once it is done. nil ends that.
func (s *Session) Observe(observe func(Step)) { s.exclusive.observe(observe) }

// stepOf describes a step that has just ended.
func stepOf(step device.Step) Step {
	return Step{
		Node:       device.NodeName(step.Node),
		Op:         step.Node.Op.Name(),
		Device:     string(step.Device),
		MACs:       int64(step.MACs),
		Start:      step.Start,
		Duration:   time.Since(step.Start),
		Converting: step.Converting,
		Reference:  step.IsReference,
		node:       step.Node,
	}
}
