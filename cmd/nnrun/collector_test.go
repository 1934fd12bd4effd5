package main

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheCollectorsPaceReturnsAfterItsFirstCollection(t *testing.T) {
	percent := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	usual := percent()
	runtime.GC()
	delayFirstCollection()
	require.Greater(t, percent(), usual)
	runtime.GC()
	require.Eventually(t, func() bool { return percent() == usual }, time.Minute, time.Millisecond)
}
