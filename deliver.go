package tf2nnpkg

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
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

// checkDestination refuses to write over the model's own files, and warns of what an earlier MANIFEST would lose.
func (t *translation) checkDestination() error {
	paths := []string{t.Circle}
	var losses []string
	hasFolder := t.Output != "" || !t.Check
	if t.Circle == "" && hasFolder {
		paths, losses = t.draft.Preview(t.Output, t.name())
	}
	if t.shortfall() == nil {
		t.summary.Warnings = append(t.summary.Warnings, losses...)
	}
	return files.CheckOutputs(paths, slices.Concat(t.sourceFiles(), t.calibrationFiles()))
}

// deliver calls write, unless the compile is only a check or too little is on NNPA, and completes the summary.
// write also sends the circle file's bytes to tee, unless that is nil.
func (t *translation) deliver(ctx context.Context, write func(tee io.Writer) error) (*Summary, error) {
	digest := sha256.New()
	var tee io.Writer
	if t.Digest {
		tee = digest
	}
	shortfall := t.shortfall()
	var err error
	switch {
	case shortfall == nil && !t.Check:
		err = write(tee)
	case t.Digest:
		err = t.draft.WriteCircle(ctx, digest)
	}
	if err != nil {
		return nil, fault.Default(ctx, ErrOption, err)
	}
	if t.Digest {
		t.summary.SHA256 = hex.EncodeToString(digest.Sum(nil))
	}
	return t.summary, shortfall
}
