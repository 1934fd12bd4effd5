package nnpkg

import (
	"archive/zip"
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"testing/fstest"
	"time"

	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/packtest"
)

// Shipment is a Draft with all else that its package holds.
type Shipment struct {
	Draft *Draft
	Name  string
	// Test becomes metadata/tc, unless it is nil.
	Test *packtest.Test
	// FurtherTests has one, or nil, for each signature after the default.
	FurtherTests []*packtest.Test
	// Tee also gets the circle file's bytes, unless it is nil.
	Tee io.Writer
}

// WriteFolder is the Draft's Write. It replaces or removes an earlier test of ours, and never the user's own.
func (s Shipment) WriteFolder(ctx context.Context, parent string) error {
	if err := checkName(s.Name); err != nil {
		return err
	}
	to := destinationOf(parent, s.Name)
	if err := to.check(); err != nil {
		return err
	}
	change, err := s.Draft.planManifest(to)
	if err != nil {
		return err
	}
	test, err := to.planTest(s.testFiles())
	if err != nil {
		return err
	}
	return to.install(s.Draft.filler(ctx, s.Tee), change, test)
}

// Preview is the Draft's Preview, with the files of a test that WriteFolder would write or remove.
func (s Shipment) Preview(parent string) (paths, losses []string) {
	paths, losses = s.Draft.Preview(parent, s.Name)
	to := destinationOf(parent, s.Name)
	test, _ := to.planTest(s.testFiles()) // WriteFolder reports it
	for _, name := range test.stale {
		paths = append(paths, to.path(name))
	}
	if len(test.stale) > 0 && len(test.next) == 0 {
		losses = append(losses, to.path(packtest.Folder)+" loses the test of an earlier compile; "+
			"give test inputs to have a new one")
	}
	return paths, losses
}

// FS gives the package as a file system in memory.
func (s Shipment) FS(ctx context.Context) (fs.FS, error) {
	pkg, err := s.Draft.FS(ctx, s.Name, s.Tee)
	if err != nil {
		return nil, err
	}
	inMemory, _ := pkg.(fstest.MapFS)
	for name, data := range s.testContents() {
		inMemory[name] = &fstest.MapFile{Data: data}
	}
	return inMemory, nil
}

// WriteArchive writes a zip archive of the package's folder, whole or not at all. Its bytes depend on nothing else.
func (s Shipment) WriteArchive(ctx context.Context, file string) error {
	if err := checkName(s.Name); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), folderMode); err != nil {
		return files.CannotWrite(file, err)
	}
	return files.WriteAll(files.Output{Path: file, Fill: func(w io.Writer) error { return s.fillArchive(ctx, w) }})
}

// fillArchive compresses nothing: weights shrink little, and a compressor's bytes may change with its version.
func (s Shipment) fillArchive(ctx context.Context, w io.Writer) error {
	const fileMode = 0o644
	// An archive can hold no date before 1980, in any time zone.
	noTime := time.Date(1980, time.February, 1, 0, 0, 0, 0, time.UTC)
	model := modelName(s.Name)
	contents := append([]files.Output{
		{Path: model, Fill: s.Draft.filler(ctx, s.Tee)},
		files.Bytes(ManifestPath, manifestFor(model)),
	}, s.testFiles()...)

	archive := zip.NewWriter(w)
	for _, content := range contents {
		header := &zip.FileHeader{Name: path.Join(s.Name, content.Path), Method: zip.Store, Modified: noTime}
		header.SetMode(fileMode)
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if err := content.Fill(entry); err != nil {
			return err
		}
	}
	return archive.Close()
}
