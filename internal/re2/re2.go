// Package re2 gives Go's regular expressions the results of RE2, which TensorFlow uses.
//
// The two share their syntax, and agree on valid UTF-8. But Go reads a stray byte as U+FFFD, where RE2 matches it
// with nothing. So a string that has one is searched with a twin of the pattern that cannot match U+FFFD.
package re2

import (
	"bytes"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
)

const (
	// maxPatternBytes bounds a pattern, and so the work for each byte of a string.
	maxPatternBytes = 1 << 16
	// maxRemembered bounds the patterns that stay compiled.
	maxRemembered = 256
)

// Pattern is a compiled regular expression.
type Pattern struct {
	usual, forStrayBytes matcher
	// isWide is set if the pattern can match more than ASCII.
	isWide bool
	// matchesWithinCharacters is set if \B alone can make a match, which RE2 finds between a character's bytes too.
	matchesWithinCharacters bool
}

type matcher struct{ anywhere, whole *regexp.Regexp }

var remembered = struct {
	sync.Mutex
	patterns map[string]*Pattern
}{patterns: map[string]*Pattern{}}

// Compile gives a pattern. It compiles each only once.
func Compile(source []byte) (*Pattern, error) {
	if len(source) > maxPatternBytes {
		return nil, fault.Errorf(fault.ErrLimit, "its pattern is past the limit of %d bytes", maxPatternBytes)
	}
	remembered.Lock()
	defer remembered.Unlock()
	if p := remembered.patterns[string(source)]; p != nil {
		return p, nil
	}
	p, err := compile(string(source))
	if err != nil {
		return nil, fmt.Errorf("its pattern is not a regular expression that is supported: %q", err.Error())
	}
	if len(remembered.patterns) == maxRemembered {
		clear(remembered.patterns)
	}
	remembered.patterns[string(source)] = p
	return p, nil
}

func compile(source string) (*Pattern, error) {
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	p := &Pattern{}
	p.usual, err = matcherOf(tree)
	if err != nil {
		return nil, err
	}
	p.matchesWithinCharacters = matchesEmpty(tree, true) && !matchesEmpty(tree, false)
	p.excludeStrayBytes(tree)
	p.forStrayBytes, err = matcherOf(tree)
	return p, err
}

func matcherOf(tree *syntax.Regexp) (matcher, error) {
	source := spell(tree)
	anywhere, err := regexp.Compile(source)
	if err != nil {
		return matcher{}, err
	}
	whole, err := regexp.Compile(`\A(?:` + source + `)\z`)
	return matcher{anywhere: anywhere, whole: whole}, err
}

// excludeStrayBytes changes a tree so that it cannot match U+FFFD, and notes what the tree has.
func (p *Pattern) excludeStrayBytes(tree *syntax.Regexp) {
	switch tree.Op {
	case syntax.OpAnyChar:
		tree.Op, tree.Rune = syntax.OpCharClass, []rune{0, unicode.MaxRune}
	case syntax.OpAnyCharNotNL:
		tree.Op, tree.Rune = syntax.OpCharClass, []rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune}
	}
	p.isWide = p.isWide || slices.ContainsFunc(tree.Rune, isWide)
	if tree.Op == syntax.OpCharClass {
		tree.Rune = withoutRuneError(tree.Rune)
	}
	if tree.Op == syntax.OpLiteral && slices.Contains(tree.Rune, utf8.RuneError) {
		tree.Op = syntax.OpNoMatch
	}
	for _, part := range tree.Sub {
		p.excludeStrayBytes(part)
	}
}

// matchesEmpty reports whether a tree matches nothing at a place where no assertion holds, but perhaps \B.
func matchesEmpty(tree *syntax.Regexp, nonBoundary bool) bool {
	matches := func(part *syntax.Regexp) bool { return matchesEmpty(part, nonBoundary) }
	switch tree.Op {
	case syntax.OpEmptyMatch, syntax.OpStar, syntax.OpQuest:
		return true
	case syntax.OpNoWordBoundary:
		return nonBoundary
	case syntax.OpRepeat:
		return tree.Min == 0 || matches(tree.Sub[0])
	case syntax.OpConcat:
		return !slices.ContainsFunc(tree.Sub, func(part *syntax.Regexp) bool { return !matches(part) })
	}
	return slices.ContainsFunc(tree.Sub, matches)
}

func isWide(r rune) bool { return r > unicode.MaxASCII }

func withoutRuneError(ranges []rune) (kept []rune) {
	for pair := range slices.Chunk(ranges, 2) {
		low, high := pair[0], pair[1]
		if low < utf8.RuneError {
			kept = append(kept, low, min(high, utf8.RuneError-1))
		}
		if high > utf8.RuneError {
			kept = append(kept, max(low, utf8.RuneError+1), high)
		}
	}
	return kept
}

var errUnlikeRE2 = fault.Errorf(fault.ErrUnsupported,
	"a string is not valid UTF-8, in a way on which this pattern could match otherwise than in TensorFlow; "+
		"give valid UTF-8")

// matcherFor gives the matcher that reads a string as RE2 does.
func (p *Pattern) matcherFor(value []byte) (matcher, error) {
	if !p.isWide || utf8.Valid(value) {
		return p.usual, nil
	}
	if bytes.Contains(value, []byte(string(utf8.RuneError))) || hasLooseSequence(value) {
		return matcher{}, errUnlikeRE2
	}
	return p.forStrayBytes, nil
}

// hasLooseSequence finds a surrogate or an overlong form, which some of RE2's classes take for one character.
func hasLooseSequence(value []byte) bool {
	const firstOfThree, firstOfFour, lastOfFour = 0xE0, 0xF0, 0xF4
	for at, c := range value {
		width := 3
		if c >= firstOfFour {
			width = 4
		}
		if c < firstOfThree || c > lastOfFour || at+width > len(value) {
			continue
		}
		sequence := value[at : at+width]
		if !slices.ContainsFunc(sequence[1:], utf8.RuneStart) && !utf8.Valid(sequence) {
			return true
		}
	}
	return false
}

// MatchesWhole reports whether the pattern matches a string from its start to its end.
func (p *Pattern) MatchesWhole(value []byte) (bool, error) {
	m, err := p.matcherFor(value)
	if err != nil {
		return false, err
	}
	return m.whole.Match(value), nil
}
