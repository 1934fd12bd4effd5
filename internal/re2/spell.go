package re2

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
)

// spell gives a tree as a pattern. The tree's own String tries the case of every character in a class,
// which takes milliseconds for each wide one.
func spell(tree *syntax.Regexp) string {
	parts := make([]string, len(tree.Sub))
	for i, part := range tree.Sub {
		parts[i] = "(?:" + spell(part) + ")"
	}
	switch tree.Op {
	case syntax.OpCharClass:
		return spellClass(tree.Rune)
	case syntax.OpCapture:
		return "(" + parts[0] + ")"
	case syntax.OpConcat:
		return strings.Join(parts, "")
	case syntax.OpAlternate:
		return strings.Join(parts, "|")
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		return parts[0] + spellCount(tree)
	}
	return tree.String()
}

func spellClass(ranges []rune) string {
	if len(ranges) == 0 {
		return (&syntax.Regexp{Op: syntax.OpNoMatch}).String()
	}
	text := []byte("[")
	for pair := range slices.Chunk(ranges, 2) {
		text = fmt.Appendf(text, `\x{%x}-\x{%x}`, pair[0], pair[1])
	}
	return string(text) + "]"
}

// spellCount gives what follows the part that a tree repeats.
func spellCount(tree *syntax.Regexp) string {
	var count string
	switch {
	case tree.Op == syntax.OpStar:
		count = "*"
	case tree.Op == syntax.OpPlus:
		count = "+"
	case tree.Op == syntax.OpQuest:
		count = "?"
	case tree.Max < 0:
		count = fmt.Sprintf("{%d,}", tree.Min)
	default:
		count = fmt.Sprintf("{%d,%d}", tree.Min, tree.Max)
	}
	if tree.Flags&syntax.NonGreedy != 0 {
		count += "?"
	}
	return count
}
