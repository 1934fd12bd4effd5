package infer

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

func TestWarmLoopsAndBranchesAllocateNothing(t *testing.T) {
	cases := testcase.All(t,
		"boolean_mask", "cond_nested_v1_01", "cond_v2_true", "dynamic_rnn_gru", "keras_gru", "keras_lstm",
		"keras_simple_rnn", "loop_converging_v2", "loop_fold_v2", "loop_in_branch_v2", "loop_swapping_v2",
		"open_loop", "open_mask", "static_rnn", "while_v1_5", "while_v2_5",
		"dynamic_rnn_bidirectional", "dynamic_rnn_lstm", "loop_growing_v2", "loop_long_v2", "loop_unstacked_v2",
		"where_indices",
	)
	for _, c := range cases {
		withSession(t, Config{Device: CPU, Threads: 1}, nil, compiled(t, c), func(s *Session) {
			run := func() {
				_, err := s.Run(t.Context(), c.Inputs...)
				require.NoError(t, err)
			}
			run() // the first run's results still hold their memory when the second begins
			assert.Zero(t, testing.AllocsPerRun(3, run), c.Name)
		})
	}
}
