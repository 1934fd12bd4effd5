package nnpkg

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/packtest"
)

const (
	metadataPath = "metadata"
	// earlierPath is where the staging folder keeps a copy of the MANIFEST that is being replaced.
	earlierPath = "earlier"
	// folderMode leaves a new folder's permissions to the umask.
	folderMode = 0o777
)

// destination is a package's folder, which may not exist yet, and the name of its model.
type destination struct{ dir, model string }

func destinationOf(parent, name string) destination {
	return destination{dir: filepath.Join(parent, name), model: modelName(name)}
}

// modelName is the name of the one model in a package that we write.
func modelName(packageName string) string { return packageName + ".circle" }

func (to destination) path(file string) string { return filepath.Join(to.dir, file) }

// check refuses a place where a package could be written only by harming something else.
func (to destination) check() error {
	dir, err := os.Stat(to.dir)
	if err == nil && !dir.IsDir() {
		return to.failure(adviseRenaming(errors.New("a file of that name is in the way")))
	}
	metadata, err := os.Lstat(to.path(metadataPath))
	if err != nil || metadata.IsDir() {
		return nil //nolint:nilerr // what is not there is not in the way
	}
	obstacle := "a file"
	if metadata.Mode()&fs.ModeSymlink != 0 {
		obstacle = "a link, which is not written through"
	}
	return to.failure(fault.Errorf(fault.ErrOption, "its metadata is %s; put a folder in its place", obstacle))
}

func (to destination) failure(err error) error { return files.CannotWrite("the package "+to.dir, err) }

// install puts the package together in a staging folder, and then renames it into place.
func (to destination) install(fillModel func(io.Writer) error, change manifestChange, test testChange) error {
	// Staging must be on the file system that it is renamed into.
	parent := filepath.Dir(to.dir)
	home := parent
	if _, err := os.Stat(to.dir); err == nil {
		home = to.dir
	}
	if err := os.MkdirAll(home, folderMode); err != nil {
		return to.failure(err)
	}
	sweep(parent)
	sweep(to.dir)
	staged, discard, err := newStaging(home)
	if err != nil {
		return to.failure(err)
	}
	defer discard()
	if err := to.stageTest(staged, test); err != nil {
		return to.failure(err)
	}
	if err := to.stage(staged, fillModel, change); err != nil {
		return to.failure(err)
	}
	err = files.Uninterrupted(func() error {
		if home == parent && change.earlier == nil {
			if err := os.Rename(staged, to.dir); err == nil {
				return nil
			}
		}
		return to.replaceWithTest(staged, test) // the folder exists, if only since another writer made it
	})
	for _, folder := range []string{to.path(packtest.Folder), to.path(metadataPath), to.dir, parent} {
		files.SyncFolder(folder)
	}
	return err
}

func (to destination) stage(staged string, fillModel func(io.Writer) error, change manifestChange) error {
	in := func(file string) string { return filepath.Join(staged, file) }
	err := files.Stage(files.Output{Path: in(to.model), Fill: fillModel}, to.path(to.model))
	if err != nil {
		return err
	}
	if err := files.Stage(files.Bytes(in(ManifestPath), change.next), to.path(ManifestPath)); err != nil {
		return err
	}
	if change.earlier != nil {
		return files.Stage(files.Bytes(in(earlierPath), change.earlier), to.path(ManifestPath))
	}
	files.SyncFolder(in(metadataPath))
	files.SyncFolder(staged)
	return nil
}

// replaceFiles moves the two files into a folder that exists. Their order is such that the MANIFEST names
// a whole model at every moment, and that the first move can be undone if the second fails.
func (to destination) replaceFiles(staged string) error {
	move := func(from, file string) error {
		if err := os.Rename(filepath.Join(staged, from), to.path(file)); err != nil {
			return files.CannotWrite(to.path(file), err)
		}
		return nil
	}
	if err := os.MkdirAll(to.path(metadataPath), folderMode); err != nil {
		return to.failure(err)
	}
	if _, err := os.Lstat(to.path(to.model)); err != nil { // there is no earlier model
		if err := move(to.model, to.model); err != nil {
			return err
		}
		if err := move(ManifestPath, ManifestPath); err != nil {
			_ = os.Remove(to.path(to.model))
			return err
		}
		return nil
	}
	if err := move(ManifestPath, ManifestPath); err != nil {
		return err
	}
	if err := move(to.model, to.model); err != nil {
		if err := move(earlierPath, ManifestPath); err != nil { // there was no earlier MANIFEST
			_ = os.Remove(to.path(ManifestPath))
		}
		return err
	}
	return nil
}
