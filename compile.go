// Package tf2nnpkg compiles a frozen TensorFlow graph into an nnpackage. The package backend/infer runs it.
package tf2nnpkg

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/suggest"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/passes"
)

// Options says what to compile, and for what.
type Options struct {
	// GraphDef and Info are the paths of the graph and of its .info file.
	GraphDef, Info string
	// Output is the folder in which the package's folder is made.
	Output string
	// Name is the package's name. By default it is the graph file's, without its extension.
	Name string
	// Shapes overrides the shapes of inputs, by name.
	Shapes map[string]tensor.Shape
	// Set pins placeholders, by name, to values such as 1 or false.
	Set map[string]string
	// Target is "z16", which is the default, "z17" or "cpu".
	Target string
	// PlaceAll takes NNPA wherever it is legal, and not only where it pays.
	PlaceAll bool
	// KeepOnCPU matches the nodes that stay in float32.
	KeepOnCPU *regexp.Regexp
	// AllowCustomOps keeps the ops that we lack, for a handler or TensorFlow to run.
	AllowCustomOps bool
	// CustomOutputs declares results of those ops, by names such as node:1.
	CustomOutputs map[string]ir.Type
	// MinNNPAShare is the least share of the multiply-accumulates that must be placed on NNPA.
	MinNNPAShare float64
	// Check does everything but write.
	Check bool
	// Digest asks for the Summary's SHA256.
	Digest bool
}

// ErrNNPAShare reports that less was placed on NNPA than Options.MinNNPAShare asks. Nothing was written.
var ErrNNPAShare = errors.New("too little of the work is placed on NNPA")

// Compile writes a package. It leaves an earlier one as it was, unless it succeeds.
// With ErrNNPAShare it gives the Summary too.
func Compile(ctx context.Context, options Options) (*Summary, error) {
	graphDef, err := files.Map(options.GraphDef, limits.GraphBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; check --graphdef", options.GraphDef, err)
	}
	defer graphDef.Close()
	info, warnings, err := readInfo(options)
	if err != nil {
		return nil, err
	}
	options.Target = cmp.Or(options.Target, "z16")
	g, draft, more, err := translate(ctx, graphDef.Data, info, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", options.GraphDef, err)
	}
	base := filepath.Base(options.GraphDef)
	name := cmp.Or(options.Name, strings.TrimSuffix(base, filepath.Ext(base)), base)
	summary := summarise(g, draft, slices.Concat(warnings, more))
	summary.Package, summary.Target = filepath.Join(options.Output, name), options.Target

	var gate error
	if summary.NNPAShare < options.MinNNPAShare {
		gate = fmt.Errorf("%w: %.1f%%, where %.1f%% is asked for", ErrNNPAShare, 100*summary.NNPAShare, 100*options.MinNNPAShare)
	}
	var tee io.Writer
	digest := sha256.New()
	if options.Digest {
		tee = digest
	}
	if gate == nil && !options.Check {
		err = draft.Write(ctx, options.Output, name, tee)
	} else if options.Digest {
		err = draft.WriteCircle(ctx, digest)
	}
	if err != nil {
		return nil, err
	}
	if options.Digest {
		summary.SHA256 = fmt.Sprintf("%x", digest.Sum(nil))
	}
	return summary, gate
}

func readInfo(options Options) (frontend.Info, []string, error) {
	text, err := files.Read(options.Info, limits.SideFileBytes)
	if err != nil {
		return frontend.Info{}, nil, fmt.Errorf("%s: %w; check --info", options.Info, err)
	}
	info, warnings, err := frontend.ParseInfo(text)
	if err != nil {
		return info, nil, fmt.Errorf("%s: %w", options.Info, err)
	}
	for i, warning := range warnings {
		warnings[i] = options.Info + ": " + warning
	}
	names := make([]string, len(info.Inputs))
	for i, input := range info.Inputs {
		names[i] = input.Name
	}
	for _, name := range slices.Sorted(maps.Keys(options.Shapes)) {
		i := slices.Index(names, strings.TrimSuffix(name, ":0"))
		if i < 0 {
			return info, nil, fmt.Errorf("--shape: %q is not an input in %s%s", name, options.Info, suggest.Hint(name, slices.Values(names)))
		}
		info.Inputs[i].Shape = options.Shapes[name]
	}
	return info, warnings, nil
}

func translate(ctx context.Context, graphDef []byte, info frontend.Info, options Options) (*ir.Graph, *nnpkg.Draft, []string, error) {
	g, warnings, err := frontend.Import(ctx, graphDef, frontend.Options{
		Info: info, Set: options.Set, AllowCustomOps: options.AllowCustomOps, CustomOutputs: options.CustomOutputs,
	})
	if err != nil {
		return nil, nil, nil, err
	}
	if g, err = passes.Optimize(ctx, g); err != nil {
		return nil, nil, nil, err
	}
	if err := passes.Place(g, passes.Placement{Target: options.Target, Everywhere: options.PlaceAll, KeepOnCPU: options.KeepOnCPU}); err != nil {
		return nil, nil, nil, err
	}
	draft, err := nnpkg.NewDraft(g, options.Target)
	return g, draft, warnings, err
}
