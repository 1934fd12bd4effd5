package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// class is one of the largest values in a row of an output.
type class struct {
	Row   int     `json:"row"`
	Index int     `json:"index"`
	Label string  `json:"label"`
	Value float64 `json:"value"`
}

// readLabels takes one label a line. Blank lines count for nothing.
func readLabels(path string) (labels []string, err error) {
	data, err := files.Read(path, limits.LabelBytes)
	if err == nil {
		labels, err = parseLabels(string(files.Text(data)))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return labels, nil
}

func parseLabels(text string) (labels []string, err error) {
	if strings.ContainsRune(text, 0) {
		return nil, errors.New("it is not text in UTF-8; save it as that, with a label on each line")
	}
	isLineEnd := func(r rune) bool { return r == '\n' || r == '\r' }
	for line := range strings.FieldsFuncSeq(text, isLineEnd) {
		label := strings.Trim(strings.TrimSpace(line), "\ufeff\u200b\x1a") // marks that editors leave, and nobody sees
		if label != "" {
			labels = append(labels, label)
		}
	}
	if len(labels) == 0 {
		return nil, errors.New("it is empty; write a label on each line")
	}
	return labels, nil
}

// largest gives the indices of the largest values, the first of equal ones first.
func largest(values []float64, most int) (best []int) {
	for i, x := range values {
		at := len(best)
		for at > 0 && x > values[best[at-1]] {
			at--
		}
		if at < most {
			best = slices.Insert(best[:min(len(best), most-1)], at, i)
		}
	}
	return best
}

// label names the top classes of each output that has as many as there are labels.
func (j *job) label(outputs []*tensor.Tensor) error {
	labels, classes, named := j.labelNames, 0, false
	garbled := slices.IndexFunc(labels, func(label string) bool { return strings.ContainsRune(label, utf8.RuneError) })
	if garbled >= 0 {
		j.say("warning: %s: the label %q is not in UTF-8; save the file as that", j.labels, labels[garbled])
	}
	for i, t := range outputs {
		t = realValues(t, j.report.Outputs[i].Scale, j.report.Outputs[i].ZeroPoint)
		shape := t.Shape()
		if len(shape) == 0 || !tensors.IsFloat(t.DType()) || tensors.Len(t) == 0 {
			continue
		}
		count := shape[len(shape)-1]
		classes = max(classes, count)
		if count != len(labels)+j.labelOffset {
			continue
		}
		named = true
		for row, values := range slices.Collect(slices.Chunk(tensors.Floats(t), count)) {
			for _, index := range largest(values, j.top) {
				c := class{row, index, "(no label)", max(min(values[index], math.MaxFloat32), -math.MaxFloat32)}
				if index >= j.labelOffset {
					c.Label = labels[index-j.labelOffset]
				}
				if c.Value == c.Value { // JSON has no NaN
					j.report.Outputs[i].Top = append(j.report.Outputs[i].Top, c)
				}
			}
		}
	}
	if !named {
		return j.labelsDoNotFit(classes)
	}
	return nil
}

func (j *job) labelsDoNotFit(classes int) error {
	count := len(j.labelNames)
	if classes == 0 {
		return fmt.Errorf("%s: the model has no output of scores to label; leave out --labels", j.labels)
	}
	var advice string
	switch {
	case count > classes:
		advice = fmt.Sprintf("remove each line that is no label, such as a title (the first is %.80q)", j.labelNames[0])
	case count == classes:
		advice = "leave out --label-offset"
	default:
		advice = fmt.Sprintf("if the first label is that of class %d, give --label-offset %[1]d; "+
			"if not, write one label on each line, and leave none blank", classes-count)
	}
	return fmt.Errorf("%s has %d labels, and the model %d classes; %s", j.labels, count, classes, advice)
}
