package cli

import (
	"fmt"
	"strconv"
)

// EstimateLine says how long a run should take, and that nobody measured it.
func EstimateLine(machine string, targetMS, cpuMS float64, assumesInt8 bool) string {
	source := "from a model of the machine, not measured"
	if assumesInt8 {
		source += "; the speed of int8 on NNPA is assumed"
	}
	return fmt.Sprintf("estimate for a %s: %s ms, and %s ms without NNPA (%s)",
		machine, threeDigits(targetMS), threeDigits(cpuMS), source)
}

// threeDigits spells a number to three significant digits, without an exponent.
func threeDigits(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Milliseconds spells an estimated time.
func Milliseconds(ms float64) string { return threeDigits(ms) + " ms" }
