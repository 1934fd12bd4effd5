package main

import (
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/review"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfops"
)

// report prints the warnings and the summary of a compile. gate is the error of a gate that is shut, or nil.
func (f *flags) report(command *cobra.Command, summary *tf2nnpkg.Summary, gate error) error {
	for i, warning := range summary.Warnings {
		if advice, found := summary.Advice[warning]; found {
			summary.Warnings[i] = withFlags(command, warning, advice)
		}
	}
	if !f.quiet {
		for _, p := range partsOf(summary) {
			printCalibrationNotes(command.ErrOrStderr(), p.Calibration)
		}
		for _, warning := range summary.Warnings {
			cli.Printf(command.ErrOrStderr(), "warning: %s\n", warning)
		}
	}
	return f.forms.Deliver(review.Result{
		JSON: summary,
		Plain: func(w io.Writer) {
			if !f.quiet {
				printSummary(w, summary, gate == nil && !f.Check, f.MinNNPAShare)
			}
		},
		Markdown: func(page *review.Page) { f.writeMarkdown(page, summary, gate) },
	})
}

// sources gives the files that a report's file must not replace, with those in the folders that the compile reads.
func (f *flags) sources() (paths []string) {
	if f.forms.JSONFile == "" {
		return nil
	}
	roots := []string{f.Model, f.GraphDef, f.SavedModel, f.Info}
	for _, word := range slices.Concat(f.Calibrate.Files, f.Test.Inputs, f.Test.Expected) {
		_, afterName, _ := strings.Cut(word, "=")
		_, afterKey, _ := strings.Cut(word, ":")
		roots = append(roots, word, afterName, afterKey)
	}
	for _, root := range roots {
		if root == "" {
			continue
		}
		_ = filepath.WalkDir(files.Resolve(root), func(path string, _ fs.DirEntry, _ error) error {
			paths = append(paths, path)
			return nil // the compile reports what cannot be read
		})
	}
	return paths
}

// withFlags ends a remark with the command's flags for its advice.
func withFlags(command *cobra.Command, remark string, advice ...tf2nnpkg.Advice) string {
	sentence := cli.FlagAdvice(command, advice)
	if sentence == "" {
		return remark
	}
	return strings.TrimSuffix(remark, ".") + ". " + sentence
}

func printSummary(w io.Writer, s *tf2nnpkg.Summary, written bool, minShare float64) {
	verb := "checked, and did not write,"
	if written {
		verb = "wrote"
	}
	cli.Printf(w, "%s %s: %d ops, %s\n", verb, s.Package, countOps(s), cli.Quantity(float64(s.Bytes), "B"))
	for _, p := range partsOf(s) {
		if p.title != "" {
			cli.Printf(w, "%s:\n", p.title)
		}
		printFigures(w, p.Summary, minShare)
	}
	if hasCommonNeeds(s) {
		cli.Printf(w, "the whole package:\n")
		printNeeds(w, s)
	}
}

func printFigures(w io.Writer, s *tf2nnpkg.Summary, minShare float64) {
	for _, input := range s.Inputs {
		cli.Printf(w, "  input   %s  %s%v\n", input.Name, input.DType, input.Shape)
	}
	for _, output := range s.Outputs {
		cli.Printf(w, "  output  %s  %s%v\n", output.Name, output.DType, output.Shape)
	}
	work := cli.Quantity(float64(s.MACs), "MAC")
	share := accuracy.SpellPercent(s.NNPAShare, 1, minShare)
	cli.Printf(w, "  on NNPA for %s: %d ops, %s of %s\n", s.Target, s.NNPAOps, share, work)
	printDetails(w, s)
}

// printDetails prints the lines that the plain summary and the Markdown have in common.
func printDetails(w io.Writer, s *tf2nnpkg.Summary) {
	e := s.Estimate
	cli.Printf(w, "  %s\n", cli.EstimateLine(e.Machine, e.TargetMS, e.CPUMS, e.AssumesInt8))
	printSizes(w, s.Sizes)
	printQuantization(w, s)
	printCalibration(w, s.Calibration)
	printNeeds(w, s)
}

// printNeeds says which runtimes cannot run a package.
func printNeeds(w io.Writer, s *tf2nnpkg.Summary) {
	printCustomOps(w, s.CustomOps)
	if len(s.OpsBeyondONE) > 0 {
		cli.Printf(w, "  ONE's runtime cannot run: %s\n", strings.Join(s.OpsBeyondONE, ", "))
	}
}

// printCustomOps says who can run the ops that circle lacks. TensorFlow has kernels only for its own.
func printCustomOps(w io.Writer, names []string) {
	if len(names) == 0 {
		return
	}
	runtimes := "nnrun, or TensorFlow Lite with TensorFlow's kernels,"
	if slices.ContainsFunc(names, func(name string) bool { return !tfops.Knows(name) }) {
		runtimes = "nnrun"
	}
	cli.Printf(w, "  needs %s for: %s\n", runtimes, strings.Join(names, ", "))
}
