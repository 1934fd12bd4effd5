package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/frontend"
)

func newInfoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "info MODEL",
		Short:   "Draft the .info file of a model",
		Example: "  tf2nnpkg info inception_v3.pb > inception_v3.info",
		Args:    cobra.ExactArgs(1),
	}
	location := frontend.Location{Formats: frontend.Source}
	set := command.Flags()
	set.StringVar(&location.Signature, "signature", "", "the model's signature (default serving_default)")
	set.StringVar(&location.BigEndian, "big-endian", "", bigEndianHelp)
	tags := set.String("tags", "", tagsHelp)
	command.RunE = func(_ *cobra.Command, args []string) error {
		if err := checkBigEndian(location.BigEndian); err != nil {
			return err
		}
		location.Path = args[0]
		location.Tags = names(*tags)
		return printDraft(command, location)
	}
	return command
}

func printDraft(command *cobra.Command, location frontend.Location) error {
	model, err := frontend.Open(location)
	if err != nil {
		return err
	}
	defer model.Close()
	lines, err := frontend.Draft(command.Context(), model)
	if err != nil {
		return fmt.Errorf("%s: %w", location.Path, err)
	}
	for _, line := range lines {
		// A comment speaks of compiling, so its flags are those of the root command.
		cli.Printf(command.OutOrStdout(), "%s\n", withFlags(command.Root(), line.Text, line.Advice...))
	}
	return nil
}
