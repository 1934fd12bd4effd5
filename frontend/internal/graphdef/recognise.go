package graphdef

import (
	"bytes"
	"errors"
	"regexp"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/onnx"
)

// headBytes is how much of a file shows whether it is text, and of which kind.
const headBytes = 1024

// otherFormat is the error for a file that may be sound, and is not a GraphDef.
func otherFormat(text string, advice ...fault.Advice) error {
	return fault.Advise(fault.Errorf(fault.ErrUnsupported, "%s", text), advice...)
}

// standIn is the error for a file that has taken the place of a graph, as a failed download does.
func standIn(text string) error { return fault.Errorf(fault.ErrDamaged, "%s", text) }

const giveAsModel = "give it as the model itself, as in `tf2nnpkg FILE -o .`"

var (
	asSavedModel = fault.SavedModel.To("FOLDER")

	// ErrSavedModel reports the saved_model.pb of a SavedModel.
	ErrSavedModel = errors.New("it is a SavedModel, whose weights lie in variables/, and not a frozen GraphDef; " +
		"give its folder as a SavedModel, which freezes it")
	errGiveItsFolder = fault.Advise(fault.Mark(fault.ErrUnsupported, ErrSavedModel), asSavedModel)

	errMetaGraph = otherFormat("it is a checkpoint's MetaGraph, which has no weights, and not a frozen GraphDef; " +
		"freeze it with freeze_graph --input_meta_graph and --input_checkpoint")
)

// flatBufferMagic is where a FlatBuffer has its identifier.
const flatBufferMagic = 4

// binaryMistakes tells files by the magic number at an offset.
var binaryMistakes = []struct {
	offset int
	magic  string
	err    error
}{
	{0, "\x89HDF", otherFormat("it is an HDF5 file, such as a Keras .h5 model; " + giveAsModel)},
	{0, "PK\x03\x04", otherFormat("it is a zip archive; unpack it, or if it is a .keras model, " + giveAsModel)},
	{0, "\x1f\x8b", otherFormat("it is compressed with gzip; unpack it first")},
	{flatBufferMagic, "TFL3", otherFormat("it is a TensorFlow Lite model; " + giveAsModel)},
	{flatBufferMagic, "CIR0", otherFormat(
		"it is a circle model, which is compiled already; give its package to nnrun")},
	{0, "\x93NUMPY", otherFormat("it is a NumPy array, and not a GraphDef")},
}

// textMistakes tells text files by their start.
var textMistakes = []struct {
	start *regexp.Regexp
	err   error
}{
	{
		regexp.MustCompile(`^version https://git-lfs`),
		standIn("it is a Git LFS pointer, and not the graph itself; fetch that with: git lfs pull"),
	},
	{regexp.MustCompile(`^\s*(saved_model_schema_version|meta_graphs)\b`), errGiveItsFolder},
	{regexp.MustCompile(`^\s*(meta_info_def|graph_def)\b`), errMetaGraph},
	{
		regexp.MustCompile(`(?i)^\s*<(!doctype|html)`),
		standIn("it is a web page, and not the graph itself; download the raw file"),
	},
	{
		regexp.MustCompile(`^\s*(input|output)\s*,`),
		otherFormat("it is an .info file; give it as that, and the graph in its place",
			fault.Info.To("FILE"), fault.GraphDef.To("GRAPH")),
	},
	{
		regexp.MustCompile(`^model_checkpoint_path`),
		otherFormat("it is a checkpoint's index, and not a frozen GraphDef; freeze the checkpoint with freeze_graph"),
	},
}

func head(data []byte) []byte { return files.Text(data[:min(len(data), headBytes)]) }

func isText(data []byte) bool { return !slices.ContainsFunc(head(data), isControl) }

// isControl reports whether a byte is a control character other than white space.
func isControl(b byte) bool { return b < '\t' || b > '\r' && b < ' ' }

// recognise refuses the files that people bring by mistake.
func recognise(data []byte) error {
	if len(data) == 0 {
		return standIn("it is empty; copy or download the graph again")
	}
	for _, mistake := range binaryMistakes {
		if bytes.HasPrefix(data[min(mistake.offset, len(data)):], []byte(mistake.magic)) {
			return mistake.err
		}
	}
	for _, mistake := range textMistakes {
		if mistake.start.Match(head(data)) {
			return mistake.err
		}
	}
	switch {
	case onnx.IsModel(data):
		return onnx.ErrModel
	case isMetaGraph(field(data, savedModelMetaGraphs)):
		return errGiveItsFolder
	case isMetaGraph(data):
		return errMetaGraph
	}
	return nil
}

var opName = regexp.MustCompile(`^\w+$`)

// isMetaGraph looks for a graph with an op in the field where a GraphDef has its functions.
func isMetaGraph(message []byte) bool {
	graph := field(message, metaGraphGraph)
	node := field(graph, graphNodes)
	return opName.Match(field(node, nodeOp))
}
