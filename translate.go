package tf2nnpkg

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/quantize"
	"github.com/tf2nnpkg/tf2nnpkg/nnpkg"
)

// translation is a model that is compiled, and not yet written. Of several signatures, it is the first.
type translation struct {
	job
	// key is "" unless the package records the keys of its signatures.
	key    string
	others []*translation
	// model holds the constants of the graph and of the draft. They are valid until it is closed.
	model  frontend.Model
	placed *frontend.Placed
	// quantizer is nil unless the model is quantised.
	quantizer *quantize.Quantizer
	draft     *nnpkg.Draft
	summary   *Summary
	test      ownTest
	// reshaped and pinned are what Options.Shapes and Options.Set have changed, as the package records it.
	reshaped map[string][]int
	pinned   map[string]string
}

// translate reads, imports, optimises and places a model, and lays out its package. The caller closes the result.
func translate(ctx context.Context, j job) (*translation, error) {
	if err := cmp.Or(j.checkPaths(), j.checkQuantize(), j.checkCalibration(), j.Test.check(j.Circle)); err != nil {
		return nil, err
	}
	j.read = &reading{}
	t, err := j.open()
	if err != nil {
		return nil, err
	}
	if err := t.build(ctx); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

// open reads the model for each signature.
func (j job) open() (*translation, error) {
	keys, err := j.chooseSignatures()
	if err != nil {
		return nil, err
	}
	if len(keys) == 0 {
		return j.openSignature("")
	}
	t, err := j.openSignature(keys[0])
	if err != nil {
		return nil, err
	}
	for _, key := range keys[1:] {
		other, err := j.openSignature(key)
		if err != nil {
			t.close()
			return nil, err
		}
		t.others = append(t.others, other)
	}
	return t, nil
}

func (j job) openSignature(key string) (*translation, error) {
	j.Signature = cmp.Or(key, j.Signature)
	model, err := frontend.Open(j.location())
	if err != nil {
		return nil, err
	}
	return &translation{job: j, key: key, model: model}, nil
}

func (t *translation) close() {
	for _, each := range t.all() {
		_ = each.model.Close() // it was only read
	}
}

func (t *translation) build(ctx context.Context) (err error) {
	options := t.shapingOptions() // as they were given, for all signatures
	if err := t.divideOptions(); err != nil {
		return err
	}
	if err := t.importTogether(ctx); err != nil {
		return err
	}
	for _, each := range t.all() {
		if err := each.place(ctx); err != nil {
			return each.blameSignature(err)
		}
	}
	maps.Copy(options, t.inputOptions())
	if err := t.recordProvenance(options); err != nil {
		return err
	}
	var signatures []nnpkg.Signature
	for _, each := range t.all() {
		placed := each.placed
		signatures = append(signatures, nnpkg.Signature{Key: each.key, Graph: placed.Graph, Record: placed.Record})
	}
	t.draft, err = nnpkg.NewDraftOf(ctx, signatures[0], signatures[1:]...)
	if err != nil {
		return t.blame(err)
	}
	t.summary.describeFile(t.draft)
	t.summariseSignatures()
	return nil
}

// place makes one signature's graph, and its summary.
func (t *translation) place(ctx context.Context) error {
	info, infoWarnings, err := t.ends()
	if err != nil {
		return err
	}
	t.placed, err = frontend.Place(ctx, t.model, t.importOptions(info), t.placement())
	if err != nil {
		return t.blame(err)
	}
	t.pinned, err = t.spellPinned(info)
	if err != nil {
		return t.blame(err)
	}
	g := t.placed.Graph
	if err := t.checkTypicalShapes(ctx, g); err != nil {
		return t.blame(err)
	}
	t.quantizer, err = t.newQuantizer()
	if err != nil {
		return err
	}
	calibration, err := t.calibrate(ctx)
	if err != nil {
		return err
	}
	sizes, err := t.sizes(ctx) // it tries other placements, which only the graph of floats can have
	if err != nil {
		return err
	}
	ofQuantizing, err := t.applyQuantizer(ctx)
	if err != nil {
		return err
	}
	warnings, advice := spellWarnings(append(graphWarnings(g, t.KeepOnCPU), ofQuantizing...))
	// The package keeps no warning about a line of the .info file: those hold its path, and do not change the model.
	t.placed.Warnings = slices.Concat(t.placed.Warnings, warnings)
	t.summary = summarise(t.placed, slices.Concat(infoWarnings, t.placed.Warnings))
	t.summary.Advice = advice
	t.summary.Calibration = calibration
	t.summary.Quantization = t.summariseQuantization()
	t.summary.Sizes = sizes
	return nil
}
