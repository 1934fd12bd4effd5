package infer

import (
	"time"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/passes"
)

// Estimate is how long one run should take on the machine that a model is placed for.
// It comes from a model of that machine, and is not measured.
type Estimate struct {
	// Machine is the package's target, or "z16" if that is the CPU.
	Machine string
	// Target is the time as the model is placed, and CPU the time without NNPA. Both are for one core.
	Target, CPU time.Duration
	// AssumesInt8 says that it counts int8 products on NNPA, whose speed is assumed.
	AssumesInt8 bool

	ops map[opName]machine.NodeEstimate
}

// opName is what a node of the model has in common with its copy in a plan.
type opName struct{ node, op string }

func opNameOf(node *ir.Node) opName { return opName{device.NodeName(node), node.Op.Name()} }

// Estimate gives the time of a run on inputs of these shapes, without running the model.
// For a shape that is left out or does not fit, and for sizes that the data decides, it guesses.
func (m *Model) Estimate(inputs ...tensor.Shape) (Estimate, error) {
	if err := m.enter(); err != nil {
		return Estimate{}, err
	}
	defer m.running.Done()
	target := machine.Modelled(m.pkg.Target)
	workload := passes.WorkloadFor(m.pkg.Graph, inputs)
	whole := target.Estimate(m.pkg.Graph, workload.Shapes, workload.Runs)
	return Estimate{
		Machine:     target.Name,
		Target:      whole.Placed.Duration(),
		CPU:         whole.OnCPU.Duration(),
		AssumesInt8: whole.AssumesInt8,
		ops:         timesByName(m.pkg.Graph, whole),
	}, nil
}

// timesByName sums the times of the nodes by their names.
// A Reshape in sticks is no step of its own: its first reader lays them anew, and so gets its time.
func timesByName(g *ir.Graph, whole machine.Estimate) map[opName]machine.NodeEstimate {
	times := map[opName]machine.NodeEstimate{}
	owed := map[*ir.Value]machine.NodeEstimate{}
	ops.Walk(g, func(node *ir.Node) {
		own := whole.Nodes[node]
		for _, v := range node.Inputs {
			own = own.Plus(owed[v])
			delete(owed, v)
		}
		if _, reshapes := node.Op.(ops.Reshape); reshapes {
			owed[node.Outputs[0]] = own
			return
		}
		name := opNameOf(node)
		times[name] = times[name].Plus(own)
	})
	return times
}

// Of gives the time of the ops that an observed step stands for, on the step's device.
// It counts all their turns in a run, and their conversions.
func (e Estimate) Of(step Step) time.Duration {
	if step.Device == string(ir.NNPA) {
		return e.sum(step).Placed.Duration()
	}
	return e.sum(step).OnCPU.Duration()
}

// Converting gives the part of Of that goes to conversions to and from NNPA's sticks.
func (e Estimate) Converting(step Step) time.Duration {
	if step.Device != string(ir.NNPA) {
		return 0
	}
	return e.sum(step).Conversions.Duration()
}

func (e Estimate) sum(step Step) (sum machine.NodeEstimate) {
	if step.node == nil {
		return sum
	}
	counted := map[opName]bool{}
	for _, part := range device.PartsOf(step.node) {
		name := opNameOf(part)
		if !counted[name] {
			counted[name] = true
			sum = sum.Plus(e.ops[name])
		}
	}
	return sum
}
