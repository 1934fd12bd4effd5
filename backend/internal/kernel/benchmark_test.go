package kernel

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

// peakGFLOPS measures the fastest that one core multiplies and adds.
func peakGFLOPS(set *Set) (best float64) {
	for range 20 {
		args := &mapArgs{rows: 100_000}
		start := time.Now()
		set.peak(args)
		best = max(best, float64(2*12*set.lanes*args.rows)/float64(time.Since(start).Nanoseconds()))
	}
	return best
}

// BenchmarkPeak reports the peak of the host's best set, for tools/bench.
func BenchmarkPeak(b *testing.B) {
	set, err := Default()
	if err != nil || set.peak == nil {
		b.Skip("the portable set has no measure of its peak")
	}
	best := 0.0
	for b.Loop() {
		best = max(best, peakGFLOPS(set))
	}
	b.ReportMetric(best, "peak-GFLOP/s")
}

// measure runs a routine on one core of each set, and reports its speed beside that core's peak.
// macs counts products as the convolution is written, so Winograd may pass the peak.
func measure(b *testing.B, name string, macs, bytes int, prepare func(team *Team) func()) {
	for _, set := range Available()[min(1, len(Available())-1):] {
		b.Run(set.name+"/"+name, func(b *testing.B) {
			run := prepare(newTeam(b, set, 1))
			b.SetBytes(int64(bytes))
			for b.Loop() {
				run()
			}
			if speed := float64(2*macs*b.N) / float64(b.Elapsed().Nanoseconds()); macs > 0 && set.peak != nil {
				peak := peakGFLOPS(set)
				b.ReportMetric(speed, "GFLOP/s")
				b.ReportMetric(peak, "peak-GFLOP/s")
				b.ReportMetric(100*speed/peak, "%peak")
			}
		})
	}
}

func layer(side, kernel, inputs, outputs int) (p problem, name string, macs int) {
	r := rand.New(rand.NewPCG(1, 2))
	p = problem{
		Geometry: Pointwise,
		filter:   random(r, kernel*kernel*inputs*outputs),
		bias:     random(r, outputs),
		in:       NewImage(random(r, side*side*inputs), 1, side, side, inputs),
		out:      NewImage(random(r, side*side*outputs), 1, side, side, outputs),
		finish:   Plain,
	}
	p.Kernel = [2]int{kernel, kernel}
	p.Pad = [2]int{kernel / 2, kernel / 2}
	name = fmt.Sprintf("%dx%d_k%d_%dto%d", side, side, kernel, inputs, outputs)
	return p, name, side * side * len(p.filter)
}

func BenchmarkConvolution(b *testing.B) {
	layers := [][4]int{
		{56, 1, 64, 256}, {14, 1, 1024, 256}, {7, 1, 512, 2048}, {112, 1, 16, 96},
		{56, 3, 64, 64}, {7, 3, 512, 512},
	}
	for _, l := range layers {
		p, name, macs := layer(l[0], l[1], l[2], l[3])
		measure(b, name, macs, 0, func(team *Team) func() {
			c := p.convolution(team)
			return func() { c.Run(team) }
		})
	}
}

func BenchmarkWinograd(b *testing.B) {
	for _, l := range [][4]int{{56, 3, 64, 64}, {56, 3, 128, 32}, {52, 3, 128, 256}, {14, 3, 256, 256}} {
		p, name, macs := layer(l[0], l[1], l[2], l[3])
		measure(b, name, macs, 0, func(team *Team) func() {
			tiling, _ := ChooseTiling(p.Geometry, 1, p.in.Channels, p.out)
			g := p.winograd(team, tiling)
			return func() { g.Run(team) }
		})
	}
}

func BenchmarkDepthwise(b *testing.B) {
	for _, l := range [][2]int{{56, 144}, {14, 384}, {7, 960}} {
		p, name, macs := layer(l[0], 3, l[1], l[1])
		measure(b, name, macs/l[1], 0, func(team *Team) func() {
			v := &Window{In: p.in, Out: p.out, Geometry: p.Geometry, Weights: p.filter, Bias: p.bias, Bounds: Unbounded}
			return func() { v.Run(team) }
		})
	}
}

func BenchmarkElementwise(b *testing.B) {
	const count = 4096
	x := random(rand.New(rand.NewPCG(1, 2)), count)
	y := make([]float32, count)
	halves := make([]byte, 2*count)
	for name, run := range map[string]func(w *Worker){
		"add":        func(w *Worker) { w.Map(Add, Unbounded, 1, count, Matrix(y, 0), Matrix(x, 0), Matrix(x, 0)) },
		"exp":        func(w *Worker) { w.Map(Exp, Unbounded, 1, count, Matrix(y, 0), Matrix(x, 0)) },
		"tanh":       func(w *Worker) { w.Map(Tanh, Unbounded, 1, count, Matrix(y, 0), Matrix(x, 0)) },
		"gelu":       func(w *Worker) { w.Map(Gelu, Unbounded, 1, count, Matrix(y, 0), Matrix(x, 0)) },
		"softmax":    func(w *Worker) { w.Softmax(y, x, false) },
		"layer_norm": func(w *Worker) { w.LayerNorm(y, x, x, x, 1e-5) },
		"stickify":   func(w *Worker) { w.Encode(Halves{halves, 128}, Matrix(x, 64), count/64, 64) },
		"unstickify": func(w *Worker) { w.Decode(Matrix(y, 64), Halves{halves, 128}, count/64, 64) },
	} {
		measure(b, name, 0, 4*count, func(team *Team) func() { return func() { run(team.Caller()) } })
	}
}
