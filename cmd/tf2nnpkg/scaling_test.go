package main

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

// BenchmarkCompileScaling reports how many times longer 100,000 nodes take than 10,000.
// Each compile has a process of its own, or the small one would inherit the heap that the large one paid for.
func BenchmarkCompileScaling(b *testing.B) {
	var arguments [2][]string
	for i, nodes := range []int{10_000, 100_000} {
		graph, info := tc.Chain(b, nodes).Files(b)
		arguments[i] = []string{"--graphdef", graph, "--info", info, "-o", b.TempDir()}
	}
	var times [2]time.Duration
	for b.Loop() {
		for i := range arguments {
			command := exec.CommandContext(b.Context(), os.Args[0], arguments[i]...)
			command.Env = append(os.Environ(), asCommand+"=1")
			start := time.Now()
			require.NoError(b, command.Run())
			times[i] += time.Since(start)
		}
	}
	b.ReportMetric(times[1].Seconds()/float64(b.N), "s/100k")
	b.ReportMetric(float64(times[1])/float64(times[0]), "ratio")
}
