package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

// noticesOf gives the notices of a module with some files, of which the package a/used is linked.
func noticesOf(t *testing.T, names ...string) (string, error) {
	module := fstest.MapFS{}
	for _, name := range names {
		module[name] = &fstest.MapFile{Data: []byte("the text of " + name)}
	}
	root := t.TempDir()
	p := linked{folder: filepath.Join(root, "a/used"), root: root}
	require.NoError(t, os.CopyFS(root, module))
	var text strings.Builder
	err := printNotices(&text, []linked{p})
	return text.String(), err
}

func TestOnlyTheNoticesOfLinkedPackagesArePrinted(t *testing.T) {
	wanted := []string{"License.txt", "NOTICE", "a/LICENSE", "a/used/COPYING", "THIRD_PARTY_LICENSES/Sun-LICENSE"}
	text, err := noticesOf(t, append(wanted, "unused/LICENSE", "a/used/license.go")...)
	require.NoError(t, err)
	for _, name := range wanted {
		require.Contains(t, text, "the text of "+name+"\n")
	}
	require.Equal(t, len(wanted), strings.Count(text, "the text of"))
}

func TestAModuleWithoutALicenceStopsTheRelease(t *testing.T) {
	_, err := noticesOf(t, "NOTICE", "a/LICENSE")
	require.ErrorContains(t, err, "has no licence file")
}
