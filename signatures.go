package tf2nnpkg

import (
	"context"
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/signature"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/passes"
)

// SignatureSummary describes one signature of a package. Its fields are those of Summary.
type SignatureSummary struct {
	Key          string        `json:"key"`
	Inputs       []Tensor      `json:"inputs"`
	Outputs      []Tensor      `json:"outputs"`
	Ops          int           `json:"ops"`
	NNPAOps      int           `json:"nnpa_ops"`
	Sizes        *Sizes        `json:"sizes,omitempty"`
	MACs         int64         `json:"macs"`
	NNPAShare    float64       `json:"nnpa_share"`
	Estimate     Estimate      `json:"estimate"`
	Quantization *Quantization `json:"quantization,omitempty"`
	Calibration  *Calibration  `json:"calibration,omitempty"`
}

// chooseSignatures gives the keys that the package will record. If there are none, it has the job's Signature alone.
func (j *job) chooseSignatures() (keys []string, err error) {
	if err := j.checkSignatures(); err != nil {
		return nil, err
	}
	if len(j.Signatures) == 1 {
		j.Signature = j.Signatures[0]
	}
	if len(j.Signatures) <= 1 && !j.AllSignatures {
		return nil, nil
	}
	uses, err := frontend.Signatures(j.location(), j.Signatures)
	if err != nil {
		return nil, err
	}
	keys = j.Signatures
	if j.AllSignatures {
		for _, use := range uses {
			keys = append(keys, use.Key)
		}
	}
	if j.ResetState {
		return keys, nil
	}
	if err := signature.CheckApart(uses); err != nil {
		return nil, j.blame(err)
	}
	return keys, nil
}

func (j job) checkSignatures() error {
	isListed := len(j.Signatures) > 0
	switch {
	case j.AllSignatures && (isListed || j.Signature != ""):
		return fault.Errorf(ErrOption, "all signatures are asked for, and some are named too; do one or the other")
	case isListed && j.Signature != "":
		return fault.Errorf(ErrOption, "Signatures stands in for Signature; leave that empty")
	case slices.Contains(j.Signatures, ""):
		return fault.Errorf(ErrOption, "the key of a signature is empty; name each one")
	}
	for i, key := range j.Signatures {
		if slices.Contains(j.Signatures[:i], key) {
			return fault.Errorf(ErrOption, "the signature %q is given twice; give it once", key)
		}
	}
	return nil
}

// all gives the translation of each signature.
func (t *translation) all() []*translation { return append([]*translation{t}, t.others...) }

// importedModel is a model whose import has been done.
type importedModel struct {
	frontend.Model
	imported frontend.Imported
}

func (m importedModel) Import(context.Context, frontend.Options) (frontend.Imported, error) {
	return m.imported, nil
}

// importTogether imports several signatures before any is optimised, so that the passes know what they share.
func (t *translation) importTogether(ctx context.Context) error {
	if len(t.others) == 0 {
		return nil
	}
	var graphs []*ir.Graph
	for _, each := range t.all() {
		info, _, err := each.ends()
		if err != nil {
			return each.blameSignature(err)
		}
		imported, err := each.model.Import(ctx, each.importOptions(info))
		if err != nil {
			return each.blameSignature(each.blame(err))
		}
		each.model = importedModel{Model: each.model, imported: imported}
		graphs = append(graphs, imported.Graph)
	}
	passes.MarkTied(graphs)
	return nil
}

// inSignature starts an error or a warning with the signature that it is about, if that has a key.
func (t *translation) inSignature(text string) string {
	if t.key == "" {
		return text
	}
	return fmt.Sprintf("signature %q: %s", t.key, text)
}

// blameSignature is inSignature for an error, which may be nil.
func (t *translation) blameSignature(err error) error {
	if err == nil || t.key == "" {
		return err
	}
	return fmt.Errorf("%s%w", t.inSignature(""), err)
}

// summariseSignatures turns the first signature's summary into the package's.
func (t *translation) summariseSignatures() {
	if t.key == "" {
		return
	}
	warnings := []string{}
	advice := map[string]Advice{}
	for _, each := range t.all() {
		s := each.summary
		t.summary.Signatures = append(t.summary.Signatures, SignatureSummary{
			Key:          each.key,
			Inputs:       s.Inputs,
			Outputs:      s.Outputs,
			Ops:          s.Ops,
			NNPAOps:      s.NNPAOps,
			Sizes:        s.Sizes,
			MACs:         s.MACs,
			NNPAShare:    s.NNPAShare,
			Estimate:     s.Estimate,
			Quantization: s.Quantization,
			Calibration:  s.Calibration,
		})
		for _, warning := range s.Warnings {
			warnings = append(warnings, each.inSignature(warning))
		}
		for warning, setting := range s.Advice {
			advice[each.inSignature(warning)] = setting
		}
	}
	t.summary.Warnings = warnings
	t.summary.Advice = advice
}

// leastOnNNPA gives the signature with the smallest share on NNPA.
func (t *translation) leastOnNNPA() *translation {
	least := t
	for _, other := range t.others {
		if other.summary.NNPAShare < least.summary.NNPAShare {
			least = other
		}
	}
	return least
}
