// Package nnpkg writes and opens nnpackages: a circle model and a MANIFEST, the format of Samsung ONE.
package nnpkg

import (
	"archive/zip"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"reflect"
	"slices"
	"sync"

	"github.com/tf2nnpkg/tf2nnpkg/internal/circle"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// Package is an open package, which does not depend on its files. Its graph's constants are valid until Close.
type Package struct {
	// Models are the files that the MANIFEST lists, and Connections what it says of how they feed each other.
	Models      []Model
	Connections Connections

	// Graph is nil unless the package is one model of ours. The frontend makes the graph of any other.
	Graph *ir.Graph
	// Record is that of the compile. Its Target is "" if another tool wrote the model.
	record.Record
	// Signatures is empty unless the package names its signatures. Graph and Record are those of the first.
	Signatures []Signature

	manifest *manifest
	models   []*files.Contents

	digesting sync.Once
	digest    string
}

// Signature is one way to call a package: a key, a graph, and the record of its compile.
type Signature = circle.Signature

// Model is a circle or TensorFlow Lite file of a package. Its data is valid until the package's Close.
type Model struct {
	Name string
	Data []byte
}

// Open opens a package's folder, a zip archive of one, or a bare .circle or .tflite file.
// It follows no link out of a folder.
func Open(name string) (p *Package, err error) {
	err = Browse(name, func(fsys fs.FS) error {
		p, err = OpenFS(fsys)
		return err
	})
	return p, err
}

// Browse lets use read the files of what Open takes. A bare model looks like a package of that one.
func Browse(name string, use func(fs.FS) error) error {
	fsys, closer, err := mount(name)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	defer closer.Close()
	err = use(fsys)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// OpenFS opens the package at the root of a file system.
func OpenFS(fsys fs.FS) (*Package, error) {
	m, err := readManifest(fsys)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Errorf(fault.ErrDamaged, "%s: %w; give the folder that tf2nnpkg wrote", ManifestPath, err)
	}
	if err != nil {
		return nil, fault.Errorf(fault.ErrDamaged, "%s: %w", ManifestPath, err)
	}
	p := &Package{Connections: m.Connections, manifest: m}
	if err := p.load(fsys); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func readManifest(fsys fs.FS) (*manifest, error) {
	text, err := files.ReadRegular(fsys, ManifestPath, limits.SideFileBytes)
	if err != nil {
		return nil, explainDamage(err)
	}
	return parseManifest(text)
}

// load reads the models' files, and the graph if the package is one model of ours.
func (p *Package) load(fsys fs.FS) error {
	bytesLeft := int64(limits.PackageBytes)
	for _, name := range p.manifest.Models {
		contents, err := loadModel(fsys, name, bytesLeft)
		if err != nil {
			return fault.Errorf(fault.ErrDamaged, "%s: %w", name, err)
		}
		p.models = append(p.models, contents)
		p.Models = append(p.Models, Model{Name: name, Data: contents.Data})
		bytesLeft -= int64(len(contents.Data))
	}
	if p.Connections.Joins() {
		return nil
	}
	signatures, err := circle.ReadAll(p.Models[0].Data)
	if err != nil {
		return fmt.Errorf("%s: %w", p.Models[0].Name, err)
	}
	if len(signatures) == 0 {
		return nil
	}
	p.Graph = signatures[0].Graph
	p.Record = signatures[0].Record
	if signatures[0].Key != "" {
		p.Signatures = signatures
	}
	return nil
}

// loadModel reads a model into memory, where later changes to its file cannot reach it, and checks that it is whole.
func loadModel(fsys fs.FS, name string, limit int64) (*files.Contents, error) {
	file, err := files.OpenRegular(fsys, name)
	if err != nil {
		return nil, explainDamage(err)
	}
	contents, err := files.LoadFile(file, limit)
	if err != nil {
		return nil, explainDamage(err)
	}
	err = circle.Verify(contents.Data, contents.Checksum())
	if err != nil {
		return nil, errors.Join(err, contents.Close())
	}
	return contents, nil
}

// explainDamage says what the errors of a broken zip archive mean.
func explainDamage(err error) error {
	_, isCorrupt := errors.AsType[flate.CorruptInputError](err)
	isCut := errors.Is(err, io.ErrUnexpectedEOF)
	if isCorrupt || isCut || errors.Is(err, zip.ErrChecksum) || errors.Is(err, zip.ErrFormat) {
		return fault.Errorf(fault.ErrDamaged, "it is damaged (%w); copy it again", err)
	}
	return err
}

// Same reports whether two packages hold the same model, so that either can stand in for the other.
func (p *Package) Same(other *Package) bool {
	return reflect.DeepEqual(p.manifest, other.manifest) &&
		slices.EqualFunc(p.models, other.models, (*files.Contents).Same)
}

// Close releases the package's memory.
func (p *Package) Close() (err error) {
	for _, contents := range p.models {
		err = errors.Join(err, contents.Close())
	}
	return err
}
