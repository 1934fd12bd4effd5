package tf2nnpkg

import (
	"fmt"

	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/nnpkg"
)

// Tensor describes an input or an output of a package.
type Tensor struct {
	Name  string       `json:"name"`
	DType string       `json:"dtype"`
	Shape tensor.Shape `json:"shape"`
	// Scale is 0 unless the tensor is quantised. Then an element stands for Scale * (element - ZeroPoint).
	Scale     float32 `json:"scale,omitzero"`
	ZeroPoint int     `json:"zero_point,omitzero"`
}

// String leaves out the scale and the zero point of a tensor that is not quantised.
func (t Tensor) String() string {
	if t.Scale == 0 {
		return fmt.Sprintf("{%s %s %v}", t.Name, t.DType, t.Shape)
	}
	return fmt.Sprintf("{%s %s %v scale %g, zero point %d}", t.Name, t.DType, t.Shape, t.Scale, t.ZeroPoint)
}

// Summary describes a package.
type Summary struct {
	// Package is the package's folder or archive, or the name of one in memory.
	Package string `json:"package"`
	// SHA256 is the digest of the circle file, if it was asked for.
	SHA256  string   `json:"sha256"`
	Bytes   int64    `json:"bytes"`
	Target  Target   `json:"target"`
	Inputs  []Tensor `json:"inputs"`
	Outputs []Tensor `json:"outputs"`
	Ops     int      `json:"ops"`
	NNPAOps int      `json:"nnpa_ops"`
	// Sizes is nil if no input has an open size.
	Sizes *Sizes `json:"sizes,omitempty"`
	// MACs counts the multiply-accumulates of one run, with the assumed sizes and each turn of a loop.
	MACs      int64    `json:"macs"`
	NNPAShare float64  `json:"nnpa_share"`
	Estimate  Estimate `json:"estimate"`
	// Quantization is nil unless the compiler quantised the model.
	Quantization *Quantization `json:"quantization,omitempty"`
	// Calibration is nil for a model that was not calibrated.
	Calibration *Calibration `json:"calibration,omitempty"`
	Provenance  *Provenance  `json:"provenance"`
	// CustomOps need nnrun. TensorFlow Lite with TensorFlow's kernels runs those that TensorFlow has.
	// OpsBeyondONE are all that ONE's runtime would refuse or get wrong, the custom ops included.
	CustomOps    []string `json:"custom_ops"`
	OpsBeyondONE []string `json:"ops_beyond_one"`
	Warnings     []string `json:"warnings"`
	// Signatures is empty unless the package records its signatures' keys. The inputs, outputs and figures above
	// are then those of the first, while the size, the lists of ops and the warnings are the whole package's.
	Signatures []SignatureSummary `json:"signatures,omitempty"`
	// Advice has, by the text of a warning, the setting that answers it. Not every warning has one.
	Advice map[string]Advice `json:"-"`
}

func describe(names []string, values []*ir.Value) []Tensor {
	described := make([]Tensor, len(values))
	for i, v := range values {
		described[i] = Tensor{Name: names[i], DType: v.DType.String(), Shape: append(tensor.Shape{}, v.Shape...)}
		if v.Quant != nil {
			described[i].Scale, described[i].ZeroPoint = v.Quant.At(0)
		}
	}
	return described
}

// describeFile adds what only the package's file can tell.
func (s *Summary) describeFile(draft *nnpkg.Draft) {
	s.Bytes = draft.Size()
	s.CustomOps = append([]string{}, draft.CustomOps()...)
	s.OpsBeyondONE = append([]string{}, draft.OpsBeyondONE()...)
}

func summarise(placed *frontend.Placed, warnings []string) *Summary {
	g := placed.Graph
	s := &Summary{
		Target:  placed.Target,
		Inputs:  describe(g.InputNames, g.Inputs),
		Outputs: describe(g.OutputNames, g.Outputs),
		// An empty list is not nil, so that JSON spells it [] and not null.
		Warnings: append([]string{}, warnings...),
	}
	ops.Walk(g, func(node *ir.Node) {
		s.Ops++
		if node.Device == ir.NNPA {
			s.NNPAOps++
		}
	})
	workload := placed.Workload()
	s.MACs, s.NNPAShare = workload.Share(g)
	s.Estimate = estimate(placed, workload)
	return s
}
