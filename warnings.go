package tf2nnpkg

import (
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/suggest"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// Advice names the setting that answers a warning. Its Setting is the name that the command line has for it, and its
// Value the value to give, or the form of one.
type Advice = fault.Advice

// warning is something that a user should know of a compiled graph.
type warning struct {
	text   string
	advice Advice
}

// spellWarnings gives warnings in the form that a Summary has.
func spellWarnings(warnings []warning) (texts []string, advice map[string]Advice) {
	advice = map[string]Advice{}
	for _, w := range warnings {
		texts = append(texts, w.text)
		advice[w.text] = w.advice
	}
	return texts, advice
}

func graphWarnings(g *ir.Graph, keepOnCPU Pattern) (warnings []warning) {
	if node := firstNode(g, hasUnrankedResult); node != nil {
		warnings = append(warnings, unrankedWarning(node))
	}
	if node := firstNode(g, isRandom); node != nil {
		warnings = append(warnings, randomWarning(node))
	}
	return append(warnings, keepOnCPUWarnings(g, membersOf(keepOnCPU))...)
}

// firstNode also looks inside loops and conditionals. It gives nil if no node is wanted.
func firstNode(g *ir.Graph, wanted func(*ir.Node) bool) (first *ir.Node) {
	ops.Walk(g, func(node *ir.Node) {
		if first == nil && wanted(node) {
			first = node
		}
	})
	return first
}

func hasUnrankedResult(node *ir.Node) bool { return slices.ContainsFunc(node.Outputs, ops.IsUnranked) }

func isRandom(node *ir.Node) bool {
	_, draws := node.Op.(ops.Random)
	return draws
}

func unrankedWarning(node *ir.Node) warning {
	const text = "the graph does not give the shape of %s, so what follows it is compiled in the first run, " +
		"and is not in these figures; declare the shape of that result"
	return warning{
		text:   fmt.Sprintf(text, ops.Describe(node)),
		advice: fault.CustomOutput.To("NODE:0=TYPE[SIZES]"),
	}
}

func randomWarning(node *ir.Node) warning {
	const remedy = "if it is a dropout, pin its switch to a value (keep_prob=1, is_training=false); " +
		"if it is in a layer of Keras, export a function that calls the model with training=False"
	behaviour := "draws new random numbers on each run"
	if op, draws := node.Op.(ops.Random); draws && op.Seeded() {
		behaviour = "has a seed, so every run draws the numbers of TensorFlow's first run"
	}
	return warning{
		text:   fmt.Sprintf("%s %s; %s", ops.Describe(node), behaviour, remedy),
		advice: fault.Set.To("NAME=VALUE"),
	}
}

// keepOnCPUWarnings has a warning for each pattern that matches no op.
func keepOnCPUWarnings(g *ir.Graph, patterns []Pattern) (warnings []warning) {
	if len(patterns) == 0 {
		return nil
	}
	const text = "the pattern '%s' matches no op of the compiled model, and so keeps none on the CPU%s; " +
		"give a pattern for names that `nnrun inspect` lists"
	names := placedNames(g)
	for _, pattern := range patterns {
		if slices.ContainsFunc(names, pattern.MatchString) {
			continue
		}
		hint := suggest.Hint(pattern.String(), slices.Values(names))
		warnings = append(warnings, warning{
			text:   fmt.Sprintf(text, pattern.String(), hint),
			advice: fault.KeepOnCPU.To("REGEXP"),
		})
	}
	return warnings
}

// placedNames lists the names by which ops are placed. A loop or a conditional does not count,
// since the ops inside it are placed by their own names.
func placedNames(g *ir.Graph) (names []string) {
	ops.Walk(g, func(node *ir.Node) {
		if _, isNested := node.Op.(ops.Nested); !isNested {
			names = append(names, ops.NamesOf(node)...)
		}
	})
	return names
}
