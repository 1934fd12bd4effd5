package re2

import (
	"regexp"
	"regexp/syntax"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASpeltPatternMatchesAsItsSource(t *testing.T) {
	const text = "Ab aaa\nbK-]é^ aab\n"
	for _, source := range []string{
		``, `.`, `(?s).+`, `(?i)[^a-k]`, `(?i)ab|k`, `(?m)^b|a$`, `^A|\n$`, `\ba+?`, `(?U)a+`, `(a|b)*?b`, `a{2}`,
		`a{2,}`, `(?P<name>a{1,2}?)(b)?`, `[\]^-]`, `[^\x00-\x{10FFFF}]`, `\pL\B`, `a|`,
	} {
		tree, err := syntax.Parse(source, syntax.Perl)
		require.NoError(t, err)
		want := regexp.MustCompile(source).FindAllStringSubmatchIndex(text, -1)
		assert.Equal(t, want, regexp.MustCompile(spell(tree)).FindAllStringSubmatchIndex(text, -1), source)
	}
}
