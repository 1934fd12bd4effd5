package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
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

// The values of --task.
const (
	classification = "classification"
	regression     = "regression"
)

// truth has the right answers for one output.
type truth struct {
	file string
	// array has a row for each row of the inputs, as the file spells it.
	array *tensor.Tensor
	// numbers has the array's values, with text turned into classes. It is nil if the output is text too.
	numbers []float64
}

func (t *truth) rows() int { return t.array.Shape()[0] }

// width gives the number of values in a row.
func (t *truth) width() int { return t.array.Shape()[1:].Elements() }

func (t *truth) task() string {
	if slices.ContainsFunc(t.numbers, isFraction) {
		return regression
	}
	return classification
}

func (t *truth) spell(row int) string {
	if row >= t.rows() {
		return ""
	}
	return spellValues(tensors.Narrow(t.array, 0, row, 1))
}

// tasksOf gives what --task says of each output, or "".
func (d *differ) tasksOf(names []string) ([]string, error) {
	tasks := make([]string, len(names))
	for _, word := range d.tasks {
		name, task, isNamed := strings.Cut(word, "=")
		if !isNamed {
			task = word
		}
		i := slices.Index(names, strings.TrimSuffix(name, ":0"))
		switch {
		case task != classification && task != regression:
			return nil, cli.Usage("--task is %q, and must be classification or regression", task)
		case isNamed && i < 0:
			return nil, cli.Usage("--task: the model has no output %q; its outputs are %q", name, names)
		case isNamed:
			tasks[i] = task
		default:
			for k := range tasks {
				tasks[k] = cmp.Or(tasks[k], task)
			}
		}
	}
	return tasks, nil
}

// truthFiles gives the file of each output, or "". A file without a name is for the only output, or a bundle for all.
func (d *differ) truthFiles(names []string) ([]string, error) {
	paths := make([]string, len(names))
	for _, word := range d.truths {
		name, path, _ := strings.Cut(word, "=")
		i := slices.Index(names, strings.TrimSuffix(name, ":0"))
		isForAll := len(d.truths) == 1 && (len(names) == 1 || feed.KindOf(word).IsBundle())
		_, missing := os.Stat(word)
		switch {
		case word == "":
			return nil, cli.Usage("--truth names no file")
		case i >= 0 && paths[i] != "":
			return nil, cli.Usage("--truth names the output %q twice", name)
		case i >= 0 && path != "":
			paths[i] = path
		case isForAll && (path == "" || missing == nil):
			return slices.Repeat([]string{word}, len(names)), nil
		default:
			return nil, cli.Usage("--truth %s does not name an output; give NAME=FILE for each of %q that has a truth",
				word, names)
		}
	}
	return paths, nil
}

// readTruths gives the truth of each output, or nil for one that has none.
func (d *differ) readTruths(outputs []infer.Info) ([]*truth, error) {
	paths, err := d.truthFiles(namesOf(outputs))
	if err != nil {
		return nil, err
	}
	var labels []string
	if d.labels != "" {
		labels, err = readLabels(d.labels)
	}
	if err != nil {
		return nil, err
	}
	truths := make([]*truth, len(outputs))
	for i, path := range paths {
		if path == "" {
			continue
		}
		array, err := d.readTruthArray(path, outputs, i, labels)
		if err != nil {
			return nil, err
		}
		truths[i], err = newTruth(path, array, outputs[i], labels)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return truths, nil
}

func (d *differ) readTruthArray(path string, outputs []infer.Info, i int, labels []string) (*tensor.Tensor, error) {
	kind := feed.KindOf(path)
	if !kind.IsTable() && d.truthColumn != "" {
		return nil, cli.Usage("--truth-column is for a table, and %s is no .csv or .txt file; leave it out", path)
	}
	if !kind.IsTable() && !kind.IsBundle() {
		return npy.ReadFile(path)
	}
	var array *tensor.Tensor
	err := withFile(path, func(file io.Reader) (err error) {
		if kind.IsBundle() {
			array, err = feed.Array(file, kind, portsOf(outputs), i)
			return err
		}
		t := truthTable{kind: kind, output: outputs[i], column: d.truthColumn, labels: labels}
		t.note = func(text string) { d.say("%s: %s", path, text) }
		array, err = t.read(file)
		return err
	})
	return array, err
}

func newTruth(file string, array *tensor.Tensor, output infer.Info, labels []string) (*truth, error) {
	if len(array.Shape()) == 0 {
		array = tensors.Reshaped(array, tensor.Shape{1})
	}
	t := &truth{file: file, array: array}
	isText := array.DType() == tensor.String
	var err error
	switch {
	case tensors.Len(array) == 0:
		return nil, errors.New("it is empty; give the right answer for each row of the inputs")
	case array.DType() == tensor.Complex64 || output.DType == tensor.Complex64:
		return nil, fmt.Errorf("complex numbers have no accuracy; leave out the truth of output %q", output.Name)
	case output.DType == tensor.String && !isText:
		return nil, fmt.Errorf("it holds numbers, and output %q is text; give the right text for each row", output.Name)
	case output.DType == tensor.String:
	case isText:
		t.numbers, err = numbersOf(array, labels)
	default:
		t.numbers = tensors.Floats(array)
	}
	missing := slices.IndexFunc(t.numbers, func(x float64) bool { return !accuracy.IsFinite(x) })
	if missing >= 0 {
		return nil, fmt.Errorf("row %d (from 0) is %v; take the rows that have no answer out of it and of the inputs",
			missing/t.width(), t.numbers[missing])
	}
	return t, err
}

// numbersOf gives what each text stands for.
func numbersOf(array *tensor.Tensor, labels []string) ([]float64, error) {
	numbers := make([]float64, tensors.Len(array))
	for i, cell := range tensors.EachString(array) {
		text := strings.TrimSpace(string(cell))
		number, isKnown := numberOf(text, labels)
		switch {
		case !isKnown && labels == nil:
			return nil, fmt.Errorf("it has the text %q; give --labels, with each class's label on a line", text)
		case !isKnown:
			return nil, fmt.Errorf("it has the label %q, which --labels lacks%s; spell both alike",
				text, suggest.Hint(text, slices.Values(labels)))
		}
		numbers[i] = number
	}
	return numbers, nil
}

// numberOf reads a label, true or false, or a number.
func numberOf(text string, labels []string) (number float64, isKnown bool) {
	class := slices.Index(labels, text)
	if class < 0 {
		class = slices.Index([]string{"false", "true"}, strings.ToLower(text))
	}
	if class >= 0 {
		return float64(class), true
	}
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil
}
