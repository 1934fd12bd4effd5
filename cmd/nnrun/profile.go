package main

import (
	"io"
	"slices"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// profileRow is one op, with its mean for a run. An op in a loop counts all its turns.
type profileRow struct {
	Node         string  `json:"node"`
	Op           string  `json:"op"`
	Device       string  `json:"device"`
	Milliseconds float64 `json:"ms"`
	MACs         int64   `json:"macs"`
	GFLOPS       float64 `json:"gflops"`
	// Emulated says that the time is the emulator's, which tells nothing of NNPA's.
	Emulated bool `json:"emulated"`
	// Reference says that the op has no tuned kernel.
	Reference bool `json:"reference,omitzero"`
	// EstimateMS is what the op should take on the same device of the package's target.
	EstimateMS float64 `json:"estimate_ms"`
}

// profile adds up the steps of the timed runs, and keeps those of the last.
type profile struct {
	runs   int
	totals []profileRow
	// steps has a step for each of the totals.
	steps []infer.Step
	index map[profileRow]int
	last  []infer.Step
	// converting is the time of all conversions to and from sticks, which the totals leave out.
	converting time.Duration
	// emulated says that NNPA's steps ran on the emulator.
	emulated bool
}

// maxTraced keeps the trace of a long loop within what a browser opens.
const maxTraced = 1 << 20

func (p *profile) startRun() func(infer.Step) {
	p.runs++
	if p.index == nil {
		p.index = map[profileRow]int{}
	}
	p.last = p.last[:0]
	return func(step infer.Step) {
		key := profileRow{Node: step.Node, Op: step.Op, Device: step.Device}
		i, seen := p.index[key]
		if !seen {
			i = len(p.totals)
			p.index[key] = i
			p.totals = append(p.totals, key)
			p.steps = append(p.steps, step)
		}
		p.totals[i].Milliseconds += milliseconds(step.Duration - step.Converting)
		p.totals[i].Reference = p.totals[i].Reference || step.Reference
		p.converting += step.Converting
		p.totals[i].MACs += step.MACs
		if len(p.last) < maxTraced {
			p.last = append(p.last, step)
		}
	}
}

// rows has one for each op, and then one for all conversions if NNPA ran.
func (p *profile) rows(estimate infer.Estimate) []profileRow {
	conversions := profileRow{Node: "to and from NNPA's sticks", Op: "Conversions", Device: string(ir.CPU)}
	conversions.Milliseconds = milliseconds(p.converting) / float64(p.runs)
	rows := make([]profileRow, len(p.totals))
	for i, total := range p.totals {
		rows[i] = total
		rows[i].Milliseconds = total.Milliseconds / float64(p.runs)
		rows[i].MACs = total.MACs / int64(p.runs)
		rows[i].GFLOPS = 2 * float64(total.MACs) / 1e6 / max(total.Milliseconds, 1e-6)
		rows[i].Emulated = p.isEmulated(total.Device)
		converting := estimate.Converting(p.steps[i])
		rows[i].EstimateMS = milliseconds(estimate.Of(p.steps[i]) - converting)
		conversions.EstimateMS += milliseconds(converting)
	}
	if slices.ContainsFunc(rows, func(row profileRow) bool { return row.Device == string(ir.NNPA) }) {
		rows = append(rows, conversions)
	}
	return rows
}

func (p *profile) isEmulated(device string) bool { return p.emulated && device == string(ir.NNPA) }

func deviceLabel(device string, emulated bool) string {
	if emulated {
		return "emulated " + device
	}
	return device
}

// printProfile prints nothing without an estimate, which comes with the rows.
func printProfile(w io.Writer, rows []profileRow, estimate *runEstimate) {
	if estimate == nil {
		return
	}
	total := 1e-9
	deviceWidth, opWidth := len("device"), len("op")
	for _, row := range rows {
		total += row.Milliseconds
		deviceWidth = max(deviceWidth, len(deviceLabel(row.Device, row.Emulated)))
		opWidth = max(opWidth, len(row.Op))
	}
	cli.Printf(w, "%9s %6s %8s %13s  %-*s %-*s  %s\n",
		"ms here", "share", "GFLOP/s", estimate.Machine+" est. ms", deviceWidth, "device", opWidth, "op", "node")
	for _, row := range rows {
		var remark string
		if row.Reference {
			remark = " (no tuned kernel)"
		}
		cli.Printf(w, "%9.3f %5.1f%% %8.1f %13.4f  %-*s %-*s  %s%s\n",
			row.Milliseconds, 100*row.Milliseconds/total, row.GFLOPS, row.EstimateMS,
			deviceWidth, deviceLabel(row.Device, row.Emulated), opWidth, row.Op, row.Node, remark)
	}
	cli.Printf(w, "%s\n", cli.EstimateLine(estimate.Machine, estimate.TargetMS, estimate.CPUMS, estimate.AssumesInt8))
}

// writeTrace writes complete events of the Trace Event Format, whose times are in microseconds.
// Each device has a track.
func (p *profile) writeTrace(path string) error {
	events := []map[string]any{}
	tracks := map[string]int{}
	for _, row := range append([]profileRow{{Device: "CPU"}, {Device: "NNPA"}}, p.totals...) {
		if tracks[row.Device] == 0 {
			tracks[row.Device] = len(tracks) + 1
			events = append(events, map[string]any{
				"ph": "M", "name": "thread_name", "pid": 1, "tid": tracks[row.Device],
				"args": map[string]string{"name": deviceLabel(row.Device, p.isEmulated(row.Device))},
			})
		}
	}
	microseconds := func(d time.Duration) float64 { return 1000 * milliseconds(d) }
	for _, step := range p.last {
		events = append(events, map[string]any{
			"ph": "X", "name": step.Op, "cat": step.Device, "pid": 1, "tid": tracks[step.Device],
			"ts": microseconds(step.Start.Sub(p.last[0].Start)), "dur": microseconds(step.Duration),
			"args": map[string]any{
				"node": step.Node, "macs": step.MACs, "converting_us": microseconds(step.Converting),
			},
		})
	}
	text, err := json.Marshal(map[string]any{"traceEvents": events})
	if err != nil {
		return err
	}
	return files.Write(path, text)
}
