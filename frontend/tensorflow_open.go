package frontend

import (
	"errors"
	"io/fs"

	"github.com/tf2nnpkg/tf2nnpkg/frontend/internal/graphdef"
	"github.com/tf2nnpkg/tf2nnpkg/frontend/internal/importer"
	"github.com/tf2nnpkg/tf2nnpkg/frontend/internal/savedmodel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
)

func openGraphDef(location Location) (Model, error) {
	bigEndian, err := location.bigEndianParts()
	if err != nil {
		return nil, err
	}
	contents, err := location.loadGraphFile()
	if errors.Is(err, files.ErrFolder) {
		err = fault.Errorf(fault.ErrOption, "%w; if it is a SavedModel, say so", err)
		return nil, fault.Advise(err, fault.SavedModel.To(location.Path))
	}
	if fault.KindOf(err) != nil { // the file was found, and is refused
		return nil, err
	}
	if err != nil && location.Formats != GraphDef {
		return nil, fault.Errorf(fault.ErrOption, "%w; check the path of the model", err)
	}
	if err != nil {
		return nil, unreadable(err, "graph", fault.GraphDef.To("FILE"))
	}
	location.Digests.AddWhole(contents)
	graph, err := decode(contents.Data, bigEndian)
	if err != nil {
		return nil, errors.Join(err, contents.Close())
	}
	return &tensorFlowModel{graph: graph, declarations: importer.NewDeclarations(graph), memory: contents}, nil
}

// unreadable is the error for a path that does not lead to a model.
func unreadable(cause error, what string, advice fault.Advice) error {
	return fault.Advise(fault.Errorf(fault.ErrOption, "%w; check the path of the %s", cause, what), advice)
}

// loadGraphFile reads a file, or a pipe, that may hold a GraphDef.
func (l Location) loadGraphFile() (*files.Contents, error) {
	file, err := l.file()
	if err != nil {
		return nil, files.Cause(err)
	}
	defer file.Close()
	return files.LoadReader(file, limits.GraphBytes, graphdef.CheckHead)
}

// bigEndianParts is nil if the caller has not said which parts are big-endian.
func (l Location) bigEndianParts() (*graphdef.Parts, error) {
	if l.BigEndian == "" {
		return nil, nil //nolint:nilnil // The model must then show it.
	}
	parts, err := graphdef.ParseParts(l.BigEndian)
	return &parts, err
}

// decode reads a GraphDef whose big-endian parts are given. If that is nil, it must seem to have none.
func decode(data []byte, bigEndian *graphdef.Parts) (*tfproto.GraphDef, error) {
	graph, err := graphdef.Decode(data)
	if err != nil {
		return nil, err
	}
	if bigEndian == nil {
		return graph, graphdef.CheckByteOrder(graph)
	}
	graphdef.Mend(graph, *bigEndian)
	return graph, nil
}

func openSavedModel(location Location) (Model, error) {
	bigEndian, err := location.bigEndianParts()
	if err != nil {
		return nil, err
	}
	folder, err := location.savedModelFolder()
	if err != nil {
		return nil, err
	}
	saved, err := savedmodel.Open(folder, location.Path, savedmodel.Choice{
		Tags:      location.Tags,
		Signature: location.Signature,
		BigEndian: bigEndian,
	})
	if err != nil {
		return nil, err
	}
	return &tensorFlowModel{
		graph:        saved.Graph,
		declarations: importer.NewDeclarations(saved.Graph),
		inputs:       saved.Inputs,
		outputs:      saved.Outputs,
		hasSignature: true,
		initOp:       saved.InitOp,
		readAsset:    saved.ReadAsset,
		memory:       saved,
	}, nil
}

func (l Location) savedModelFolder() (fs.FS, error) {
	info, err := l.stat()
	if err != nil {
		return nil, unreadable(files.Cause(err), "SavedModel", fault.SavedModel.To("FOLDER"))
	}
	if !info.IsDir() {
		return nil, l.notAFolder()
	}
	return l.folder()
}

// notAFolder says what a file is, if it is one of the kinds that people bring in place of a SavedModel.
func (l Location) notAFolder() error {
	contents, err := l.loadGraphFile()
	if err != nil {
		return fault.Mark(fault.ErrOption, err)
	}
	defer contents.Close()
	if _, err := graphdef.Decode(contents.Data); err != nil {
		return err
	}
	err = fault.Errorf(fault.ErrOption, "it is a frozen GraphDef; give it as that, and not as a SavedModel")
	return fault.Advise(err, fault.GraphDef.To(l.Path))
}
