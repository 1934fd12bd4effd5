package circle

import (
	"encoding/json"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

const (
	// notesName is the name of our entry among a model's metadata.
	notesName = "tf2nnpkg"
	// notesVersion changes only if an older release would misread the entry. docs/package-format.md describes it.
	notesVersion = 1
)

// notes is what circle itself cannot say of a model.
type notes struct {
	Version int    `json:"version"`
	Target  string `json:"target"`
	// Reasons holds each reason once.
	Reasons []string `json:"reasons"`
	// Graphs has a note for each op of each subgraph.
	Graphs [][]note `json:"graphs"`
}

// note is about one op, which is one operator or several in a row.
type note struct {
	Operators int         `json:"operators"`
	Device    ir.Device   `json:"device"`
	Reason    int         `json:"reason"`
	Sources   []string    `json:"sources,omitempty"`
	Composite *composite  `json:"composite,omitempty"`
	Custom    *customNote `json:"custom,omitempty"`
}

// composite is the op that a run of operators spells.
type composite struct {
	Op      string          `json:"op"`
	Fields  json.RawMessage `json:"fields"`
	Inputs  []int32         `json:"inputs"`
	Outputs []int32         `json:"outputs"`
}

func decodeAs[T ir.Op](fields []byte) (ir.Op, error) {
	var op T
	err := json.Unmarshal(fields, &op)
	return op, err
}

// composites lists the ops that spell may replace, by the name of their Go type.
var composites = map[string]func([]byte) (ir.Op, error){
	"Unary": decodeAs[ops.Unary], "Binary": decodeAs[ops.Binary], "Select": decodeAs[ops.Select],
	"ScaleShift": decodeAs[ops.ScaleShift], "LayerNorm": decodeAs[ops.LayerNorm], "Recurrent": decodeAs[ops.Recurrent],
	"Conv": decodeAs[ops.Conv], "Depthwise": decodeAs[ops.Depthwise], "MatMul": decodeAs[ops.MatMul], "Reduce": decodeAs[ops.Reduce],
	"Transpose": decodeAs[ops.Transpose], "StridedSlice": decodeAs[ops.StridedSlice], "Concat": decodeAs[ops.Concat],
	"Tile": decodeAs[ops.Tile], "BroadcastTo": decodeAs[ops.BroadcastTo],
	"Slice": decodeAs[ops.Slice], "Gather": decodeAs[ops.Gather], "Pad": decodeAs[ops.Pad], "Update": decodeAs[ops.Update],
}
