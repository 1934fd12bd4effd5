package tf2nnpkg

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/suggest"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// ends gives the inputs and outputs to compile for, with a shape for each input.
func (t *translation) ends() (info frontend.Info, warnings []string, err error) {
	info, warnings, err = t.namedEnds(t.model)
	if err != nil {
		return info, nil, err
	}
	t.reshaped, err = t.overrideShapes(info.Inputs)
	if err != nil {
		return info, nil, err
	}
	return info, warnings, t.completeShapes(info.Inputs)
}

// namedEnds gives the inputs and outputs of the .info file, else those of the options, else those of the signature.
func (j job) namedEnds(model frontend.Model) (info frontend.Info, warnings []string, err error) {
	if j.Info != "" {
		return j.parseInfo()
	}
	info, err = model.Ends(j.Inputs, j.Outputs)
	if err != nil {
		return info, nil, j.blame(err)
	}
	return info, nil, nil
}

func (j job) parseInfo() (frontend.Info, []string, error) {
	text, err := j.readInfo()
	if err != nil {
		err = fault.Errorf(ErrOption, "%s: %w; check the path of the .info file", j.Info, err)
		return frontend.Info{}, nil, fault.Advise(err, fault.Info.To("FILE"))
	}
	j.read.info = files.SHA256(text)
	info, warnings, err := frontend.ParseInfo(text)
	if err != nil {
		return info, nil, fmt.Errorf("%s: %w", j.Info, err)
	}
	for i, warning := range warnings {
		warnings[i] = j.Info + ": " + warning
	}
	return info, warnings, nil
}

func (j job) readInfo() ([]byte, error) {
	file, err := j.openFile(j.Info)
	if err != nil {
		return nil, err
	}
	return files.ReadFile(file, limits.SideFileBytes)
}

// overrideShapes gives the inputs the shapes of Options.Shapes. It returns those that are not the declared ones.
func (j job) overrideShapes(inputs []frontend.Endpoint) (map[string][]int, error) {
	declared := slices.Clone(inputs)
	positions := map[string]int{}
	for i, input := range inputs {
		positions[input.Name] = i
	}
	for _, name := range slices.Sorted(maps.Keys(j.Shapes)) {
		i, isInput := positions[strings.TrimSuffix(name, ":0")]
		if !isInput {
			err := fault.Errorf(ErrOption, "a shape is given for %q, which is not an input in %s%s",
				name, cmp.Or(j.Info, j.path()), suggest.Hint(name, maps.Keys(positions)))
			return nil, fault.Advise(err, fault.Shape.To("NAME=SIZES"))
		}
		inputs[i].Shape = append(tensor.Shape{}, j.Shapes[name]...)
	}
	reshaped := map[string][]int{}
	for i, input := range inputs {
		if !reflect.DeepEqual(input.Shape, declared[i].Shape) { // a scalar's shape is empty, and an unknown one nil
			reshaped[input.Name] = input.Shape
		}
	}
	return reshaped, nil
}

// completeShapes refuses an input that still has no shape, unless it needs none.
func (j job) completeShapes(inputs []frontend.Endpoint) error {
	for i, input := range inputs {
		if input.Shape != nil {
			continue
		}
		// A pinned input has its value's shape, and the import has better advice for one that is not of numbers.
		_, isPinned := j.Set[input.Name]
		if !isPinned && input.DType.Valid() {
			err := fault.Errorf(ErrOption, "it gives no shape for the input %q; give it one", input.Name)
			return fault.Advise(j.blame(err), fault.Shape.To(input.Name+"=SIZES"))
		}
		inputs[i].Shape = tensor.Shape{}
	}
	return nil
}
