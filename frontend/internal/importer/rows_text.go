package importer

import (
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// textRows has the ops that make a string or a number of each string, and the reverse.
func textRows(t table) {
	t.one("AsString", func(n *node) *ir.Value {
		op := ops.AsString{
			Precision:  n.integer("precision", -1),
			Width:      n.integer("width", -1),
			Scientific: n.flag("scientific", false),
			Shortest:   n.flag("shortest", false),
			Fill:       n.text("fill", ""),
		}
		return n.One(op, n.in(0))
	})
	t.one("StringFormat", importStringFormat)
	t.many("DecodeCSV", importDecodeCSV)
	t.one("StringLength", func(n *node) *ir.Value {
		return n.One(ops.StringLength{Characters: n.countsCharacters()}, n.in(0))
	})
	t.one("StringToNumber", func(n *node) *ir.Value {
		return n.One(ops.StringToNumber{To: n.dtype("out_type", tensor.Float32)}, n.in(0))
	})
	for name, upper := range map[string]bool{"StringLower": false, "StringUpper": true} {
		t.one(name, func(n *node) *ir.Value {
			return n.One(ops.StringCase{Upper: upper, Unicode: n.choice("encoding", "", "utf-8") != ""}, n.in(0))
		})
	}
	t.one("StringStrip", func(n *node) *ir.Value { return n.One(ops.StringStrip{}, n.in(0)) })
	t.one("Substr", func(n *node) *ir.Value {
		return n.One(ops.Substr{Characters: n.countsCharacters()}, n.in(0), n.in(1), n.in(2))
	})
	t.one("EncodeBase64", func(n *node) *ir.Value {
		return n.One(ops.EncodeBase64{Pad: n.flag("pad", false)}, n.in(0))
	})
	regexRows(t)
	tokenRows(t)
	unicodeRows(t)
	raggedRows(t)
	bincountRows(t)
}

func regexRows(t table) {
	replace := func(n *node, pattern, rewrite *ir.Value) *ir.Value {
		return n.One(ops.RegexReplace{Global: n.flag("replace_global", true)}, n.in(0), pattern, rewrite)
	}
	t.one("RegexReplace", func(n *node) *ir.Value { return replace(n, n.in(1), n.in(2)) })
	t.one("StaticRegexReplace", func(n *node) *ir.Value {
		return replace(n, n.Word(n.text("pattern", "")), n.Word(n.text("rewrite", "")))
	})
	t.one("RegexFullMatch", func(n *node) *ir.Value { return n.One(ops.RegexFullMatch{}, n.in(0), n.in(1)) })
	t.one("StaticRegexFullMatch", func(n *node) *ir.Value {
		return n.One(ops.RegexFullMatch{}, n.in(0), n.Word(n.text("pattern", "")))
	})
}

// tokenRows has the ops that cut strings into tokens, and that join them.
func tokenRows(t table) {
	t.many("StringSplit", func(n *node) []*ir.Value {
		return n.Op(ops.StringSplit{SkipEmpty: n.flag("skip_empty", true)}, n.in(0), n.in(1))
	})
	t.many("StringSplitV2", func(n *node) []*ir.Value {
		return n.Op(ops.StringSplitAt{MaxCuts: n.integer("maxsplit", -1)}, n.in(0), n.in(1))
	})
	t.one("StringJoin", func(n *node) *ir.Value { return n.StringJoin(n.text("separator", ""), n.all(0, 0)...) })
	t.one("ReduceJoin", func(n *node) *ir.Value {
		return n.ReduceJoin(n.in(0), n.text("separator", ""), n.flag("keep_dims", false), n.fixedInts(1, "axes")...)
	})
	t.one("UnsortedSegmentJoin", func(n *node) *ir.Value {
		return n.One(ops.SegmentJoin{Separator: n.text("separator", "")}, n.in(0), n.in(1), n.in(2))
	})
	t.many("StringNGrams", func(n *node) []*ir.Value {
		op := ops.NGrams{
			Widths:    n.integers("ngram_widths"),
			Separator: n.text("separator", ""),
			LeftPad:   n.text("left_pad", ""),
			RightPad:  n.text("right_pad", ""),
			PadWidth:  n.integer("pad_width", 0),
			KeepShort: n.flag("preserve_short_sequences", false),
		}
		return n.Op(op, n.in(0), n.in(1))
	})
}

// unicodeRows has the ops between strings and code points. They take only UTF-8.
func unicodeRows(t table) {
	malformed := func(n *node) ops.Malformed {
		return ops.Malformed{Policy: n.text("errors", "replace"), Replacement: n.integer("replacement_char", '\uFFFD')}
	}
	decode := func(n *node) []*ir.Value {
		n.choice("input_encoding", "UTF-8", "utf-8", "UTF8", "utf8")
		op := ops.UnicodeDecode{Malformed: malformed(n), ReplaceControls: n.flag("replace_control_characters", false)}
		results := n.Op(op, n.in(0))
		splitType := n.dtype("Tsplits", tensor.Int64)
		return []*ir.Value{n.Cast(results[0], splitType), results[1], results[2]}
	}
	t.many("UnicodeDecodeWithOffsets", decode)
	t.many("UnicodeDecode", func(n *node) []*ir.Value { return decode(n)[:2] })
	t.one("UnicodeEncode", func(n *node) *ir.Value {
		n.choice("output_encoding", "UTF-8")
		return n.One(ops.UnicodeEncode{Malformed: malformed(n)}, n.in(0), n.in(1))
	})
	t.one("UnicodeTranscode", func(n *node) *ir.Value {
		n.choice("output_encoding", "UTF-8")
		decoded := decode(n)
		asDecoded := ops.UnicodeEncode{Malformed: ops.Malformed{Policy: "ignore"}}
		return n.ReshapeTo(n.One(asDecoded, decoded[1], decoded[0]), n.Sizes(n.in(0))...)
	})
}

func (n *node) countsCharacters() bool { return n.choice("unit", "BYTE", "UTF8_CHAR") != "BYTE" }

func importStringFormat(n *node) *ir.Value {
	const defaultEnds = 3
	op := ops.StringFormat{
		Template:    n.text("template", "%s"),
		Placeholder: n.text("placeholder", "%s"),
		Ends:        n.integer("summarize", defaultEnds),
	}
	if len(n.inputs) == 0 && !strings.Contains(op.Template, op.Placeholder) {
		return n.Word(op.Template)
	}
	return n.One(op, n.all(0, 0)...)
}

func importDecodeCSV(n *node) []*ir.Value {
	n.skip("OUT_TYPE") // the defaults have these types
	op := ops.DecodeCSV{
		Delimiter: n.text("field_delim", ","),
		Quotes:    n.flag("use_quote_delim", true),
		Missing:   n.text("na_value", ""),
		Columns:   n.integers("select_cols"),
	}
	return n.Op(op, n.all(0, 0)...)
}
