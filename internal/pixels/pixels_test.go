package pixels_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/pixels"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func TestImagesAreDecodedAsInTensorFlow(t *testing.T) {
	testcase.EachSample(t, "images.zip", func(t *testing.T, data []byte, want *tensor.Tensor) {
		var options pixels.Options
		var name string
		var smooth bool
		words := strings.Split(path.Base(t.Name()), "_")
		const settings = 3
		line := strings.Join(words[len(words)-settings-1:], " ")
		_, err := fmt.Sscan(line, &name, &options.Channels, &options.Ratio, &smooth)
		require.NoError(t, err)
		options.Blocky = !smooth
		options.Accurate = words[0] == "accurate"

		file, err := pixels.Open(data)
		require.NoError(t, err)
		shape, err := file.Shape(options)
		require.NoError(t, err)
		require.Equal(t, want.Shape(), shape)
		got := tensors.Zeros(want.DType(), shape)
		require.NoError(t, file.Decode(got, options))
		require.Equal(t, tensors.Floats(want), tensors.Floats(got))
	})
}

// stating gives a small JPEG whose header states a side, and which ends in more scans.
func stating(t *testing.T, side uint16, scans int) []byte {
	var file bytes.Buffer
	require.NoError(t, jpeg.Encode(&file, image.NewGray(image.Rect(0, 0, 8, 8)), nil))
	data := file.Bytes()
	const baselineFrame, startOfScan = 0xC0, 0xDA
	const heightAt, widthAt = 5, 7
	frame := data[bytes.Index(data, []byte{0xFF, baselineFrame}):]
	binary.BigEndian.PutUint16(frame[heightAt:], side)
	binary.BigEndian.PutUint16(frame[widthAt:], side)
	return slices.Insert(data, len(data)-2, bytes.Repeat([]byte{0xFF, startOfScan, 0, 2}, scans)...)
}

func TestAVastImageIsRefusedByItsHeader(t *testing.T) {
	_, err := pixels.Open(stating(t, 10_000, 10))
	require.NoError(t, err)
	_, err = pixels.Open(stating(t, 12_000, 0))
	require.ErrorIs(t, err, fault.ErrLimit)
	require.ErrorContains(t, err, "12000x12000")
	_, err = pixels.Open(stating(t, 10_000, 30))
	require.ErrorIs(t, err, fault.ErrLimit)
	require.ErrorContains(t, err, "31 scans")
}

func TestAFrameThatDoesNotFillItsGIFIsRefused(t *testing.T) {
	var data bytes.Buffer
	require.NoError(t, gif.Encode(&data, image.NewGray(image.Rect(0, 0, 2, 2)), nil))
	const widthAt = 6
	data.Bytes()[widthAt]++
	file, err := pixels.Open(data.Bytes())
	require.NoError(t, err)
	err = file.Decode(tensors.Zeros(tensor.Uint8, tensor.Shape{2, 3, 3}), pixels.Options{Ratio: 1})
	require.ErrorIs(t, err, fault.ErrUnsupported)
}
