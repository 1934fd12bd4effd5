package tf2nnpkg

import (
	"maps"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
)

// divideOptions leaves each signature the options that are meant for it.
func (t *translation) divideOptions() error {
	if t.key == "" {
		return nil
	}
	whole := t.Options
	var ends endsBySignature
	for _, each := range t.all() {
		ends.keys = append(ends.keys, each.key)
		info, _ := each.model.Ends(nil, nil) // the import reports it
		ends.inputs = append(ends.inputs, info.Inputs)
	}
	if err := ends.checkUnambiguous(whole); err != nil {
		return err
	}
	for i, each := range t.all() {
		each.Shapes = meantFor(ends, i, whole.Shapes)
		each.TypicalShapes = meantFor(ends, i, whole.TypicalShapes)
		each.Set = meantFor(ends, i, whole.Set)
		each.CustomOutputs = meantFor(ends, i, whole.CustomOutputs)
		each.Calibrate.Files = ends.filesFor(i, whole.Calibrate.Files)
		each.Test.Inputs = ends.filesFor(i, whole.Test.Inputs)
		each.Test.Expected = ends.filesFor(i, whole.Test.Expected)
		if len(each.Test.Inputs) == 0 && len(each.Test.Expected) > 0 {
			err := fault.Errorf(ErrOption, "its test has expected results, and no inputs; give them")
			return each.blameSignature(fault.Advise(err, fault.TestInput.To(each.key+":FILE")))
		}
	}
	return nil
}

// endsBySignature has the key and the inputs of each signature.
type endsBySignature struct {
	keys   []string
	inputs [][]frontend.Endpoint
}

// noSignature is the position of a text that starts with no key.
const noSignature = -1

// cutKey parts KEY:REST, with the longest key that fits. In x:0, the colon is a part of a tensor's name.
func (e endsBySignature) cutKey(text string) (position int, rest string) {
	position, rest = noSignature, text
	for i, key := range e.keys {
		after, hasKey := strings.CutPrefix(text, key+":")
		if hasKey && after != "0" && len(after) < len(rest) {
			position, rest = i, after
		}
	}
	return position, rest
}

func (e endsBySignature) checkUnambiguous(o Options) error {
	if len(e.keys) == 1 {
		return nil
	}
	if o.Info != "" || len(o.Inputs) > 0 || len(o.Outputs) > 0 {
		return fault.Errorf(ErrOption, "several signatures each keep their own inputs and outputs; "+
			"give no .info file and no names for them, or compile one signature")
	}
	if len(o.Calibrate.Batches) > 0 {
		return fault.Errorf(ErrOption, "batches do not say which signature they calibrate; give files, as KEY:FILE")
	}
	for _, file := range o.Calibrate.Files {
		position, _ := e.cutKey(file)
		if position == noSignature {
			err := fault.Errorf(ErrOption, "the calibration data %q does not say which signature it is for; "+
				"start it with one of %q and a colon", file, e.keys)
			return fault.Advise(err, fault.Calibrate.To("KEY:"+file))
		}
	}
	return nil
}

// takes reports whether a name without a key is for a signature. One that is no signature's input is for all of them,
// which refuse it if they have no such tensor.
func (e endsBySignature) takes(position int, name string) bool {
	isNamed := func(input frontend.Endpoint) bool { return input.Name == strings.TrimSuffix(name, ":0") }
	hasInput := func(inputs []frontend.Endpoint) bool { return slices.ContainsFunc(inputs, isNamed) }
	return hasInput(e.inputs[position]) || !slices.ContainsFunc(e.inputs, hasInput)
}

// meantFor picks a signature's settings. One that names the signature wins over one that does not.
func meantFor[T any](e endsBySignature, position int, settings map[string]T) map[string]T {
	general, own := map[string]T{}, map[string]T{}
	for text, value := range settings {
		meant, name := e.cutKey(text)
		name = strings.TrimSuffix(name, ":0")
		switch {
		case meant == position:
			own[name] = value
		case meant == noSignature && e.takes(position, name):
			general[name] = value
		}
	}
	maps.Copy(general, own)
	return general
}

// filesFor keeps a signature's own files. Those without a key are the default's.
func (e endsBySignature) filesFor(position int, texts []string) (files []string) {
	for _, text := range texts {
		meant, file := e.cutKey(text)
		if meant == position || meant == noSignature && position == 0 {
			files = append(files, file)
		}
	}
	return files
}
