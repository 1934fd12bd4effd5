package frontend

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/frontend/internal/savedmodel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/circle"
	"github.com/tf2nnpkg/tf2nnpkg/internal/signature"
)

// Signatures lists those of a SavedModel or a TensorFlow Lite file, the default first. Other models have none.
// Its errors name the path.
func Signatures(location Location) ([]signature.Use, error) {
	accepted := location.accepted()
	if len(accepted) == 0 {
		return nil, nil
	}
	uses, err := location.signaturesAs(choose(accepted, location).format)
	return uses, location.blame(err)
}

func (l Location) accepted() []reader {
	return slices.DeleteFunc(slices.Clone(readers), func(r reader) bool { return l.Formats&r.format == 0 })
}

func (l Location) signaturesAs(format Format) ([]signature.Use, error) {
	switch format {
	case SavedModel:
		folder, err := l.savedModelFolder()
		if err != nil {
			return nil, err
		}
		return savedmodel.Signatures(folder, l.Path, l.Tags)
	case Lite:
		contents, err := l.loadLite()
		if err != nil {
			return nil, err
		}
		defer contents.Close()
		return circle.ForeignSignatures(contents.Data)
	}
	return nil, nil
}

// withSignatures gives the signature of a key, or the first, of a package that has just been placed.
func (p *Placed) withSignatures(pkg packageModel, key string) (*Placed, error) {
	var all []*Placed
	for _, s := range pkg.Signatures {
		all = append(all, &Placed{Key: s.Key, Graph: s.Graph, Record: s.Record, model: pkg})
	}
	for _, placed := range all {
		placed.Signatures = all
	}
	if len(all) > 0 {
		p = all[0]
	}
	if key == "" {
		return p, nil
	}
	position, err := signature.Find(p.Keys(), key)
	if err != nil {
		return nil, err
	}
	return all[position], nil
}

// Keys gives those of the Signatures.
func (p *Placed) Keys() (keys []string) {
	for _, s := range p.Signatures {
		keys = append(keys, s.Key)
	}
	return keys
}
