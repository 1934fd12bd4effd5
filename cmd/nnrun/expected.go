package main

import (
	"cmp"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/feed"
	"github.com/tf2nnpkg/tf2nnpkg/internal/npy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/suggest"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// expectation is what one output should be.
type expectation struct {
	output int
	want   *tensor.Tensor
	file   string
	// isTable says that want is rows and columns, which have yet to take the output's shape and type.
	isTable bool
	// rule says what the output's decisions are.
	rule accuracy.Rule
}

// laidOutAs gives a table in a shape, if it fits, and anything else as it is.
func (e expectation) laidOutAs(shape tensor.Shape) *tensor.Tensor {
	if !e.isTable {
		return e.want
	}
	return cmp.Or(feed.LaidOutAs(e.want, shape), e.want)
}

// valuesFor gives what to compare an output with.
func (e expectation) valuesFor(got *tensor.Tensor) *tensor.Tensor {
	want := e.laidOutAs(got.Shape())
	if !e.isTable || !tensors.IsFloat(got.DType()) {
		return want
	}
	// The text 0.1 stands for the nearest number of the output's own type.
	rounded := tensors.Zeros(got.DType(), want.Shape())
	tensors.Convert(rounded, want)
	return rounded
}

// setRules gives each expectation the rule for its output.
func setRules(expected []expectation, rule accuracy.Rule, model *infer.Model) {
	var inputs []tensor.Shape
	for _, info := range model.Inputs() {
		inputs = append(inputs, info.Shape)
	}
	outputs := model.Outputs()
	for i, e := range expected {
		expected[i].rule = rule.For(inputs, outputs[e.output].Shape)
	}
}

// readExpected reads the files of --expect.
func (j *job) readExpected(model *infer.Model) ([]expectation, error) {
	expected, err := j.readExpectedFiles(model)
	if err != nil {
		return nil, err
	}
	setRules(expected, j.rule(), model)
	return expected, nil
}

// readExpectedFiles asks that the files cover every output, unless each of them names its own.
func (j *job) readExpectedFiles(model *infer.Model) ([]expectation, error) {
	if len(j.expected) == 0 {
		return nil, nil
	}
	if !j.areReal() && len(model.Inputs()) > 0 {
		return nil, cli.Usage("--expect needs real inputs; give them with -i")
	}
	infos := model.Outputs()
	paths, unnamed, err := sortExpected(j.expected, namesOf(infos))
	if err != nil {
		return nil, err
	}
	if len(j.expected) == 1 && len(unnamed) == 1 && feed.KindOf(unnamed[0]).IsBundle() {
		return j.expectBundle(unnamed[0], model)
	}
	var rest []string
	for i, path := range paths {
		if path == "" {
			rest = append(rest, infos[i].Name)
		}
	}
	switch {
	case len(unnamed) == 0 && len(rest) > 0:
		j.say("--expect names its outputs, so these are not compared: %q", rest)
	case len(unnamed) != len(rest):
		return nil, cli.Usage("--expect has %d files in order, for the %d outputs %q; give one for each, "+
			"or one .npz or .h5 for all, or name those that you mean with --expect NAME=FILE",
			len(unnamed), len(rest), rest)
	}
	var expected []expectation
	for i, path := range paths {
		if path == "" && len(unnamed) == 0 {
			continue
		}
		if path == "" {
			path, unnamed = unnamed[0], unnamed[1:]
		}
		want, err := j.readExpectedFile(path, infos, i)
		if err != nil {
			return nil, err
		}
		isTable := feed.KindOf(path).IsTable()
		expected = append(expected, expectation{output: i, want: want, file: path, isTable: isTable})
	}
	return expected, nil
}

// sortExpected gives for each output the file that names it, or "", and then the other files in their order.
func sortExpected(words, names []string) (named, unnamed []string, err error) {
	named = make([]string, len(names))
	for _, word := range words {
		name, path, hasName := strings.Cut(word, "=")
		i := slices.Index(names, strings.TrimSuffix(name, ":0"))
		_, missing := os.Stat(word)
		switch {
		case word == "" || hasName && path == "":
			return nil, nil, cli.Usage("--expect %q names no file", word)
		case !hasName || i < 0 && missing == nil:
			unnamed = append(unnamed, word)
		case i < 0:
			hint := suggest.Hint(name, slices.Values(names))
			return nil, nil, cli.Usage("--expect %s is no file, and the model has no output %q%s; its outputs are %q",
				word, name, hint, names)
		case named[i] != "":
			return nil, nil, cli.Usage("--expect names the output %q twice", name)
		default:
			named[i] = path
		}
	}
	return named, unnamed, nil
}

// expectAll takes a file's arrays, one for each output.
func expectAll(arrays []*tensor.Tensor, file string) []expectation {
	expected := make([]expectation, len(arrays))
	for i, want := range arrays {
		expected[i] = expectation{output: i, want: want, file: file}
	}
	return expected
}

// readExpectedFile gives the array for output i.
func (j *job) readExpectedFile(path string, infos []infer.Info, i int) (array *tensor.Tensor, err error) {
	kind := feed.KindOf(path)
	if !kind.IsBundle() && !kind.IsTable() {
		return npy.ReadFile(path)
	}
	err = withFile(path, func(file io.Reader) error {
		if kind.IsTable() {
			note := func(text string) { j.say("%s: %s", path, text) }
			array, err = feed.ExpectedTable(file, kind, feed.Port(infos[i]), note)
		} else {
			array, err = feed.Array(file, kind, portsOf(infos), i)
		}
		return err
	})
	return array, err
}

// readArrays gives a bundle's array for every output.
func readArrays(path string, infos []infer.Info) (arrays []*tensor.Tensor, err error) {
	err = withFile(path, func(file io.Reader) error {
		arrays, err = feed.Arrays(file, feed.KindOf(path), portsOf(infos))
		return err
	})
	return arrays, err
}
