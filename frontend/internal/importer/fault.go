package importer

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
)

// nodeFault says why a value could not be imported: because of its own node, or of earlier faults.
type nodeFault struct {
	def *tfproto.NodeDef
	// caller is the path of the node that called def's function, if it is in one.
	caller string
	// err is nil if the causes say it all.
	err    error
	causes []*nodeFault
}

// named gives the path and the op of the fault's node, for a message.
func (f *nodeFault) named() *tfproto.NodeDef { return namedIn(f.caller, f.def) }

var (
	errUnknownOp = errors.New("the op is not supported")
	errNotFrozen = fault.Advise(
		errors.New("it is a variable, so the graph is not frozen; freeze it with freeze_graph (TensorFlow 1) "+
			"or convert_variables_to_constants_v2 (TensorFlow 2), or export a SavedModel and compile that"),
		fault.SavedModel.To("FOLDER"),
	)
)

// failOption unwinds because the request does not fit the graph.
func failOption(format string, args ...any) {
	build.Check(fault.Errorf(fault.ErrOption, format, args...))
}

// attempt runs f, and gives the fault with which it failed, or nil.
func (im *importer) attempt(def *tfproto.NodeDef, f func()) *nodeFault {
	err := compose.Attempt(f)
	if err == nil {
		return nil
	}
	if earlier, ok := errors.AsType[inherited](err); ok {
		return earlier.fault
	}
	return &nodeFault{def: def, caller: im.paths.caller, err: err}
}

// inherited unwinds a node's import because of an earlier fault.
type inherited struct{ fault *nodeFault }

func (inherited) Error() string { return "an input could not be imported" }

// require unwinds if any of the values is a fault.
func require(values ...value) {
	if f := faultOf(values); f != nil {
		build.Check(inherited{f})
	}
}

// faultOf merges the faults among values, or gives nil.
func faultOf(values []value) *nodeFault {
	var causes []*nodeFault
	for _, v := range values {
		if v.fault != nil {
			causes = append(causes, v.fault)
		}
	}
	causes = slices.Compact(causes)
	switch len(causes) {
	case 0:
		return nil
	case 1:
		return causes[0]
	}
	return &nodeFault{causes: causes}
}

// all gives a fault and those behind it, each once, with causes in the order of the inputs.
func (f *nodeFault) all() (faults []*nodeFault) {
	seen := map[*nodeFault]bool{nil: true}
	pending := []*nodeFault{f}
	for len(pending) > 0 {
		next := pop(&pending)
		if seen[next] {
			continue
		}
		seen[next] = true
		faults = append(faults, next)
		for _, cause := range slices.Backward(next.causes) {
			pending = append(pending, cause)
		}
	}
	return faults
}

// pop takes the last item off a stack. The walks here keep their own, since a graph may be as deep as it is large.
func pop[T any](stack *[]T) T {
	last := len(*stack) - 1
	top := (*stack)[last]
	*stack = (*stack)[:last]
	return top
}

func isUnknownOp(f *nodeFault) bool { return errors.Is(f.err, errUnknownOp) }

// report turns the faults that reached the outputs into one error: what most likely caused the others.
func report(results []value) error {
	own := slices.DeleteFunc(faultOf(results).all(), func(f *nodeFault) bool { return f.err == nil })
	if len(own) == 0 {
		return nil
	}
	firstNodeOf := map[string]string{} // of each op that we lack
	for _, f := range own {
		op := f.def.GetOp()
		switch {
		case errors.Is(f.err, errNotFrozen):
			return blame(f.named(), f.err)
		case isUnknownOp(f) && isDecoder(op):
			err := fmt.Errorf("%w; %s", errUnknownOp, cutAt(f.named()))
			return blame(f.named(), err)
		case isUnknownOp(f) && firstNodeOf[op] == "":
			firstNodeOf[op] = f.named().GetName()
		}
	}
	if len(firstNodeOf) > 0 {
		return unsupportedOps(firstNodeOf)
	}
	return blame(own[0].named(), own[0].err)
}

// unsupportedOps lists all the ops that we lack in one error, each with a node that has it.
func unsupportedOps(nodes map[string]string) error {
	var listed []string
	for _, op := range slices.Sorted(maps.Keys(nodes)) {
		listed = append(listed, fmt.Sprintf("%s (node %q)", op, nodes[op]))
	}
	names := slices.Collect(maps.Keys(nodes))
	mayBeKept := !slices.ContainsFunc(names, isNeverKept)
	alternative := "or export the model without them"
	if mayBeKept {
		alternative = "or allow custom ops, which keeps them for TensorFlow to run"
	}
	const message = "unsupported ops: %s; name inputs and outputs that leave them out, %s; " +
		"`tf2nnpkg ops` lists what is supported"
	err := fmt.Errorf(message, strings.Join(listed, ", "), alternative)
	if slices.ContainsFunc(names, isRandomOp) {
		err = fmt.Errorf("%w. %s", err, exportForInference)
	}
	if !mayBeKept {
		return err
	}
	return fault.Advise(err, fault.AllowCustomOps.On())
}

func isNeverKept(op string) bool { return tfops.Knows(op) && !tfops.Allows(op) }

// exportForInference is the advice for a model that draws random numbers, which is seldom meant.
const exportForInference = "If its random numbers are those of augmentation or dropout layers, they were exported " +
	"for training: export a function that calls the model with training=False"

func isRandomOp(op string) bool {
	return strings.Contains(op, "Random") || strings.HasPrefix(op, "Rng")
}

// blame puts a node's name and op before an error.
func blame(def *tfproto.NodeDef, err error) error { return fmt.Errorf("%s: %w", describe(def), err) }

func describe(def *tfproto.NodeDef) string {
	return fmt.Sprintf("node %q (%s)", def.GetName(), def.GetOp())
}

// decoderPrefixes start the names of the ops that make numbers of strings, or of a dataset.
var decoderPrefixes = []string{"Decode", "Parse", "IteratorGetNext", "QueueDequeue", "StringTo"}

func isDecoder(op string) bool {
	if op == "DecodeBase64" { // it makes strings of strings
		return false
	}
	return slices.ContainsFunc(decoderPrefixes, func(prefix string) bool { return strings.HasPrefix(op, prefix) })
}

// cutAt advises making a decoder's results the model's inputs.
func cutAt(def *tfproto.NodeDef) string {
	name := def.GetName()
	advice := fmt.Sprintf("cut the graph after %s, by naming %s:0 as an input in the .info file", def.GetOp(), name)
	if def.GetOp() == "DecodeWav" {
		advice += fmt.Sprintf(", and %s:1 for the sample rate", name)
	}
	return advice
}
