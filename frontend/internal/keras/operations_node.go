package keras

import (
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	tensorflow "github.com/tf2nnpkg/tf2nnpkg/frontend/internal/importer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Up to TensorFlow 2.3, each op that a model applies to a layer's result becomes a layer that holds its NodeDef.

func init() {
	define("TensorFlowOpLayer", nodeLayer)
}

func nodeLayer(l *layer) forward {
	l.autocast = false
	node := l.nodeDef()
	definition, err := node.Definition()
	build.Check(err)
	constants := l.nodeConstants()
	return func(c *call) []signal {
		var inputs []compose.Result
		for _, x := range c.inputs() {
			inputs = append(inputs, compose.Result{Value: x.Value})
		}
		for _, position := range slices.Sorted(maps.Keys(constants)) {
			if position > len(inputs) {
				damaged("it has a constant for input %d, and only %d inputs before it", position, len(inputs))
			}
			value := constants[position]
			inputs = slices.Insert(inputs, position, compose.Result{Value: c.literal(value, constantType(node, value))})
		}
		op := tensorflow.Op{Def: definition, Inputs: inputs, ID: l}
		results, warnings, err := tensorflow.ImportKnownOp(c.Builder, op)
		if err != nil {
			refuse("its op %q (%v)", node.GetOp(), err)
		}
		if len(warnings) > 0 {
			refuse("its op %q (%s)", node.GetOp(), warnings[0])
		}
		var signals []signal
		for _, result := range results {
			signals = append(signals, signal{Value: result.Must()})
		}
		return signals
	}
}

// nodeDef reads the node, which is either a dictionary or its encoding.
func (l *layer) nodeDef() *tfproto.NodeDef {
	node := &tfproto.NodeDef{}
	var err error
	if encoded, isText := l.raw("node_def").(string); isText {
		err = proto.Unmarshal([]byte(encoded), node)
	} else {
		err = nodeOfFields(argumentsOf(l.raw("node_def")).values, node)
	}
	if err != nil {
		damaged("its argument \"node_def\" is no node of TensorFlow: %w", err)
	}
	return node
}

// nodeOfFields leaves out the fields that only tell where the node once was.
func nodeOfFields(fields object, node *tfproto.NodeDef) error {
	text, err := json.Marshal(object{"name": fields["name"], "op": fields["op"], "attr": fields["attr"]})
	if err != nil {
		return err
	}
	return protojson.Unmarshal(text, node)
}

// nodeConstants gives the inputs that are constants, by their positions.
func (l *layer) nodeConstants() map[int]any {
	constants := map[int]any{}
	if !l.has("constants") {
		return constants
	}
	for key, value := range argumentsOf(l.raw("constants")).values {
		position, err := strconv.Atoi(key)
		if err != nil || position < 0 {
			l.wrongType("constants", "a dictionary whose keys are positions")
		}
		constants[position] = value
	}
	return constants
}

// constantType gives floats the precision of their node, which the file does not keep with them. Others get 0.
func constantType(node *tfproto.NodeDef, value any) tensor.DType {
	dtype, err := node.GetAttr()["T"].GetType().DType()
	if err == nil && tensors.IsFloat(dtype) && literalType(flatten(plain(value))) == tensor.Float32 {
		return dtype
	}
	return 0
}
