// Package nnpkg writes and opens nnpackages: a circle model and a MANIFEST, the format of Samsung ONE.
package nnpkg

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/nnpkg/internal/circle"
)

// Package is an open package. Its graph's constants are valid until Close.
type Package struct {
	Graph *ir.Graph
	// Target is the machine that the graph was placed for, or "" if another tool wrote it.
	Target string

	contents *files.Contents
}

// Open maps the package in a folder. It follows no link out of the folder.
func Open(dir string) (*Package, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s: it is a file; give the package's folder, which holds %s", dir, manifestPath)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, files.Cause(err))
	}
	defer root.Close()
	p, err := OpenFS(root.FS())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return p, nil
}

// OpenFS opens the package at the root of a file system.
func OpenFS(fsys fs.FS) (*Package, error) {
	model, err := readManifest(fsys)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w; give the folder that tf2nnpkg wrote", manifestPath, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", manifestPath, err)
	}
	p, err := openModel(fsys, model)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", model, err)
	}
	return p, nil
}

// openRegular refuses a pipe or a device before opening it, since that could block.
func openRegular(fsys fs.FS, name string) (fs.File, error) {
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return nil, files.Cause(err)
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	file, err := fsys.Open(name)
	return file, files.Cause(err)
}

func readManifest(fsys fs.FS) (model string, err error) {
	file, err := openRegular(fsys, manifestPath)
	if err != nil {
		return "", err
	}
	text, err := files.ReadFile(file, limits.SideFileBytes)
	if err != nil {
		return "", err
	}
	return modelPath(text)
}

func openModel(fsys fs.FS, name string) (*Package, error) {
	file, err := openRegular(fsys, name)
	if err != nil {
		return nil, err
	}
	p := &Package{}
	if p.contents, err = files.MapFile(file, limits.PackageBytes); err != nil {
		return nil, err
	}
	if p.Graph, p.Target, err = circle.Read(p.contents.Data); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// Same reports whether two packages hold the same model, so that either can stand in for the other.
func (p *Package) Same(other *Package) bool { return p.contents.Same(other.contents) }

// Close releases the package's memory.
func (p *Package) Close() error { return p.contents.Close() }
