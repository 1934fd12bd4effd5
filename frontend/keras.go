package frontend

import (
	"bytes"
	"context"
	"errors"

	"github.com/tf2nnpkg/tf2nnpkg/frontend/internal/keras"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/hdf5"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
)

// kerasModel is a .keras file, the folder that one unpacks to, or an .h5 file.
type kerasModel struct {
	*keras.Model
	// memory holds the file. It is nil for a folder.
	memory *files.Contents
}

func isKeras(found content) bool {
	isArchive := found.holds(keras.ConfigFile) && found.holds(keras.WeightsFile)
	return isArchive || bytes.HasPrefix(found.head, []byte(hdf5.Signature))
}

func openKeras(location Location) (Model, error) {
	found := location.content()
	if found.isFolder() {
		model, err := keras.OpenArchive(found.folder, location.Path)
		return kerasModel{Model: model}, err
	}
	file, err := location.file()
	if err != nil {
		return nil, fault.Errorf(fault.ErrOption, "%w; check the path of the model", files.Cause(err))
	}
	contents, err := files.LoadFile(file, limits.KerasBytes)
	if err != nil {
		return nil, fault.Mark(fault.ErrDamaged, err)
	}
	location.Digests.AddWhole(contents)
	open := keras.OpenHDF5
	if found.isZip() {
		open = keras.OpenZip
	}
	model, err := open(contents.Data, location.Path)
	if err != nil {
		return nil, errors.Join(err, contents.Close())
	}
	return kerasModel{Model: model, memory: contents}, nil
}

func (m kerasModel) Close() error {
	err := m.Model.Close()
	if m.memory == nil {
		return err
	}
	return errors.Join(err, m.memory.Close())
}

func (m kerasModel) Ends(inputs, outputs []string) (Info, error) {
	ownInputs, ownOutputs := m.Names()
	if len(inputs) == 0 {
		inputs = ownInputs
	}
	if len(outputs) == 0 {
		outputs = ownOutputs
	}
	declared, err := m.Inputs(inputs)
	info := Info{Outputs: untyped(outputs)}
	for _, input := range declared {
		info.Inputs = append(info.Inputs, Endpoint(input))
	}
	return info, err
}

func (m kerasModel) Import(ctx context.Context, options Options) (Imported, error) {
	if len(options.Set) > 0 {
		return Imported{}, fault.Errorf(fault.ErrOption,
			"an input of a Keras model cannot be pinned; leave it an input")
	}
	request := keras.Request{ResetState: options.ResetState, ExposeState: options.ExposeState}
	for _, input := range options.Inputs {
		request.Inputs = append(request.Inputs, keras.Endpoint{Name: shortName(input.Name), Type: input.Type})
	}
	for _, output := range options.Outputs {
		request.Outputs = append(request.Outputs, shortName(output.Name))
	}
	g, err := m.Model.Import(ctx, request)
	return Imported{Graph: g}, err
}
