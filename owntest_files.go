package tf2nnpkg

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/feed"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/npy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func (j job) testData() feed.Data {
	return feed.Data{Files: j.Test.Inputs, FS: j.fsys, Mean: j.Test.Mean, Deviation: j.Test.Std}
}

// testFiles lists the files that the test is read from.
func (t *translation) testFiles() []string {
	paths, _ := t.testData().Paths(feed.InputsOf(t.placed.Graph)) // reading them has reported any error
	for _, word := range t.Test.Expected {
		_, path := t.splitExpected(word)
		paths = append(paths, path)
	}
	return paths
}

func (t *translation) readTestInputs() (inputs []*tensor.Tensor, err error) {
	ports := feed.InputsOf(t.placed.Graph)
	whole := feed.Division{Inputs: ports, HasRows: make([]bool, len(ports)), MostRows: 1}
	for run, err := range t.testData().Runs(whole) {
		if err != nil {
			return nil, fault.Advise(fmt.Errorf("the test's inputs: %w", err), fault.TestInput.To("FILE"))
		}
		if inputs != nil {
			return nil, fault.Errorf(ErrInput,
				"%s: a test is one run, and there are inputs for more; give those of one run", run.Origin)
		}
		for _, input := range run.Inputs {
			inputs = append(inputs, tensors.Clone(input))
		}
	}
	if inputs == nil {
		return nil, fault.Errorf(ErrInput, "%s: it has no rows; give the inputs of one run", t.Test.Inputs[0])
	}
	return inputs, nil
}

// splitExpected reads NAME=FILE. The output is -1 if the word is only a file.
func (t *translation) splitExpected(word string) (output int, path string) {
	name, path, isNamed := strings.Cut(word, "=")
	output = slices.Index(t.placed.Graph.OutputNames, strings.TrimSuffix(name, ":0"))
	if !isNamed || output < 0 {
		return -1, word
	}
	return output, path
}

// expectedPaths gives the file of each output.
func (t *translation) expectedPaths() ([]string, error) {
	names := t.placed.Graph.OutputNames
	paths := make([]string, len(names))
	var unnamed []string
	for _, word := range t.Test.Expected {
		output, path := t.splitExpected(word)
		if output < 0 {
			unnamed = append(unnamed, path)
		} else {
			paths[output] = path
		}
	}
	for _, path := range unnamed {
		if output := slices.Index(paths, ""); output >= 0 {
			paths[output] = path
		}
	}
	if len(t.Test.Expected) != len(names) || slices.Contains(paths, "") {
		err := fault.Errorf(ErrOption, "the test's expected results %q do not match the outputs %q; "+
			"give one file for each, or one .npz or .h5 file for all", t.Test.Expected, names)
		return nil, fault.Advise(err, fault.TestExpect.To("FILE"))
	}
	return paths, nil
}

// readExpected gives the user's results in the types of those that a run got, as far as they fit them.
func (t *translation) readExpected(got []*tensor.Tensor) ([]*tensor.Tensor, error) {
	ports := make([]feed.Port, len(got))
	for i, name := range t.placed.Graph.OutputNames {
		ports[i] = feed.Port{Name: name, DType: got[i].DType(), Shape: got[i].Shape()}
	}
	arrays, err := t.readExpectedArrays(ports)
	if err != nil {
		return nil, err
	}
	for i, array := range arrays {
		fitted, _ := feed.Fit(array, ports[i]) // the comparison says what is wrong with any other
		arrays[i] = cmp.Or(fitted, array)
	}
	return arrays, nil
}

func (t *translation) readExpectedArrays(ports []feed.Port) (arrays []*tensor.Tensor, err error) {
	output, first := t.splitExpected(t.Test.Expected[0])
	if len(t.Test.Expected) == 1 && output < 0 && feed.KindOf(first).IsBundle() {
		err = t.withExpectedFile(first, func(file fs.File) error {
			arrays, err = feed.Arrays(file, feed.KindOf(first), ports)
			return err
		})
		return arrays, err
	}
	paths, err := t.expectedPaths()
	if err != nil {
		return nil, err
	}
	arrays = make([]*tensor.Tensor, len(ports))
	for i, path := range paths {
		err := t.withExpectedFile(path, func(file fs.File) (err error) {
			arrays[i], err = readResult(file, feed.KindOf(path), ports, i)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return arrays, nil
}

func (j job) withExpectedFile(path string, read func(fs.File) error) error {
	file, err := j.openFile(path)
	if err != nil {
		return fault.Errorf(ErrOption, "the test's expected results: %s: %w", path, err)
	}
	defer file.Close()
	if err := read(file); err != nil {
		return fmt.Errorf("the test's expected results: %s: %w", path, err)
	}
	return nil
}

// readResult gives the array for output i.
func readResult(file fs.File, kind feed.Kind, ports []feed.Port, i int) (*tensor.Tensor, error) {
	if kind.IsBundle() {
		return feed.Array(file, kind, ports, i)
	}
	if kind.IsTable() {
		rows, err := feed.ExpectedTable(file, kind, ports[i], nil)
		if err != nil {
			return nil, err
		}
		return cmp.Or(feed.LaidOutAs(rows, ports[i].Shape), rows), nil
	}
	data, err := files.ReadFile(file, limits.TensorBytes)
	if err != nil {
		return nil, err
	}
	return npy.Decode(data)
}
