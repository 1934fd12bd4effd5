package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/frontend"
)

func newInfoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "info GRAPH",
		Short:   "Draft the .info file of a frozen graph or a SavedModel",
		Example: "  tf2nnpkg info inception_v3.pb > inception_v3.info",
		Args:    cobra.ExactArgs(1),
	}
	signature := command.Flags().String("signature", "", "the SavedModel's signature (default serving_default)")
	command.RunE = func(_ *cobra.Command, args []string) error {
		open := frontend.OpenGraphDef
		if info, err := os.Stat(args[0]); err == nil && info.IsDir() {
			open = func(dir string) (*frontend.Source, error) { return frontend.OpenSavedModel(dir, *signature) }
		}
		source, err := open(args[0])
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		defer source.Close()
		lines, err := source.Draft(command.Context())
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		for _, line := range lines {
			cli.Printf(command.OutOrStdout(), "%s\n", line)
		}
		return nil
	}
	return command
}
