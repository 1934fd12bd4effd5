package main

import (
	"archive/zip"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/feed"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/npy"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// tensorFile is an .npz file of --expect, whose arrays are read as a run comes to them.
type tensorFile struct {
	path    string
	archive *zip.ReadCloser
	// arrays has the members by their names without ":0".
	arrays map[string][]npy.Member
	noise  noise
}

// tensorVerdict is what --json says of a file that holds tensors from within the model.
type tensorVerdict struct {
	Compared  int `json:"compared"`
	Differing int `json:"differing"`
	// Random counts those that were passed over, since they hold other random numbers.
	Random int `json:"random"`
	// First is the first that differs, in the order of execution.
	First *tensorDifference `json:"first_difference"`
}

// tensorDifference is a tensor that differs, with the op that computed it and the device on which that is placed.
type tensorDifference struct {
	Name      string  `json:"name"`
	Op        string  `json:"op"`
	Device    string  `json:"device"`
	Error     float64 `json:"error"`
	Tolerance float64 `json:"tolerance"`
	Detail    string  `json:"detail"`

	advice string
}

func plainName(name string) string { return strings.TrimSuffix(name, ":0") }

func countTensors(count int) string { return english.Plural(count, "tensor", "") }

// numberedName is that of an array which goes by its place among the outputs.
var numberedName = regexp.MustCompile(`^(arr|input|output)_\d+$`)

// expectBundle reads the one file that --expect names. If that holds more of the model's tensors than its outputs,
// it stays open as j.inner, and need not hold every output.
func (j *job) expectBundle(path string, model *infer.Model) ([]expectation, error) {
	outputs := model.Outputs()
	file := j.openTensorFile(path)
	if file != nil {
		holdsInner, err := j.holdsInnerTensors(file, model)
		if holdsInner {
			j.inner = file
			return j.expectOutputsIn(file, outputs)
		}
		file.close()
		if err != nil {
			return nil, err
		}
	}
	arrays, err := readArrays(path, outputs)
	return expectAll(arrays, path), err
}

// openTensorFile gives nil for a file that can only be one of outputs. Reading those says what is wrong with it.
func (j *job) openTensorFile(path string) *tensorFile {
	if feed.KindOf(path) != feed.NPZ {
		return nil
	}
	if files.IsStream(path) {
		j.say("%s is not a regular file, so only the outputs in it are compared", path)
		return nil
	}
	archive, _ := zip.OpenReader(path)
	if archive == nil {
		return nil
	}
	file := &tensorFile{path: path, archive: archive, arrays: map[string][]npy.Member{}, noise: noise{}}
	for _, member := range npy.Members(&archive.Reader) {
		name := plainName(member.Name())
		file.arrays[name] = append(file.arrays[name], member)
	}
	return file
}

func (f *tensorFile) close() {
	if f != nil {
		_ = f.archive.Close() // it was only read
	}
}

// holdsInnerTensors reports whether a file names any of the model's tensors but its outputs.
func (j *job) holdsInnerTensors(file *tensorFile, model *infer.Model) (bool, error) {
	held := slices.Sorted(maps.Keys(file.arrays))
	outputs := namesOf(model.Outputs())
	isNumbered := !slices.ContainsFunc(held, func(name string) bool { return !numberedName.MatchString(name) })
	if isNumbered && len(held) == len(outputs) {
		return false, nil
	}
	names, fromSource := model.TensorNames()
	others := withoutNames(held, slices.Concat(outputs, namesOf(model.Inputs())))
	if !fromSource && slices.ContainsFunc(others, isSourceName) && len(held) > 1 {
		j.lacksNames = true
	}
	if len(withoutNames(others, names)) < len(others) {
		return true, nil
	}
	holdsOutput := len(withoutNames(held, outputs)) < len(held)
	isLoneOutput := len(held) == 1 && len(outputs) == 1
	if holdsOutput || isLoneOutput || isNumbered {
		return false, nil
	}
	advice := "name them as the model does, which `nnrun inspect` shows"
	if !fromSource {
		advice = noSourceNames
	}
	const mostListed = 5
	return false, fmt.Errorf("%s: it has no name in common with the model: it holds arrays such as %q, "+
		"and none for %q or any other tensor; %s", file.path, held[:min(len(held), mostListed)], outputs[0], advice)
}

func isSourceName(name string) bool { return !strings.Contains(name, "#") }

// withoutNames gives the names that are not among some others, which may end in ":0".
func withoutNames(names, others []string) []string {
	isOther := map[string]bool{}
	for _, name := range others {
		isOther[plainName(name)] = true
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return isOther[name] })
}

// expectOutputsIn gives those of the outputs that a file holds.
func (j *job) expectOutputsIn(file *tensorFile, outputs []infer.Info) (expected []expectation, err error) {
	var absent []string
	for i, info := range outputs {
		e, err := file.read(plainName(info.Name))
		if err != nil {
			return nil, err
		}
		if e.want == nil {
			absent = append(absent, info.Name)
			continue
		}
		e.output = i
		expected = append(expected, e)
	}
	if len(absent) > 0 {
		j.say("%s lacks these outputs, so they are not compared: %q", file.path, absent)
	}
	return expected, nil
}

// read gives what a tensor should be. Its want is nil if the file lacks it.
func (f *tensorFile) read(name string) (expectation, error) {
	members := f.arrays[name]
	switch {
	case len(members) == 0:
		return expectation{}, nil
	case len(members) > 1:
		return expectation{}, fmt.Errorf("%s: it holds two arrays for %q; keep one", f.path, name)
	}
	want, err := members[0].Read()
	if err != nil {
		return expectation{}, fmt.Errorf("%s: %w", f.path, err)
	}
	return expectation{want: want, file: f.path}, nil
}

// compareTensor holds a result to what the file of --expect has under its names. The outputs are judged already.
func (j *job) compareTensor(result infer.Result) error {
	if j.inner == nil {
		return nil
	}
	isNoise := j.inner.noise.note(result.Node)
	for _, name := range result.Names {
		if len(j.inner.arrays[name]) == 0 {
			continue
		}
		c, err := j.comparisonOf(name, result)
		if err != nil {
			return err
		}
		isOutput := c.Name != ""
		if isNoise && c.Passed {
			delete(j.inner.noise, result.Node) // chance has no part in it, as in a dropout that keeps everything
		} else if isNoise && !isOutput {
			j.tensors.Random++
			continue
		}
		j.tensors.Compared++
		if !c.Passed {
			j.tensors.Differing++
			j.tensors.First = cmp.Or(j.tensors.First, j.differenceAt(name, result.Node, c))
		}
	}
	return nil
}

func (j *job) comparisonOf(name string, result infer.Result) (comparison, error) {
	for _, c := range j.report.Comparisons {
		if plainName(c.Name) == name {
			return c, nil
		}
	}
	e, err := j.inner.read(name)
	if err != nil {
		return comparison{}, err
	}
	d := accuracy.CompareAtAnyScale(result.Tensor, e.want)
	c := j.compareValues(result.Tensor, e.want, d, j.report.isRounded())
	if d.Mismatch != "" {
		c.advice = ""
	}
	return c, nil
}

func (j *job) differenceAt(name string, node *ir.Node, c comparison) *tensorDifference {
	d := &tensorDifference{Name: name, Op: "no op", Device: string(ir.CPU)}
	d.Error, d.Tolerance = c.Error, c.Tolerance
	d.Detail, d.advice = c.Detail, c.advice
	if node != nil {
		d.Op = node.Op.Name()
	}
	if node != nil && node.Device == ir.NNPA && j.report.Instructions > 0 {
		d.Device = string(ir.NNPA)
	}
	return d
}

// judgeTensors puts the verdict on the model's tensors in the report, and gives its gate if that is shut.
func (j *job) judgeTensors() error {
	if j.lacksNames {
		j.warnOfNames()
	}
	if j.inner == nil {
		return nil
	}
	j.report.Tensors = &j.tensors
	if j.tensors.Random > 0 {
		j.say("not compared, for holding random numbers: %s", countTensors(j.tensors.Random))
	}
	if j.tensors.Compared == 0 {
		j.report.Passed = false
		return cli.Gate(fmt.Errorf("no tensor in %s could be compared: each holds random numbers, "+
			"or lies in a branch that did not run; add the outputs to it", j.inner.path))
	}
	first := j.tensors.First
	if first == nil {
		return nil
	}
	j.report.Passed = false
	return cli.Gate(fmt.Errorf("the first tensor that differs from %s is %q (%s on %s): %s%s",
		j.inner.path, first.Name, first.Op, first.Device, first.Detail, first.advice))
}

// String sums the verdict up.
func (v *tensorVerdict) String() string {
	if v.First == nil {
		return countTensors(v.Compared) + " compared, and none differs"
	}
	return fmt.Sprintf("%s compared, %d DIFFERING; the first is %s",
		countTensors(v.Compared), v.Differing, v.First.Name)
}
