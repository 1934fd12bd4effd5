package frontend

import (
	"context"
	"errors"

	"github.com/tf2nnpkg/tf2nnpkg/frontend/internal/lite"
	"github.com/tf2nnpkg/tf2nnpkg/internal/circle"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
)

// liteModel is a TensorFlow Lite file.
type liteModel struct {
	*lite.File
	// memory holds the file, and with it the constants.
	memory *files.Contents
}

func isLite(found content) bool { return circle.IsLite(found.head) }

func (l Location) loadLite() (*files.Contents, error) {
	file, err := l.file()
	if err != nil {
		return nil, fault.Errorf(fault.ErrOption, "%w; check the path of the model", files.Cause(err))
	}
	contents, err := files.LoadFile(file, limits.PackageBytes)
	if err != nil {
		return nil, fault.Mark(fault.ErrDamaged, err)
	}
	return contents, nil
}

func openLite(location Location) (Model, error) {
	contents, err := location.loadLite()
	if err != nil {
		return nil, err
	}
	location.Digests.AddWhole(contents)
	decoded, err := lite.Open(contents.Data, location.Signature)
	if err != nil {
		return nil, errors.Join(err, contents.Close())
	}
	return liteModel{File: decoded, memory: contents}, nil
}

func (m liteModel) Close() error { return m.memory.Close() }

func (m liteModel) Ends(inputs, outputs []string) (Info, error) {
	inputPorts, outputPorts, err := m.Ports(inputs, outputs)
	var info Info
	for _, port := range inputPorts {
		info.Inputs = append(info.Inputs, Endpoint(port))
	}
	for _, port := range outputPorts {
		info.Outputs = append(info.Outputs, Endpoint{Name: port.Name})
	}
	return info, err
}

func (m liteModel) Import(ctx context.Context, options Options) (Imported, error) {
	if len(options.Set) > 0 {
		return Imported{}, fault.Errorf(fault.ErrOption,
			"an input of a TensorFlow Lite model cannot be pinned; leave it an input")
	}
	if options.ResetState && options.ExposeState {
		return Imported{}, errBothStates
	}
	g, warnings, err := m.File.Import(ctx, lite.Request{
		Inputs:      portsOf(options.Inputs),
		Outputs:     portsOf(options.Outputs),
		ResetState:  options.ResetState,
		ExposeState: options.ExposeState,
	})
	if err != nil {
		return Imported{}, err
	}
	nameState(g, len(g.Outputs)-len(options.Outputs))
	return Imported{Graph: g, Record: record.Record{Warnings: warnings}}, nil
}

func portsOf(ends []Endpoint) (ports []circle.Port) {
	for _, end := range ends {
		ports = append(ports, circle.Port(end))
	}
	return ports
}
