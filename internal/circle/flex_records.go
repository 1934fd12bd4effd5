package circle

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
)

func init() {
	addFlexRows(
		flexWith(ops.StringFormat{}, "StringFormat", carryStringFormat),
		flexWith(ops.DecodeCSV{}, "DecodeCSV", carryDecodeCSV),
	)
}

func carryStringFormat(a attributes, op *ops.StringFormat) {
	a.columnTypes("T", 0, len(a.inputs))
	a.text("template", &op.Template)
	a.text("placeholder", &op.Placeholder)
	a.integer("summarize", &op.Ends)
}

func carryDecodeCSV(a attributes, op *ops.DecodeCSV) {
	a.columnTypes("OUT_TYPE", 1, len(a.inputs)-1)
	a.text("field_delim", &op.Delimiter)
	a.flag("use_quote_delim", &op.Quotes)
	a.text("na_value", &op.Missing)
	columns := tensors.Cast[int64](op.Columns)
	carryList(a, "select_cols", &columns)
	op.Columns = tensors.Cast[int](columns)
}
