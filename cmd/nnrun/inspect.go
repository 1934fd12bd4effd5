package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/picture"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
)

type inspector struct {
	inputFlags
	html string
	json bool
}

func newInspectCommand() *cobra.Command {
	var in inspector
	command := &cobra.Command{
		Use:   "inspect PACKAGE|MODEL",
		Short: "Show the inputs, the outputs, and each op's device, reason, estimated time and error",
		Args:  onePackage,
		Example: `  nnrun inspect inception_v3
  nnrun inspect inception_v3 --html graph.html
  nnrun inspect inception_v3 --html graph.html -i cat.jpg`,
		RunE: func(_ *cobra.Command, args []string) error { return in.run(args[0]) },
	}
	in.add(command)
	set := command.Flags()
	set.Lookup("input").Usage = "measure each op's error on this `FILE`, in order, or NAME=FILE, as compare does"
	set.BoolVar(&in.json, "json", false, "print it as JSON")
	set.StringVar(&in.html, "html", "", "write a picture of the graph to `FILE`, as one page that needs no network")
	return command
}

// check refuses a flag that would have no effect, and a page that would replace a file that is read.
func (in *inspector) check(path string) error {
	idle := ""
	in.command.Flags().Visit(func(flag *pflag.Flag) {
		needsNoInputs := []string{"html", "json", "quiet", "info", "signature", "tags", "reset-state", "expose-state"}
		if !in.areReal() && !slices.Contains(needsNoInputs, flag.Name) {
			idle = flag.Name
		}
	})
	if idle != "" {
		return cli.Usage("--%s is for measuring the errors, and needs -i, which gives the inputs", idle)
	}
	return files.CheckOutputs([]string{in.html}, slices.Concat(modelFiles(path), in.inputFiles()))
}

func (in *inspector) run(path string) error {
	if err := in.check(path); err != nil {
		return err
	}
	placed, err := in.load(in.command.Context(), path)
	if err != nil {
		return err
	}
	defer placed.Close()
	model := picture.Describe(path, placed)
	if in.html != "" {
		err = model.CheckPage()
	}
	if err == nil && in.areReal() {
		err = in.with(func(system *infer.System) error { return in.measure(system, model) })
	}
	if err != nil {
		return err
	}
	return in.publish(model)
}

// measure compares NNPA with float32 on the inputs, and gives the errors to the described ops.
func (in *inspector) measure(system *infer.System, described *picture.Model) error {
	ctx := in.command.Context()
	model, err := in.openOrCompile(ctx, system, described.Package)
	if err != nil {
		return err
	}
	inputs, err := in.readInputs(model.Inputs())
	if err != nil {
		return err
	}
	session, err := model.NewSession()
	if err != nil {
		return err
	}
	defer cli.Progress(in.command.ErrOrStderr(), in.quiet, "measuring")()
	comparison, err := session.Compare(ctx, inputs...)
	if err != nil {
		return fmt.Errorf("%s: %w", described.Package, err)
	}
	described.TakeComparison(comparison)
	return nil
}

func (in *inspector) publish(model *picture.Model) error {
	if in.html != "" {
		if err := model.WritePage(in.html); err != nil {
			return err
		}
	}
	switch {
	case in.json:
		return cli.PrintJSON(in.command.OutOrStdout(), model)
	case in.html == "":
		model.Print(in.command.OutOrStdout())
	}
	return nil
}
