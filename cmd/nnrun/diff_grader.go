package main

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// twoClasses is the number of classes that one score chooses from.
const twoClasses = 2

// grader holds both sides' values of an output against the truth.
type grader struct {
	truth  *truth
	output *outputDiff
	// The old side's come first.
	classifiers [2]accuracy.Classifier
	regressors  [2]accuracy.Regressor
	// isOneHot is nil until the first row has shown how many classes there are.
	isOneHot *bool
	// usesThreshold says that some decision was a score's side of the threshold.
	usesThreshold bool
	// classes has the true classes that have come up.
	classes map[any]bool
	// graded counts rows, and leftOut the values of a regression that are not finite.
	graded, leftOut int
}

func newGrader(t *truth, output *outputDiff) *grader {
	g := &grader{truth: t, output: output, classes: map[any]bool{}}
	for side := range g.classifiers {
		g.classifiers[side].Threshold = output.threshold
	}
	return g
}

func (g *grader) add(row int, was, is *tensor.Tensor) error {
	if row >= g.truth.rows() {
		return nil // checkLength tells, once the rows are counted
	}
	g.graded++
	if g.output.Task == regression {
		return g.addValues(row, was, is)
	}
	for side, result := range []*tensor.Tensor{was, is} {
		err := g.addDecisions(&g.classifiers[side], row, result)
		if err != nil {
			return err
		}
	}
	return nil
}

func (g *grader) answers(row int) []float64 {
	width := g.truth.width()
	return g.truth.numbers[row*width:][:width]
}

func (g *grader) misfit(result *tensor.Tensor) error {
	advice := "give the class, or 0 or 1 for each score"
	if g.output.Task == regression {
		advice = "give a value for each of the output's"
	}
	return fmt.Errorf("%s has %s in a row, and a row of output %q is %v; for a %s, %s, "+
		"or pick one column of a table with --truth-column",
		g.truth.file, english.Plural(g.truth.width(), "value", ""), g.output.Name, result, g.output.Task, advice)
}

func (g *grader) addValues(row int, was, is *tensor.Tensor) error {
	for _, result := range []*tensor.Tensor{was, is} {
		if result.DType() == tensor.String {
			return fmt.Errorf("output %q is text, and no regression; leave out --task", g.output.Name)
		}
		if tensors.Len(result) != g.truth.width() {
			return g.misfit(result)
		}
	}
	oldValues := tensors.Floats(was)
	newValues := tensors.Floats(is)
	for i, answer := range g.answers(row) {
		if !accuracy.IsFinite(oldValues[i]) || !accuracy.IsFinite(newValues[i]) {
			g.leftOut++
			continue
		}
		g.regressors[0].Add(oldValues[i], answer)
		g.regressors[1].Add(newValues[i], answer)
	}
	return nil
}

func (g *grader) addDecisions(c *accuracy.Classifier, row int, result *tensor.Tensor) error {
	count := tensors.Len(result)
	width := widthOf(result)
	hasAnswerForEach := count == g.truth.width()
	isText := result.DType() == tensor.String
	switch {
	case isText != (g.truth.numbers == nil):
		return fmt.Errorf("output %q is text on one side only", g.output.Name)
	case tensors.IsFloat(result.DType()) && count == g.truth.width()*width:
		return g.addScores(c, row, tensors.Floats(result), g.answers(row))
	case !hasAnswerForEach:
		return g.misfit(result)
	case isText:
		for i, text := range tensors.EachString(result) {
			answer := tensors.StringAt(g.truth.array, row*count+i)
			g.classes[string(answer)] = true
			c.AddVerdict(bytes.Equal(text, answer))
		}
	case tensors.IsInteger(result.DType()):
		for i, class := range tensors.Floats(result) {
			answer := g.answers(row)[i]
			g.classes[answer] = true
			c.AddVerdict(class == answer)
		}
	case result.DType() != tensor.Bool && g.meansOneClass(width):
		return g.addScores(c, row, tensors.Floats(result), hotClasses(g.answers(row), width))
	default:
		return g.addScores(c, row, tensors.Floats(result), g.answers(row))
	}
	return nil
}

// meansOneClass reports whether a truth with a value for each score is one-hot, and not a yes or no for each.
func (g *grader) meansOneClass(width int) bool {
	if g.isOneHot == nil {
		g.isOneHot = new(hotClasses(g.truth.numbers, width) != nil)
	}
	return *g.isOneHot && (g.output.threshold == nil || width == twoClasses)
}

// hotClasses gives the place of the 1 in each stretch of marks, or nil if one is not a single 1 among zeros.
func hotClasses(marks []float64, width int) (classes []float64) {
	for stretch := range slices.Chunk(marks, width) {
		class := slices.Index(stretch, 1)
		for i, mark := range stretch {
			if class < 0 || i != class && mark != 0 {
				return nil
			}
		}
		classes = append(classes, float64(class))
	}
	return classes
}

// addScores gives an equal part of the scores to each class of a row.
func (g *grader) addScores(c *accuracy.Classifier, row int, scores, classes []float64) error {
	width := len(scores) / len(classes)
	choices := max(width, twoClasses)
	g.usesThreshold = g.usesThreshold || width == 1
	for i, class := range classes {
		if class < 0 || class >= float64(choices) || isFraction(class) {
			return g.strayClass(row, class, width)
		}
		g.classes[class] = true
		c.Add(scores[i*width:][:width], int(class))
	}
	return nil
}

func (g *grader) strayClass(row int, class float64, width int) error {
	advice := "number the classes from 0"
	if width == 1 {
		advice += ", or give --task regression if these are quantities"
	}
	return fmt.Errorf("%s: row %d (from 0) has the class %v, and the classes of output %q are 0 to %d; %s",
		g.truth.file, row, class, g.output.Name, max(width, twoClasses)-1, advice)
}

func (g *grader) checkLength(rows int) error {
	switch {
	case rows != g.truth.rows():
		return fmt.Errorf("%s has %s, and the inputs have %d; give the right answer for each, in the same order",
			g.truth.file, english.Plural(g.truth.rows(), "row", ""), rows)
	case g.graded != rows:
		return fmt.Errorf("output %q does not have a result for each row, so %s cannot judge it; "+
			"give the truth of another output, as NAME=FILE", g.output.Name, g.truth.file)
	}
	return nil
}

func (g *grader) hasOneClass() bool { return len(g.classes) == 1 }

func (g *grader) metrics() (before, after accuracy.Metrics) {
	if g.output.Task == regression {
		return g.regressors[0].Metrics(), g.regressors[1].Metrics()
	}
	return g.classifiers[0].Metrics(), g.classifiers[1].Metrics()
}
