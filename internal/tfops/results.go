package tfops

import (
	_ "embed"
	"strings"
	"sync"
)

// After its heading, results.txt has a line for each op with several results: its name, and then each result as name
// or name:length.
//
//go:embed results.txt
var resultsText string

// NamedResult is a result in an op's signature. Within a function, a node refers to another's result by its name.
type NamedResult struct {
	Name string
	// Length is for a result that is a list. It names the attribute that counts the tensors, or lists their types.
	Length string
}

var namedResults = sync.OnceValue(func() map[string][]NamedResult {
	_, lines, _ := strings.Cut(resultsText, "\n")
	all := map[string][]NamedResult{}
	for line := range strings.Lines(lines) {
		op, results, _ := strings.Cut(line, " ")
		for _, result := range strings.Fields(results) {
			name, length, _ := strings.Cut(result, ":")
			all[op] = append(all[op], NamedResult{Name: name, Length: length})
		}
	}
	return all
})

// NamedResults gives the results of any op of TensorFlow's that has more than one, and otherwise nil.
func NamedResults(op string) []NamedResult { return namedResults()[op] }
