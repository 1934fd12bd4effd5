package main

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
)

// brokenHardware has one function, which is withheld once it has been probed.
type brokenHardware struct{ probed bool }

func (*brokenHardware) Config() infer.Config {
	return infer.Config{Device: infer.Hardware, StartupTimeout: time.Hour}
}

func (h *brokenHardware) SelfTest(context.Context) ([]infer.Probe, error) {
	h.probed = true
	return []infer.Probe{{Function: "TANH", Form: "junk in padding", Error: 1, Fault: "it is off"}}, nil
}

func (*brokenHardware) Timings(context.Context) ([]infer.Timing, error) { return nil, nil }

func (*brokenHardware) Conversions() string { return "vx kernels" }

func (h *brokenHardware) Topology() []infer.PhysicalDevice {
	d := infer.PhysicalDevice{Name: "/physical_device:NNPA:0", Kind: "z16", MaxSizes: []int{64, 64, 64, 64}}
	if h.probed {
		d.Withheld = map[string]string{"TANH": "TANH failed its probe"}
	} else {
		d.Functions = []string{"TANH"}
	}
	return []infer.PhysicalDevice{d}
}

func onBrokenHardware(t *testing.T, run func(*cobra.Command, probedSystem, bool) error, json bool) (string, error) {
	var text strings.Builder
	command := &cobra.Command{}
	command.SetContext(t.Context())
	command.SetOut(&text)
	err := run(command, &brokenHardware{}, json)
	return text.String(), err
}

func TestDevicesProbesHardwareBeforeItListsFunctions(t *testing.T) {
	text, err := onBrokenHardware(t, listDevices, false)
	require.NoError(t, err)
	require.Contains(t, text, "NNPA:0  z16, hardware")
	require.Contains(t, text, "  functions  none\n  withheld   TANH, since TANH failed its probe\n")

	text, err = onBrokenHardware(t, listDevices, true)
	require.NoError(t, err)
	require.Regexp(t, `"withheld": {\s*"TANH": "TANH failed its probe"`, text)
	require.NotContains(t, text, "functions")
}

func TestSelfTestSaysWhichProbeFailed(t *testing.T) {
	text, err := onBrokenHardware(t, selfTest, false)
	require.ErrorContains(t, err, "1 of 1 probes failed")
	require.Contains(t, text, "conversions by vx kernels\n")
	require.Regexp(t, `FAIL +TANH +error 1.0e\+00  junk in padding \(it is off\)\n0 of 1 probes passed\n`, text)
}
