// Package version tells which version of this module a program was built from.
package version

import (
	"cmp"
	"runtime/debug"
	"strings"
)

const (
	module  = "github.com/tf2nnpkg/tf2nnpkg"
	unknown = "(devel)"
)

// release is set by the linker.
var release string

// Full gives the version as --version prints it.
func Full() string {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(release, of(info), unknown)
}

// OfCommit gives the version that all builds of a commit share. Go marks a build as dirty for any untracked file,
// even the program that was built just before for another machine, so that mark is left out.
func OfCommit() string { return strings.TrimSuffix(Full(), "+dirty") }

// of finds this module in a program, which may be somebody else's.
func of(info *debug.BuildInfo) string {
	if info == nil {
		return ""
	}
	if info.Main.Path == module {
		return info.Main.Version
	}
	for _, dependency := range info.Deps {
		if dependency.Path == module {
			return cmp.Or(dependency.Replace, dependency).Version
		}
	}
	return ""
}
