package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

const (
	cpuDevice  = "CPU:0"
	nnpaDevice = "NNPA:0"
)

// report is what --json prints.
type report struct {
	Device    string          `json:"device"`
	Emulated  bool            `json:"emulated"`
	Precision infer.Precision `json:"precision"`
	Threads   int             `json:"threads"`
	LoadMS    float64         `json:"load_ms"`
	LatencyMS latency         `json:"latency_ms"`
	MACs      struct {
		NNPA, CPU int64
	} `json:"macs"`
	Instructions int64            `json:"nnpa_instructions"`
	Conversions  int64            `json:"conversions"`
	Fallbacks    []infer.Fallback `json:"fallbacks"`
	Comparisons  []comparison     `json:"comparisons"`
	Outputs      []output         `json:"outputs"`
	Profile      []profileRow     `json:"profile,omitempty"`
	// Tensors is there if the expected file holds more of the model's tensors than its outputs.
	Tensors *tensorVerdict `json:"tensors,omitempty"`
	// Decisions and Agreement are counted only for --min-agreement.
	Decisions *int         `json:"decisions,omitempty"`
	Agreement *float64     `json:"agreement,omitempty"`
	Estimate  *runEstimate `json:"estimate,omitempty"`
	// Warnings are the compiler's, and then those of the runs.
	Warnings []string `json:"warnings"`
	// SHA256 is the digest of the circle file. Provenance is nil for a package that has none.
	SHA256     string            `json:"sha256"`
	Provenance *infer.Provenance `json:"provenance"`
	// Passed says that no gate is shut.
	Passed bool `json:"passed"`
}

type latency struct {
	Min    float64 `json:"min"`
	Median float64 `json:"median"`
	P99    float64 `json:"p99"`
}

type output struct {
	Name  string       `json:"name"`
	DType string       `json:"dtype"`
	Shape tensor.Shape `json:"shape"`
	// Scale is 0 unless the tensor is quantised. Then an element stands for Scale * (element - ZeroPoint).
	Scale     float32 `json:"scale,omitzero"`
	ZeroPoint int     `json:"zero_point,omitzero"`
	Top       []class `json:"top,omitempty"`
}

func (r *report) describe(config infer.Config, ran infer.Report, model *infer.Model, outputs []*tensor.Tensor) {
	r.Device = nnpaDevice
	if config.Device == infer.CPU {
		r.Device = cpuDevice
	}
	r.Emulated = config.Device == infer.Emulator
	r.Precision = config.Precision
	r.Threads = config.Threads
	r.Provenance = model.Provenance()
	r.Warnings = append([]string{}, model.Warnings()...)
	r.MACs.NNPA = ran.NNPAMACs
	r.MACs.CPU = ran.CPUMACs
	r.Instructions = ran.Instructions
	r.Conversions = ran.Conversions
	r.Fallbacks = ran.Fallbacks
	r.Comparisons = []comparison{}
	r.Outputs = []output{}
	infos := model.Outputs()
	for i, t := range outputs {
		r.Outputs = append(r.Outputs, output{
			Name:      infos[i].Name,
			DType:     t.DType().String(),
			Shape:     append(tensor.Shape{}, t.Shape()...),
			Scale:     infos[i].Scale,
			ZeroPoint: infos[i].ZeroPoint,
		})
	}
}

func (j *job) print(outputs []*tensor.Tensor) {
	w, r := j.command.OutOrStdout(), &j.report
	for i, t := range outputs {
		if r.Outputs[i].Top != nil {
			printClasses(w, r.Outputs[i])
		} else if j.output == "" {
			cli.Printf(w, "%s  %v  %s\n", r.Outputs[i].Name, t, r.Outputs[i].spellLargest(t, j.top))
		}
	}
	printComparisons(w, r.Comparisons)
	if r.Tensors != nil {
		cli.Printf(w, "%v\n", r.Tensors)
	}
	printProfile(w, r.Profile, r.Estimate)
	j.say("loaded in %.1f ms, ran in %.3f ms (median of %d, %d threads); "+
		"NNPA did %s in %d instructions and %d conversions, the CPU %s",
		r.LoadMS, r.LatencyMS.Median, j.runs, r.Threads,
		cli.Quantity(float64(r.MACs.NNPA), "MAC"), r.Instructions, r.Conversions,
		cli.Quantity(float64(r.MACs.CPU), "MAC"))
}

func printClasses(w io.Writer, o output) {
	cli.Printf(w, "%s  %s%v\n", o.Name, o.DType, o.Shape)
	for _, c := range o.Top {
		if o.Top[len(o.Top)-1].Row > 0 {
			cli.Printf(w, "  row %d", c.Row)
		}
		cli.Printf(w, "  %9.6f  %s (%d)\n", c.Value, c.Label, c.Index)
	}
}

// spellLargest lists a tensor's largest elements, each with its index in row-major order.
// A quantised one has its real number, and then the stored one.
func (o output) spellLargest(t *tensor.Tensor, most int) string {
	if tensors.Len(t) == 0 {
		return "empty"
	}
	if t.DType() == tensor.String {
		return spellFirst(t, most)
	}
	stored := tensors.Floats(t)
	values := tensors.Floats(realValues(t, o.Scale, o.ZeroPoint))
	var words []string
	for _, i := range largest(values, most) {
		word := fmt.Sprintf("[%d] %.6g", i, values[i])
		if o.Scale != 0 {
			word += fmt.Sprintf(" (stored %v)", stored[i])
		}
		words = append(words, word)
	}
	return "largest: " + strings.Join(words, ", ")
}

// spellFirst lists a tensor's first strings, in quotes and with escapes, so that none can steer a terminal.
func spellFirst(t *tensor.Tensor, most int) string {
	words := tensors.Quoted(tensors.Head(t, min(most, tensors.Len(t))))
	if len(words) < tensors.Len(t) {
		words = append(words, "...")
	}
	return strings.Join(words, ", ")
}
