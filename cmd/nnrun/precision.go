package main

import (
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
)

func (f *systemFlags) addPrecision() {
	f.command.Flags().StringVar(&f.precision, "precision", string(infer.Float32),
		"of the CPU's products: float32, or bfloat16, which is faster where the CPU has instructions for it")
}

func (f *systemFlags) wantsBFloat16() bool {
	return strings.EqualFold(f.precision, string(infer.BFloat16))
}

// chosenPrecision gives the precision that the flag asks for.
func (f *systemFlags) chosenPrecision() (infer.Precision, error) {
	switch {
	case f.wantsBFloat16():
		return infer.BFloat16, nil
	case strings.EqualFold(f.precision, string(infer.Float32)):
		return infer.Float32, nil
	}
	return "", cli.Usage("--precision is %q, and must be float32 or bfloat16", f.precision)
}

// sayPrecision tells a user who asked for bfloat16 whether it is in use.
func (f *systemFlags) sayPrecision(system *infer.System) {
	switch {
	case system.Config().Precision == infer.BFloat16:
		f.say("precision: this CPU has instructions for bfloat16, and its products use them, with sums in float32")
	case f.wantsBFloat16():
		f.say("precision: this CPU has no instructions for bfloat16, or NNRUN_ISA rules them out, " +
			"so its products stay in float32")
	}
}

// isRounded reports whether 16 bits may have had a part in the results.
func (r *report) isRounded() bool { return r.Instructions > 0 || r.Precision == infer.BFloat16 }
