package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/feed"
	"github.com/tf2nnpkg/tf2nnpkg/internal/suggest"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// inputFlags say what to feed a model.
type inputFlags struct {
	systemFlags
	inputs, shapes     []string
	mean, deviation    []float64
	loadRaw, loadHDF5  string
	shapeRun, shapePre string
}

func (f *inputFlags) add(command *cobra.Command) {
	f.systemFlags.add(command, infer.NNPA)
	f.addModel(command.Flags())
	set := command.Flags()
	set.StringArrayVarP(&f.inputs, "input", "i", nil, "a `FILE`, in order, or NAME=FILE: "+
		".npy, .npz, .csv, .txt, .tfrecord, .jpg, .png, .wav, .h5 or .raw (default: seeded random inputs)")
	set.StringArrayVar(&f.shapes, "shape", nil,
		"the open sizes of an input whose file has no shape: `NAME=8,224,224,3`")
	set.Float64SliceVar(&f.mean, "input-mean", nil,
		"an image is scaled as (x - mean) / std; one `NUMBER`, or one for each channel")
	set.Float64SliceVar(&f.deviation, "input-std", []float64{255}, "the `NUMBER` that an image is divided by")
	set.Lookup("input-mean").DefValue, set.Lookup("input-std").DefValue = "0", "255"
	set.StringVar(&f.loadRaw, "load:raw", "", "read the inputs from the bare bytes in `PREFIX`.0, PREFIX.1 and so on")
	set.StringVarP(&f.loadHDF5, "load", "l", "", "read the inputs from an HDF5 `FILE`")
	set.StringVar(&f.shapeRun, "shape_run", "", "as in onert_run: --shape by index, as `[0,[1,2],2,[]]`, or h5")
	set.StringVar(&f.shapePre, "shape_prepare", "", "the same as --shape_run")
}

func typeOf(info infer.Info) ir.Type { return ir.Type{DType: info.DType, Shape: info.Shape} }

func namesOf(infos []infer.Info) []string {
	names := make([]string, len(infos))
	for i, info := range infos {
		names[i] = info.Name
	}
	return names
}

func (f *inputFlags) areReal() bool { return len(f.inputs) > 0 || f.loadRaw+f.loadHDF5 != "" }

// narrowed gives the inputs with the shapes that the flags ask for.
func (f *inputFlags) narrowed(infos []infer.Info) ([]infer.Info, error) {
	shapes, err := cli.Shapes(f.shapes)
	if err == nil {
		err = errors.Join(
			shapesByIndex("shape_prepare", f.shapePre, infos, shapes),
			shapesByIndex("shape_run", f.shapeRun, infos, shapes),
		)
	}
	if err != nil {
		return nil, err
	}
	names := namesOf(infos)
	for name, shape := range shapes {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, cli.Usage("--shape: the model has no input %q%s",
				name, suggest.Hint(name, slices.Values(names)))
		}
		if !shape.Static() || !typeOf(infos[i]).Covers(ir.Type{DType: infos[i].DType, Shape: shape}) {
			return nil, cli.Usage("--shape: input %q takes %v, which %v does not fill in", name, infos[i].Shape, shape)
		}
		infos[i].Shape = shape
	}
	return infos, nil
}

func (f *inputFlags) readInputs(infos []infer.Info) ([]*tensor.Tensor, error) {
	infos, err := f.narrowed(infos)
	switch {
	case err != nil:
		return nil, err
	case !f.areReal():
		return f.randomInputs(infos)
	case len(f.inputs) > 0 && f.loadRaw+f.loadHDF5 != "" || f.loadRaw != "" && f.loadHDF5 != "":
		return nil, cli.Usage("-i, --load and --load:raw each give the inputs; use one of them")
	}
	r := &inputReader{inputFlags: f, infos: infos, tensors: make([]*tensor.Tensor, len(infos))}
	if f.loadHDF5 != "" {
		err = r.readBundle(f.loadHDF5, feed.HDF5)
	}
	for i := 0; f.loadRaw != "" && err == nil && i < len(infos); i++ {
		err = r.readOne(i, rawPath(f.loadRaw, i), feed.Raw)
	}
	if err == nil {
		err = r.readNamedFiles()
	}
	if err != nil {
		return nil, err
	}
	i := slices.Index(r.tensors, nil)
	if i >= 0 {
		return nil, cli.Usage("input %q (%v) has no file; the model takes %d inputs, so give -i for each",
			infos[i].Name, typeOf(infos[i]), len(infos))
	}
	return r.tensors, nil
}

// inputReader fills in a model's inputs, file by file.
type inputReader struct {
	*inputFlags
	infos   []infer.Info
	tensors []*tensor.Tensor
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// readNamedFiles takes first the files that name their input, and then the others in order.
func (r *inputReader) readNamedFiles() error {
	names, paths := namesOf(r.infos), make([]string, len(r.infos))
	var unnamed []string
	for _, word := range r.inputs {
		name, path, named := strings.Cut(word, "=")
		i := slices.Index(names, strings.TrimSuffix(name, ":0"))
		_, missing := os.Stat(word)
		looksLikePath := filepath.IsAbs(name) && strings.ContainsRune(path, filepath.Separator)
		switch {
		case !named || i < 0 && (missing == nil || looksLikePath):
			unnamed = append(unnamed, word)
		case i < 0:
			return cli.Usage("the model has no input %q%s; its inputs are %q",
				name, suggest.Hint(name, slices.Values(names)), names)
		case paths[i] != "":
			return cli.Usage("input %q is given twice", name)
		case path == "":
			return cli.Usage("-i %s names no file", word)
		default:
			paths[i] = path
			if err := r.readOne(i, path, feed.KindOf(path)); err != nil {
				return err
			}
		}
	}
	return r.readInOrder(unnamed, paths)
}

// readInOrder gives each file to the next input that has none in paths. A bundle takes all that are left.
func (r *inputReader) readInOrder(unnamed, paths []string) error {
	for k, path := range unnamed {
		i := r.nextInput(paths, len(unnamed)-k)
		switch {
		case i < 0:
			return cli.Usage("no input is left for %s; the model takes %d inputs: %q",
				path, len(paths), namesOf(r.infos))
		case feed.KindOf(path).IsBundle() && k+1 < len(unnamed):
			return cli.Usage("no input is left for %s, since %s gives all that remain; name the input: -i NAME=FILE",
				unnamed[k+1], path)
		case feed.KindOf(path).IsBundle():
			return r.readBundle(path, feed.KindOf(path))
		}
		paths[i] = path
		if err := r.readOne(i, path, feed.KindOf(path)); err != nil {
			return err
		}
	}
	return nil
}

// nextInput gives the first input that has no file. If too few files are left for all, it passes over those inputs
// that an earlier table has a column for.
func (r *inputReader) nextInput(paths []string, filesLeft int) int {
	withoutFile := 0
	for _, path := range paths {
		if path == "" {
			withoutFile++
		}
	}
	lacking := slices.Index(r.tensors, nil)
	if filesLeft < withoutFile && lacking >= 0 {
		return lacking
	}
	return slices.Index(paths, "")
}
