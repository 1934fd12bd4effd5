// Package files reads users' files, within a limit on their size.
package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/edsrzf/mmap-go"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrFolder reports a folder where a file is needed.
var ErrFolder = errors.New("it is a folder, and a file is needed")

// Contents is a file's bytes. They are read-only, and valid until Close.
type Contents struct {
	Data   []byte
	mapped mmap.MMap
	file   fs.FileInfo
}

// Same reports whether two hold equal bytes, and always will: a mapping changes with its file.
func (c *Contents) Same(other *Contents) bool {
	if c.mapped == nil && other.mapped == nil {
		return bytes.Equal(c.Data, other.Data)
	}
	return os.SameFile(c.file, other.file) && c.file.ModTime().Equal(other.file.ModTime()) && len(c.Data) == len(other.Data)
}

// Close releases the bytes.
func (c *Contents) Close() error {
	if c.mapped == nil {
		return nil
	}
	c.Data = nil
	return c.mapped.Unmap()
}

// Map maps a file into memory, or reads it if it is a pipe. Errors do not repeat the path.
func Map(path string, limit int64) (*Contents, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, Cause(err)
	}
	return MapFile(file, limit)
}

// MapFile is Map for a file that is open. It closes the file.
func MapFile(file fs.File, limit int64) (*Contents, error) {
	return load(file, limit, true)
}

// ErrNotRegular reports a pipe, a device or a folder.
var ErrNotRegular = errors.New("it is not a regular file")

// OpenRegular refuses a pipe or a device before opening it, since that could block.
func OpenRegular(fsys fs.FS, name string) (fs.File, error) {
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return nil, Cause(err)
	}
	if !info.Mode().IsRegular() {
		return nil, ErrNotRegular
	}
	file, err := fsys.Open(name)
	return file, Cause(err)
}

// ReadRegular reads a file that OpenRegular takes.
func ReadRegular(fsys fs.FS, name string, limit int64) ([]byte, error) {
	file, err := OpenRegular(fsys, name)
	if err != nil {
		return nil, err
	}
	return ReadFile(file, limit)
}

// Read reads a small file.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, Cause(err)
	}
	return ReadFile(file, limit)
}

// ReadFile is Read for a file that is open. It closes the file.
func ReadFile(file fs.File, limit int64) ([]byte, error) {
	contents, err := load(file, limit, false)
	if err != nil {
		return nil, err
	}
	return contents.Data, nil
}

func load(file fs.File, limit int64, mapped bool) (*Contents, error) {
	defer file.Close()
	tooLarge := fmt.Errorf("it is larger than the limit of %d MiB", (limit+1)>>20)
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, Cause(err)
	case info.IsDir():
		return nil, ErrFolder
	case info.Size() > limit:
		return nil, tooLarge
	}
	if real, ok := file.(*os.File); ok && mapped && info.Mode().IsRegular() && info.Size() > 0 {
		data, err := mmap.Map(real, mmap.RDONLY, 0)
		return &Contents{data, data, info}, err
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, tooLarge
	}
	return &Contents{Data: data}, Cause(err)
}

// Cause strips the call and the path from an error of the file system.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// Text decodes UTF-8, or the encoding that a byte-order mark names.
func Text(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data) // bad bytes become U+FFFD
	return text
}
