package npy

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// DecodeArchive reads the arrays of a .npz file, with their names.
func DecodeArchive(data []byte) (names []string, arrays []*tensor.Tensor, err error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if archive == nil {
		return nil, nil, fault.Errorf(fault.ErrDamaged,
			"it is not a whole .npz file (%w); save it again with numpy.savez", err)
	}
	left := uint64(limits.TensorBytes)
	for _, member := range archive.File {
		if member.UncompressedSize64 > left {
			return nil, nil, fault.Errorf(fault.ErrLimit, "its arrays are larger than the limit of 2 GiB")
		}
		left -= member.UncompressedSize64
		array, err := decodeMember(member)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", member.Name, err)
		}
		names = append(names, strings.TrimSuffix(member.Name, ".npy"))
		arrays = append(arrays, array)
	}
	return names, arrays, nil
}

func decodeMember(member *zip.File) (*tensor.Tensor, error) {
	reader, err := member.Open()
	if err != nil {
		return nil, fault.Mark(fault.ErrDamaged, err)
	}
	defer reader.Close()
	data, err := io.ReadAll(reader)
	if err != nil {
		return nil, fault.Mark(fault.ErrDamaged, err)
	}
	return Decode(data)
}

// EncodeArchive gives a .npz file.
func EncodeArchive(names []string, arrays []*tensor.Tensor) ([]byte, error) {
	var data bytes.Buffer
	archive := NewArchiveWriter(&data)
	for i, array := range arrays {
		if err := archive.Add(names[i], array); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return data.Bytes(), err
}
