package graphdef

import (
	"fmt"
	"math"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoNumberOfThreeDigitsHasManyDigits(t *testing.T) {
	for exponent := -45; exponent <= 35; exponent++ {
		for digits := 100; digits < 1000; digits++ {
			x, err := strconv.ParseFloat(fmt.Sprintf("%de%d", digits, exponent), 32)
			require.NoError(t, err)
			require.False(t, hasManyDigits(x), x)
		}
	}
	assert.True(t, hasManyDigits(math.Pi))
}
