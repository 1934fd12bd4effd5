package tf2nnpkg

import (
	"context"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/feed"
	"github.com/tf2nnpkg/tf2nnpkg/internal/selfcheck"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// A calibrated package is trusted without a check as it runs, so data that measures nothing must not pass for a proof.

// isReal reports whether a run has more than zeros and NaN for inputs, and more than NaN for results.
func (s *sample) isReal() bool {
	decisions, results := 0, 0
	for _, want := range s.want {
		decisions += accuracy.Rule{Threshold: new(0.0)}.Agree(want, want).Decisions
		results += tensors.Len(want)
	}
	if results > 0 && decisions == 0 {
		return false
	}
	inputs := slices.Clone(s.Inputs)
	for i, t := range inputs {
		if tensors.IsFloat(t.DType()) {
			inputs[i] = finiteValues(t)
		}
	}
	return selfcheck.IsReal(inputs)
}

// finiteValues gives a copy that has 0 in place of NaN, the infinities and -0.
func finiteValues(t *tensor.Tensor) *tensor.Tensor {
	values := tensors.Floats(t)
	for i, x := range values {
		if x == 0 || !isFinite(x) {
			values[i] = 0
		}
	}
	return tensors.FromFloats(t.DType(), t.Shape(), values...)
}

// checkData refuses data that shows nothing, once all of it has been read.
func (c *calibrator) checkData() error {
	if c.rows.count == 0 {
		return fault.Errorf(ErrInput, "the calibration data has no rows; give real inputs of the model")
	}
	if !c.rows.hasReal {
		return fault.Errorf(ErrInput, "calibrating on %s: the rows hold only zeros and NaN, or give only NaN, "+
			"and so show nothing about the error; give real inputs of the model", c.rows.origin)
	}
	mayBeImage := func(path string) bool { return feed.KindOf(path) == feed.Image || feed.KindOf(path) == feed.Unknown }
	isScaled := c.Calibrate.Mean != nil || c.Calibrate.Std != nil
	if isScaled && !slices.ContainsFunc(c.calibrationFiles(), mayBeImage) {
		c.note("the calibration data was not scaled: the mean and the deviation are only for images")
	}
	return nil
}

// checkRepeatable refuses a model whose own random numbers would pass for NNPA's error.
func (c *calibrator) checkRepeatable(ctx context.Context, session *infer.Session, s *sample) error {
	node := firstNode(c.graph, isRandom)
	if node == nil {
		return nil
	}
	again, err := session.Run(ctx, s.Inputs...)
	if err != nil {
		return s.blame(err)
	}
	var tally accuracy.Tally
	tally.Add(again, s.want)
	if tally.WorstError() <= accuracy.Float32 {
		return nil
	}
	w := randomWarning(node)
	err = fault.Errorf(ErrOption, "it cannot be calibrated, since two runs in float32 differ: %s", w.text)
	return c.blame(fault.Advise(err, w.advice))
}
