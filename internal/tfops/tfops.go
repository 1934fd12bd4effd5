// Package tfops knows TensorFlow's own ops: which may run for a package, and what results they have.
package tfops

import (
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

//go:embed ops.txt
var text string

// signature has an op's results, as name:type[:count], and its attributes with the defaults that those refer to.
type signature struct {
	results    []string
	attributes map[string]int
}

// table holds nil for the ops that may not run.
var table = sync.OnceValue(func() map[string]*signature {
	all := map[string]*signature{}
	for _, line := range strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })[1:] {
		fields := strings.Split(line, ";")
		if all[fields[0]] = nil; len(fields) == 1 {
			continue
		}
		s := &signature{strings.Fields(fields[1]), map[string]int{}}
		for _, attribute := range strings.Fields(fields[2]) {
			name, value, _ := strings.Cut(attribute, "=")
			s.attributes[name], _ = strconv.Atoi(value)
		}
		all[fields[0]] = s
	}
	return all
})

// Knows reports whether TensorFlow has an op.
func Knows(op string) bool { _, ok := table()[op]; return ok }

// Allows reports whether TensorFlow has an op, and a package may hold it.
func Allows(op string) bool { return table()[op] != nil }

// ErrNotAllowed reports an op that a package may not hold.
var ErrNotAllowed = errors.New("it is not among the ops that may be kept, since it has state, touches files, or works on strings or functions")

// Check refuses a node of TensorFlow's that may not run, or that has an attribute which TensorFlow would ignore.
func Check(def *tfproto.NodeDef) error {
	s := table()[def.GetOp()]
	if s == nil {
		return ErrNotAllowed
	}
	for _, name := range slices.Sorted(maps.Keys(def.GetAttr())) {
		if _, ok := s.attributes[name]; !ok {
			return fmt.Errorf("its attribute %q is not one of TensorFlow's for this op; export the graph without it", name)
		}
	}
	_, err := Results(def)
	return err
}

// Result is one result of a node. Those of a list share their name.
type Result struct {
	Name  string
	DType tensor.DType
}

// Results gives the results of a node of an op that Allows admits.
func Results(def *tfproto.NodeDef) (results []Result, err error) {
	s, given := table()[def.GetOp()], def.GetAttr()
	for _, result := range s.results {
		fields := strings.Split(result, ":")
		code, _ := strconv.Atoi(fields[1])
		types := []tfproto.DataType{tfproto.DataType(max(code, s.attributes[fields[1]]))}
		if attr := given[fields[1]]; attr.GetList() != nil {
			types = attr.GetList().GetType()
		} else if attr != nil {
			types[0] = attr.GetType()
		}
		if len(fields) > 2 {
			count := int64(s.attributes[fields[2]])
			if attr := given[fields[2]]; attr != nil {
				count = attr.GetI()
			}
			if count < 0 || count > limits.Outputs || len(types) != 1 {
				return nil, fmt.Errorf("its attribute %q is %d, and the limit is %d", fields[2], count, limits.Outputs)
			}
			types = slices.Repeat(types, int(count))
		}
		for _, t := range types {
			dtype, err := t.DType()
			if err != nil {
				return nil, fmt.Errorf("its result %q: %w", fields[0], err)
			}
			results = append(results, Result{fields[0], dtype})
		}
	}
	return results, nil
}
