// Package signature has what all formats share about a model's signatures, which are the ways to call it.
package signature

import (
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/suggest"
)

// Use names the variables and tables that a signature uses.
type Use struct {
	Key            string
	Reads, Changes []string
}

// UnknownError reports a wrong call, not a wrong model: a key that the model lacks.
type UnknownError struct{ error }

func unknown(format string, args ...any) error {
	return fault.Mark(fault.ErrOption, UnknownError{fmt.Errorf(format, args...)})
}

// Find gives the position of a key among a model's.
func Find(keys []string, key string) (int, error) {
	position := slices.Index(keys, key)
	if position >= 0 {
		return position, nil
	}
	if len(keys) == 0 {
		return 0, unknown("it has no signature %q: it runs in one way, which has no key; "+
			"choose none, or compile its model with several signatures", key)
	}
	hint := suggest.Hint(key, slices.Values(keys))
	err := unknown("it has no signature %q%s; choose one of %q", key, hint, keys)
	return 0, fault.Advise(err, fault.Signature.To("KEY"))
}

// CheckApart refuses signatures of which one changes what another reads, since a package keeps no state.
func CheckApart(uses []Use) error {
	changers := map[string][]string{}
	for _, use := range uses {
		for _, name := range use.Changes {
			changers[name] = append(changers[name], use.Key)
		}
	}
	for _, reader := range uses {
		for _, name := range reader.Reads {
			i := slices.IndexFunc(changers[name], func(key string) bool { return key != reader.Key })
			if i < 0 {
				continue
			}
			err := fault.Errorf(fault.ErrUnsupported, "the signature %q changes %q, which %q reads, and a package "+
				"keeps no state; leave out the first, or reset the state, to start every run from the saved one",
				changers[name][i], name, reader.Key)
			return fault.Advise(err, fault.Signature.To("KEY"), fault.ResetState.On())
		}
	}
	return nil
}
