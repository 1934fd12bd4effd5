// Package packtest has the files of a package's own test, and the bounds that its results are held to.
package packtest

import (
	"bytes"
	"fmt"
	"io/fs"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/hdf5"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// These are the places that ONE gives to a package's test.
const (
	Folder       = "metadata/tc"
	InputPath    = Folder + "/input.h5"
	ExpectedPath = Folder + "/expected.h5"
)

// Test is the contents of the two files.
type Test struct{ Input, Expected []byte }

// A file of ours ends in this mark, and the SHA-256 of all before the mark. HDF5's readers stop short of both.
// So a file that its user has changed in any way is no longer ours.
const (
	mark         = "tf2nnpkg"
	digestDigits = 64
)

// Encode gives an HDF5 file that IsOurs.
func Encode(arrays []*tensor.Tensor) ([]byte, error) {
	data, err := hdf5.Encode(arrays)
	if err != nil {
		return nil, err
	}
	return fmt.Append(data, mark, files.SHA256(data)), nil
}

// IsOurs reports whether a package has a file just as Encode gave it.
func IsOurs(pkg fs.FS, name string) bool {
	data, err := files.ReadRegular(pkg, name, limits.TensorBytes)
	end := len(data) - len(mark) - digestDigits
	if err != nil || end < 0 || !bytes.HasPrefix(data[end:], []byte(mark)) {
		return false
	}
	return strings.HasSuffix(string(data[end:]), files.SHA256(data[:end]))
}
