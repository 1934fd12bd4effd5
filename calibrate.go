package tf2nnpkg

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/passes"
)

// CalibrationOptions give real inputs. The compiler runs them in float32 and as placed, and keeps in float32 the
// cheapest ops that it can find for the model to meet the bounds.
type CalibrationOptions struct {
	// Files are FILE, for the next input in order, or NAME=FILE. Each may be a folder, and hold any number of rows.
	Files []string
	// Batches are rows in memory, in place of Files. Each has a tensor for every input.
	Batches [][]*tensor.Tensor
	// An image is scaled as (x - Mean) / Std, by default with 0 and 255. Each has one number, or one for each channel.
	Mean, Std []float64
	// MaxError bounds the relative L2 error of each output. By default it is 1e-2, or 5e-2 with Quantize.
	MaxError *float64
	// MinAgreement is the least share of the decisions that must be those of float32. It is 0.99 by default.
	MinAgreement *float64
	// Threshold makes each value's side of it a decision, in place of each row's top class.
	Threshold *float64
	// Progress, unless it is nil, is told now and then what is being done.
	Progress func(text string)
}

// Calibration is what was measured on the calibration data, with the ops placed as they are in the package.
type Calibration struct {
	Rows int64 `json:"rows"`
	// Error is that of the worst output. Neither it nor Agreement gains from rows that fell back to the CPU.
	Error     float64 `json:"error"`
	Agreement float64 `json:"agreement"`
	// MaxError and MinAgreement are the bounds that were met.
	MaxError     float64 `json:"max_error"`
	MinAgreement float64 `json:"min_agreement"`
	// KeptInFloat32 names the nodes that calibration took off NNPA, or left unquantised.
	KeptInFloat32 []string `json:"kept_in_float32"`
	// Notes say how the files were read, and what the rows could not show.
	Notes []string `json:"notes"`
}

const (
	usualMaxError       = 1e-2
	quantizedMaxError   = 5e-2
	defaultMinAgreement = 0.99
)

func (o CalibrationOptions) hasData() bool { return len(o.Files) > 0 || len(o.Batches) > 0 }

func (j job) defaultMaxError() float64 {
	if j.Quantize != "" {
		return quantizedMaxError
	}
	return usualMaxError
}

func (j job) bounds() record.Bounds {
	o := j.Calibrate
	bounds := record.Bounds{MaxError: j.defaultMaxError(), MinAgreement: defaultMinAgreement, Threshold: o.Threshold}
	if o.MaxError != nil {
		bounds.MaxError = *o.MaxError
	}
	if o.MinAgreement != nil {
		bounds.MinAgreement = *o.MinAgreement
	}
	return bounds
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func (j job) checkCalibration() error {
	o, bounds := j.Calibrate, j.bounds()
	hasBounds := o.MaxError != nil || o.MinAgreement != nil || o.Threshold != nil
	isShare := bounds.MinAgreement >= 0 && bounds.MinAgreement <= 1
	switch {
	case !o.hasData() && (hasBounds || o.Mean != nil || o.Std != nil):
		err := fault.Errorf(ErrOption, "bounds and the scaling of images are for calibration; give its data")
		return fault.Advise(err, fault.Calibrate.To("FILE"))
	case len(o.Files) > 0 && len(o.Batches) > 0:
		return fault.Errorf(ErrOption, "calibration has both files and batches; give one of them")
	case !isFinite(bounds.MaxError) || bounds.MaxError < 0:
		return fault.Errorf(ErrOption, "the largest error is %v, and must be a number from 0 up", bounds.MaxError)
	case !isShare:
		return fault.Errorf(ErrOption, "the least agreement is %v, and must be from 0 to 1", bounds.MinAgreement)
	case o.Threshold != nil && !isFinite(*o.Threshold):
		return fault.Errorf(ErrOption, "the threshold is %v, and must be a number", *o.Threshold)
	}
	return nil
}

// calibrator measures a translation's graph on real rows, and places it again until it meets the bounds.
type calibrator struct {
	*translation
	graph  *ir.Graph
	bounds record.Bounds
	// emulator runs the graph as it is placed, and float32 runs it on the CPU alone.
	emulator, float32 *infer.System
	rows              *rowSet
	evidence          passes.Evidence
	// kept has the nodes that calibration keeps in float32, and onTrial those that its search is trying so.
	kept    map[*ir.Node]bool
	onTrial map[*ir.Node]string
	notes   []string
}

// calibrate places the graph for the user's rows, and records what they showed. It gives nil if there are none.
func (t *translation) calibrate(ctx context.Context) (_ *Calibration, err error) {
	if !t.Calibrate.hasData() {
		return nil, nil
	}
	c := &calibrator{translation: t, graph: t.placed.Graph, bounds: t.bounds(), kept: map[*ir.Node]bool{}}
	c.emulator, err = newMeasuringSystem(infer.Emulator)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, c.emulator.Shutdown(context.WithoutCancel(ctx))) }()
	c.float32, err = newMeasuringSystem(infer.CPU)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, c.float32.Shutdown(context.WithoutCancel(ctx))) }()
	return c.run(ctx)
}

func newMeasuringSystem(device infer.Device) (*infer.System, error) {
	// Trials fall back on purpose, and that is not for the user's log.
	return infer.NewSystem(infer.Config{Device: device, NoAccuracyCheck: true, Logger: slog.New(slog.DiscardHandler)})
}

func (c *calibrator) run(ctx context.Context) (*Calibration, error) {
	if err := c.survey(ctx); err != nil {
		return nil, err
	}
	if err := c.placeForRows(ctx); err != nil {
		return nil, err
	}
	final, err := c.meetBounds(ctx)
	if err != nil {
		return nil, err
	}
	opErrors, err := c.measureOps(ctx, final.example)
	if err != nil {
		return nil, err
	}
	c.noteLimits(final)
	measured := &record.Calibration{
		Rows:          int64(c.rows.count),
		Error:         final.worstError(),
		Agreement:     final.agreement().Share(),
		Bounds:        c.bounds,
		KeptInFloat32: c.keptNames(),
		Ops:           opErrors,
		Ranges:        c.rows.recordedRanges(),
	}
	c.placed.Calibration = measured
	return &Calibration{
		Rows:          measured.Rows,
		Error:         measured.Error,
		Agreement:     measured.Agreement,
		MaxError:      c.bounds.MaxError,
		MinAgreement:  c.bounds.MinAgreement,
		KeptInFloat32: slices.Clone(measured.KeptInFloat32),
		Notes:         append([]string{}, c.notes...),
	}, nil
}

// noteLimits says what the rows could not show.
func (c *calibrator) noteLimits(final *measurement) {
	if fallen := math.Round(final.fallen); fallen > 0 {
		c.note(fmt.Sprintf("%.0f of the %d rows fell back to the CPU, and show nothing about NNPA",
			fallen, c.rows.count))
	}
	decisions := final.agreement().Decisions
	mayChange := float64(decisions) * (1 - c.bounds.MinAgreement)
	if mayChange < 1 && c.bounds.MinAgreement < 1 && len(c.inexact()) > 0 {
		c.note(fmt.Sprintf("the rows hold too few decisions (%d) to show an agreement of %g; give more rows",
			decisions, c.bounds.MinAgreement))
	}
}

func (c *calibrator) note(text string) {
	if !slices.Contains(c.notes, text) {
		c.notes = append(c.notes, text)
	}
}

func (c *calibrator) progress(format string, args ...any) {
	if c.Calibrate.Progress != nil {
		c.Calibrate.Progress("calibrating: " + fmt.Sprintf(format, args...))
	}
}

// withSession opens a graph on a system, with the devices that its nodes have at that moment.
func (c *calibrator) withSession(
	ctx context.Context, system *infer.System, g *ir.Graph, use func(*infer.Session) error,
) error {
	model, err := system.OpenGraph(ctx, g, c.placed.Target)
	if err != nil {
		return c.blame(err)
	}
	session, err := model.NewSession()
	if err == nil {
		err = use(session)
	}
	return errors.Join(err, model.Close())
}
