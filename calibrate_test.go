package tf2nnpkg_test

import (
	"context"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/npy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// The models of these tests end in a product that sums 16 columns, so that their results can be worked by hand.
const meterColumns = 16

// meterFiles has a model of the inputs now and before, whose nodes compute one called used.
func meterFiles(nodes string) fstest.MapFS {
	graph := tc.Placeholder("now", "FLOAT") + tc.Placeholder("before", "FLOAT") + nodes +
		tc.Const("ones", "FLOAT", "float_val: 1", meterColumns, 1) +
		tc.Op("total", "MatMul", "used", "ones")
	info := "input, now, TF_FLOAT, [-1, 16]\ninput, before, TF_FLOAT, [-1, 16]\noutput, total, TF_FLOAT, [-1, 1]\n"
	return fstest.MapFS{"meter.pbtxt": {Data: []byte(graph)}, "meter.info": {Data: []byte(info)}}
}

// difference rounds a reading on its way to the subtraction, so keeping only one of the two ops cures nothing.
var difference = tc.Op("clipped", "Relu", "now") + tc.Op("used", "Sub", "clipped", "before")

// looped clips the readings on each of 300 turns.
var looped = tc.Const("zero", "INT32", "int_val: 0") + tc.Const("limit", "INT32", "int_val: 300") +
	tc.Const("one", "INT32", "int_val: 1") +
	tc.Node("step", "Enter", []string{"one"}, tc.Attr("frame_name", `s: "loop"`), tc.Attr("is_constant", "b: true")) +
	tc.Loop("loop", "zero", "limit", tc.Op("loop/next", "Add", "loop/value", "step")) +
	tc.Node("enter", "Enter", []string{"now"}, tc.Attr("frame_name", `s: "loop"`)) +
	tc.Op("merge", "Merge", "enter", "again") +
	tc.Op("switch", "Switch", "merge", "loop/cond") +
	tc.Op("loop/body", "Relu", "switch:1") +
	tc.Op("again", "NextIteration", "loop/body") +
	tc.Op("exit", "Exit", "switch") +
	tc.Op("used", "Sub", "exit", "before")

// readings gives inputs at each row's level, which differ by 1 to 2, and the totals of those differences.
func readings(seed uint64, rows int, level func(row int) float64) (inputs []*tensor.Tensor, totals *tensor.Tensor) {
	random := rand.New(rand.NewPCG(seed, 0))
	var now, before []float64
	sums := make([]float64, rows)
	for i := range rows * meterColumns {
		row := i / meterColumns
		start := float64(float32(level(row) * (1 + random.Float64())))
		end := float64(float32(start + 1 + random.Float64()))
		before = append(before, start)
		now = append(now, end)
		sums[row] += end - start
	}
	shape := tensor.Shape{rows, meterColumns}
	for _, values := range [][]float64{now, before} {
		inputs = append(inputs, tensors.FromFloats(tensor.Float32, shape, values...))
	}
	return inputs, tensors.FromFloats(tensor.Float32, tensor.Shape{rows, 1}, sums...)
}

func always(level float64) func(int) float64 { return func(int) float64 { return level } }

func calibrateMeter(
	ctx context.Context, files fs.FS, calibrate tf2nnpkg.CalibrationOptions,
) (fs.FS, *tf2nnpkg.Summary, error) {
	return tf2nnpkg.CompileFS(ctx, files, tf2nnpkg.Options{
		GraphDef: "meter.pbtxt", Info: "meter.info", PlaceAll: true, Digest: true, Calibrate: calibrate,
	})
}

func on(inputs []*tensor.Tensor) tf2nnpkg.CalibrationOptions {
	return tf2nnpkg.CalibrationOptions{Batches: [][]*tensor.Tensor{inputs}}
}

// errorOf runs a package on the emulator, with no accuracy check.
func errorOf(t *testing.T, pkg fs.FS, inputs []*tensor.Tensor, want *tensor.Tensor) (float64, infer.Report) {
	model, err := startSystem(t, infer.Emulator).OpenFS(t.Context(), pkg)
	require.NoError(t, err)
	defer model.Close()
	session, err := model.NewSession()
	require.NoError(t, err)
	outputs, err := session.Run(t.Context(), inputs...)
	require.NoError(t, err)
	return accuracy.Compare(outputs[0], want).Error, session.Report()
}

func TestCalibrationKeepsWhatTheRowsNeed(t *testing.T) {
	const rows = 1500
	rarely := func(row int) float64 {
		if row == rows-1 {
			return 1e5
		}
		return 1
	}
	for name, test := range map[string]struct {
		nodes string
		level func(int) float64
		kept  []string
	}{
		"small readings": {difference, always(1), []string{}},
		"large readings": {difference, always(5000), []string{"clipped", "used"}},
		"one large row":  {difference, rarely, []string{"clipped", "used"}},
		"in a loop":      {looped, always(5000), []string{"loop/body", "used"}},
	} {
		t.Run(name, func(t *testing.T) {
			seen, _ := readings(1, rows, test.level)
			pkg, summary, err := calibrateMeter(t.Context(), meterFiles(test.nodes), on(seen))
			require.NoError(t, err)
			require.Equal(t, test.kept, summary.Calibration.KeptInFloat32)
			require.EqualValues(t, rows, summary.Calibration.Rows)
			require.Equal(t, tensor.Shape{rows, meterColumns}, summary.Sizes.Assumed[0].Shape)

			unseen, totals := readings(2, rows, test.level)
			measured, report := errorOf(t, pkg, unseen, totals)
			require.Less(t, measured, 1e-2)
			require.InEpsilon(t, measured, summary.Calibration.Error, 0.2)
			require.EqualValues(t, rows*meterColumns, report.NNPAMACs)
		})
	}
}

func TestPlentyOfRowsAreNotOneBatch(t *testing.T) {
	// Each value takes a stick of 128 bytes. So a row takes 2 MiB, and 512 rows are all that NNPA can take.
	spread := tc.Const("shape", "INT32", "int_val: [-1, 16, 1, 1]", 4) + tc.Op("column", "Reshape", "now", "shape") +
		tc.Const("factors", "FLOAT", "float_val: 0.5", 1024, 1) + tc.Op("spread", "Mul", "column", "factors") +
		tc.Const("axes", "INT32", "int_val: [2, 3]", 2) + tc.Op("used", "Max", "spread", "axes")
	seen, _ := readings(1, 600, always(1))
	options := tf2nnpkg.Options{GraphDef: "meter.pbtxt", Info: "meter.info", Calibrate: on(seen)}
	_, summary, err := tf2nnpkg.CompileFS(t.Context(), meterFiles(spread), options)
	require.NoError(t, err)
	require.Equal(t, tensor.Shape{300, meterColumns}, summary.Sizes.Assumed[0].Shape)
}

func TestCalibrationHeedsEachBound(t *testing.T) {
	seen, _ := readings(1, 2000, always(1))
	for name, options := range map[string]tf2nnpkg.CalibrationOptions{
		"error":     {MaxError: new(1e-5)},
		"agreement": {MinAgreement: new(1.0), Threshold: new(1.5 * meterColumns)}, // the mean of the totals
	} {
		options.Batches = on(seen).Batches
		_, summary, err := calibrateMeter(t.Context(), meterFiles(difference), options)
		require.NoError(t, err)
		require.Contains(t, summary.Calibration.KeptInFloat32, "total", name)
		require.Zero(t, summary.NNPAShare, name)
	}
}

func TestRowsThatFellBackHideNoHarm(t *testing.T) {
	// The vast rows fall back and are exact, and their results would drown the error of the others.
	seen, _ := readings(1, 100, always(5000))
	for _, x := range []int{0, meterColumns} {
		tensors.F32(seen[0])[x] = 1e20
	}
	_, summary, err := calibrateMeter(t.Context(), meterFiles(difference), on(seen))
	require.NoError(t, err)
	require.Equal(t, []string{"clipped", "used"}, summary.Calibration.KeptInFloat32)
	require.Contains(t, summary.Calibration.Notes[0], "2 of the 100 rows fell back")
}

func TestAnOpThatAlwaysFallsBackLeavesNNPA(t *testing.T) {
	seen, _ := readings(1, 100, always(1e15))
	ratio := tc.Op("used", "RealDiv", "now", "before")
	pkg, summary, err := calibrateMeter(t.Context(), meterFiles(ratio), on(seen))
	require.NoError(t, err)
	require.Equal(t, []string{"used"}, summary.Calibration.KeptInFloat32)
	_, report := errorOf(t, pkg, seen, seen[0])
	require.Empty(t, report.Fallbacks)
	require.Positive(t, report.NNPAMACs)
}

func TestABranchThatNoRowTakesLeavesNNPA(t *testing.T) {
	branches := tc.Const("axes", "INT32", "int_val: [0, 1]", 2) + tc.Const("zero", "FLOAT", "float_val: 0") +
		tc.Op("least", "Min", "before", "axes") +
		tc.Op("positive", "Greater", "least", "zero") +
		tc.Op("switch", "Switch", "now", "positive") +
		tc.Op("never", "Tanh", "switch") +
		tc.Op("always", "Sigmoid", "switch:1") +
		tc.Op("used", "Merge", "never", "always")
	seen, _ := readings(1, 10, always(1))
	_, summary, err := calibrateMeter(t.Context(), meterFiles(branches), on(seen))
	require.NoError(t, err)
	require.Equal(t, []string{"never"}, summary.Calibration.KeptInFloat32)
}

func TestScalingThatIsNotAppliedGetsANote(t *testing.T) {
	seen, _ := readings(1, 200, always(1))
	options := on(seen)
	options.Std = []float64{2}
	_, summary, err := calibrateMeter(t.Context(), meterFiles(difference), options)
	require.NoError(t, err)
	require.Len(t, summary.Calibration.Notes, 1)
	require.Contains(t, summary.Calibration.Notes[0], "was not scaled")
}

func TestRowsOfNaNMoveNoOp(t *testing.T) {
	seen, _ := readings(1, 100, always(1))
	for row := range 30 {
		tensors.F32(seen[1])[row*meterColumns] = float32(math.NaN())
	}
	_, summary, err := calibrateMeter(t.Context(), meterFiles(difference), on(seen))
	require.NoError(t, err)
	require.Empty(t, summary.Calibration.KeptInFloat32)
}

func TestTheSameRowsGiveTheSameBytes(t *testing.T) {
	seen, _ := readings(1, 3000, always(5000))
	files := meterFiles(difference)
	_, first, err := calibrateMeter(t.Context(), files, on(seen))
	require.NoError(t, err)

	files["now.npy"] = &fstest.MapFile{Data: npy.Encode(seen[0])}
	files["before.npy"] = &fstest.MapFile{Data: npy.Encode(seen[1])}
	tf2nnpkg.HoldNoRows(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	named := tf2nnpkg.CalibrationOptions{Files: []string{"before=before.npy", "now.npy"}}
	_, second, err := calibrateMeter(t.Context(), files, named)
	require.NoError(t, err)
	require.Equal(t, first.SHA256, second.SHA256)
}

func TestCalibrationEndsWithItsContext(t *testing.T) {
	seen, _ := readings(1, 10, always(5000))
	for _, stage := range []string{"rows in float32", "rows as placed", "trial 1", "each op"} {
		ctx, cancel := context.WithCancel(t.Context())
		options := on(seen)
		options.Progress = func(text string) {
			if strings.HasSuffix(text, stage) {
				cancel()
			}
		}
		_, _, err := calibrateMeter(ctx, meterFiles(difference), options)
		require.ErrorIs(t, err, context.Canceled, stage)
		cancel()
	}
}

func TestWhatCannotBeCalibrated(t *testing.T) {
	seen, _ := readings(1, 10, always(1))
	none, _ := readings(1, 0, always(1))
	filled := func(x float64) *tensor.Tensor {
		return tensors.FromFloats(tensor.Float32, seen[0].Shape(), slices.Repeat([]float64{x}, tensors.Len(seen[0]))...)
	}
	for want, options := range map[string]tf2nnpkg.CalibrationOptions{
		"hold only zeros":             on([]*tensor.Tensor{filled(0), filled(math.Copysign(0, -1))}),
		"give only NaN":               on([]*tensor.Tensor{seen[0], filled(math.NaN())}),
		"give its data":               {MaxError: new(0.1)},
		"must be from 0 to 1":         {Batches: on(seen).Batches, MinAgreement: new(99.0)},
		"must be a number from 0 up":  {Batches: on(seen).Batches, MaxError: new(math.NaN())},
		"has no rows":                 on(none),
		"a tensor for each":           on(seen[:1]),
		"gone.npy: file does not exi": {Files: []string{"gone.npy"}},
	} {
		_, _, err := calibrateMeter(t.Context(), meterFiles(difference), options)
		require.ErrorContains(t, err, want)
	}
	noisy := tc.Op("shape", "Shape", "now") +
		tc.Node("noise", "RandomUniform", []string{"shape"}, tc.Attr("dtype", "type: DT_FLOAT")) +
		tc.Op("used", "Mul", "noise", "before")
	_, _, err := calibrateMeter(t.Context(), meterFiles(noisy), on(seen))
	require.ErrorContains(t, err, "two runs in float32 differ")
	tc.Advised(t, err, fault.Set)
}

// calibratedMeter was calibrated on readings(1, 200, always(5000)), and is never written again.
const calibratedMeter = "testdata/packages/v2-calibrated/meter"

func TestAPackageKeepsItsCalibration(t *testing.T) {
	seen, totals := readings(1, 200, always(5000))
	fresh, _, err := calibrateMeter(t.Context(), meterFiles(difference), on(seen))
	require.NoError(t, err)
	for _, pkg := range []fs.FS{fresh, os.DirFS(calibratedMeter)} {
		measured, _ := errorOf(t, pkg, seen, totals)
		placed, err := frontend.Load(t.Context(), frontend.Location{FS: pkg, Formats: frontend.Package})
		require.NoError(t, err)
		defer placed.Close()
		c := placed.Calibration
		require.Equal(t, record.Bounds{MaxError: 1e-2, MinAgreement: 0.99}, c.Bounds)
		require.InEpsilon(t, measured, c.Error, 1e-2)
		require.Len(t, c.Ops, 1)
		require.InEpsilon(t, measured, placed.OpErrors()[record.KeyOf(placed.Graph.Outputs[0].Node)], 1e-2)
		require.Equal(t, "before", c.Ranges[0].Input)
		require.InDelta(t, 5000, c.Ranges[0].Min, 20)
		require.InDelta(t, 10000, c.Ranges[0].Max, 20)
	}
}

func TestARunFarOutsideTheRangeWarnsOnce(t *testing.T) {
	model, err := startSystem(t, infer.Emulator).Open(t.Context(), calibratedMeter)
	require.NoError(t, err)
	defer model.Close()
	session, err := model.NewSession()
	require.NoError(t, err)
	ctx := t.Context()
	runWith := func(inputs []*tensor.Tensor) {
		if _, err := session.Run(ctx, inputs...); err != nil {
			t.Fatal(err)
		}
	}
	near, _ := readings(2, 4, always(7000))
	require.Zero(t, testing.AllocsPerRun(3, func() { runWith(near) }))
	require.Empty(t, model.Warnings())
	for _, value := range []float32{16000, 17000} {
		tensors.F32(near[1])[0] = value
		runWith(near)
	}
	require.Len(t, model.Warnings(), 1)
	require.Contains(t, model.Warnings()[0], `input "before" has the value 16000, far outside`)
}
