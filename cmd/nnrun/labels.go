package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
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
	err = withFile(path, func(data []byte) error {
		for line := range strings.FieldsFuncSeq(string(files.Text(data)), func(r rune) bool { return r == '\n' || r == '\r' }) {
			if line = strings.TrimSpace(line); line != "" {
				labels = append(labels, line)
			}
		}
		if len(labels) == 0 {
			return errors.New("it is empty; write a label on each line")
		}
		return nil
	})
	return labels, err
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
	for i, t := range outputs {
		shape := t.Shape()
		if len(shape) == 0 || !tensors.IsFloat(t.DType()) || tensors.Len(t) == 0 {
			continue
		}
		count := shape[len(shape)-1]
		if classes = max(classes, count); count != len(labels)+j.labelOffset {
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
		return fmt.Errorf("%s has %d labels, and the model %d classes; if the first label is that of class %d, give --label-offset %[4]d",
			j.labels, len(labels), classes, classes-len(labels))
	}
	return nil
}
