package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// outputDiff compares one output of the two sides, row by row.
type outputDiff struct {
	Name string `json:"name"`
	// Task is "" if neither a truth nor a flag says what the output is for.
	Task      string  `json:"task,omitempty"`
	Decisions int     `json:"decisions"`
	Changed   int     `json:"changed"`
	Agreement float64 `json:"agreement"`
	// Error is the relative L2 error of the new values against the old, or the share of other elements that differ.
	Error float64 `json:"error"`
	// Spoiled counts the rows in which the new side has NaN or an infinity, and the old a number.
	Spoiled int        `json:"spoiled_rows"`
	Old     outputSide `json:"old"`
	New     outputSide `json:"new"`
	Worst   []rowDiff  `json:"worst_rows"`

	oldIndex, newIndex int
	rule               accuracy.Rule
	// threshold is that of --threshold, or nil.
	threshold *float64
	mostWorst int
	agreement accuracy.Agreement
	errors    accuracy.Errors
	// grader is nil without a truth.
	grader *grader
}

// outputSide is what one side's values of an output have shown.
type outputSide struct {
	accuracy.Metrics
	NaNRows int `json:"nan_rows"`

	// stray is the first score that is not from 0 to 1, or nil.
	stray *float64
	// isUnnormalised says that the scores of some row do not add up to 1.
	isUnnormalised bool
	// width is the number of floats along the last axis, and 0 for an output of another type.
	width int
}

// rowDiff is a row whose results differ.
type rowDiff struct {
	Row     int `json:"row"`
	Changed int `json:"changed"`
	// Difference is the largest between two floats.
	Difference float64 `json:"difference"`
	Old        string  `json:"old"`
	New        string  `json:"new"`
	Truth      string  `json:"truth,omitempty"`
}

// pairOutputs makes a comparison for each output that both sides have, with its truth.
func (d *differ) pairOutputs(before, after *release) ([]*outputDiff, error) {
	tasks, err := d.tasksOf(namesOf(before.outputs))
	if err != nil {
		return nil, err
	}
	truths, err := d.readTruths(before.outputs)
	if err != nil {
		return nil, err
	}
	var outputs []*outputDiff
	for i, partner := range counterparts(before.outputs, after.outputs) {
		info := before.outputs[i]
		if partner < 0 {
			continue
		}
		o := &outputDiff{
			Name:      info.Name,
			Task:      tasks[i],
			Worst:     []rowDiff{},
			oldIndex:  i,
			newIndex:  partner,
			rule:      d.rule().For(shapesOf(before.inputs), info.Shape),
			threshold: d.rule().Threshold,
			mostWorst: d.worst,
		}
		if truths[i] != nil {
			o.Task = cmp.Or(o.Task, truths[i].task())
			o.grader = newGrader(truths[i], o)
		}
		if o.grader != nil && o.Task == classification && d.maxAccuracyDrop >= 1 {
			return nil, cli.Usage("--max-accuracy-drop is %g, and an accuracy is at most 1; give 0.01 for one point",
				d.maxAccuracyDrop)
		}
		outputs = append(outputs, o)
	}
	return outputs, nil
}

func shapesOf(infos []infer.Info) (shapes []tensor.Shape) {
	for _, info := range infos {
		shapes = append(shapes, info.Shape)
	}
	return shapes
}

// decides reports whether the output has decisions. A regression has them only at a threshold that the user gave.
func (o *outputDiff) decides() bool { return o.Task != regression || o.threshold != nil }

func (o *outputDiff) add(row int, was, is *tensor.Tensor) error {
	if was == nil || is == nil {
		return nil
	}
	var agreement accuracy.Agreement
	if o.decides() {
		agreement = o.rule.Agree(is, was)
	}
	o.agreement = o.agreement.Plus(agreement)
	difference := accuracy.CompareAtAnyScale(is, was)
	o.errors.Add(difference)
	oldValues := o.Old.survey(was)
	newValues := o.New.survey(is)
	if spoils(oldValues, newValues) {
		o.Spoiled++
	}
	if difference.Mismatch != "" {
		difference.Absolute = math.MaxFloat32
	}
	if agreement.Changed > 0 || difference.Error > 0 {
		o.rank(rowDiff{Row: row, Changed: agreement.Changed, Difference: difference.Absolute}, was, is)
	}
	if o.grader == nil {
		return nil
	}
	return o.grader.add(row, was, is)
}

// widthOf gives the size of the last axis, and at least 1.
func widthOf(t *tensor.Tensor) int {
	shape := t.Shape()
	if len(shape) == 0 {
		return 1
	}
	return max(shape[len(shape)-1], 1)
}

// survey notes the range of a row's floats, and gives them.
func (s *outputSide) survey(row *tensor.Tensor) []float64 {
	if !tensors.IsFloat(row.DType()) {
		return nil
	}
	values := tensors.Floats(row)
	if slices.ContainsFunc(values, math.IsNaN) {
		s.NaNRows++
	}
	s.width = widthOf(row)
	for scores := range slices.Chunk(values, s.width) {
		s.isUnnormalised = s.isUnnormalised || !accuracy.AreProbabilities(scores)
	}
	for _, value := range values {
		if s.stray == nil && accuracy.IsFinite(value) && !accuracy.IsProbability(value) {
			s.stray = new(value)
		}
	}
	return values
}

func spoils(was, is []float64) bool {
	for i, value := range is {
		wasFinite := i >= len(was) || accuracy.IsFinite(was[i])
		if wasFinite && !accuracy.IsFinite(value) {
			return true
		}
	}
	return false
}

// rank keeps a row if it is among the worst: by its changed decisions, and then by its largest difference.
func (o *outputDiff) rank(row rowDiff, was, is *tensor.Tensor) {
	at := len(o.Worst)
	for at > 0 && row.isWorseThan(o.Worst[at-1]) {
		at--
	}
	if at >= o.mostWorst {
		return
	}
	row.Old = o.spell(was)
	row.New = o.spell(is)
	if o.grader != nil {
		row.Truth = o.grader.truth.spell(row.Row)
	}
	o.Worst = slices.Insert(o.Worst, at, row)
	o.Worst = o.Worst[:min(len(o.Worst), o.mostWorst)]
}

func (r rowDiff) isWorseThan(other rowDiff) bool {
	return cmp.Or(cmp.Compare(r.Changed, other.Changed), cmp.Compare(r.Difference, other.Difference)) > 0
}

// spell gives a row's top class with its score, or else its first values.
func (o *outputDiff) spell(row *tensor.Tensor) string {
	count := tensors.Len(row)
	isOneChoice := tensors.IsFloat(row.DType()) && count > 1 && count == widthOf(row)
	if !isOneChoice || o.Task == regression || o.rule.Threshold != nil {
		return spellValues(row)
	}
	scores := tensors.Floats(row)
	if slices.ContainsFunc(scores, math.IsNaN) {
		return "NaN"
	}
	top := largest(scores, 1)[0]
	return fmt.Sprintf("class %d (%.6g)", top, scores[top])
}

func spellValues(t *tensor.Tensor) string {
	const mostShown = 4
	var words []string
	switch {
	case t.DType() == tensor.String:
		words = tensors.Quoted(t)
	case accuracy.IsWhole(t.DType()):
		words = strings.Fields(strings.Trim(fmt.Sprint(tensors.Ints(t)), "[]"))
	case tensors.IsFloat(t.DType()):
		words = strings.Fields(strings.Trim(fmt.Sprintf("%.6g", tensors.Floats(t)), "[]"))
	default:
		return t.String()
	}
	if len(words) > mostShown {
		words = append(words[:mostShown], "...")
	}
	return strings.Join(words, " ")
}

// finish works out the figures, once all rows are in.
func (o *outputDiff) finish(rows int) error {
	o.Decisions = o.agreement.Decisions
	o.Changed = o.agreement.Changed
	o.Agreement = reportedShare(o.agreement)
	o.Error = o.errors.RelativeError()
	if o.grader == nil {
		return nil
	}
	err := o.grader.checkLength(rows)
	if err != nil {
		return err
	}
	if o.grader.usesThreshold && len(o.scaleChanges()) == 0 {
		err = o.checkThreshold()
	}
	o.Old.Metrics, o.New.Metrics = o.grader.metrics()
	return err
}

// checkThreshold refuses to divide scores at 0.5 if they are no probabilities.
func (o *outputDiff) checkThreshold() error {
	stray := cmp.Or(o.Old.stray, o.New.stray)
	if o.threshold != nil || stray == nil {
		return nil
	}
	return cli.Usage("output %q has the value %.6g, which is no probability, so 0.5 does not divide its classes; "+
		"give --threshold, which is 0 for logits, or --task regression", o.Name, *stray)
}

// scaleChanges finds an output that is probabilities on one side only. Its top classes may agree all the same.
func (o *outputDiff) scaleChanges() []change {
	areFloats := o.Old.width > 0 && o.New.width > 0
	var detail string
	switch {
	case !areFloats || o.Task == regression:
		return nil
	case o.Old.stray == nil && o.New.stray != nil:
		detail = fmt.Sprintf("was from 0 to 1, and has values such as %.6g, as logits do", *o.New.stray)
	case o.Old.stray != nil && o.New.stray == nil:
		detail = fmt.Sprintf("had values such as %.6g, as logits do, and is from 0 to 1", *o.Old.stray)
	case o.Old.isUnnormalised != o.New.isUnnormalised && o.Old.width > 1:
		detail = "adds up to 1 on one side only"
	default:
		return nil
	}
	if o.grader == nil {
		detail += " (if it holds no scores, give --task regression)"
	}
	return []change{{Of: "output", Name: o.Name, Kind: "scale", Detail: detail, Breaks: true}}
}

func (o *outputDiff) warnings() (warnings []string) {
	warn := func(format string, args ...any) {
		warnings = append(warnings, fmt.Sprintf("output %q: ", o.Name)+fmt.Sprintf(format, args...))
	}
	if o.Old.NaNRows+o.New.NaNRows > 0 {
		warn("the rows with NaN are %d in the old and %d in the new", o.Old.NaNRows, o.New.NaNRows)
	}
	if o.hasBlindThreshold() {
		warn("its values are no probabilities, and were divided at 0.5; give --threshold, or --task regression")
	}
	if o.grader != nil && o.grader.hasOneClass() {
		warn("the truth has only one class, so a model that always gives it would score best")
	}
	if o.grader != nil && o.grader.leftOut > 0 {
		warn("the mean errors leave out %d values that are not finite on one side or both", o.grader.leftOut)
	}
	return warnings
}

// hasBlindThreshold reports whether the decisions are sides of 0.5, for values to which that means nothing.
func (o *outputDiff) hasBlindThreshold() bool {
	return o.decides() && o.Old.width == 1 && o.checkThreshold() != nil
}
