package tf2nnpkg

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/feed"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// mostHeldBytes bounds the rows and results that stay in memory. Longer data is read again for each pass.
var mostHeldBytes = 256 << 20

// rowSet is the calibration data, and what one pass over it has shown.
type rowSet struct {
	data     feed.Data
	division feed.Division
	// batched is the first input whose first axis is the batch, or -1.
	batched int

	// origin names the last file, and hasReal says that some run had real data.
	origin       string
	hasReal      bool
	count, files int
	ranges       map[string]record.Range
	shapes       []shapeCounts
	// held has every run, or is nil if they take too much memory.
	held      []*sample
	heldBytes int
	// seen is nil if the shapes of the inputs tell all the sizes and turns of a run.
	seen *sightings
}

// sample is one run of the calibration data, with its results in float32.
type sample struct {
	feed.Run
	want []*tensor.Tensor
	macs int64
	// spoiled counts the rows that hold NaN or an infinity.
	spoiled int
}

func (s *sample) bytes() (total int) {
	for _, t := range slices.Concat(s.Inputs, s.want) {
		total += tensors.Size(t)
	}
	return total
}

func (j job) calibrationData() feed.Data {
	o := j.Calibrate
	return feed.Data{Files: o.Files, FS: j.fsys, Batches: o.Batches, Mean: o.Mean, Deviation: o.Std, Tap: j.read.tap}
}

// calibrationFiles lists the files of the calibration data.
func (t *translation) calibrationFiles() []string {
	paths, _ := t.calibrationData().Paths(feed.InputsOf(t.placed.Graph)) // calibration has reported any error
	return paths
}

func newRowSet(g *ir.Graph, data feed.Data) *rowSet {
	set := &rowSet{data: data, ranges: map[string]record.Range{}, shapes: make([]shapeCounts, len(g.Inputs))}
	set.division, set.batched = feed.Divide(g)
	return set
}

// isCut reports whether the runs have fewer rows than the user's own batches may have.
func (set *rowSet) isCut() bool {
	return set.batched >= 0 && set.division.HasRows[set.batched] &&
		set.division.Inputs[set.batched].Shape[0] == tensor.Unknown
}

// survey runs all the data in float32, and notes its shapes and ranges.
func (c *calibrator) survey(ctx context.Context) error {
	data := c.calibrationData()
	data.Note = c.note
	set := newRowSet(c.graph, data)
	set.seen = newSightings(c.graph)
	c.rows = set
	err := c.read(ctx, func(session *infer.Session, s *sample) error {
		if set.count == 0 {
			if err := c.checkRepeatable(ctx, session, s); err != nil {
				return err
			}
		}
		set.add(s)
		c.progress("%d rows in float32", set.count)
		if err := c.observe(ctx, session, s); err != nil {
			return err
		}
		return set.seen.watch(ctx, session, s.Inputs)
	})
	if err != nil {
		return err
	}
	return c.checkData()
}

func (s *sample) blame(err error) error { return fmt.Errorf("calibrating on %s: %w", s.Origin, err) }

// read goes through the data, and runs it in float32.
func (c *calibrator) read(ctx context.Context, visit func(float32 *infer.Session, s *sample) error) error {
	return c.withSession(ctx, c.float32, c.graph, func(session *infer.Session) error {
		for run, err := range c.rows.data.Runs(c.rows.division) {
			if err != nil {
				return err
			}
			s := c.rows.newSample(run)
			outputs, err := session.Run(ctx, run.Inputs...)
			if err != nil {
				return s.blame(err)
			}
			for _, output := range outputs {
				s.want = append(s.want, tensors.Clone(output))
			}
			s.macs = session.Report().CPUMACs
			if err := visit(session, s); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachSample goes through the data again.
func (c *calibrator) eachSample(ctx context.Context, visit func(*sample) error) error {
	for _, s := range c.rows.held {
		if err := visit(s); err != nil {
			return err
		}
	}
	if c.rows.held != nil {
		return nil
	}
	for _, path := range c.calibrationFiles() {
		if c.fsys == nil && files.IsStream(path) {
			return fault.Errorf(ErrLimit, "%s: calibration holds up to %d MiB of rows and results, "+
				"and cannot read a pipe again; save the data in a file", path, mostHeldBytes>>20)
		}
	}
	return c.read(ctx, func(_ *infer.Session, s *sample) error { return visit(s) })
}

func (set *rowSet) newSample(run feed.Run) *sample {
	s := &sample{Run: run}
	if set.batched >= 0 && !set.division.HasRows[set.batched] {
		s.Rows = max(run.Inputs[set.batched].Shape()[0], 1)
	}
	spoiled := map[int]bool{}
	for _, t := range run.Inputs {
		if !tensors.IsFloat(t.DType()) {
			continue
		}
		values := tensors.Floats(t)
		for at, x := range values {
			if !isFinite(x) {
				spoiled[at*s.Rows/len(values)] = true
			}
		}
	}
	s.spoiled = len(spoiled)
	return s
}

func (set *rowSet) add(s *sample) {
	set.count += s.Rows
	set.files = s.Files
	set.origin = s.Origin
	set.hasReal = set.hasReal || s.isReal()
	for i, t := range s.Inputs {
		shape := t.Shape()
		if set.isCut() && set.division.HasRows[i] {
			shape = slices.Concat(tensor.Shape{1}, shape[1:])
		}
		set.shapes[i].add(shape, s.Rows)
		set.widenRange(set.division.Inputs[i].Name, t)
	}
	set.heldBytes += s.bytes()
	set.held = append(set.held, s)
	if set.heldBytes > mostHeldBytes {
		set.held = nil
	}
}

func (set *rowSet) widenRange(input string, t *tensor.Tensor) {
	least, most := record.Extent(t)
	if least > most {
		return
	}
	if known, isKnown := set.ranges[input]; isKnown {
		least, most = min(least, known.Min), max(most, known.Max)
	}
	set.ranges[input] = record.Range{Input: input, Min: least, Max: most}
}

func (set *rowSet) recordedRanges() (ranges []record.Range) {
	for _, input := range slices.Sorted(maps.Keys(set.ranges)) {
		ranges = append(ranges, set.ranges[input])
	}
	return ranges
}

// typicalShapes gives each input's usual shape, by name. A batch that is cut has so many rows.
func (set *rowSet) typicalShapes(batch int) map[string]tensor.Shape {
	shapes := map[string]tensor.Shape{}
	for i, port := range set.division.Inputs {
		shape := slices.Clone(set.shapes[i].typical())
		if set.isCut() && set.division.HasRows[i] {
			shape[0] = batch
		}
		shapes[port.Name] = shape
	}
	return shapes
}
