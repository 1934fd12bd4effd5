package nnpkg

import (
	"iter"
	"os"
	"path/filepath"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/packtest"
)

// testChange is what a compile does to a package's metadata/tc.
type testChange struct {
	// stale names the files of an earlier test of ours.
	stale []string
	next  []files.Output
}

// testFiles have their paths within the package.
func (s Shipment) testFiles() (outputs []files.Output) {
	for path, data := range s.testContents() {
		outputs = append(outputs, files.Bytes(path, data))
	}
	return outputs
}

// testContents gives the path and the bytes of each file, in the order of the signatures.
func (s Shipment) testContents() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for signature, test := range append([]*packtest.Test{s.Test}, s.FurtherTests...) {
			if test == nil {
				continue
			}
			input, expected := packtest.PathsOf(signature)
			if !yield(input, test.Input) || !yield(expected, test.Expected) {
				return
			}
		}
	}
}

// planTest takes an earlier test for the user's own if either of its files is.
func (to destination) planTest(next []files.Output) (testChange, error) {
	change := testChange{next: next}
	keep := func(name string) (testChange, error) {
		if next == nil {
			return testChange{}, nil
		}
		return testChange{}, to.failure(fault.Errorf(fault.ErrOption,
			"its %s is your own, and the new test would replace it; move it away", name))
	}
	folder, err := os.Lstat(to.path(packtest.Folder))
	if err == nil && !folder.IsDir() {
		return keep(packtest.Folder)
	}
	further := packtest.FurtherPaths(os.DirFS(to.dir))
	for _, name := range append([]string{packtest.InputPath, packtest.ExpectedPath}, further...) {
		info, err := os.Lstat(to.path(name))
		if err != nil {
			continue
		}
		if !info.Mode().IsRegular() || !packtest.IsOurs(os.DirFS(to.dir), name) {
			return keep(name)
		}
		change.stale = append(change.stale, name)
	}
	return change, nil
}

func (to destination) stageTest(staged string, change testChange) error {
	if len(change.next) == 0 {
		return nil
	}
	folder := filepath.Join(staged, packtest.Folder)
	if err := files.Uninterrupted(func() error { return os.Mkdir(folder, folderMode) }); err != nil {
		return err
	}
	for _, file := range change.next {
		output := files.Output{Path: filepath.Join(staged, file.Path), Fill: file.Fill}
		if err := files.Stage(output, to.path(file.Path)); err != nil {
			return err
		}
	}
	files.SyncFolder(folder)
	return nil
}

// replaceWithTest is replaceFiles for a package with a test. The earlier test goes first and the new one comes last,
// so that no model ever lies beside the test of another.
func (to destination) replaceWithTest(staged string, change testChange) error {
	aside := func(name string) string { return filepath.Join(staged, earlierPath+"-"+filepath.Base(name)) }
	undo := func(err error) error {
		for _, name := range change.stale {
			_ = os.Rename(aside(name), to.path(name)) // it may not have been moved
		}
		return err
	}
	if len(change.next) > 0 {
		if err := os.MkdirAll(to.path(packtest.Folder), folderMode); err != nil {
			return to.failure(err)
		}
	}
	for _, name := range change.stale {
		if err := os.Rename(to.path(name), aside(name)); err != nil {
			return undo(files.CannotWrite(to.path(name), err))
		}
	}
	if err := to.replaceFiles(staged); err != nil {
		return undo(err)
	}
	for _, file := range change.next {
		if err := os.Rename(filepath.Join(staged, file.Path), to.path(file.Path)); err != nil {
			return files.CannotWrite(to.path(file.Path), err)
		}
	}
	if len(change.stale) > 0 {
		_ = os.Remove(to.path(packtest.Folder)) // it stays if it holds anything
	}
	return nil
}
