// Package feed turns a user's file into a model's inputs. It chooses the reader for the kind of file, matches the
// file's arrays to the model's tensors, and gives them the types that the model takes.
package feed

import (
	"fmt"
	"io"
	"iter"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/npy"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Port is an input or an output of a model.
type Port struct {
	Name  string
	DType tensor.DType
	Shape tensor.Shape
	// Scale is 0 unless the tensor is quantised. Then an element stands for Scale * (element - ZeroPoint).
	Scale     float32
	ZeroPoint int
}

func (p Port) typeOf() ir.Type { return ir.Type{DType: p.DType, Shape: p.Shape} }

func namesOf(ports []Port) []string {
	names := make([]string, len(ports))
	for i, port := range ports {
		names[i] = port.Name
	}
	return names
}

// Batch has a place for each input of a model. It is nil where the file gives nothing.
type Batch []*tensor.Tensor

// Options say how to read a file. With none, a bundle gives every input, and any other file the first, in one batch.
type Options struct {
	// Input is the index of the input that a file of one array gives.
	Input int
	// OnlyInput makes a bundle give that input alone.
	OnlyInput bool
	// Given has what other files gave. This file does not replace it, unless it is Input.
	Given Batch
	// Rows, unless it is 0, makes a table stream: each batch has so many rows, and the last has the rest.
	Rows int
	// Mean and Deviation scale an image as (x - mean) / deviation. Each has one number, or one for each channel.
	// By default the mean is 0, and the deviation is 255 for an input of floats and 1 for any other.
	Mean, Deviation []float64
	// Note, unless it is nil, is told what was assumed, changed or left out.
	Note func(text string)
}

// Batches reads a file as a model's inputs. An error ends the batches, and does not name the file.
// The file is read as the iterator runs, so that can be done only once.
func Batches(file io.Reader, kind Kind, inputs []Port, options Options) iter.Seq2[Batch, error] {
	r := &reader{Options: options, kind: kind, inputs: inputs}
	return r.batches(file)
}

func (r *reader) batches(file io.Reader) iter.Seq2[Batch, error] {
	return func(receive func(Batch, error) bool) {
		yield := func(batch Batch, err error) bool { return receive(batch, withKind(err)) }
		switch {
		case r.kind.IsBundle() && !r.OnlyInput:
			yield(r.readAllInputs(file))
		case r.Input >= len(r.inputs):
			yield(nil, fmt.Errorf("no input is left for it; the model takes %d inputs", len(r.inputs)))
		case r.kind.IsTable() && r.Rows > 0 && !r.takesStrings():
			r.readNumbers(file, yield)
		case r.kind == NPY && r.takesMany:
			r.streamArray(file, yield)
		default:
			yield(r.readOneInput(file))
		}
	}
}

// withKind gives an error the kind of a wrong input, unless its reader has found damage or a limit that is passed.
func withKind(err error) error { return fault.Mark(fault.ErrInput, err) }

// reader reads one file.
type reader struct {
	Options
	kind   Kind
	inputs []Port
	// takesMany lets an array hold the values of many runs, along one more leading axis.
	takesMany bool
}

func (r *reader) port() Port { return r.inputs[r.Input] }

func (r *reader) lacks(input int) bool { return r.Given == nil || r.Given[input] == nil }

func (r *reader) note(format string, args ...any) {
	if r.Note != nil {
		r.Note(fmt.Sprintf(format, args...))
	}
}

// readAllInputs takes from a bundle every input that no other file gave.
func (r *reader) readAllInputs(file io.Reader) (Batch, error) {
	b, err := readBundle(file, r.kind)
	if err != nil {
		return nil, err
	}
	arrays, err := b.match(r.inputs, r.lacks)
	if err != nil {
		return nil, err
	}
	batch := make(Batch, len(r.inputs))
	for i, port := range r.inputs {
		if !r.lacks(i) {
			continue
		}
		batch[i], err = r.fit(arrays[i], port)
		if err != nil {
			return nil, err
		}
	}
	return batch, nil
}

func (r *reader) readOneInput(file io.Reader) (Batch, error) {
	check := func(start []byte) error {
		if r.goesByHeader(start) {
			return checkIsText(start)
		}
		return checkStart(start, r.kind, r.port())
	}
	contents, err := files.LoadReader(file, limits.TensorBytes, check)
	if err != nil {
		return nil, err
	}
	defer contents.Close()
	return r.decode(contents.Data)
}

func (r *reader) decode(data []byte) (Batch, error) {
	switch {
	case r.goesByHeader(data):
		return r.decodeSheet(data)
	case r.port().DType == tensor.String && !holdsArrays(data, r.kind):
		return r.batchOf(r.decodeStrings(data))
	}
	switch r.kind.given(data) {
	case Records:
		return nil, fmt.Errorf("its records are strings, and input %q is %v", r.port().Name, r.port().typeOf())
	case Raw:
		return r.batchOf(decodeRaw(data, r.port()))
	case NPZ, HDF5:
		b, err := decodeBundle(data, r.kind)
		if err != nil {
			return nil, err
		}
		return r.batchOf(b.pick(r.inputs, r.Input))
	case Audio:
		return r.decodeAudio(data)
	case Table, Text:
		return r.batchOf(r.decodeTable(data))
	case Image:
		return r.batchOf(r.decodeImage(data))
	}
	array, err := npy.Decode(data)
	return r.batchOf(array, withOtherKinds(err, r.kind))
}

// batchOf takes a decoder's results, and fits its array to the file's input.
func (r *reader) batchOf(array *tensor.Tensor, err error) (Batch, error) {
	if err != nil {
		return nil, err
	}
	fitted, err := r.fit(array, r.port())
	if err != nil {
		return nil, err
	}
	batch := make(Batch, len(r.inputs))
	batch[r.Input] = fitted
	return batch, nil
}
