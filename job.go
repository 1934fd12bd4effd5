package tf2nnpkg

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/passes"
)

// job is what one compile is asked to do.
type job struct {
	Options
	// fsys holds the files to read. If it is nil, they are on the disk.
	fsys fs.FS
	read *reading
}

// openFile opens a file that an option names. Errors do not repeat the path.
func (j job) openFile(path string) (file fs.File, err error) {
	if j.fsys == nil {
		file, err = os.Open(path)
	} else {
		file, err = j.fsys.Open(path)
	}
	return file, files.Cause(err)
}

// path is that of the model.
func (j job) path() string { return cmp.Or(j.Model, j.SavedModel, j.GraphDef) }

// checkPaths refuses a model that is given twice.
func (j job) checkPaths() error {
	if j.Model != "" && (j.SavedModel != "" || j.GraphDef != "") {
		return fault.Errorf(ErrOption, "Model stands in for GraphDef and SavedModel; leave those empty")
	}
	return nil
}

// isFolder reports whether the model is a folder.
func (j job) isFolder() bool {
	var info fs.FileInfo
	var err error
	if j.fsys == nil {
		info, err = os.Stat(j.path())
	} else {
		info, err = fs.Stat(j.fsys, j.path())
	}
	return err == nil && info.IsDir()
}

// blame starts an error with the model's path.
func (j job) blame(err error) error { return fmt.Errorf("%s: %w", j.path(), err) }

func (j job) location() frontend.Location {
	format := frontend.GraphDef
	switch {
	case j.Model != "":
		format = frontend.Source
	case j.SavedModel != "":
		format = frontend.SavedModel
	}
	return frontend.Location{
		Path:      j.path(),
		FS:        j.fsys,
		Formats:   format,
		Tags:      j.Tags,
		Signature: j.Signature,
		BigEndian: j.BigEndian,
		Digests:   &j.read.model,
	}
}

func (j job) importOptions(info frontend.Info) frontend.Options {
	return frontend.Options{
		Info:           info,
		Set:            j.Set,
		AllowCustomOps: j.AllowCustomOps,
		CustomOutputs:  j.CustomOutputs,
		DropChecks:     j.DropChecks,
		KeepRanges:     j.Quantize == QuantizeInt8,
		ResetState:     j.ResetState,
		ExposeState:    j.ExposeState,
	}
}

func (j job) placement() passes.Placement {
	placement := passes.Placement{Target: j.Target, Everywhere: j.PlaceAll, Shapes: j.typicalShapes()}
	if len(membersOf(j.KeepOnCPU)) > 0 {
		placement.KeepOnCPU = j.KeepOnCPU
	}
	return placement
}

// name is that of the package.
func (j job) name() string {
	if j.isFolder() {
		return cmp.Or(j.Name, j.folderName())
	}
	base := filepath.Base(j.path())
	return cmp.Or(j.Name, strings.TrimSuffix(base, filepath.Ext(base)), base)
}

func (j job) folderName() string {
	dir := j.path()
	if j.fsys == nil {
		dir, _ = filepath.Abs(dir)
	}
	// TensorFlow Serving keeps each version of a model in a numbered folder, within the model's.
	isVersion := strings.Trim(filepath.Base(dir), "0123456789") == ""
	if isVersion {
		dir = filepath.Dir(dir)
	}
	if dir == "." { // the root of a file system has no name
		return "model"
	}
	return filepath.Base(dir)
}

// sourceFiles lists the files on the disk that a compile reads, and the rest of a SavedModel.
func (j job) sourceFiles() []string {
	paths := []string{j.Info}
	if !j.isFolder() {
		return append(paths, j.path())
	}
	for _, pattern := range []string{"*.pb", "*.pbtxt", "variables/*", "assets/*", "assets.extra/*"} {
		names, _ := fs.Glob(os.DirFS(j.path()), pattern) // only a bad pattern is an error
		for _, name := range names {
			paths = append(paths, filepath.Join(j.path(), name))
		}
	}
	return paths
}
