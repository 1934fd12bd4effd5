package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/feed"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/table"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// truthTable reads a truth from a table of numbers, or from one column of text.
type truthTable struct {
	kind   feed.Kind
	output infer.Info
	// column is that of --truth-column, or "".
	column string
	labels []string
	note   func(text string)
}

func (t truthTable) read(file io.Reader) (*tensor.Tensor, error) {
	contents, err := files.LoadReader(file, limits.TensorBytes, anyStart)
	if err != nil {
		return nil, err
	}
	defer contents.Close()
	data := contents.Data
	name := cmp.Or(t.column, t.output.Name)
	switch {
	case table.NamesColumns(data, []string{name}, 1):
		return namedColumn(data, name)
	case t.column != "":
		return nil, fmt.Errorf("it has no column %q; give --truth-column a name from its header", name)
	}
	texts, err := feed.ExpectedTable(bytes.NewReader(data), t.kind, feed.Port{DType: tensor.String}, t.note)
	if t.output.DType == tensor.String && err != nil {
		return nil, err
	}
	if err == nil && t.isText(texts) {
		return t.withoutHeader(texts), nil
	}
	return feed.ExpectedTable(bytes.NewReader(data), t.kind, feed.Port{DType: tensor.Float64}, t.note)
}

func namedColumn(data []byte, name string) (*tensor.Tensor, error) {
	sheet, err := table.DecodeSheet(data, []string{name})
	if err != nil {
		return nil, err
	}
	column, err := sheet.Column(name)
	if err != nil {
		return nil, err
	}
	return sheet.Strings(column)
}

// isText reports whether the table is to be read as text. Its last cell tells, since that is no header.
func (t truthTable) isText(texts *tensor.Tensor) bool {
	count := tensors.Len(texts)
	if count == 0 || t.output.DType == tensor.String {
		return true
	}
	last := strings.TrimSpace(string(tensors.StringAt(texts, count-1)))
	startsAsNumber := last == "" || strings.ContainsAny(last[:1], "0123456789+-.")
	return widthOf(texts) == 1 && (!startsAsNumber || slices.Contains(t.labels, last))
}

// withoutHeader never goes by the number of rows, or else a truth that has one too many would pass, shifted by a row.
func (t truthTable) withoutHeader(texts *tensor.Tensor) *tensor.Tensor {
	if tensors.Len(texts) == 0 {
		return texts
	}
	first := strings.TrimSpace(string(tensors.StringAt(texts, 0)))
	_, isAnswer := numberOf(first, t.labels)
	if t.output.DType == tensor.String && t.labels == nil {
		isAnswer = !slices.Contains([]string{"label", "class", "truth", "target"}, strings.ToLower(first))
	}
	if isAnswer {
		return texts
	}
	t.note(fmt.Sprintf("took the first line, %q, for a header", first))
	return tensors.Narrow(texts, 0, 1, texts.Shape()[0]-1)
}
