package main

import (
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/frontend"
)

// oneFlags are those of ONE's one-import-tf, and of the script that had our name.
type oneFlags struct {
	inputPath, inputArrays, inputShapes, outputArrays string
}

func (f *flags) addONE(set *pflag.FlagSet) {
	set.StringVarP(&f.inputPath, "input_path", "i", "", "as in one-import-tf: the frozen graph, or the SavedModel's folder")
	set.StringVar(&f.Circle, "output_path", "", "as in one-import-tf: write a bare circle `FILE` in place of a package")
	set.StringVarP(&f.inputArrays, "input_arrays", "I", "", "in place of --info: the inputs, as `a,b`")
	set.StringVarP(&f.inputShapes, "input_shapes", "s", "", "their shapes, as `1,4:8` (default: the graph's)")
	set.StringVarP(&f.outputArrays, "output_arrays", "O", "", "in place of --info: the outputs, as `y,z`")
	for _, name := range []string{"use-tf2circle", "v1", "v2", "graph_def", "saved_model", "keras_model", "save_intermediate"} {
		set.Bool(name, false, "accepted for existing scripts; no effect")
		set.Lookup(name).Hidden = name != "use-tf2circle" && name != "v2"
	}
}

func names(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

func (f *flags) resolveONE() error {
	if f.inputPath != "" {
		if f.GraphDef != "" || f.SavedModel != "" {
			return cli.Usage("--input_path stands in for --graphdef or --saved-model; give one of them")
		}
		if info, err := os.Stat(f.inputPath); err == nil && info.IsDir() {
			f.SavedModel = f.inputPath
		} else {
			f.GraphDef = f.inputPath
		}
		if strings.HasSuffix(f.Output, ".circle") { // there, -o is short for --output_path
			f.Circle, f.Output = f.Output, ""
		}
	}
	f.Inputs, f.Outputs = names(f.inputArrays), names(f.outputArrays)
	if f.Info != "" && f.inputArrays+f.inputShapes+f.outputArrays != "" {
		return cli.Usage("--input_arrays, --input_shapes and --output_arrays stand in for --info; give those or that")
	}
	if f.inputShapes == "" {
		return nil
	}
	shapes := strings.Split(f.inputShapes, ":")
	if len(shapes) != len(f.Inputs) {
		return cli.Usage("--input_shapes has %d shapes, and --input_arrays %d names; separate the shapes with colons", len(shapes), len(f.Inputs))
	}
	for i, text := range shapes {
		shape, err := frontend.ParseShape(text)
		if err != nil {
			return cli.Usage("--input_shapes: %w", err)
		}
		if name := strings.TrimSuffix(f.Inputs[i], ":0"); f.Shapes[name] == nil {
			f.Shapes[name] = shape
		}
	}
	return nil
}
