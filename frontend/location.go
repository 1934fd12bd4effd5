package frontend

import (
	"archive/zip"
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
)

// Location says where a model is, and which part of it is meant.
type Location struct {
	// Path names a file or a folder. If FS is not nil it lies there, and "" is the root.
	Path string
	FS   fs.FS
	// Formats are those that the caller takes. The model's content chooses among them.
	Formats Format
	// Tags choose among a SavedModel's graphs. Without them, it is the one tagged serve,
	// else the only one whose tags include serve, else the only one.
	Tags []string
	// Signature chooses among a SavedModel's signatures, or its functions. If it is "", it is serving_default,
	// else the only one. It also chooses among those of a TensorFlow Lite file or a package, by default the first.
	Signature string
	// BigEndian says which constants are: "all", those of the graph's own "nodes", those of its "functions", or "none".
	// If it is "", a SavedModel's checkpoint tells, and a GraphDef with big-endian constants is refused.
	BigEndian string
	// Digests, unless it is nil, gathers those of the files that are read of a model that is yet to be compiled.
	Digests *files.Digests
}

// checkChoices refuses a choice that a format does not offer.
func (l Location) checkChoices(format Format) error {
	isTensorFlow := format == GraphDef || format == SavedModel
	switch {
	case format&(GraphDef|Keras) != 0 && (len(l.Tags) > 0 || l.Signature != ""):
		return fault.Errorf(fault.ErrOption, "it is not a SavedModel's folder, so give no tags and no signature for it")
	case format != SavedModel && len(l.Tags) > 0:
		return fault.Errorf(fault.ErrOption, "it is not a SavedModel's folder, so give no tags for it")
	case !isTensorFlow && l.BigEndian != "":
		return fault.Errorf(fault.ErrOption, "its format states the byte order, so name no big-endian parts for it")
	}
	return nil
}

func (l Location) nameInFS() string { return cmp.Or(l.Path, ".") }

func (l Location) stat() (fs.FileInfo, error) {
	if l.FS == nil {
		return os.Stat(l.Path)
	}
	return fs.Stat(l.FS, l.nameInFS())
}

func (l Location) file() (fs.File, error) {
	if l.FS == nil {
		return os.Open(l.Path)
	}
	return l.FS.Open(l.nameInFS())
}

func (l Location) folder() (fs.FS, error) {
	if l.FS == nil {
		return l.Digests.Watch(os.DirFS(l.Path)), nil
	}
	folder, err := fs.Sub(l.FS, l.nameInFS())
	return l.Digests.Watch(folder), err
}

// headBytes is enough for the magic number of every format.
const headBytes = 8

// content is what a glance at a model shows.
type content struct {
	// folder is nil for a file.
	folder fs.FS
	// head is the start of a regular file. That of a pipe is not looked at, since it can be read only once.
	head []byte
	// entries names the files in a zip archive.
	entries []string
}

// holds reports whether a folder or a zip archive has a file.
func (c content) holds(name string) bool {
	if c.isFile() {
		return slices.Contains(c.entries, name)
	}
	_, err := fs.Stat(c.folder, name)
	return err == nil
}

func (c content) isZip() bool { return bytes.HasPrefix(c.head, []byte("PK\x03\x04")) }

func (c content) isFolder() bool { return c.folder != nil }
func (c content) isFile() bool   { return c.folder == nil }

// content shows nothing of a model that cannot be read. Its reader reports why.
func (l Location) content() content {
	info, err := l.stat()
	switch {
	case err != nil:
		return content{}
	case info.IsDir():
		folder, _ := l.folder()
		return content{folder: folder}
	case !info.Mode().IsRegular():
		return content{}
	}
	file, err := l.file()
	if err != nil {
		return content{}
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, headBytes))
	found := content{head: head}
	if seekable, canSeek := file.(io.ReaderAt); canSeek && found.isZip() {
		found.entries = entriesOf(seekable, info.Size())
	}
	return found
}

// entriesOf gives nothing for an archive that is damaged.
func entriesOf(file io.ReaderAt, size int64) (names []string) {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil
	}
	for _, entry := range archive.File {
		names = append(names, entry.Name)
	}
	return names
}
