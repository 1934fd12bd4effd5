package main

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/review"
	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// The help of the flags that the command info has too.
const (
	tagsHelp      = "which graph of the SavedModel, as `serve,gpu` (default: the one for serving)"
	bigEndianHelp = "which constants of a graph from IBM Z are big-endian: `all`, functions, nodes or none"
)

// flags has the options that a flag sets directly, and the text of those that resolve must parse.
type flags struct {
	tf2nnpkg.Options
	oneFlags
	calibrationFlags
	shapes, sets, customOutputs []string
	tags                        string
	keepOnCPU                   []string
	typicalShapes               []string
	placement                   string
	forms                       review.Flags
	quiet                       bool
}

// addModel adds the flags that say which model to read, and which part of it.
func (f *flags) addModel(set *pflag.FlagSet) {
	set.StringVar(&f.GraphDef, "graphdef", "", "in place of MODEL: a frozen GraphDef, binary or text")
	set.StringVar(&f.Info, "info", "", "the file that names the inputs and outputs")
	set.StringVar(&f.SavedModel, "saved-model", "",
		"in place of MODEL: a SavedModel's `FOLDER`")
	set.StringSliceVar(&f.Signatures, "signature", nil,
		"the `KEY` of the model's signature (default serving_default); several go into one package, as a,b")
	set.BoolVar(&f.AllSignatures, "all-signatures", false, "put every signature of the model into the package")
	set.StringVar(&f.tags, "tags", "", tagsHelp)
	set.BoolVar(&f.ResetState, "reset-state", false, "start every run of a model with a state from the saved state")
	set.BoolVar(&f.ExposeState, "expose-state", false, "make each variable of a state one more input and output")
	set.StringVar(&f.BigEndian, "big-endian", "", bigEndianHelp)
	set.StringArrayVar(&f.shapes, "shape", nil, "fix an input's shape: `NAME=16,7,220`")
	set.StringArrayVar(&f.sets, "set", nil, "pin a placeholder, so that what it decides folds away: `NAME=VALUE`")
	set.BoolVar(&f.AllowCustomOps, "allow-custom-ops", false,
		"keep the ops that are not supported, for a handler or TensorFlow's C library to run")
	set.StringArrayVar(&f.customOutputs, "custom-output", nil, "declare a result of such an op: `NODE:0=float32[1,10]`")
	set.BoolVar(&f.DropChecks, "drop-checks", false, "leave out the model's own Assert, CheckNumerics and EnsureShape")
}

// addPlacement adds the flags that say where the ops run.
func (f *flags) addPlacement(set *pflag.FlagSet) {
	set.StringVar(&f.Target, "target", tf2nnpkg.Z16, "the machine to place for: z16, z17 or cpu")
	set.StringVar(&f.placement, "placement", "cost", "NNPA where it pays (cost), or wherever it is legal (all)")
	set.StringArrayVar(&f.typicalShapes, "typical-shape", nil,
		"the shape that placement and the estimates are for, while open sizes stay open: `NAME=64,30`")
	set.StringArrayVar(&f.keepOnCPU, "keep-on-cpu", nil, "keep the nodes whose names match `REGEXP` in float32")
	set.Float64Var(&f.MinNNPAShare, "min-nnpa-share", 0,
		"exit 3 if a smaller share (0 to 1) of the multiply-accumulates is on NNPA")
}

// addOutput adds the flags that say what to write and print.
func (f *flags) addOutput(set *pflag.FlagSet) {
	set.StringVarP(&f.Output, "output", "o", "", "the folder in which to make the package's folder, or NAME.zip")
	set.StringVar(&f.Name, "name", "", "the package's name (default: the model's)")
	set.BoolVar(&f.Check, "check", false, "do everything but write")
	set.BoolVarP(&f.quiet, "quiet", "q", false, "print no summary and no warnings")
}

// resolve checks the flags, and completes the options from them.
func (f *flags) resolve() (err error) {
	f.Target = strings.ToLower(f.Target)
	f.placement = strings.ToLower(f.placement)
	f.PlaceAll = f.placement == "all"
	f.Digest = f.forms.JSON || f.forms.Markdown || f.forms.JSONFile != ""
	f.Tags = names(f.tags)
	f.Shapes, err = cli.Shapes(f.shapes)
	if err != nil {
		return err
	}
	f.TypicalShapes, err = cli.ShapesOf("typical-shape", f.typicalShapes)
	if err != nil {
		return err
	}
	if err := checkBigEndian(f.BigEndian); err != nil {
		return err
	}
	if err := f.resolveONE(); err != nil {
		return err
	}
	if err := cmp.Or(f.checkModel(), f.checkOutput(), f.checkValues()); err != nil {
		return err
	}
	f.KeepOnCPU, err = parsePatterns(f.keepOnCPU)
	if err != nil {
		return err
	}
	f.CustomOutputs, err = parseCustomOutputs(f.customOutputs)
	if err != nil {
		return err
	}
	f.Set, err = cli.Pairs("set", f.sets)
	return err
}

func checkBigEndian(parts string) error {
	if !slices.Contains([]string{"", "all", "functions", "nodes", "none"}, parts) {
		return cli.Usage("--big-endian is %q, and must be all, functions, nodes or none", parts)
	}
	return nil
}

func (f *flags) checkModel() error {
	isGraph := f.GraphDef != ""
	switch {
	case f.Model != "" && (isGraph || f.SavedModel != ""):
		return cli.Usage("the argument %q stands in for --graphdef and --saved-model; give the model once", f.Model)
	case cmp.Or(f.Model, f.GraphDef, f.SavedModel) == "":
		return cli.Usage("the model is missing: give a SavedModel's folder, a .keras, .h5 or .tflite file, " +
			"or a frozen graph with --info")
	case isGraph && (f.SavedModel != "" || len(f.Signatures) > 0):
		return cli.Usage("--saved-model and --signature stand in for --graphdef; give those or that")
	case isGraph && len(f.Tags) > 0:
		return cli.Usage("--tags chooses among the graphs of a SavedModel; give it with --saved-model")
	case f.ResetState && f.ExposeState:
		return cli.Usage("--reset-state and --expose-state exclude each other; give one of them")
	case isGraph && f.Info == "" && len(f.Outputs) == 0:
		return cli.Usage("--info is missing: give the file that names the inputs and outputs; "+
			"`tf2nnpkg info %s` drafts it", f.GraphDef)
	}
	return nil
}

func (f *flags) checkOutput() error {
	switch {
	case f.Output == "" && f.Circle == "" && !f.Check:
		return cli.Usage("-o is missing: give the folder to write to, such as -o .")
	case f.Output != "" && f.Circle != "":
		return cli.Usage("--output_path stands in for -o; give one of them")
	}
	return nil
}

func (f *flags) checkValues() error {
	isShare := f.MinNNPAShare >= 0 && f.MinNNPAShare <= 1 // NaN is not
	switch {
	case f.Target != tf2nnpkg.Z16 && f.Target != tf2nnpkg.Z17 && f.Target != tf2nnpkg.CPU:
		return cli.Usage("--target is %q, and must be z16, z17 or cpu", f.Target)
	case len(f.customOutputs) > 0 && !f.AllowCustomOps:
		return cli.Usage("--custom-output needs --allow-custom-ops")
	case f.placement != "cost" && f.placement != "all":
		return cli.Usage("--placement is %q, and must be cost or all", f.placement)
	case !isShare:
		return cli.Usage("--min-nnpa-share is %v, and must be from 0 to 1", f.MinNNPAShare)
	}
	return nil
}

// parsePatterns reads the values of --keep-on-cpu. It leaves out empty ones, which would match everything.
func parsePatterns(texts []string) (patterns tf2nnpkg.AnyOf, err error) {
	for _, text := range texts {
		if text == "" {
			continue
		}
		pattern, err := regexp.Compile(text)
		if err != nil {
			return nil, cli.Usage("--keep-on-cpu: %w", err)
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}

func parseCustomOutputs(words []string) (map[string]ir.Type, error) {
	types := map[string]ir.Type{}
	for _, word := range words {
		name, text, _ := strings.Cut(word, "=")
		declared, err := frontend.ParseType(text)
		if err != nil {
			return nil, cli.Usage("--custom-output %s: %w", name, err)
		}
		types[strings.TrimSpace(name)] = declared
	}
	return types, nil
}
