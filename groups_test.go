package tf2nnpkg_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

func TestOpsWithoutAFunctionOfTheirOwnRunOnNNPA(t *testing.T) {
	system := startSystem(t, infer.Emulator)
	for name, instructions := range map[string]int64{
		"depthwise":                        1,
		"depthwise_multiplier":             1,
		"depthwise_over_sticks":            2 * 3, // images times sticks
		"depthwise_multiplier_over_sticks": 2,
		"conv_grouped":                     1,
		"conv_groups_across_sticks":        2 * 3,
		"conv_wide_groups":                 2,
		"conv_dilated":                     1,
		"conv_dilated_over_sticks":         1,
		"conv_dilated_far_and_strided":     1,
		"mish":                             6,
	} {
		t.Run(name, func(t *testing.T) {
			_, report := compileAndRun(t, system, testcase.Named(t, name), tf2nnpkg.Options{PlaceAll: true})
			require.Empty(t, report.Fallbacks)
			require.Zero(t, report.CPUMACs)
			require.Equal(t, instructions, report.Instructions)
			require.EqualValues(t, 2, report.Conversions)
		})
	}
}
