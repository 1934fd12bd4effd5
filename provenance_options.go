package tf2nnpkg

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/pinned"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// shapingOptions gives the options that a package records. Calls that mean the same must give the same bytes,
// so each option has one spelling, and is left out where it has its default.
// Paths, gates and the choice of what to write do not change the model, and are not among them.
func (t *translation) shapingOptions() map[string]any {
	j := t.job
	options := map[string]any{
		"target":           cmp.Or(j.Target, Z16),
		"signature":        unless(j.Signature, "serving_default"),
		"tags":             unless(asSet(j.Tags), []string{"serve"}),
		"reset_state":      j.ResetState,
		"expose_state":     j.ExposeState,
		"big_endian":       unless(j.BigEndian, "none"),
		"typical_shape":    byPlainName(j.TypicalShapes, sizesOf),
		"keep_on_cpu":      asSet(spellPatterns(j.KeepOnCPU)),
		"allow_custom_ops": j.AllowCustomOps,
		"custom_output":    byPlainName(j.CustomOutputs, ir.Type.String),
		"quantize":         j.Quantize,
		"drop_checks":      j.DropChecks,
	}
	if t.key != "" {
		var keys []string
		for _, each := range t.all() {
			keys = append(keys, each.key)
		}
		options["signature"] = keys
	}
	if j.PlaceAll {
		options["placement"] = "all"
	}
	if j.Info == "" {
		options["input_arrays"] = plainNames(j.Inputs)
		options["output_arrays"] = plainNames(j.Outputs)
	}
	maps.Copy(options, j.calibrationOptions())
	return withoutUnset(options)
}

// inputOptions gives the rest of those options, whose meaning depends on what the model declares.
func (t *translation) inputOptions() map[string]any {
	shapes := map[string][]int{}
	values := map[string]string{}
	for _, each := range t.all() {
		prefix := ""
		if len(t.others) > 0 {
			prefix = each.key + ":"
		}
		for name, shape := range each.reshaped {
			shapes[prefix+name] = shape
		}
		for name, value := range each.pinned {
			values[prefix+name] = value
		}
	}
	return withoutUnset(map[string]any{"shape": shapes, "set": values})
}

// spellPinned spells each value of Options.Set as its tensor's type reads it: 1.0 is 1, unless it is a string.
func (t *translation) spellPinned(info frontend.Info) (map[string]string, error) {
	values := byPlainName(t.Set, strings.Clone)
	for name, text := range values {
		dtype, err := t.elementsOf(name, info)
		if err != nil {
			return nil, err
		}
		values[name] = pinned.Spell(dtype, text)
	}
	return values, nil
}

// elementsOf gives the element type of an input, or else of any tensor of the model.
func (t *translation) elementsOf(name string, info frontend.Info) (tensor.DType, error) {
	for _, input := range info.Inputs {
		if input.Name == name {
			return input.DType, nil
		}
	}
	var outputs []string
	for _, output := range info.Outputs {
		outputs = append(outputs, output.Name)
	}
	declared, err := t.model.Ends([]string{name}, outputs)
	if err != nil {
		return 0, err
	}
	return declared.Inputs[0].DType, nil
}

func (j job) calibrationOptions() map[string]any {
	const defaultMean = 0
	o, bounds := j.Calibrate, j.bounds()
	options := map[string]any{
		"max_error":     unless(bounds.MaxError, j.defaultMaxError()),
		"min_agreement": unless(bounds.MinAgreement, defaultMinAgreement),
		"input_mean":    unless(o.Mean, []float64{defaultMean}),
		"input_std":     o.Std, // its default depends on the input's type
	}
	if o.Threshold != nil {
		options["threshold"] = *o.Threshold
	}
	return options
}

// unless gives a value, or nil if it is the usual one.
func unless[T any](value, usual T) any {
	if reflect.DeepEqual(value, usual) {
		return nil
	}
	return value
}

func withoutUnset(options map[string]any) map[string]any {
	maps.DeleteFunc(options, func(_ string, value any) bool { return isUnset(value) })
	return options
}

// isUnset reports whether a value is nil, false or empty. The number 0 is a setting like any other.
func isUnset(value any) bool {
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Invalid:
		return true
	case reflect.Bool:
		return !v.Bool()
	case reflect.String, reflect.Slice, reflect.Map:
		return v.Len() == 0
	default:
		return false
	}
}

func asSet(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }

func sizesOf(shape tensor.Shape) []int { return append([]int{}, shape...) }

func plainNames(names []string) (plain []string) {
	for _, name := range names {
		plain = append(plain, strings.TrimSuffix(name, ":0"))
	}
	return plain
}

func byPlainName[T, Spelled any](values map[string]T, spell func(T) Spelled) map[string]Spelled {
	spelled := map[string]Spelled{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		spelled[strings.TrimSuffix(name, ":0")] = spell(values[name])
	}
	return spelled
}

func spellPatterns(pattern Pattern) (texts []string) {
	for _, member := range membersOf(pattern) {
		texts = append(texts, member.String())
	}
	return texts
}
