package ops

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Custom is a node of TensorFlow that is kept as it is: because we lack its op,
// or because it reads a value whose rank is known only in a run.
type Custom struct {
	// Def has the op and its attributes.
	Def *tfproto.NodeDef
	// Results are the declared types. Where Unranked says so, only the element type is known, and the shape is OpenRank.
	Results  []ir.Type
	Unranked []bool
	// Target and Everywhere say how to place the op in a run, if it is one of ours. Without a target it stays on the CPU.
	Target     string
	Everywhere bool
}

// OpenRank stands for a shape of unknown rank. Only a Custom, or the user, reads such a value.
var OpenRank = tensor.Shape{tensor.Unknown}

func (op Custom) Name() string { return op.Def.GetOp() }

func (op Custom) Infer([]*ir.Value) ([]ir.Type, error) { return op.Results, nil }

// IsUnranked reports whether a value's rank is known only in a run.
func IsUnranked(v *ir.Value) bool {
	if v.Node == nil {
		return false
	}
	op, _ := v.Node.Op.(Custom)
	for i, unranked := range op.Unranked {
		if v.Node.Outputs[i] == v {
			return unranked
		}
	}
	return false
}
