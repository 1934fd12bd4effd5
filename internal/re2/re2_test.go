package re2

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
)

// TensorFlow's own results are in the edge cases, whose names start with regex.

func TestPatternsAreCompiledOnce(t *testing.T) {
	first, err := Compile([]byte("a+"))
	require.NoError(t, err)
	second, err := Compile([]byte("a+"))
	require.NoError(t, err)
	assert.Same(t, first, second)
}

func TestWhatRE2ReadsOtherwiseIsRefused(t *testing.T) {
	for source, value := range map[string]string{
		".":    "\xed\xa0\x80",
		"[^a]": "\uFFFD\xff",
		"a*":   "\xed\xa0\x80",
		`\B`:   "aé",
	} {
		pattern, err := Compile([]byte(source))
		require.NoError(t, err)
		err = pattern.Replacer(nil, true).Write(&bytes.Buffer{}, []byte(value))
		assert.ErrorIs(t, err, fault.ErrUnsupported, source)
	}
}

func FuzzReplace(f *testing.F) {
	f.Add([]byte(`(a)|[^b]*`), []byte(`\1\\`), []byte("ab\xffé"))
	f.Add(bytes.Repeat([]byte("."), 2000), []byte("x"), []byte("ab"))
	f.Fuzz(func(t *testing.T, source, rewrite, value []byte) {
		pattern, err := Compile(source)
		if err != nil {
			return
		}
		var same bytes.Buffer
		if pattern.Replacer([]byte(`\0`), true).Write(&same, value) == nil {
			require.Equal(t, string(value), same.String())
			require.NoError(t, pattern.Replacer(rewrite, false).Write(&bytes.Buffer{}, value))
		}
	})
}
