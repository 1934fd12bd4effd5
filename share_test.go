package tf2nnpkg_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

func TestAShareJustUnderItsBoundLooksSo(t *testing.T) {
	c := testcase.Named(t, "conv_atrous_depthwise")
	summary, err := compile(t, c, tf2nnpkg.Options{PlaceAll: true})
	require.NoError(t, err)
	_, err = compile(t, c, tf2nnpkg.Options{PlaceAll: true, MinNNPAShare: summary.NNPAShare + 1e-7})
	require.ErrorIs(t, err, tf2nnpkg.ErrNNPAShare)

	_, figures, _ := strings.Cut(err.Error(), tf2nnpkg.ErrNNPAShare.Error())
	var placed, asked float64
	_, err = fmt.Sscanf(figures, ": %f%%, where %f%% is asked for", &placed, &asked)
	require.NoError(t, err, figures)
	require.Less(t, placed, asked)
}
