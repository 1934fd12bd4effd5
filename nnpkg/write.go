package nnpkg

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"testing/fstest"

	"github.com/tf2nnpkg/tf2nnpkg/internal/circle"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// Draft is a package that has not been written yet. It reads the graph's constants only as it is written.
type Draft struct {
	model *circle.Model
	// ends spells the inputs and outputs, to tell whether an earlier MANIFEST's connections still hold.
	ends string
}

// NewDraft lays out a graph that has been placed for the record's target. The package keeps the record.
func NewDraft(ctx context.Context, g *ir.Graph, about record.Record) (*Draft, error) {
	return NewDraftOf(ctx, Signature{Graph: g, Record: about})
}

// NewDraftOf is NewDraft for several signatures, whose keys differ and whose target is the same.
func NewDraftOf(ctx context.Context, first Signature, others ...Signature) (*Draft, error) {
	model, err := circle.LowerAll(ctx, append([]Signature{first}, others...))
	if err != nil {
		return nil, err
	}
	return &Draft{model: model, ends: spellEnds(circle.Ports(first.Graph))}, nil
}

// Size is the size of the circle file in bytes.
func (d *Draft) Size() int64 { return d.model.Size() }

// CustomOps names the ops that circle lacks. They need nnrun, or TensorFlow's kernels where it has them.
func (d *Draft) CustomOps() []string { return d.model.NeedFlex }

// OpsBeyondONE names the ops that ONE's runtime would refuse or get wrong, the custom ones included.
func (d *Draft) OpsBeyondONE() []string { return d.model.BeyondONE }

// WriteCircle writes the circle file alone.
func (d *Draft) WriteCircle(ctx context.Context, w io.Writer) error { return d.model.Write(ctx, w) }

// Write makes the package parent/name, whole or not at all. Other files in its folder stay, as do an earlier
// package's modes and whatever is still true of its MANIFEST. The circle file's bytes also go to tee, unless it is nil.
func (d *Draft) Write(ctx context.Context, parent, name string, tee io.Writer) error {
	return Shipment{Draft: d, Name: name, Tee: tee}.WriteFolder(ctx, parent)
}

// FS gives the package's two files as a file system in memory.
// The circle file's bytes also go to tee, unless it is nil.
func (d *Draft) FS(ctx context.Context, name string, tee io.Writer) (fs.FS, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	file := bytes.NewBuffer(make([]byte, 0, d.Size()))
	fill := d.filler(ctx, tee)
	if err := fill(file); err != nil {
		return nil, err
	}
	model := modelName(name)
	return fstest.MapFS{
		model:        {Data: file.Bytes()},
		ManifestPath: {Data: manifestFor(model)},
	}, nil
}

// checkName refuses a name that would put a package anywhere but in a folder of its own.
func checkName(name string) error {
	if !filepath.IsLocal(name) || name == "." || strings.ContainsAny(name, `/\`) {
		return adviseRenaming(fmt.Errorf("%q cannot be the name of a folder", name))
	}
	return nil
}

func adviseRenaming(err error) error {
	err = fault.Errorf(fault.ErrOption, "%w; give the package another name", err)
	return fault.Advise(err, fault.Name.To("NAME"))
}

// WriteBare writes the circle file without a package around it, whole or not at all.
func (d *Draft) WriteBare(ctx context.Context, path string, tee io.Writer) error {
	return files.WriteAll(files.Output{Path: path, Fill: d.filler(ctx, tee)})
}

// Preview says what Write would do to parent/name: the paths that it writes, and in words
// each thing that it takes out of an earlier MANIFEST because it would be untrue.
func (d *Draft) Preview(parent, name string) (paths, losses []string) {
	to := destinationOf(parent, name)
	change, _ := d.planManifest(to) // Write reports it, and then nothing is lost
	for _, lost := range change.lost {
		losses = append(losses, fmt.Sprintf("%s loses %q: %s, which does not hold for the model that was compiled",
			to.path(ManifestPath), lost.key, strings.Join(strings.Fields(string(lost.value)), " ")))
	}
	return []string{to.path(to.model), to.path(ManifestPath)}, losses
}

func (d *Draft) filler(ctx context.Context, tee io.Writer) func(io.Writer) error {
	return func(w io.Writer) error {
		if tee != nil {
			w = io.MultiWriter(w, tee)
		}
		return d.WriteCircle(ctx, w)
	}
}
