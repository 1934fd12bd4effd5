package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/wav"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/npy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/suggest"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// inputFlags say what to feed a model.
type inputFlags struct {
	systemFlags
	inputs, shapes []string
}

func (f *inputFlags) add(command *cobra.Command) {
	f.systemFlags.add(command, infer.NNPA)
	set := command.Flags()
	set.StringArrayVarP(&f.inputs, "input", "i", nil, "a .npy or .wav `FILE`, in order, or NAME=FILE (default: seeded random inputs)")
	set.StringArrayVar(&f.shapes, "shape", nil, "the open sizes of a random input: `NAME=8,224,224,3`")
}

func typeOf(info infer.Info) ir.Type { return ir.Type{DType: info.DType, Shape: info.Shape} }

func namesOf(infos []infer.Info) []string {
	names := make([]string, len(infos))
	for i, info := range infos {
		names[i] = info.Name
	}
	return names
}

func (f *inputFlags) readInputs(infos []infer.Info) ([]*tensor.Tensor, error) {
	if len(f.inputs) == 0 {
		return f.randomInputs(infos)
	}
	paths, err := assignFiles(namesOf(infos), f.inputs)
	if err != nil {
		return nil, err
	}
	inputs := make([]*tensor.Tensor, len(infos))
	for i, path := range paths {
		switch {
		case path == "" && inputs[i] == nil:
			return nil, cli.Usage("input %q (%v) has no file; the model takes %d inputs, so give -i for each", infos[i].Name, typeOf(infos[i]), len(infos))
		case path == "":
			continue
		case strings.EqualFold(filepath.Ext(path), ".wav"):
			inputs[i], err = f.readAudio(path, infos, i, inputs)
		default:
			inputs[i], err = npy.ReadFile(path)
		}
		if err == nil {
			inputs[i], err = fit(inputs[i], infos[i], path)
		}
		if err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

// assignFiles gives each input its file: first those that are named, and then the others in order.
func assignFiles(names, words []string) ([]string, error) {
	paths := make([]string, len(names))
	var unnamed []string
	for _, word := range words {
		name, path, named := strings.Cut(word, "=")
		i := slices.Index(names, strings.TrimSuffix(name, ":0"))
		switch _, err := os.Stat(word); {
		case !named || i < 0 && (err == nil || strings.ContainsRune(path, filepath.Separator) && filepath.IsAbs(name)):
			unnamed = append(unnamed, word)
		case i < 0:
			return nil, cli.Usage("the model has no input %q%s; its inputs are %q", name, suggest.Hint(name, slices.Values(names)), names)
		case paths[i] != "":
			return nil, cli.Usage("input %q is given twice", name)
		default:
			paths[i] = path
		}
	}
	for _, path := range unnamed {
		i := slices.Index(paths, "")
		if i < 0 {
			return nil, cli.Usage("-i is given %d times, and the model takes %d inputs: %q", len(words), len(names), names)
		}
		paths[i] = path
	}
	return paths, nil
}

// readAudio stands in for a DecodeWav at which the graph was cut. That node's second result, the sample rate, is filled in too.
func (f *inputFlags) readAudio(path string, infos []infer.Info, i int, inputs []*tensor.Tensor) (*tensor.Tensor, error) {
	if len(infos[i].Shape) != 2 {
		return nil, fmt.Errorf("%s: audio is [samples, channels], and input %q is %v", path, infos[i].Name, typeOf(infos[i]))
	}
	samples, rate, err := wav.ReadFile(path, infos[i].Shape)
	if k := slices.Index(namesOf(infos), infos[i].Name+":1"); k > i && err == nil {
		inputs[k] = tensors.FromInts(tensor.Int32, nil, rate)
	}
	if err == nil {
		f.say("%s: read as %v at %d Hz", path, samples, rate)
	}
	return samples, err
}

// fit gives an array the input's width of float or integer, which NumPy's defaults often differ from.
func fit(t *tensor.Tensor, info infer.Info, path string) (*tensor.Tensor, error) {
	fitted := t
	if from, to := t.DType(), info.DType; from != to && (tensors.IsFloat(from) && tensors.IsFloat(to) || tensors.IsInteger(from) && tensors.IsInteger(to)) {
		fitted = tensors.Zeros(to, t.Shape())
		if tensors.Convert(fitted, t); tensors.IsInteger(to) && !slices.Equal(tensors.Ints(fitted), tensors.Ints(t)) {
			return nil, fmt.Errorf("%s: input %q is %v, and the file holds %v values that do not fit it", path, info.Name, to, from)
		}
	}
	if !ops.Covers(typeOf(info), ops.TypeOf(fitted)) {
		return nil, fmt.Errorf("%s: input %q takes %v, and the file holds %v; save it with that type and shape, or compile with other sizes",
			path, info.Name, typeOf(info), t)
	}
	return fitted, nil
}

// randomInputs makes floats from 0 to 1, and integers that are valid as indices into nearly anything.
func (f *inputFlags) randomInputs(infos []infer.Info) ([]*tensor.Tensor, error) {
	shapes, err := cli.Shapes(f.shapes)
	if err != nil {
		return nil, err
	}
	for name := range shapes {
		if names := namesOf(infos); !slices.Contains(names, name) {
			return nil, cli.Usage("--shape: the model has no input %q%s", name, suggest.Hint(name, slices.Values(names)))
		}
	}
	maxMemory, _ := parseSize("max-memory", f.memory) // the System has checked it
	random, inputs, total := rand.New(rand.NewPCG(0, 0)), make([]*tensor.Tensor, len(infos)), int64(0)
	for i, info := range infos {
		shape, given := shapes[info.Name]
		if !given {
			shape = ops.Nominal(info.Shape)
		}
		if !shape.Static() || !ops.Covers(typeOf(info), ir.Type{DType: info.DType, Shape: shape}) {
			return nil, cli.Usage("--shape: input %q takes %v, which %v does not fill in", info.Name, info.Shape, shape)
		}
		if err := limits.CheckTensor(info.DType, shape); err != nil {
			return nil, fmt.Errorf("input %q: %w", info.Name, err)
		}
		if total += int64(shape.Elements() * info.DType.Size()); total > maxMemory/2 {
			return nil, fmt.Errorf("random inputs would take more than half of --max-memory (%s); use smaller shapes, or raise it", f.memory)
		}
		inputs[i] = tensors.Zeros(info.DType, shape)
		fillRandomly(inputs[i], random)
	}
	if len(infos) > 0 {
		f.say("no -i was given, so the inputs are seeded random numbers")
	}
	return inputs, nil
}

func fillRandomly(t *tensor.Tensor, random *rand.Rand) {
	const chunk = 1 << 16
	dtype, values := t.DType(), make([]float64, chunk)
	scale := 1.0
	switch {
	case dtype == tensor.Bool:
		return // false, which turns training off
	case dtype == tensor.Uint8:
		scale = 256
	case tensors.IsInteger(dtype):
		scale = 2
	}
	for data := range slices.Chunk(t.Bytes(), chunk*dtype.Size()) {
		count := len(data) / dtype.Size()
		for i := range count {
			values[i] = scale * random.Float64()
		}
		tensors.SetFloats(tensors.Wrap(dtype, tensor.Shape{count}, data), values[:count])
	}
}
