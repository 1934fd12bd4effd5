package nnpkg

import (
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing/fstest"

	"github.com/tf2nnpkg/tf2nnpkg/internal/circle"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/onnx"
)

// errNoPackage is for a file that starts as neither a model nor an archive.
var errNoPackage = fault.Errorf(fault.ErrDamaged,
	"it is damaged, or is neither a .circle or .tflite model nor a whole zip archive; "+
		"copy it again, or give the package's folder, which holds %s", ManifestPath)

// mount gives the files of a package's folder, of a zip archive of one, or of a bare model.
func mount(name string) (fs.FS, io.Closer, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, nil, files.Cause(err)
	case info.IsDir():
		return mountFolder(name)
	case !info.Mode().IsRegular():
		return nil, nil, files.ErrNotRegular
	case isModel(name):
		return bareModel(name), io.NopCloser(nil), nil
	case onnx.IsFile(name):
		return nil, nil, onnx.ErrModel
	}
	return mountArchive(name)
}

func mountFolder(name string) (fs.FS, io.Closer, error) {
	root, err := os.OpenRoot(name)
	if err != nil {
		return nil, nil, files.Cause(err)
	}
	return root.FS(), root, nil
}

func mountArchive(name string) (fs.FS, io.Closer, error) {
	archive, err := zip.OpenReader(name)
	if err != nil {
		return nil, nil, errNoPackage
	}
	fsys, err := fs.Sub(archive, packageFolder(archive))
	if err != nil {
		return nil, nil, errors.Join(fault.Mark(fault.ErrDamaged, err), archive.Close())
	}
	return fsys, archive, nil
}

// packageFolder finds the package in an archive, which often holds the package's folder and not its files.
func packageFolder(archive fs.FS) string {
	if _, err := fs.Stat(archive, ManifestPath); err == nil {
		return "."
	}
	manifests, _ := fs.Glob(archive, "*/"+ManifestPath) // the pattern is valid
	if len(manifests) != 1 {
		return "."
	}
	return strings.TrimSuffix(manifests[0], "/"+ManifestPath)
}

func isModel(name string) bool {
	head := make([]byte, circle.HeadBytes)
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = io.ReadFull(file, head)
	return err == nil && circle.IsModel(head)
}

// bareModel is the path of a model, as a file system that has it and a MANIFEST.
type bareModel string

func (b bareModel) Open(name string) (fs.File, error) {
	const model = "model"
	if name == model {
		return os.Open(string(b))
	}
	return fstest.MapFS{ManifestPath: {Data: manifestFor(model)}}.Open(name)
}
