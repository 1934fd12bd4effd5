package circle

import (
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// tensorNames gives the names of each of a node's results for its note, or nil if none has any.
func tensorNames(node *ir.Node) [][]string {
	if !slices.ContainsFunc(node.Outputs, func(v *ir.Value) bool { return len(v.Names) > 0 }) {
		return nil
	}
	names := make([][]string, len(node.Outputs))
	for i, v := range node.Outputs {
		names[i] = append([]string{}, v.Names...)
	}
	return names
}

// restoreTensorNames undoes tensorNames.
func restoreTensorNames(node *ir.Node, names [][]string) {
	requireIntact(len(names) == 0 || len(names) == len(node.Outputs))
	for i, own := range names {
		node.Outputs[i].Names = own
	}
}

// nameTensor gives a result of another tool's operator the name that the file has for it.
func (c *foreignCall) nameTensor(index int) {
	result := c.results[index]
	name := strings.TrimSuffix(string(c.graph.tensors[index].name), ":0")
	if result.Err != nil || result.Value == nil || name == "" {
		return
	}
	v := result.Value
	if source := quantizedSource(v); source != nil && c.graph.tensors[index].quantization != nil {
		v = source
	}
	c.NameTensor(v, c.settings.Prefix+name)
}
