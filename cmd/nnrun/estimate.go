package main

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// runEstimate is the time that a run on the same inputs should take on the package's target.
type runEstimate struct {
	Machine  string  `json:"machine"`
	TargetMS float64 `json:"target_ms"`
	CPUMS    float64 `json:"cpu_ms"`
	// AssumesInt8 says that it counts int8 products on NNPA, whose speed is assumed.
	AssumesInt8 bool `json:"assumes_int8,omitempty"`
}

// addProfile puts the profile in the report, if it was asked for, with the estimate for the inputs that ran.
func (j *job) addProfile(model *infer.Model, inputs []*tensor.Tensor) error {
	j.profile.emulated = j.report.Emulated
	if !j.flags.profile {
		return nil
	}
	shapes := make([]tensor.Shape, len(inputs))
	for i, input := range inputs {
		shapes[i] = input.Shape()
	}
	estimate, err := model.Estimate(shapes...)
	if err != nil {
		return err
	}
	j.report.Profile = j.profile.rows(estimate)
	j.report.Estimate = &runEstimate{
		Machine:     estimate.Machine,
		TargetMS:    milliseconds(estimate.Target),
		CPUMS:       milliseconds(estimate.CPU),
		AssumesInt8: estimate.AssumesInt8,
	}
	return nil
}
