package server

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/nnpkg"
)

// originOf gives the members of a model's metadata that say which package it is.
func originOf(t *testing.T, dir string) string {
	circle, err := os.ReadFile(filepath.Join(dir, "m.circle"))
	require.NoError(t, err)
	pkg, err := nnpkg.Open(dir)
	require.NoError(t, err)
	defer pkg.Close()
	require.Len(t, pkg.Provenance.Sources, 2)
	provenance, err := json.Marshal(pkg.Provenance)
	require.NoError(t, err)
	return fmt.Sprintf(`"sha256": "%x", "provenance": %s`, sha256.Sum256(circle), provenance)
}
