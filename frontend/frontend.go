// Package frontend reads a model of any format that we take, and turns it into the IR.
//
// Open chooses the format by the content of a file or a folder, and gives a Model. Place imports a Model and makes it
// ready to be written or run, and Load does both.
package frontend

import (
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
)

// Format is a kind of model. Several are joined with |.
type Format uint

// The formats.
const (
	// GraphDef is a frozen TensorFlow graph, binary or text.
	GraphDef Format = 1 << iota
	// SavedModel is the folder that TensorFlow exports.
	SavedModel
	// Package is an nnpackage, as a folder or a zip archive, or a bare circle or TensorFlow Lite model.
	// We or another tool may have written it.
	Package
	// Keras is a .keras or .h5 file.
	Keras
	// Lite is a TensorFlow Lite file, of which a part can be chosen. As a Package it is taken whole.
	Lite

	// Source stands for all the formats that are compiled.
	Source = GraphDef | SavedModel | Keras | Lite
)

// reader is the frontend of one format.
type reader struct {
	format Format
	// recognises reports whether the content looks like this format. It need not be whole.
	recognises func(content) bool
	// open reads a model. If that is not of this format, the error says what it is. It names the path.
	open func(Location) (Model, error)
}

// readers has a row for each format. The first that recognises a model reads it, so the formats with the surest
// signs come first: a GraphDef has no sign at all, and any folder may be a SavedModel that lacks a file.
var readers = []reader{
	{format: Keras, recognises: isKeras, open: blaming(openKeras)},
	{format: Package, recognises: isPackage, open: openPackage},
	{format: Lite, recognises: isLite, open: blaming(openLite)},
	{format: SavedModel, recognises: content.isFolder, open: blaming(openSavedModel)},
	{format: GraphDef, recognises: content.isFile, open: blaming(openGraphDef)},
}

// Open reads a model. Its errors name the path.
func Open(location Location) (Model, error) {
	accepted := location.accepted()
	if len(accepted) == 0 {
		return nil, location.blame(fault.Errorf(fault.ErrOption, "no format is given to read it in"))
	}
	chosen := choose(accepted, location)
	if len(accepted) > 1 {
		if err := location.checkChoices(chosen.format); err != nil {
			return nil, location.blame(err)
		}
	}
	return chosen.open(location)
}

// NeedsCompiling reports whether a path shows the signs of a SavedModel or of a Keras file.
// A TensorFlow Lite file also runs as it is, and a frozen graph has no signs.
func NeedsCompiling(path string) bool {
	found := Location{Path: path}.content()
	first := slices.IndexFunc(readers, func(r reader) bool { return r.recognises(found) })
	if readers[first].format == SavedModel {
		return found.holds("saved_model.pb") || found.holds("saved_model.pbtxt")
	}
	return readers[first].format == Keras
}

// IsPackage reports whether a path shows the signs of a package or a circle file, and not of a model to compile.
func IsPackage(path string) bool {
	found := Location{Path: path}.content()
	return isPackage(found) && !isLite(found) && !isKeras(found)
}

// choose gives the first reader that recognises a model, and else the last, whose error then says what is wrong.
func choose(accepted []reader, location Location) reader {
	if len(accepted) == 1 {
		return accepted[0]
	}
	found := location.content()
	for _, r := range accepted {
		if r.recognises(found) {
			return r
		}
	}
	return accepted[len(accepted)-1]
}

// blaming makes the errors of a function that opens a model name its path.
func blaming(open func(Location) (Model, error)) func(Location) (Model, error) {
	return func(location Location) (Model, error) {
		model, err := open(location)
		return model, location.blame(err)
	}
}

// blame starts an error with the model's path, if it has one.
func (l Location) blame(err error) error {
	if err == nil || l.Path == "" {
		return err
	}
	return fmt.Errorf("%s: %w", l.Path, err)
}
