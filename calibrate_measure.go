package tf2nnpkg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/search"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// measurement is how far some runs of the placed graph are from float32.
type measurement struct {
	// A row that fell back proves nothing about NNPA, yet its other regions may have harmed it.
	// So the rows are counted both with and without those, and the worse figure holds.
	all, onNNPA accuracy.Tally
	// nearly counts the decisions that a magnified error would change. It is nil unless the model is quantised.
	nearly *accuracy.Tally
	// fallen counts the rows that fell back, and excused those of them that NNPA could take nowhere.
	rows, fallen, excused float64
	// example is the first of the runs of which least fell back.
	example       *sample
	exampleFallen float64
}

// outcome is one run of the placed graph.
type outcome struct {
	*sample
	got []*tensor.Tensor
	// gotOnNNPA and wantOnNNPA leave out the rows that fell back.
	gotOnNNPA, wantOnNNPA []*tensor.Tensor
	fallenShare           float64
}

// runPlaced gives an outcome that is valid until the session runs again.
func runPlaced(ctx context.Context, session *infer.Session, s *sample) (o outcome, err error) {
	o.sample = s
	o.got, err = session.Run(ctx, s.Inputs...)
	if errors.Is(err, ErrInput) {
		return failed(s), nil
	}
	if err != nil {
		return o, s.blame(err)
	}
	o.gotOnNNPA, o.fallenShare, err = session.WithoutFallenRows(s.Inputs, o.got)
	if err != nil {
		return o, err
	}
	o.wantOnNNPA, _, err = session.WithoutFallenRows(s.Inputs, s.want)
	return o, err
}

// failed is the outcome of a run that float32 completes and NNPA does not, as when rounding moves an index out of
// its range. Its results have other shapes than those that are wanted, so all of it counts as wrong.
func failed(s *sample) outcome {
	var got []*tensor.Tensor
	for _, want := range s.want {
		got = append(got, tensors.Zeros(want.DType(), slices.Concat(tensor.Shape{0}, want.Shape())))
	}
	return outcome{sample: s, got: got, gotOnNNPA: got, wantOnNNPA: s.want}
}

func declaredShapes(values []*ir.Value) []tensor.Shape {
	shapes := make([]tensor.Shape, len(values))
	for i, v := range values {
		shapes[i] = v.Shape
	}
	return shapes
}

func (c *calibrator) newMeasurement() *measurement {
	tally := accuracy.Tally{
		Rule:         accuracy.Rule{Threshold: c.bounds.Threshold},
		InputShapes:  declaredShapes(c.graph.Inputs),
		OutputShapes: declaredShapes(c.graph.Outputs),
	}
	m := &measurement{all: tally, onNNPA: tally}
	if c.quantizer != nil {
		m.nearly = &tally
	}
	return m
}

func (m *measurement) add(o outcome) {
	m.all.Add(o.got, o.want)
	if m.nearly != nil {
		m.nearly.Add(magnified(o.got, o.want), o.want)
	}
	if o.fallenShare < 1 {
		m.onNNPA.Add(o.gotOnNNPA, o.wantOnNNPA)
	}
	fallen := o.fallenShare * float64(o.Rows)
	m.rows += float64(o.Rows)
	m.fallen += fallen
	m.excused += min(fallen, float64(o.spoiled))
	if m.example == nil || o.fallenShare < m.exampleFallen {
		m.example, m.exampleFallen = o.sample, o.fallenShare
	}
}

func (m *measurement) worstError() float64 { return max(m.all.WorstError(), m.onNNPA.WorstError()) }

func (m *measurement) errorOf(output int) float64 {
	worst := m.all.Outputs[output].RelativeError()
	if m.onNNPA.Outputs != nil {
		worst = max(worst, m.onNNPA.Outputs[output].RelativeError())
	}
	return worst
}

func (m *measurement) agreement() accuracy.Agreement {
	all, onNNPA := m.all.Agreement(), m.onNNPA.Agreement()
	if onNNPA.Decisions > 0 && onNNPA.Share() <= all.Share() {
		return onNNPA
	}
	return all
}

// mostFallenShare is the share of the rows that may fall back. An op that makes more do so only wastes NNPA's time.
const mostFallenShare = 0.1

// usablePart is the part of a bound that the rows may use up. The rest is a margin for rows that were not seen,
// which is wider the fewer were.
func usablePart(rows int) float64 {
	const most, least, spread = 0.9, 2.0 / 3, 0.4
	return max(most-spread/math.Sqrt(float64(rows)), least)
}

// The figures of an Excess: these two, and then the error of each output.
const (
	ofFallbacks = iota
	ofDecisions
	ofFirstOutput
)

// excess holds a measurement against the bounds, less their margins.
func (c *calibrator) excess(m *measurement) search.Excess {
	usable := usablePart(c.rows.count)
	excess := make(search.Excess, ofFirstOutput+len(c.graph.Outputs))
	fallen := m.fallen
	if m.fallen < m.rows { // or else nothing would have been measured
		fallen -= m.excused
	}
	excess[ofFallbacks] = multiple(fallen, mostFallenShare*m.rows)

	// A count of rare events varies by its square root from one set of rows to the next.
	agreement := m.agreement()
	changed, decisions := float64(agreement.Changed), float64(agreement.Decisions)
	feared := changed/usable + math.Sqrt(changed)
	if m.nearly != nil {
		nearly := float64(m.nearly.Agreement().Changed)
		feared = max(feared, (nearly/usable+2*math.Sqrt(nearly))/magnification)
	}
	excess[ofDecisions] = multiple(min(feared, decisions), (1-c.bounds.MinAgreement)*decisions)

	for i := range c.graph.Outputs {
		excess[ofFirstOutput+i] = multiple(m.errorOf(i), usable*c.bounds.MaxError)
	}
	return excess
}

// multiple divides by an allowance that may be 0.
func multiple(amount, allowed float64) float64 {
	const leastAllowed = 1e-30
	return amount / max(allowed, leastAllowed)
}

// reasonFor says why ops stay in float32, given what was measured with only them inexact.
func (c *calibrator) reasonFor(alone search.Excess) string {
	start := "calibration showed that on NNPA it "
	if c.quantizer != nil {
		start = "calibration showed that with fewer bits it "
	}
	switch worst := slices.Index(alone, alone.Worst()); {
	case alone.Worst() == 0:
		return "calibration keeps it in float32 with its neighbours, to meet the bounds"
	case worst == ofFallbacks:
		return start + "meets values outside the range of DLFLOAT16"
	case worst == ofDecisions:
		return start + "changes decisions"
	default:
		return start + fmt.Sprintf("adds too much to the error of %q", c.graph.OutputNames[worst-ofFirstOutput])
	}
}

// Work is counted in multiply-accumulates, and not timed, so that the same rows always give the same package.
const (
	// workOfAByte is for a byte of weights that is packed, or of inputs and outputs that is converted and compared.
	workOfAByte = 100
	// mostProbeWork bounds the runs that each trial of the search makes.
	mostProbeWork = 8e9
)

func (s *sample) work() float64 { return float64(s.macs + workOfAByte*int64(s.bytes())) }

// probes collects the runs that are furthest off, so that the search sees a harm that only a few rows suffer.
type probes struct {
	ranked []rankedSample
	work   float64
}

type rankedSample struct {
	*sample
	excess float64
}

func (p *probes) offer(s *sample, excess float64) {
	p.ranked = append(p.ranked, rankedSample{s, excess})
	p.work += s.work()
	if p.work > mostProbeWork {
		slices.SortStableFunc(p.ranked, func(a, b rankedSample) int { return cmp.Compare(b.excess, a.excess) })
	}
	for p.work > mostProbeWork && len(p.ranked) > 1 {
		last := len(p.ranked) - 1
		p.work -= p.ranked[last].work()
		p.ranked = p.ranked[:last]
	}
}

// measureAll runs all the data as the graph is placed. The probes are for the bound that is furthest from being met.
func (c *calibrator) measureAll(ctx context.Context) (*measurement, *probes, error) {
	whole := c.newMeasurement()
	var worst [ofFirstOutput + 1]probes // by fallbacks, by decisions, and by the error of any output
	err := c.withPlaced(ctx, func(session *infer.Session) error {
		return c.eachSample(ctx, func(s *sample) error {
			o, err := runPlaced(ctx, session, s)
			if err != nil {
				return err
			}
			whole.add(o)
			single := c.newMeasurement()
			single.add(o)
			excess := c.excess(single)
			worst[ofFallbacks].offer(s, excess[ofFallbacks])
			worst[ofDecisions].offer(s, excess[ofDecisions])
			worst[ofFirstOutput].offer(s, excess[ofFirstOutput:].Worst())
			c.progress("%.0f of %d rows as placed", whole.rows, c.rows.count)
			return nil
		})
	})
	if err != nil {
		return nil, nil, err
	}
	excess := c.excess(whole)
	return whole, &worst[min(slices.Index(excess, excess.Worst()), ofFirstOutput)], nil
}

// measureProbes runs a few samples as the graph is placed.
func (c *calibrator) measureProbes(ctx context.Context, p *probes) (search.Excess, error) {
	m := c.newMeasurement()
	err := c.withPlaced(ctx, func(session *infer.Session) error {
		for _, probe := range p.ranked {
			o, err := runPlaced(ctx, session, probe.sample)
			if err != nil {
				return err
			}
			m.add(o)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return c.excess(m), nil
}
