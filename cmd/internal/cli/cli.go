// Package cli is what the two commands share: exit codes, signals, and output that is safe for a terminal.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/signature"
	"github.com/tf2nnpkg/tf2nnpkg/internal/version"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// The exit codes.
const (
	Success   = 0
	Failure   = 1
	WrongCall = 2
	GateShut  = 3
)

type coded struct {
	error
	code int
}

func (c coded) Unwrap() error { return c.error }

// Usage makes the error of a wrong call.
func Usage(format string, args ...any) error { return coded{fmt.Errorf(format, args...), WrongCall} }

// Gate marks the failure of a gate or a comparison that was asked for.
func Gate(err error) error { return coded{err, GateShut} }

// extend is set by a build tag.
var extend = func(*cobra.Command) {}

// Run runs a command, and gives its exit code.
func Run(ctx context.Context, root *cobra.Command, args []string, stdout, stderr io.Writer) int {
	called := false
	root.Version = version.Full()
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.PersistentPreRun = func(*cobra.Command, []string) { called = true }
	extend(root)
	root.SetArgs(withoutEmpty(root, args))
	output := &checkedOutput{writer: stdout}
	root.SetOut(output)
	root.SetErr(stderr)
	var command *cobra.Command
	err := fault.Contain(func() (err error) {
		command, err = root.ExecuteContextC(ctx)
		return err
	})
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	lost := output.failure()
	if err != nil && !errors.Is(err, lost) {
		Printf(stderr, "%s: %v\n", root.Name(), err)
		if advice := FlagAdvice(command, fault.AdviceOf(err)); advice != "" {
			Printf(stderr, "%s\n", advice)
		}
	}
	if lost != nil {
		Printf(stderr, "%s: %v\n", root.Name(), lost)
		return Failure
	}
	if err == nil {
		return Success
	}
	marked, isMarked := errors.AsType[coded](err)
	switch {
	case isMarked && marked.code != WrongCall:
		return marked.code
	case isMarked || !called:
		Printf(stderr, "Run '%s --help' for the flags and some examples.\n", root.Name())
		return WrongCall
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, files.ErrFolder), errors.Is(err, files.ErrOverwrite):
		return WrongCall
	case errors.As(err, new(signature.UnknownError)):
		return WrongCall
	}
	return Failure
}

// withoutEmpty drops the empty arguments that ONE's scripts pass, but for those that are a flag's value.
func withoutEmpty(root *cobra.Command, args []string) []string {
	if slices.Contains(args, cobra.ShellCompRequestCmd) || slices.Contains(args, cobra.ShellCompNoDescRequestCmd) {
		return args
	}
	kept := []string{}
	command, _, _ := root.Find(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "" }))
	for i, arg := range args {
		if arg != "" || i > 0 && takesValue(command, args[i-1]) {
			kept = append(kept, arg)
		}
	}
	return kept
}

func takesValue(root *cobra.Command, arg string) bool {
	flag := root.Flags().Lookup(strings.TrimPrefix(arg, "--"))
	if len(arg) == 2 && arg[0] == '-' {
		flag = root.Flags().ShorthandLookup(arg[1:])
	}
	return strings.HasPrefix(arg, "-") && flag != nil && flag.NoOptDefVal == ""
}

// Pairs parses the values of a flag of the form NAME=VALUE.
func Pairs(flag string, words []string) (map[string]string, error) {
	pairs := map[string]string{}
	for _, word := range words {
		name, value, ok := strings.Cut(word, "=")
		name = strings.TrimSuffix(strings.TrimSpace(name), ":0")
		if !ok || name == "" {
			return nil, Usage("--%s takes NAME=VALUE, and was given %q", flag, word)
		}
		pairs[name] = value
	}
	return pairs, nil
}

// Shapes parses the values of --shape.
func Shapes(words []string) (map[string]tensor.Shape, error) { return ShapesOf("shape", words) }

// ShapesOf parses the values of a flag that takes NAME=SIZES.
func ShapesOf(flag string, words []string) (map[string]tensor.Shape, error) {
	pairs, err := Pairs(flag, words)
	if err != nil {
		return nil, err
	}
	shapes := map[string]tensor.Shape{}
	for name, text := range pairs {
		shapes[name], err = frontend.ParseShape(text)
		if err != nil {
			return nil, Usage("--%s %s: %w", flag, name, err)
		}
	}
	return shapes, nil
}
