package ops_test

import (
	"archive/zip"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/pixels"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// FuzzDecoders checks that a decoder's result depends on its input alone, and not on what its memory held.
func FuzzDecoders(f *testing.F) {
	for _, name := range []string{"images.zip", "sounds.zip"} {
		archive, err := zip.OpenReader("../../testdata/samples/" + name)
		require.NoError(f, err)
		var last []byte
		for _, member := range archive.File {
			data, err := fs.ReadFile(archive, member.Name)
			require.NoError(f, err)
			if !strings.HasSuffix(member.Name, ".expected") && !slices.Equal(data, last) {
				f.Add(data, uint8(len(data)))
				last = data
			}
		}
		require.NoError(f, archive.Close())
	}
	f.Fuzz(func(t *testing.T, data []byte, choice uint8) {
		options := pixels.Options{Channels: []int{0, 1, 3, 4}[choice%4], Ratio: 1 << (choice / 4 % 4)}
		options.Blocky = choice&0x40 != 0
		options.Accurate = choice&0x80 != 0
		dtype := []tensor.DType{tensor.Uint8, tensor.Uint16, tensor.Float32}[choice/16%3]
		for _, op := range []ir.Op{
			ops.DecodeImage{Kind: ops.DecodeAnyImage, DType: dtype, Options: options},
			ops.JpegShape{DType: tensor.Int32},
			ops.DecodeWav{Samples: -1, Channels: -1},
			ops.DecodeRaw{DType: dtype},
			ops.DecodeBase64{},
		} {
			file := tensors.FromStrings(nil, string(data))
			first, second := decodedOver(op, file, 0), decodedOver(op, file, 0xFF)
			require.True(t, slices.EqualFunc(first, second, tensors.Equal), op.Name())
		}
	})
}

// decodedOver gives an op's results in memory that was full of a byte, or nil if it fails or they are large.
func decodedOver(op ir.Op, file *tensor.Tensor, litter byte) (out []*tensor.Tensor) {
	const mostElements = 1 << 18
	in := []*tensor.Tensor{file}
	types, err := op.Infer(ops.Constants(in))
	if err != nil || types[0].Shape.Elements() > mostElements {
		return nil
	}
	for _, t := range types {
		result := tensors.Zeros(t.DType, t.Shape)
		if t.DType != tensor.String {
			copy(result.Bytes(), slices.Repeat([]byte{litter}, len(result.Bytes())))
		}
		out = append(out, result)
	}
	if ops.Eval(op, in, out) != nil {
		return nil
	}
	return out
}
