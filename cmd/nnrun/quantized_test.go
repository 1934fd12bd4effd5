package main

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/packtest"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func quantizedFile(t *testing.T, name string) (string, tc.Case) {
	dir, c := tc.Quantized(t, name)
	return filepath.Join(dir, "model.tflite"), c
}

func TestQuantizedOutputsAreShownWithTheirRealValues(t *testing.T) {
	model, c := quantizedFile(t, "uint8_ends")
	input := saved(t, c.Inputs[0])
	labels := tc.WriteFile(t, "labels.txt", []byte("a\nb\nc\nd\n"))
	o := reportOf(t, cli.Success, model, "-i", input, "--labels", labels).Outputs[0]
	stored := slices.Max(tensors.Ints(c.Expected[0]))
	largest := float32(stored-o.ZeroPoint) * o.Scale
	require.NotZero(t, largest)
	require.Equal(t, largest, float32(o.Top[0].Value))

	_, stdout, _ := call(t, model, "-i", input)
	require.Contains(t, stdout, fmt.Sprintf("%.6g (stored %d)", largest, stored))
	_, stdout, _ = call(t, "inspect", model)
	require.Contains(t, stdout, fmt.Sprintf("uint8[1, 1, 1, 4] (scale %v, zero point %d)\n", o.Scale, o.ZeroPoint))
}

func TestStoredValuesMustBeEqualUnlessAFlagAllowsMore(t *testing.T) {
	model, c := quantizedFile(t, "uint8_ends")
	expecting := func(code int, want *tensor.Tensor, flags ...string) report {
		args := []string{model, "-i", saved(t, c.Inputs[0]), "--expect", saved(t, want)}
		return reportOf(t, code, append(args, flags...)...)
	}
	offBy := func(steps byte) *tensor.Tensor {
		want := tensors.Clone(c.Expected[0])
		want.Bytes()[0] ^= steps
		return want
	}
	o := expecting(cli.Success, offBy(0), "--device", "cpu").Outputs[0]
	expecting(cli.GateShut, offBy(1), "--device", "cpu")
	expecting(cli.Success, offBy(1), "--tolerance", "3e-2")
	expecting(cli.Success, offBy(64), "--integer-tolerance", "0.25")
	expecting(cli.GateShut, offBy(1), "--tolerance", "1e-4")
	expecting(cli.GateShut, offBy(64))
	expecting(cli.Success, realValues(c.Expected[0], o.Scale, o.ZeroPoint))
}

func TestAnImageSpansTheLevelsOfAQuantizedInput(t *testing.T) {
	picture := image.NewRGBA(image.Rect(0, 0, 4, 4))
	for i := range 16 {
		picture.Set(i%4, i/4, color.RGBA{R: 0, G: 100, B: 255, A: 255})
	}
	var encoded bytes.Buffer
	require.NoError(t, png.Encode(&encoded, picture))
	file := tc.WriteFile(t, "picture.png", encoded.Bytes())
	firstPixel := func(name string, flags ...string) []byte {
		model, _ := quantizedFile(t, name)
		prefix := filepath.Join(t.TempDir(), "input")
		reportOf(t, cli.Success, append([]string{model, "-i", file, "--dump_input:raw", prefix}, flags...)...)
		stored, err := os.ReadFile(prefix + ".0")
		require.NoError(t, err)
		return stored[:3]
	}
	require.Equal(t, []byte{0, 100, 255}, firstPixel("uint8_ends"))
	require.Equal(t, []int8{-128, -28, 127}, tensors.Cast[int8](firstPixel("layers_one_scale")))
	// These numbers are far below the range, zero, and far above it.
	scaled := firstPixel("uint8_ends", "--input-mean", "100", "--input-std", "1")
	model, _ := quantizedFile(t, "uint8_ends")
	_, stdout, _ := call(t, "inspect", model)
	require.Equal(t, []byte{0, 255}, []byte{scaled[0], scaled[2]})
	require.Regexp(t, fmt.Sprintf(`(?m)^input .* zero point %d\)$`, scaled[1]), stdout)
}

func TestRealNumbersForAQuantizedInputAreRefusedWithItsScale(t *testing.T) {
	model, c := quantizedFile(t, "uint8_ends")
	reals := realValues(c.Inputs[0], 0.001, 0)
	table := bytes.Repeat([]byte("0.5\n"), tensors.Len(reals))
	for _, file := range []string{saved(t, reals), tc.WriteFile(t, "rows.csv", table)} {
		code, _, stderr := call(t, model, "-i", file)
		require.NotEqual(t, cli.Success, code)
		require.Regexp(t, `so give round\(x / [0-9.]+\) \+ \d+ for each real number x, from 0 to 255`, stderr)
	}
}

func TestOnlyTheCompilersTestOfIntegersLosesItsAbsoluteBound(t *testing.T) {
	got := tensors.FromFloats(tensor.Float32, tensor.Shape{2}, 1, 1.01)
	e := expectation{want: tensors.FromFloats(tensor.Float32, tensor.Shape{2}, 1, 1)}
	passes := func(isCompilersTest, inIntegers bool) bool {
		g := gates{absolute: packtest.AbsoluteInONE, isCompilersTest: isCompilersTest, inIntegers: inIntegers}
		g.addGates(pflag.NewFlagSet("test", pflag.ContinueOnError), "")
		return g.compare(e, got, false).Passed
	}
	require.True(t, passes(true, true))
	require.False(t, passes(true, false))
	require.False(t, passes(false, true))
}
