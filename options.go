package tf2nnpkg

import (
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Target is the machine for which a model's ops are placed. It is a string, so a setting can be assigned to it.
type Target = string

// The targets. A package runs on any machine, whatever its target.
const (
	// Z16 places on NNPA what the accelerator of an IBM z16 can do.
	Z16 Target = "z16"
	// Z17 also uses the functions that an IBM z17 adds.
	Z17 Target = "z17"
	// CPU places nothing on NNPA.
	CPU Target = "cpu"
)

// Options says what to compile, and for what.
type Options struct {
	// Model is the path of a SavedModel's folder, a .keras, .h5 or .tflite file, or a frozen graph.
	// Its content tells which. Only a frozen graph needs Info.
	Model string
	// GraphDef is a frozen graph to read in place of Model, and Info is the path of the .info file.
	GraphDef, Info string
	// SavedModel is a folder to read in place of Model.
	// Its Signature, by default serving_default, makes Info optional.
	SavedModel, Signature string
	// Signatures, in place of Signature, puts several of a SavedModel or a TensorFlow Lite file into one package.
	// The first is the default. A name in Shapes, TypicalShapes, Set or CustomOutputs is then for each signature
	// that has it, and KEY:NAME is for one. Each of Calibrate's Files must start with KEY: too.
	Signatures []string
	// AllSignatures takes every signature that the model has, with serving_default as the default.
	// The package records their keys, even if there is only one. A model without any is compiled as usual.
	AllSignatures bool
	// Tags choose among a SavedModel's graphs. By default it is the one for serving.
	Tags []string
	// A model whose outputs depend on a variable that a run changes needs one of these. With ResetState,
	// every run starts from the saved state. ExposeState adds an input and an output for each such variable.
	ResetState, ExposeState bool
	// BigEndian says which constants of a graph from IBM Z are: "all", "nodes", "functions" or "none".
	BigEndian string
	// Inputs and Outputs name tensors in place of Info. The inputs have the types and shapes that the graph declares.
	Inputs, Outputs []string
	// Output is the folder in which the package's folder is made, or, if it ends in .zip, an archive of that folder.
	// With Circle, that bare file is written in its place.
	Output, Circle string
	// Name is the package's name. By default it is that of the model's folder, or of its file without the extension.
	Name string
	// Shapes overrides the shapes of inputs, by name.
	Shapes map[string]tensor.Shape
	// TypicalShapes has the shapes, by input, that placement and the estimates are for. Open sizes stay open.
	// Without them, a model is placed for the shape of its calibration data, or else for a range of usual sizes.
	TypicalShapes map[string]tensor.Shape
	// Set pins placeholders, by name, to values such as 1 or false.
	Set map[string]string
	// Target is Z16, which is the default, Z17 or CPU.
	Target Target
	// PlaceAll takes NNPA wherever it is legal, and not only where it pays.
	PlaceAll bool
	// KeepOnCPU matches the names of the nodes that stay in float32. It is a *regexp.Regexp, or AnyOf several.
	KeepOnCPU Pattern
	// AllowCustomOps keeps the ops that we lack, for a handler or TensorFlow to run.
	AllowCustomOps bool
	// CustomOutputs declares results of those ops, by names such as node:1.
	CustomOutputs map[string]ir.Type
	// DropChecks leaves out the model's own Assert, CheckNumerics and EnsureShape.
	DropChecks bool
	// Quantize is QuantizeWeights, QuantizeInt8, or empty for a package in float32.
	Quantize QuantizeMode
	// Calibrate has real inputs, on which the error of NNPA and of int8 is measured and bounded.
	Calibrate CalibrationOptions
	// MinNNPAShare is the least share of the multiply-accumulates that must be placed on NNPA, in each signature.
	MinNNPAShare float64
	// RequireONE asks that ONE's runtime can run the package.
	RequireONE bool
	// Test has the data of the package's own test.
	Test TestOptions
	// Check does everything but write.
	Check bool
	// Digest asks for the Summary's SHA256.
	Digest bool
}
