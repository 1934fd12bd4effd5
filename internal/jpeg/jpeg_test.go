package jpeg_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/jpeg"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// The pixels of whole files are compared with TensorFlow's in the package pixels.

const (
	baselineFrame, huffmanTables, firstRestart = 0xC0, 0xC4, 0xD0
	endOfImage, startOfScan, stepTables, fill  = 0xD9, 0xDA, 0xDB, 0xFF
	markerBytes, blockArea                     = 2, 64
)

func sample(t *testing.T, name string) (file []byte) {
	testcase.EachSample(t, "images.zip", func(t *testing.T, data []byte, _ *tensor.Tensor) {
		if strings.Contains(t.Name(), "/fast_"+name+".jpg") {
			file = data
		}
	})
	require.NotEmpty(t, file)
	return file
}

func decode(data []byte) error {
	header, err := jpeg.ReadHeader(data)
	if err != nil {
		return err
	}
	levels := make([]uint8, header.Size.X*header.Size.Y*jpeg.Colour)
	return jpeg.Decode(levels, data, jpeg.Options{Channels: jpeg.Colour, Ratio: 1, Accurate: true})
}

func TestAFileThatIsCutAnywhereIsRefused(t *testing.T) {
	for _, name := range []string{"420", "progressive_restarts"} {
		whole := sample(t, name)
		require.NoError(t, decode(whole))
		for length := range len(whole) - markerBytes {
			cut := whole[:length:length]
			require.ErrorIs(t, decode(cut), fault.ErrDamaged, "%s at %d", name, length)
			require.ErrorIs(t, decode(append(cut, fill, endOfImage)), fault.ErrDamaged, "%s ends at %d", name, length)
		}
	}
}

func TestWhatTensorFlowWouldGuessAtIsRefused(t *testing.T) {
	whole := sample(t, "restarts")
	for _, test := range []struct {
		marker byte
		// at counts from the marker's 0xFF.
		at   int
		put  []byte
		want string
	}{
		{firstRestart, 1, []byte{firstRestart + 1}, "garbled"},
		{stepTables, 5, bytes.Repeat([]byte{254}, blockArea), "garbled"},
		{stepTables, 4, []byte{1}, "lacks a table of quantisation"},
		{huffmanTables, 4, []byte{1}, "lacks a Huffman table"},
		{baselineFrame, 1, []byte{0xC9}, "arithmetic-coded"},
		{baselineFrame, 4, []byte{12}, "8 bits"},
		{startOfScan, 5, []byte{9}, "scan that makes no sense"},
	} {
		changed := slices.Clone(whole)
		copy(changed[bytes.Index(whole, []byte{fill, test.marker})+test.at:], test.put)
		require.ErrorContains(t, decode(changed), test.want)
	}
}
