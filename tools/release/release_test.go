package main

import (
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func run(t *testing.T, program string, args ...string) string {
	text, err := exec.Command(program, args...).CombinedOutput()
	require.NoError(t, err, string(text))
	return string(text)
}

func TestAReleaseIsFitToRedistribute(t *testing.T) {
	if _, err := exec.LookPath("lintian"); err != nil || testing.Short() {
		t.Skip("it builds a release, and needs lintian")
	}
	r := release{root: "../..", out: t.TempDir(), version: "1.2.3", maintainer: defaultMaintainer}
	require.NoError(t, r.build([]string{"linux/" + runtime.GOARCH}))
	stem := filepath.Join(r.out, "tf2nnpkg_1.2.3_linux_"+runtime.GOARCH)
	run(t, "lintian", "--fail-on", "error", stem+".deb")

	installed := t.TempDir()
	run(t, "dpkg-deb", "--extract", stem+".deb", installed)
	checkNotices(t, filepath.Join(installed, "usr"))
	require.Contains(t, run(t, filepath.Join(installed, "usr/bin/tf2nnpkg"), "--version"), "1.2.3")

	unpacked := t.TempDir()
	run(t, "tar", "-xf", stem+".tar.gz", "-C", unpacked)
	checkNotices(t, unpacked)

	// An rpm's header is not compressed, and lists the names of its files.
	rpm, err := os.ReadFile(stem + ".rpm")
	require.NoError(t, err)
	require.True(t, regexp.MustCompile(filepath.Base(noticesPath)+"\x00").Match(rpm))
}

// checkNotices holds the notices against the modules that the linker recorded in the binaries.
func checkNotices(t *testing.T, prefix string) {
	binaries, err := filepath.Glob(filepath.Join(prefix, "bin/*"))
	require.NoError(t, err)
	require.Len(t, binaries, 3)
	linked := map[string]bool{}
	for _, binary := range binaries {
		info, err := buildinfo.ReadFile(binary)
		require.NoError(t, err)
		linked["Go "+info.GoVersion] = true
		for _, module := range info.Deps {
			linked[module.Path+" "+module.Version] = true
		}
	}
	notices, err := os.ReadFile(filepath.Join(prefix, noticesPath))
	require.NoError(t, err)
	listed := map[string]bool{}
	for _, title := range regexp.MustCompile(`={80}\n(.+)\n={80}\n\n--- `).FindAllSubmatch(notices, -1) {
		listed[string(title[1])] = true
	}
	require.Equal(t, linked, listed)
	require.Contains(t, string(notices), "Copyright 2009 The Go Authors")
	require.FileExists(t, filepath.Join(prefix, docFolder, "LICENSE"))
}
