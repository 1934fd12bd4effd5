package main

import (
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
)

func TestSelfTestTimesEveryFunctionAndSaysThatItIsEmulated(t *testing.T) {
	var report struct {
		Devices     []infer.PhysicalDevice `json:"devices"`
		Host        map[string]string      `json:"host"`
		Conversions string                 `json:"conversions"`
		Note        string                 `json:"timings_note"`
		Timings     []infer.Timing         `json:"timings"`
	}
	text := succeeds(t, "selftest", "--device", "emulator", "--json", "--startup-timeout", "5m")
	require.NoError(t, json.Unmarshal([]byte(text), &report))
	require.Contains(t, report.Note, "those of the emulator")
	require.Contains(t, report.Conversions, "kernels")
	require.NotEmpty(t, report.Host["logical processors"])

	emulated := map[string][]bool{}
	for _, timing := range report.Timings {
		require.Empty(t, timing.Fault, timing.Work)
		require.Equal(t, timing.Work != "TRANSFORM", timing.Expected > 0, timing.Work)
		emulated[timing.Work] = append(emulated[timing.Work], timing.Emulated)
	}
	onCPU := []bool{false, false, false}
	want := map[string][]bool{"to sticks": onCPU, "from sticks": onCPU, "GEMM": onCPU}
	for _, function := range report.Devices[1].Functions {
		want[function] = []bool{true, true, true}
	}
	require.Equal(t, want, emulated)

	// One row of 64 counts as 34 rows. A z17 adds in 1.86 µs, and 19.1 ps for each of those elements.
	require.Equal(t, "ADD [1 1 1 64]", report.Timings[0].Work+" "+report.Timings[0].Size)
	require.InDelta(t, 1.86+34*64*19.1e-6, report.Timings[0].Expected, 0.002)
}

func TestAHostIsDescribedWithoutItsSerialNumber(t *testing.T) {
	const cpuinfo = "vendor_id       : IBM/S390\n" +
		"processor 0: version = FF,  identification = 0A1B2C,  machine = 3931\n\n" +
		"identification  : 0A1B2C\n" +
		"machine         : 3931\n"
	require.Equal(t, map[string]string{"vendor_id": "IBM/S390", "machine": "3931"}, processorFacts(cpuinfo))
}
