package frontend

import (
	"cmp"
	"context"
	"errors"

	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/passes"
)

// Placed is a model that is ready to be written or run: it is optimised, and each of its ops has a device.
type Placed struct {
	Graph *ir.Graph
	// Record has the target and the warnings of the import, or all that a package of ours has kept of its compile.
	record.Record
	// Evidence is what the graph was placed with. It is empty for a package of ours, which is placed already.
	Evidence passes.Evidence
	// Key names the signature, and Signatures has all of the package's, the default first. Closing one closes all.
	// Both are empty unless Load opened a package that names its signatures.
	Key        string
	Signatures []*Placed

	// model holds the graph's constants. It is nil unless Load opened it.
	model Model
}

// Place imports a model, optimises it and places it. A package of ours stays as it was compiled.
// The graph's constants are valid until the model is closed.
func Place(ctx context.Context, model Model, options Options, placement passes.Placement) (*Placed, error) {
	imported, err := model.Import(ctx, options)
	if err != nil {
		return nil, err
	}
	placed := &Placed{Graph: imported.Graph, Record: imported.Record}
	if placed.Target != "" {
		return placed, nil
	}
	placed.Target = cmp.Or(placement.Target, machine.Z16.Name)
	placed.Graph, err = passes.Optimize(ctx, imported.Graph)
	if err != nil {
		return nil, err
	}
	if err := placed.PlaceWith(ctx, placement); err != nil {
		return nil, err
	}
	return placed, nil
}

// Load opens a model, and places it with the inputs and outputs that it names itself, and with default settings.
// Its errors name the path. The caller closes the result.
func Load(ctx context.Context, location Location) (*Placed, error) {
	model, err := Open(location)
	if err != nil {
		return nil, err
	}
	placed, err := placeWhole(ctx, model)
	if err != nil {
		return nil, errors.Join(location.blame(err), model.Close())
	}
	placed.model = model
	pkg, isPackage := model.(packageModel)
	if !isPackage {
		return placed, nil
	}
	placed, err = placed.withSignatures(pkg, location.Signature)
	if err != nil {
		return nil, errors.Join(location.blame(err), model.Close())
	}
	return placed, nil
}

func placeWhole(ctx context.Context, model Model) (*Placed, error) {
	info, err := model.Ends(nil, nil)
	if err != nil {
		return nil, err
	}
	return Place(ctx, model, Options{Info: info}, passes.Placement{})
}

// Same reports whether two were loaded from packages with equal bytes, so that either can stand in for the other.
func (p *Placed) Same(other *Placed) bool {
	first, isPackage := p.model.(packageModel)
	second, isAlsoPackage := other.model.(packageModel)
	return isPackage && isAlsoPackage && first.Same(second.Package)
}

// SHA256 gives the digest of the package that Load opened, or "".
func (p *Placed) SHA256() string {
	pkg, isPackage := p.model.(packageModel)
	if !isPackage {
		return ""
	}
	return pkg.SHA256()
}

// Close releases the model that Load opened, and with it the graph's constants.
func (p *Placed) Close() error {
	if p.model == nil {
		return nil
	}
	return p.model.Close()
}
