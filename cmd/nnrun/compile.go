package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/pflag"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
)

// modelFlags are those of tf2nnpkg without which some models do not compile.
type modelFlags struct {
	info, signature         string
	tags                    []string
	resetState, exposeState bool
	// target is "" for the default. No flag sets it: diff takes it from the other side.
	target string
	// compiled is the model's package, once it has been made.
	compiled fs.FS
}

func (f *modelFlags) addModel(set *pflag.FlagSet) {
	set.StringVar(&f.info, "info", "", "to compile a model: the `FILE` that names its inputs and outputs")
	f.addSignature(set)
	set.StringSliceVar(&f.tags, "tags", nil, "to compile a SavedModel: which graph, as `serve,gpu`")
	set.BoolVar(&f.resetState, "reset-state", false, "to compile a model: start every run from the saved state")
	set.BoolVar(&f.exposeState, "expose-state", false, "to compile a model: make its state inputs and outputs")
}

func (f *modelFlags) addSignature(set *pflag.FlagSet) {
	set.StringVar(&f.signature, "signature", "",
		"the `KEY` of a signature of the package or the model (default: its first)")
}

// mustCompile reports whether a path is a model that does not run as it is, or is given flags for compiling.
func (f *modelFlags) mustCompile(path string) bool {
	isAsked := f.info != "" || len(f.tags) > 0 || f.resetState || f.exposeState
	shapesModel := (f.signature != "" || f.target != "") && !frontend.IsPackage(path)
	return isAsked || shapesModel || frontend.NeedsCompiling(path)
}

// compile makes a model's package in memory, once.
func (f *systemFlags) compile(ctx context.Context, path string) (_ fs.FS, err error) {
	if f.compiled != nil {
		return f.compiled, nil
	}
	options := tf2nnpkg.Options{
		Model:       path,
		Info:        f.info,
		Signature:   f.signature,
		Tags:        f.tags,
		Target:      f.target,
		ResetState:  f.resetState,
		ExposeState: f.exposeState,
	}
	f.say("compiling %s in memory; tf2nnpkg writes a package, which loads faster", path)
	f.compiled, _, err = tf2nnpkg.CompileToFS(ctx, options)
	if errors.Is(err, tf2nnpkg.ErrOption) && needsShape(err) { // an input has no rank, which only --shape can give
		words, _ := f.command.Flags().GetStringArray("shape")
		options.Shapes, err = cli.Shapes(words)
		if err == nil {
			f.compiled, _, err = tf2nnpkg.CompileToFS(ctx, options)
		}
	}
	return f.compiled, err
}

func needsShape(err error) bool {
	for _, advice := range fault.AdviceOf(err) {
		if advice.Setting == fault.Shape {
			return true
		}
	}
	return false
}

func (f *systemFlags) openOrCompile(ctx context.Context, system *infer.System, path string) (*infer.Model, error) {
	if !f.mustCompile(path) {
		return f.openPackage(ctx, system, path)
	}
	compiled, err := f.compile(ctx, path)
	if err != nil {
		return nil, err
	}
	return system.OpenFS(ctx, compiled)
}

// openPackage opens the signature that is asked for.
func (f *systemFlags) openPackage(ctx context.Context, system *infer.System, path string) (*infer.Model, error) {
	first, err := system.Open(ctx, path)
	if err != nil || f.signature == "" {
		return first, err
	}
	defer first.Close()
	chosen, err := first.OpenSignature(f.signature)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return chosen, nil
}

// load is openOrCompile for a model that is described, and not run.
func (f *systemFlags) load(ctx context.Context, path string) (*frontend.Placed, error) {
	if !f.mustCompile(path) {
		return frontend.Load(ctx, frontend.Location{Path: path, Formats: frontend.Package, Signature: f.signature})
	}
	compiled, err := f.compile(ctx, path)
	if err != nil {
		return nil, err
	}
	return frontend.Load(ctx, frontend.Location{FS: compiled, Formats: frontend.Package})
}
