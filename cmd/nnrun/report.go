package main

import (
	"fmt"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// report is what --json prints.
type report struct {
	Device    string  `json:"device"`
	Emulated  bool    `json:"emulated"`
	Threads   int     `json:"threads"`
	LoadMS    float64 `json:"load_ms"`
	LatencyMS latency `json:"latency_ms"`
	MACs      struct {
		NNPA, CPU int64
	} `json:"macs"`
	Instructions int64            `json:"nnpa_instructions"`
	Conversions  int64            `json:"conversions"`
	Fallbacks    []infer.Fallback `json:"fallbacks"`
	Comparisons  []comparison     `json:"comparisons"`
	Outputs      []output         `json:"outputs"`
	Profile      []profileRow     `json:"profile,omitempty"`
}

type latency struct {
	Min    float64 `json:"min"`
	Median float64 `json:"median"`
	P99    float64 `json:"p99"`
}

type comparison struct {
	Name      string  `json:"name"`
	Error     float64 `json:"error"`
	Tolerance float64 `json:"tolerance"`
	Passed    bool    `json:"passed"`
	Detail    string  `json:"detail"`
}

type output struct {
	Name  string       `json:"name"`
	DType string       `json:"dtype"`
	Shape tensor.Shape `json:"shape"`
}

func (r *report) describe(ran infer.Report, infos []infer.Info, outputs []*tensor.Tensor) {
	r.MACs.NNPA, r.MACs.CPU, r.Instructions, r.Conversions = ran.NNPAMACs, ran.CPUMACs, ran.Instructions, ran.Conversions
	r.Fallbacks, r.Comparisons, r.Outputs = ran.Fallbacks, []comparison{}, []output{}
	for i, t := range outputs {
		r.Outputs = append(r.Outputs, output{infos[i].Name, t.DType().String(), append(tensor.Shape{}, t.Shape()...)})
	}
}

func (j *job) print(outputs []*tensor.Tensor) {
	w, r := j.command.OutOrStdout(), &j.report
	for i, t := range outputs {
		if j.output == "" {
			cli.Printf(w, "%s  %v  %s\n", r.Outputs[i].Name, t, largest(t))
		} else {
			j.say("wrote %s/output_%d.npy: %s  %v", strings.TrimRight(j.output, "/"), i, r.Outputs[i].Name, t)
		}
	}
	for _, c := range r.Comparisons {
		cli.Printf(w, "%s  %s  %s (tolerance %g)\n", c.Name, map[bool]string{true: "matches", false: "DIFFERS"}[c.Passed], c.Detail, c.Tolerance)
	}
	printProfile(w, r.Profile)
	j.say("loaded in %.1f ms, ran in %.3f ms (median of %d, %d threads); NNPA did %s in %d instructions and %d conversions, the CPU %s",
		r.LoadMS, r.LatencyMS.Median, j.runs, r.Threads, cli.Quantity(float64(r.MACs.NNPA), "MAC"), r.Instructions, r.Conversions, cli.Quantity(float64(r.MACs.CPU), "MAC"))
}

// largest lists a tensor's largest elements, each with its index in row-major order.
func largest(t *tensor.Tensor) string {
	const most = 5
	values := tensors.Floats(t)
	if len(values) == 0 {
		return "empty"
	}
	var best []int
	for i, x := range values {
		at := len(best)
		for at > 0 && x > values[best[at-1]] {
			at--
		}
		if at < most {
			best = append(best[:at:at], append([]int{i}, best[at:min(len(best), most-1)]...)...)
		}
	}
	words := make([]string, len(best))
	for i, x := range ops.Permute(values, best) {
		words[i] = fmt.Sprintf("[%d] %.6g", best[i], x)
	}
	return "largest: " + strings.Join(words, ", ")
}
