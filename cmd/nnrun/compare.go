package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

type comparer struct {
	inputFlags
	minAgreement, threshold float64
	json                    bool
}

// difference is what `nnrun compare --json` prints.
type difference struct {
	Layers    []infer.Layer    `json:"layers"`
	Error     float64          `json:"error"`
	Decisions int              `json:"decisions"`
	Agreement float64          `json:"agreement"`
	Fallbacks []infer.Fallback `json:"fallbacks"`
	KeepOnCPU string           `json:"keep_on_cpu"`
	Cured     float64          `json:"cured_error"`
}

func newCompareCommand() *cobra.Command {
	var c comparer
	command := &cobra.Command{
		Use: "compare PACKAGE", Short: "Compare NNPA with float32, layer by layer", Args: onePackage,
		Example: "  nnrun compare inception_v3 -i cat.jpg\n  nnrun compare fraud -i transactions.npy --threshold 0.5 --min-agreement 0.999",
		RunE:    func(_ *cobra.Command, args []string) error { return c.run(args[0]) },
	}
	c.add(command)
	set := command.Flags()
	set.Float64Var(&c.minAgreement, "min-agreement", 0, "exit 3 if a smaller share (0 to 1) of the decisions agrees")
	set.Float64Var(&c.threshold, "threshold", 0.5, "decide each value by its side of this; by default only rows of one value are, and longer ones by their top class")
	set.BoolVar(&c.json, "json", false, "print the comparison as JSON")
	return command
}

func (c *comparer) run(path string) error {
	if !(c.minAgreement >= 0 && c.minAgreement <= 1) || c.threshold != c.threshold {
		return cli.Usage("--min-agreement must be from 0 to 1, and --threshold a number")
	}
	return c.with(func(system *infer.System) error {
		ctx := c.command.Context()
		model, err := system.Open(ctx, path)
		if err != nil {
			return err
		}
		inputs, err := c.readInputs(model.Inputs())
		if err != nil {
			return err
		}
		c.sayDevice(system)
		session, err := model.NewSession()
		if err != nil {
			return err
		}
		stop := cli.Progress(c.command.ErrOrStderr(), c.quiet, "comparing")
		result, err := session.Compare(ctx, inputs...)
		if stop(); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return c.publish(result, session.Report())
	})
}

// decisions gives what a program would conclude from an output. Whole numbers are decisions already.
func (c *comparer) decisions(t *tensor.Tensor) (decided []float64) {
	values, shape := tensors.Floats(t), t.Shape()
	switch {
	case !tensors.IsFloat(t.DType()) || len(values) == 0:
		return values
	case c.command.Flags().Changed("threshold") || len(shape) == 0 || shape[len(shape)-1] == 1:
		decided = make([]float64, len(values))
		for i, x := range values {
			if x > c.threshold {
				decided[i] = 1
			}
		}
	default:
		for row := range slices.Chunk(values, shape[len(shape)-1]) {
			decided = append(decided, float64(slices.Index(row, slices.Max(row))))
		}
	}
	return decided
}

func (c *comparer) publish(result *infer.Comparison, report infer.Report) (gate error) {
	d := difference{
		Layers: append([]infer.Layer{}, result.Layers...), Error: result.Error, Fallbacks: report.Fallbacks, KeepOnCPU: result.KeepOnCPU, Cured: result.Cured,
	}
	changed := 0
	for i, t := range result.Float32 {
		want, got := c.decisions(t), c.decisions(result.NNPA[i])
		count := max(len(want), len(got))
		for k := range count {
			if k >= min(len(want), len(got)) || want[k] != got[k] {
				changed++
			}
		}
		d.Decisions += count
	}
	if d.Agreement = 1 - float64(changed)/float64(max(d.Decisions, 1)); d.Agreement < c.minAgreement {
		gate = cli.Gate(fmt.Errorf("NNPA changes %d of %d decisions: %.4g agree, and --min-agreement is %g", changed, d.Decisions, d.Agreement, c.minAgreement))
	}
	if c.json {
		return errors.Join(gate, cli.PrintJSON(c.command.OutOrStdout(), d))
	}
	d.print(c.command.OutOrStdout(), changed)
	return gate
}

func (d difference) print(w io.Writer, changed int) {
	cli.Printf(w, "%8s  %8s  %-14s  %s\n", "error", "added", "op", "node")
	for _, layer := range d.Layers {
		cli.Printf(w, "%8.1e  %8.1e  %-14s  %s\n", layer.Error, layer.Added, layer.Op, layer.Node)
	}
	for _, f := range d.Fallbacks {
		cli.Printf(w, "the CPU took over at node %s: %s\n", f.Node, f.Reason)
	}
	cli.Printf(w, "outputs: relative L2 error %.1e; %d of %d decisions agree\n", d.Error, d.Decisions-changed, d.Decisions)
	switch {
	case len(d.Layers) == 0:
		cli.Printf(w, "no op is placed on NNPA; `nnrun inspect` says why\n")
	case d.KeepOnCPU != "":
		cli.Printf(w, "to lower the error to %.1e, compile with --keep-on-cpu '%s'\n", d.Cured, strings.ReplaceAll(d.KeepOnCPU, "'", `'\''`))
	case d.Error > 0:
		cli.Printf(w, "the error is spread over many layers, so only --keep-on-cpu '.*' removes it\n")
	}
}
