package main

import (
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/pflag"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
)

func (f *flags) addQuantize(set *pflag.FlagSet) {
	set.StringVar(&f.Quantize, "quantize", "",
		"`WHAT` to hold in 8 bits: weights, which needs no data, or int8 for the arithmetic too, with --calibrate")
}

func (f *flags) resolveQuantize(set *pflag.FlagSet) error {
	f.Quantize = strings.ToLower(f.Quantize)
	modes := []tf2nnpkg.QuantizeMode{tf2nnpkg.QuantizeWeights, tf2nnpkg.QuantizeInt8}
	if set.Changed("quantize") && !slices.Contains(modes, f.Quantize) {
		return cli.Usage("--quantize is %q, and must be weights or int8", f.Quantize)
	}
	return nil
}

func printQuantization(w io.Writer, s *tf2nnpkg.Summary) {
	q := s.Quantization
	if q == nil {
		return
	}
	withWeights := english.Plural(q.WeightOps, "op", "")
	if q.Mode == tf2nnpkg.QuantizeWeights {
		cli.Printf(w, "  with int8 weights: %s\n", withWeights)
		return
	}
	cli.Printf(w, "  in int8: %s, %s of the MACs; with only the weights in int8: %s\n",
		english.Plural(q.Int8Ops, "op", ""), accuracy.SpellPercent(q.Int8Share, 1), withWeights)
	const notableShare = 0.5
	if s.NNPAShare > notableShare && q.Int8Share < notableShare {
		cli.Printf(w, "  NNPA computes in 16 bits; for int8 on a machine without it, compile with --target cpu\n")
	}
}
