package version

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestVersionIsOursInAnotherProgram(t *testing.T) {
	info := &debug.BuildInfo{
		Main: debug.Module{Path: "example.com/bank", Version: "v9.0.0"},
		Deps: []*debug.Module{{Path: "example.com/other", Version: "v8.0.0"}, {Path: module, Version: "v1.2.3"}},
	}
	require.Equal(t, "v1.2.3", of(info))
}

func TestUntrackedFilesDoNotChangeTheVersionOfACommit(t *testing.T) {
	release = "v1.2.3+dirty"
	defer func() { release = "" }()
	require.Equal(t, "v1.2.3+dirty", Full())
	require.Equal(t, "v1.2.3", OfCommit())
}
