package tf2nnpkg

import (
	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/passes"
)

// Estimate is how long one run should take, for the shapes that placement assumed.
// It comes from a model of the machine, and is not measured.
type Estimate struct {
	// Machine is the target, or "z16" if the target is the CPU.
	Machine string `json:"machine"`
	// TargetMS is the time as the model is placed, and CPUMS the time without NNPA. Both are for one core.
	TargetMS float64 `json:"target_ms"`
	CPUMS    float64 `json:"cpu_ms"`
	// AssumesInt8 says that it counts int8 products on NNPA, whose speed is assumed.
	AssumesInt8 bool `json:"assumes_int8,omitempty"`
}

func estimate(placed *frontend.Placed, workload passes.Workload) Estimate {
	target := machine.Modelled(placed.Target)
	e := target.Estimate(placed.Graph, workload.Shapes, workload.Runs)
	return Estimate{
		Machine:     target.Name,
		TargetMS:    e.Placed.Milliseconds(),
		CPUMS:       e.OnCPU.Milliseconds(),
		AssumesInt8: e.AssumesInt8,
	}
}
