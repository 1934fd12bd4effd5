package infer

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// maskedRowMACs is the work of open_mask for each row that it keeps.
const maskedRowMACs = 8*16 + 16*4

func TestShapesThatDependOnTheDataRunOnNNPA(t *testing.T) {
	for name, macs := range map[string]int64{
		"open_mask":         3 * maskedRowMACs,
		"open_mask_of_none": 0,
		"open_suppression":  3 * (4*4*8*3*3*3 + 4*4*8*5),
		"open_loop":         3 * (1 + 2 + 3 + 4) * 8 * 8,
		"open_range":        7 * (8 + 8*3),
		"open_branch":       3 * 8 * 4,
	} {
		t.Run(name, func(t *testing.T) {
			c := testcase.Named(t, name)
			withSession(t, Config{Device: Emulator}, nil, compiled(t, c), func(s *Session) {
				observed := map[string]int64{}
				s.Observe(func(step Step) { observed[step.Device] += step.MACs })
				const runs = 2
				for range runs {
					report := checked(t, s, c)
					require.Empty(t, report.Fallbacks)
					require.Equal(t, macs, report.NNPAMACs)
					require.Zero(t, report.CPUMACs)
					require.Equal(t, macs > 0, report.Instructions > 0)
				}
				require.Equal(t, runs*macs, observed["NNPA"])
			})
		})
	}
}

// masking gives inputs for open_mask with some rows, of which it keeps the first few.
func masking(c testcase.Case, kept, rows int) []*tensor.Tensor {
	mask := tensors.Zeros(tensor.Bool, tensor.Shape{rows})
	for row := range kept {
		mask.Bytes()[row] = 1
	}
	x := drawRows(&Batching{Inputs: []int{0}}, c.Inputs[:1], rows)[0]
	return []*tensor.Tensor{x, mask}
}

func TestEndlessShapesTakeBoundedMemoryAndOneSetOfWeights(t *testing.T) {
	const rows, enough = 700, 520 // by then the pool has buffers of every size
	c := testcase.Named(t, "open_mask")
	withSession(t, Config{Device: Emulator}, nil, withOpenSizes(t, c, 1, "z16"), func(s *Session) {
		system := s.model.system
		first := results(t, s, masking(c, 1, rows))[0]
		cached := system.Stats().CacheBytes
		var used int64
		for kept := 2; kept <= rows; kept++ {
			y := results(t, s, masking(c, kept, rows))[0]
			require.EqualValues(t, kept*maskedRowMACs, s.Report().NNPAMACs)
			require.Equal(t, first.Bytes(), tensors.Narrow(y, 0, 0, 1).Bytes())
			if kept == enough {
				used = s.machine.Budget.Used
			}
		}
		require.Equal(t, cached, system.Stats().CacheBytes)
		const growthOfSticks = 100 << 10
		require.LessOrEqual(t, s.machine.Budget.Used, used+growthOfSticks)

		system.evict(s.model.store)
		require.Zero(t, s.machine.Budget.Used)
		require.Equal(t, first.Bytes(), results(t, s, masking(c, 1, rows))[0].Bytes())
	})
}

func TestVariantsGiveWayWhenMemoryIsShort(t *testing.T) {
	const rows, limit = 300, 1 << 20
	c := testcase.Named(t, "open_mask")
	withSession(t, Config{Device: Emulator, MaxMemory: limit}, nil, withOpenSizes(t, c, 1, "z16"), func(s *Session) {
		for kept := range rows {
			results(t, s, masking(c, kept, rows))
			require.Empty(t, s.Report().Fallbacks)
		}
	})
}

func TestAShapeThatNNPARefusesFallsBackAloneWithItsReason(t *testing.T) {
	c := testcase.Named(t, "open_mask")
	withSession(t, Config{Device: Emulator}, nil, compiled(t, c), func(s *Session) {
		s.machine.NNPA = refusing{s.driver, func(node *ir.Node) bool { return ops.MACs(node) == 3*8*16 }}
		report := checked(t, s, c)
		require.Len(t, report.Fallbacks, 1)
		require.Equal(t, refusedReason, report.Fallbacks[0].Reason)
		require.EqualValues(t, 3*8*16, report.CPUMACs)
		require.EqualValues(t, 3*16*4, report.NNPAMACs)

		results(t, s, masking(c, 2, 5))
		require.Empty(t, s.Report().Fallbacks)
	})
}

func TestRowsWithOpenShapesHaveTheSameBitsAlone(t *testing.T) {
	const rows, macsOfRow = 11, (1 + 2 + 3 + 4) * 8 * 8
	c := testcase.Named(t, "open_loop")
	withSession(t, Config{Device: Emulator}, nil, withOpenSizes(t, c, 1, "z16"), func(s *Session) {
		b, err := s.Batching(t.Context())
		require.NoError(t, err)
		inputs := drawRows(b, c.Inputs, rows)
		requireAsAlone(t, s, b, spoilt(inputs))
		results(t, s, spoilt(inputs))
		fallen, _ := s.fallenRows(inputs)
		require.Equal(t, []bool{1: true, 2: true, 4: true, rows - 1: false}, fallen)

		// Eight rows are within this limit, and eleven are not.
		tooLarge := func(node *ir.Node) bool { return ops.MACs(node) > 8*4*8*8 }
		s.machine.NNPA = refusing{s.driver, tooLarge}
		s.programs = nil
		results(t, s, inputs)
		require.Empty(t, s.Report().Fallbacks)
		require.EqualValues(t, rows*macsOfRow, s.Report().NNPAMACs)

		// What is refused for one row too is no reason to divide them.
		s.machine.NNPA = refusing{s.driver, func(node *ir.Node) bool { return ops.MACs(node) > 0 }}
		s.programs = nil
		results(t, s, inputs)
		require.EqualValues(t, rows*macsOfRow, s.Report().CPUMACs)
		require.Nil(t, s.machine.Counts.UnfitRows)
	})
}

func TestOpenShapesAreWatchedAndCancelled(t *testing.T) {
	c := testcase.Named(t, "open_loop")
	withSession(t, Config{Device: Emulator}, nil, compiled(t, c), func(s *Session) {
		var lengths []int
		outputs, err := s.Watch(t.Context(), func(node *ir.Node, results []*tensor.Tensor) {
			if _, multiplies := node.Op.(ops.Multiplier); multiplies {
				lengths = append(lengths, tensors.Len(results[0])/(3*8))
			}
		}, c.Inputs...)
		require.NoError(t, err)
		c.Check(t, outputs, true)
		require.Equal(t, []int{1, 2, 3, 4}, lengths)
		require.Zero(t, s.Report().CPUMACs)

		ctx, cancel := context.WithCancel(t.Context())
		s.Observe(func(step Step) {
			if step.MACs > 0 {
				cancel()
			}
		})
		_, err = s.Run(ctx, c.Inputs...)
		require.ErrorIs(t, err, context.Canceled)
		require.EqualValues(t, 3*8*8, s.Report().NNPAMACs)
		checked(t, s, c)
	})
}

const refusedReason = "this machine does not take the shape"

// refusing is a machine that does not take some nodes, once a run has shown their shapes.
type refusing struct {
	device.Accelerator
	refuses func(*ir.Node) bool
}

func (r refusing) Target() machine.Target {
	target := r.Accelerator.Target()
	target.Veto = func(node *ir.Node) string {
		if r.refuses(node) {
			return refusedReason
		}
		return ""
	}
	return target
}
