package npy

import (
	"archive/zip"
	"fmt"
	"io"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// ArchiveWriter writes a .npz file one array at a time.
type ArchiveWriter struct{ archive *zip.Writer }

// NewArchiveWriter starts a file, which is whole once Close has returned.
func NewArchiveWriter(w io.Writer) ArchiveWriter { return ArchiveWriter{zip.NewWriter(w)} }

// Add writes an array.
func (a ArchiveWriter) Add(name string, array *tensor.Tensor) error {
	if err := CheckStrings(array); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	w, err := a.archive.CreateHeader(&zip.FileHeader{Name: name + ".npy"})
	if err != nil {
		return err
	}
	_, err = w.Write(Encode(array))
	return err
}

// Close writes the file's index.
func (a ArchiveWriter) Close() error { return a.archive.Close() }

// Member is an array of a .npz file that is read only when it is needed, so that the file may be of any size.
type Member struct{ file *zip.File }

// Members lists the arrays of an archive.
func Members(archive *zip.Reader) []Member {
	members := make([]Member, len(archive.File))
	for i, file := range archive.File {
		members[i] = Member{file}
	}
	return members
}

// Name is the array's name.
func (m Member) Name() string { return strings.TrimSuffix(m.file.Name, ".npy") }

// Read reads the array.
func (m Member) Read() (*tensor.Tensor, error) {
	if m.file.UncompressedSize64 > limits.TensorBytes {
		return nil, fault.Errorf(fault.ErrLimit, "%s: it is larger than the limit of 2 GiB", m.file.Name)
	}
	array, err := decodeMember(m.file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.file.Name, err)
	}
	return array, nil
}
