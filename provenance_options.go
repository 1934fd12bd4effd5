package tf2nnpkg

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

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
		"shape":            byPlainName(j.Shapes, sizesOf),
		"typical_shape":    byPlainName(j.TypicalShapes, sizesOf),
		"set":              byPlainName(j.Set, strings.TrimSpace),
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
	maps.DeleteFunc(options, func(_ string, value any) bool { return isUnset(value) })
	return options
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
