package frontend

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/frontend/internal/savedmodel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/circle"
	"github.com/tf2nnpkg/tf2nnpkg/internal/signature"
)

// Signatures describes those of some keys, or else all, the default first. Only a SavedModel or a TensorFlow Lite file
// has any. Its errors name the path.
func Signatures(location Location, keys []string) ([]signature.Use, error) {
	accepted := location.accepted()
	if len(accepted) == 0 {
		return nil, nil
	}
	uses, err := location.signaturesAs(choose(accepted, location).format, keys)
	return uses, location.blame(err)
}

func (l Location) accepted() []reader {
	return slices.DeleteFunc(slices.Clone(readers), func(r reader) bool { return l.Formats&r.format == 0 })
}

func (l Location) signaturesAs(format Format, keys []string) ([]signature.Use, error) {
	switch format {
	case SavedModel:
		folder, err := l.savedModelFolder()
		if err != nil {
			return nil, err
		}
		return savedmodel.Signatures(folder, l.Path, l.Tags, keys)
	case Lite:
		contents, err := l.loadLite()
		if err != nil {
			return nil, err
		}
		defer contents.Close()
		all, err := circle.ForeignSignatures(contents.Data)
		isUnwanted := func(use signature.Use) bool { return len(keys) > 0 && !slices.Contains(keys, use.Key) }
		return slices.DeleteFunc(all, isUnwanted), err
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
