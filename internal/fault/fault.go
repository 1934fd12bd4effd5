// Package fault marks the errors that no change of the input would mend, so that a server does not blame its client.
package fault

import (
	"errors"
	"fmt"
)

type marked struct{ error }

func (m marked) Unwrap() error { return m.error }

// Ours marks an error of this program, or of its installation.
func Ours(err error) error { return marked{err} }

// IsOurs reports whether an error has the mark.
func IsOurs(err error) bool { return errors.As(err, &marked{}) }

// Internal is the error for a panic. evidence is what its report needs.
func Internal(caught any, evidence string) error {
	return Ours(fmt.Errorf("internal error: %v; please report it, with %s", caught, evidence))
}
