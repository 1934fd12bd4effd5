package testcase

import (
	"os"
	"testing"
)

// Signatures unpacks a SavedModel of testdata/signatures.zip. It gives its folder, and the case of each signature.
func Signatures(t testing.TB, name string) (dir string, caseOf func(key string) Case) {
	dir, _ = unpack(t, "testdata/signatures.zip", name)
	return dir, func(key string) Case { return results(t, os.DirFS(dir), key) }
}
