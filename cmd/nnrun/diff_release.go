package main

import (
	"io/fs"
	"os"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/picture"
	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/nnpkg"
)

// release is one side of a diff.
type release struct {
	releaseFacts
	// flags are the call's, with the side's own compiled package.
	flags           inputFlags
	placed          *frontend.Placed
	inputs, outputs []infer.Info
}

// releaseFacts is what the report says of one side.
type releaseFacts struct {
	Package   string           `json:"package"`
	Target    string           `json:"target"`
	Bytes     int64            `json:"bytes"`
	Inputs    []picture.Tensor `json:"inputs"`
	Outputs   []picture.Tensor `json:"outputs"`
	NNPAShare float64          `json:"nnpa_share"`
	Estimate  picture.Estimate `json:"estimate"`
	// Fallbacks has each region that fell back to the CPU on some row.
	Fallbacks []infer.Fallback `json:"fallbacks,omitempty"`
	// InFloat32 says that the accuracy check moved the model off NNPA.
	InFloat32 bool `json:"in_float32,omitempty"`
}

// loadRelease describes a package or a model. other is the path of the other side.
func (d *differ) loadRelease(path, other string) (*release, error) {
	r := &release{flags: d.inputFlags}
	if isPackage(path) && !isPackage(other) {
		r.flags.modelFlags = modelFlags{} // they are meant for the other
		if namesSignatures(path) {
			r.flags.signature = d.signature
		}
	}
	if !isPackage(path) && isPackage(other) {
		r.flags.target = targetOf(other)
	}
	placed, err := r.flags.load(d.command.Context(), path)
	if err != nil {
		return nil, err
	}
	described := picture.Describe(path, placed)
	r.placed = placed
	r.inputs = inputInfos(placed.Graph)
	r.outputs = outputInfos(placed.Graph)
	r.releaseFacts = releaseFacts{
		Package:   path,
		Target:    described.Target,
		Inputs:    described.Inputs,
		Outputs:   described.Outputs,
		NNPAShare: described.NNPAShare,
		Estimate:  described.Estimate,
	}
	err = r.measureSize()
	if err != nil {
		_ = placed.Close() // it was only read
		return nil, err
	}
	return r, nil
}

// targetOf gives the machine that a package was compiled for, or "". Loading it tells of any fault.
func targetOf(path string) string {
	pkg, err := nnpkg.Open(path)
	if err != nil {
		return ""
	}
	defer pkg.Close()
	return pkg.Target
}

// isPackage tells a package's folder or archive from a model.
func isPackage(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (info.IsDir() || extension(path) == ".zip") && !frontend.NeedsCompiling(path)
}

func inputInfos(g *ir.Graph) []infer.Info { return infosOf(g.InputNames, g.Inputs) }

func outputInfos(g *ir.Graph) []infer.Info { return infosOf(g.OutputNames, g.Outputs) }

func infosOf(names []string, values []*ir.Value) []infer.Info {
	infos := make([]infer.Info, len(values))
	for i, v := range values {
		infos[i] = infer.Info{Name: names[i], DType: v.DType, Shape: v.Shape}
		if v.Quant != nil {
			infos[i].Scale, infos[i].ZeroPoint = v.Quant.At(0)
		}
	}
	return infos
}

func (r *release) measureSize() error {
	if r.flags.compiled != nil {
		return r.weigh(r.flags.compiled)
	}
	if isPackage(r.Package) {
		return nnpkg.Browse(r.Package, r.weigh)
	}
	info, err := os.Stat(r.Package)
	if err != nil {
		return err
	}
	r.Bytes = info.Size() // a bare model
	return nil
}

// weigh adds up the files of a package, so that a folder and its archive have the same size.
func (r *release) weigh(files fs.FS) error {
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := fs.Stat(files, name)
		if err == nil {
			r.Bytes += info.Size()
		}
		return err
	})
}
