package main

import (
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// describeHost gives what a reader of timings needs to know of this machine. What the system does not say is left out.
func describeHost() map[string]string {
	processors, _ := os.ReadFile("/proc/cpuinfo") // only Linux has these files
	host := processorFacts(string(processors))
	host["logical processors"] = strconv.Itoa(runtime.NumCPU())
	if setting, err := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled"); err == nil {
		host["huge pages"] = strings.TrimSpace(string(setting))
	}
	return host
}

// publicFacts are the lines of /proc/cpuinfo that describe a kind of processor. Others hold a serial number.
var publicFacts = []string{
	"vendor_id", "model name", "machine", "features", "facilities", "cpu MHz", "cpu MHz dynamic", "cpu MHz static",
	"max thread id", "cache size", "cache0", "cache1", "cache2", "cache3", "cache4", "cache5",
}

func processorFacts(cpuinfo string) map[string]string {
	facts := map[string]string{}
	for line := range strings.Lines(cpuinfo) {
		name, value, _ := strings.Cut(line, ":")
		name = strings.TrimSpace(name)
		if slices.Contains(publicFacts, name) {
			facts[name] = strings.TrimSpace(value)
		}
	}
	return facts
}
