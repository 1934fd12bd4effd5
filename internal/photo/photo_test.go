package photo

import (
	"bytes"
	"image"
	"image/png"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func TestColourBecomesGreyAsInTensorFlow(t *testing.T) {
	testcase.EachSample(t, "greys.zip", func(t *testing.T, data []byte, want *tensor.Tensor) {
		got, err := Decode(data, want.Shape())
		require.NoError(t, err)
		require.Equal(t, tensors.Floats(want), tensors.Floats(got.Pixels))
	})
}

// halves gives a PNG whose first half of pixels is black, and whose second is white.
func halves(t *testing.T, width, height int) []byte {
	picture := image.NewGray(image.Rect(0, 0, width, height))
	for i := len(picture.Pix) / 2; i < len(picture.Pix); i++ {
		picture.Pix[i] = 255
	}
	var data bytes.Buffer
	require.NoError(t, png.Encode(&data, picture))
	return data.Bytes()
}

func TestThinImagesTakeMemoryInProportion(t *testing.T) {
	const length, side, mostBytesAPixel = 50_000, 64, 300
	for _, size := range []image.Point{{1, length}, {length, 1}} {
		data := halves(t, size.X, size.Y)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got, err := Decode(data, tensor.Shape{side, side, 1})
		runtime.ReadMemStats(&after)
		require.NoError(t, err)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(mostBytesAPixel*length))

		values := tensors.Floats(got.Pixels)
		topRight, bottomLeft := values[side-1], values[side*(side-1)]
		if size.X == 1 {
			require.Equal(t, []float64{0, 255}, []float64{topRight, bottomLeft})
		} else {
			require.Equal(t, []float64{255, 0}, []float64{topRight, bottomLeft})
		}
	}
}

func TestASideLongerThanTensorFlowReadsIsRefused(t *testing.T) {
	_, err := Decode(halves(t, 1_000_001, 1), tensor.Shape{2, 2, 1})
	require.ErrorContains(t, err, "1000001x1 pixels")
}

func TestAJPEGIsDecodedWithTensorFlowsDefaults(t *testing.T) {
	compared := 0
	testcase.EachSample(t, "images.zip", func(t *testing.T, data []byte, want *tensor.Tensor) {
		if strings.HasSuffix(t.Name(), "fast_420.jpg_0_1_True") {
			got, err := Decode(data, want.Shape())
			require.NoError(t, err)
			require.Equal(t, tensors.Floats(want), tensors.Floats(got.Pixels))
			compared++
		}
	})
	require.Equal(t, 1, compared)
}
