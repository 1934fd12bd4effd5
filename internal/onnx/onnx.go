// Package onnx recognises ONNX models, which nothing here reads, so that each reader refuses one in the same words.
package onnx

import (
	"io"
	"os"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
)

// ErrModel says what the owner of an ONNX model can do.
var ErrModel = fault.Errorf(fault.ErrUnsupported, "it is an ONNX model, and ONNX is not supported. "+
	"If it was made from a TensorFlow, Keras or TensorFlow Lite model, give that model. "+
	"If not, convert it to one with a tool such as onnx2tf, or compile it for NNPA with IBM's zDLC, which reads ONNX")

// The fields of ONNX's ModelProto that every model has.
const (
	versionField = 1
	graphField   = 7
)

// headBytes is far more than the names and the description that come before a model's graph.
const headBytes = 1 << 20

// IsModel looks for a message that starts with a version, where a GraphDef has a node, and that has ONNX's graph,
// which a SavedModel lacks. The graph need not be whole, so the start of a file is enough.
func IsModel(head []byte) bool {
	number, kind, _ := protowire.ConsumeTag(head)
	if number != versionField || kind != protowire.VarintType {
		return false
	}
	for {
		number, kind, _ = protowire.ConsumeTag(head)
		if number == graphField && kind == protowire.BytesType {
			return true
		}
		_, _, length := protowire.ConsumeField(head)
		if length < 0 {
			return false
		}
		head = head[length:]
	}
}

// IsFile is IsModel for a regular file.
func IsFile(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, headBytes))
	return err == nil && IsModel(head)
}
