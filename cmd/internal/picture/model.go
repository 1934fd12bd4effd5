// Package picture describes a placed graph for people: as a list, and as a page.
package picture

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Model is what `nnrun inspect --json` prints.
type Model struct {
	Package   string   `json:"package"`
	Target    string   `json:"target"`
	Inputs    []Tensor `json:"inputs"`
	Outputs   []Tensor `json:"outputs"`
	MACs      int64    `json:"macs"`
	NNPAShare float64  `json:"nnpa_share"`
	Ops       []Op     `json:"ops"`
	Estimate  Estimate `json:"estimate"`
	// Assumed has the inputs' shapes that the MACs and the times are for. It is empty if no size is open.
	Assumed []record.Assumed `json:"assumed,omitempty"`
	// Signature is the one that is described, and Signatures has all keys. Both are empty if the package records none.
	Signature  string   `json:"signature,omitempty"`
	Signatures []string `json:"signatures,omitempty"`
	// Warnings are the compiler's, as the package keeps them.
	Warnings []string `json:"warnings"`
	// Calibration is nil for a package that was never calibrated.
	Calibration *record.Calibration `json:"calibration,omitempty"`
	// SHA256 is the digest of the circle file. Provenance is nil for a package that has none, such as another tool's.
	SHA256     string             `json:"sha256"`
	Provenance *record.Provenance `json:"provenance"`
	// Measured is nil unless inputs were given to measure the errors on.
	Measured *Measured `json:"measured,omitempty"`
	// frames has the whole graph, and then the graphs of its loops and conditionals.
	frames []frame
}

// frame is a graph within the op owner, which is itself in the frame parent.
type frame struct {
	role          string
	owner, parent int
}

// Tensor is an input or an output.
type Tensor struct {
	Name  string       `json:"name"`
	DType string       `json:"dtype"`
	Shape tensor.Shape `json:"shape"`
	// Scale is 0 unless the tensor is quantised.
	Scale     float32 `json:"scale,omitzero"`
	ZeroPoint int     `json:"zero_point,omitzero"`
	// from is the op that computes an output, as in Op.from.
	from []int
}

// Op is one op. Those of a loop or a conditional come before it, one level deeper.
type Op struct {
	// Node is the first of the Tensors, which are those of the source that its results equal, or else of the Sources.
	Node    string   `json:"node"`
	Tensors []string `json:"tensors"`
	Sources []string `json:"sources"`
	Op      string   `json:"op"`
	Device  string   `json:"device"`
	// Arithmetic is how it computes, such as "float32", "dlfloat16", "int8" or "float32, int8 weights".
	Arithmetic string     `json:"arithmetic"`
	Reason     string     `json:"reason"`
	Depth      int        `json:"depth"`
	Operands   []string   `json:"operands"`
	Results    []string   `json:"results"`
	MACs       int64      `json:"macs"`
	Estimate   OpEstimate `json:"estimate"`
	// Microseconds has the time of one run of it, by device, without conversions. It is nil if NNPA cannot run it.
	Microseconds map[string]float64 `json:"estimated_us,omitempty"`
	// Error is the relative L2 error of its results against float32. It is nil if it was not measured.
	Error *float64 `json:"error,omitempty"`
	// Added is how much larger Error is than the error of what it reads.
	Added *float64 `json:"added,omitempty"`

	node *ir.Node
	// from has the ops that it reads, by index. Input i is -1-i.
	from []int
	// carried has the ops whose results it reads from the previous turn of its loop.
	carried []int
	frame   int
}
