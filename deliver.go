package tf2nnpkg

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/nnpkg"
)

// shortfall is ErrNNPAShare with its figures, or nil if enough is placed on NNPA.
func (t *translation) shortfall() error {
	least := t.leastOnNNPA()
	share := least.summary.NNPAShare
	if share < t.MinNNPAShare {
		// The bound is spelled exactly, so the two figures are in their true order.
		err := fmt.Errorf("%w: %s, where %s is asked for", ErrNNPAShare,
			accuracy.SpellPercent(share, 1, t.MinNNPAShare), accuracy.SpellPercent(t.MinNNPAShare, 1, t.MinNNPAShare))
		return least.blameSignature(err)
	}
	return nil
}

// beyondONE is ErrBeyondONE with its ops, or nil.
func (t *translation) beyondONE() error {
	if !t.RequireONE || len(t.summary.OpsBeyondONE) == 0 {
		return nil
	}
	return fmt.Errorf("%w, because of: %s; change the model to do without those, or run it with nnrun",
		ErrBeyondONE, strings.Join(t.summary.OpsBeyondONE, ", "))
}

// shutGates gives the error of each gate that is shut, or nil.
func (t *translation) shutGates() error {
	return errors.Join(t.shortfall(), t.beyondONE(), t.test.failure)
}

func (j job) isArchive() bool { return strings.EqualFold(filepath.Ext(j.Output), ".zip") }

// destination is the path of the bare file, of the archive, or of the package's folder.
func (j job) destination() string {
	switch {
	case j.Circle != "":
		return j.Circle
	case j.isArchive():
		return j.Output
	}
	return filepath.Join(j.Output, j.name())
}

func (t *translation) shipment(tee io.Writer) nnpkg.Shipment {
	shipment := nnpkg.Shipment{Draft: t.draft, Name: t.name(), Test: t.test.files, Tee: tee}
	for _, other := range t.others {
		shipment.FurtherTests = append(shipment.FurtherTests, other.test.files)
	}
	return shipment
}

// checkDestination refuses to write over the files that were read, and warns of what an earlier package would lose.
func (t *translation) checkDestination() error {
	var paths, losses []string
	switch {
	case t.Circle != "" || t.isArchive():
		paths = []string{t.destination()}
	case t.Output != "" || !t.Check:
		paths, losses = t.shipment(nil).Preview(t.Output)
	}
	if t.shutGates() == nil {
		t.summary.Warnings = append(t.summary.Warnings, losses...)
	}
	return files.CheckOutputs(paths, slices.Concat(t.sourceFiles(), t.dataFiles()))
}

// deliver calls write, unless the compile is only a check or a gate is shut, and completes the summary.
// write also sends the circle file's bytes to tee, unless that is nil.
func (t *translation) deliver(ctx context.Context, write func(tee io.Writer) error) (*Summary, error) {
	digest := sha256.New()
	var tee io.Writer
	if t.Digest {
		tee = digest
	}
	shut := t.shutGates()
	var err error
	switch {
	case shut == nil && !t.Check:
		err = write(tee)
	case t.Digest:
		err = t.draft.WriteCircle(ctx, digest)
	}
	if err != nil {
		return nil, fault.Default(ctx, ErrOption, err)
	}
	if err := t.placed.AwaitDigests(); err != nil {
		return nil, err
	}
	t.summary.Provenance = t.placed.Provenance
	if t.Digest {
		t.summary.SHA256 = hex.EncodeToString(digest.Sum(nil))
	}
	return t.summary, shut
}
