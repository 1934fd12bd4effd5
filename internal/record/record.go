// Package record holds what a package records of its compile. docs/package-format.md describes how it is stored,
// and the JSON names here are part of that format.
package record

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Record is what the compiler recorded of a model as a whole.
type Record struct {
	// Target is the machine that the model was placed for. It is "" for a graph that is yet to be placed.
	Target string `json:"target"`
	// Warnings are the compiler's, for whoever runs the model.
	Warnings []string `json:"warnings,omitempty"`
	// Assumed has the shape that placement assumed for each input, in order. It is empty if no size is open.
	Assumed []Assumed `json:"assumed,omitempty"`
	// Calibration is nil for a model that was never calibrated.
	Calibration *Calibration `json:"calibration,omitempty"`
	// Provenance is nil for a package that has none. It is stored apart from the rest.
	Provenance *Provenance `json:"-"`
	// AwaitDigests, unless it is nil, fills in the digests of the Provenance, which until then only hold their places.
	AwaitDigests func() error `json:"-"`
}

// Assumed is the shape of an input that placement and the estimates are for.
type Assumed struct {
	Input string `json:"input"`
	// Shape has no open size.
	Shape tensor.Shape `json:"shape"`
}

// Calibration is what the compiler measured on the user's rows, with the ops placed as they are in the package.
type Calibration struct {
	Rows int64 `json:"rows"`
	// Error is the relative L2 error of the worst output, against float32.
	Error float64 `json:"error"`
	// Agreement is the share of decisions of all outputs that are those of float32.
	Agreement float64 `json:"agreement"`
	Bounds    Bounds  `json:"bounds"`
	// KeptInFloat32 names the nodes that calibration took off NNPA.
	KeptInFloat32 []string `json:"kept_in_float32"`
	// Ops has the ops whose error was measured, and was not 0.
	Ops []OpError `json:"ops,omitempty"`
	// Ranges has the inputs that hold numbers.
	Ranges []Range `json:"ranges,omitempty"`
}

// Bounds are what calibration had to meet.
type Bounds struct {
	MaxError     float64 `json:"max_error"`
	MinAgreement float64 `json:"min_agreement"`
	// Threshold divides the two sides of a decision. It is nil if the user gave none.
	Threshold *float64 `json:"threshold,omitempty"`
}

// OpKey names an op in a way that survives writing and reading a package. A few ops may share a key.
type OpKey struct {
	// Node is the first of the source's nodes that the op stands for.
	Node string `json:"node"`
	Op   string `json:"op"`
}

// KeyOf gives a node's key.
func KeyOf(node *ir.Node) OpKey {
	key := OpKey{Op: node.Op.Name()}
	if len(node.Sources) > 0 {
		key.Node = node.Sources[0]
	}
	return key
}

// OpError is the relative L2 error of an op's results against float32, which includes that of the ops before it.
type OpError struct {
	OpKey
	Error float64 `json:"error"`
}

// Range holds the finite values that an input had.
type Range struct {
	Input string  `json:"input"`
	Min   float64 `json:"min"`
	Max   float64 `json:"max"`
}

// OpErrors gives the measured errors, to be looked up with KeyOf. It is nil for a model that was never calibrated.
func (r Record) OpErrors() map[OpKey]float64 {
	if r.Calibration == nil {
		return nil
	}
	measured := map[OpKey]float64{}
	for _, op := range r.Calibration.Ops {
		measured[op.OpKey] = op.Error
	}
	return measured
}

// Fits reports whether a record that was read from a file can be true of a graph.
func (r Record) Fits(g *ir.Graph) bool {
	if len(r.Assumed) > 0 && len(r.Assumed) != len(g.Inputs) {
		return false
	}
	for i, assumed := range r.Assumed {
		if assumed.Input != g.InputNames[i] || !isInstance(assumed.Shape, g.Inputs[i].Shape) {
			return false
		}
	}
	return r.Calibration == nil || r.Calibration.fits(g)
}

// isInstance reports whether a shape is a declared one with its open sizes filled in.
func isInstance(shape, declared tensor.Shape) bool {
	return slices.EqualFunc(shape, declared, func(size, want int) bool {
		return size >= 0 && (size == want || want == tensor.Unknown)
	})
}

func (c *Calibration) fits(g *ir.Graph) bool {
	for _, r := range c.Ranges {
		if r.Min > r.Max || !slices.Contains(g.InputNames, r.Input) {
			return false
		}
	}
	for _, op := range c.Ops {
		if op.Error < 0 {
			return false
		}
	}
	areErrors := c.Error >= 0 && c.Bounds.MaxError >= 0
	return c.Rows > 0 && areErrors && isShare(c.Agreement) && isShare(c.Bounds.MinAgreement)
}

func isShare(x float64) bool { return x >= 0 && x <= 1 }
