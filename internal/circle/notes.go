package circle

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

const (
	// notesName is the name of our entry among a model's metadata.
	notesName = "tf2nnpkg"
	// notesVersion must rise whenever a release that ignored a new field would give another result.
	// docs/package-format.md describes the entry.
	notesVersion = 3
	// floatVersion is that of a package without quantised tensors, which earlier releases run too.
	floatVersion = 2
)

// notes is what circle itself cannot say of a model.
type notes struct {
	Version int `json:"version"`
	record.Record
	// Reasons holds each reason once.
	Reasons []string `json:"reasons"`
	// Graphs has a note for each op of each subgraph.
	Graphs [][]note `json:"graphs"`
	// Checks ties graphs of the model of checks to the subgraphs that they belong to.
	Checks []checksNote `json:"checks,omitempty"`
	// Signatures is empty for a model of one signature that has no key.
	Signatures []signatureNote `json:"signatures,omitempty"`
}

// note is about one op, which is one operator or several in a row.
type note struct {
	Operators int         `json:"operators"`
	Device    ir.Device   `json:"device"`
	Reason    int         `json:"reason"`
	Sources   []string    `json:"sources,omitempty"`
	Composite *composite  `json:"composite,omitempty"`
	Custom    *customNote `json:"custom,omitempty"`
	// Tensors has, for each result, the tensors of the source that it equals.
	Tensors [][]string `json:"tensors,omitempty"`
}

// composite is the op that a run of operators spells.
type composite struct {
	Op      string         `json:"op"`
	Fields  jsontext.Value `json:"fields"`
	Inputs  []int32        `json:"inputs"`
	Outputs []int32        `json:"outputs"`
	// Unsigned lists the inputs that are int8 constants, and that the file has as uint8.
	Unsigned []int `json:"unsigned,omitempty"`
}

func decodeAs[T ir.Op](fields []byte) (ir.Op, error) {
	var op T
	err := decodeStrictly(fields, &op)
	return op, err
}

// encodeJSON keeps the spelling that packages have always had: omitempty drops false and 0, a nil list is null,
// and a name that is not UTF-8 is mended.
func encodeJSON(value any) ([]byte, error) { return json.Marshal(value, jsonv1.DefaultOptionsV1()) }

// decodeStrictly refuses a field that this release does not know, since ignoring it could change a result.
// Letter case counts.
func decodeStrictly(text []byte, into any) error {
	// The library varies the wording of its newer errors from run to run.
	err := json.Unmarshal(text, into, json.RejectUnknownMembers(true), jsonv1.ReportErrorsWithLegacySemantics(true))
	if err != nil {
		return fault.Errorf(fault.ErrUnsupported,
			"its metadata is damaged, or is of a later release (%w); upgrade nnrun, or compile it again", err)
	}
	return nil
}

// decodeNotes reads our entry, of any version up to this release's.
func decodeNotes(text []byte) (*notes, error) {
	var head struct {
		Version int `json:"version"`
	}
	err := json.Unmarshal(text, &head)
	if err != nil || head.Version < 1 {
		return nil, errDamaged
	}
	if head.Version > notesVersion {
		return nil, fault.Errorf(fault.ErrUnsupported,
			"it is of format version %d, and this release reads up to %d; upgrade nnrun", head.Version, notesVersion)
	}
	n := &notes{}
	return n, decodeStrictly(text, n)
}

// composites lists the ops that spell may replace, by the name of their Go type.
var composites = map[string]func([]byte) (ir.Op, error){
	"ArgMax":       decodeAs[ops.ArgMax],
	"Binary":       decodeAs[ops.Binary],
	"BroadcastTo":  decodeAs[ops.BroadcastTo],
	"Check":        decodeAs[ops.Check],
	"Concat":       decodeAs[ops.Concat],
	"Conv":         decodeAs[ops.Conv],
	"Dense":        decodeAs[ops.Dense],
	"Depthwise":    decodeAs[ops.Depthwise],
	"Gather":       decodeAs[ops.Gather],
	"GatherND":     decodeAs[ops.GatherND],
	"LRN":          decodeAs[ops.LRN],
	"LayerNorm":    decodeAs[ops.LayerNorm],
	"MatMul":       decodeAs[ops.MatMul],
	"Pad":          decodeAs[ops.Pad],
	"Pool":         decodeAs[ops.Pool],
	"Quantize":     decodeAs[ops.Quantize],
	"Range":        decodeAs[ops.Range],
	"Recurrent":    decodeAs[ops.Recurrent],
	"Reduce":       decodeAs[ops.Reduce],
	"Reshape":      decodeAs[ops.Reshape],
	"ScaleShift":   decodeAs[ops.ScaleShift],
	"Scan":         decodeAs[ops.Scan],
	"Select":       decodeAs[ops.Select],
	"Slice":        decodeAs[ops.Slice],
	"Softmax":      decodeAs[ops.Softmax],
	"StridedSlice": decodeAs[ops.StridedSlice],
	"Tile":         decodeAs[ops.Tile],
	"TopK":         decodeAs[ops.TopK],
	"Transpose":    decodeAs[ops.Transpose],
	"Unary":        decodeAs[ops.Unary],
	"Update":       decodeAs[ops.Update],
}
