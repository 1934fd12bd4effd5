package infer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"sync"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/engine"
	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// Open opens the package in a folder, on the process's System. If there is none it starts one, with the zero Config.
func Open(ctx context.Context, dir string) (*Model, error) {
	return openOnDefault(func(s *System) (*Model, error) { return s.Open(ctx, dir) })
}

// OpenFS is Open for the package at the root of a file system, such as one made by go:embed and fs.Sub.
func OpenFS(ctx context.Context, fsys fs.FS) (*Model, error) {
	return openOnDefault(func(s *System) (*Model, error) { return s.OpenFS(ctx, fsys) })
}

func openOnDefault(open func(*System) (*Model, error)) (*Model, error) {
	s, err := joinAsItIs()
	if err != nil {
		return nil, err
	}
	m, err := open(s)
	if err != nil {
		return nil, errors.Join(err, s.Shutdown(context.Background()))
	}
	m.ownsSystem = true
	return m, nil
}

// Open opens the package in a folder.
func (s *System) Open(ctx context.Context, dir string) (*Model, error) {
	return s.load(ctx, frontend.Location{Path: dir, Formats: frontend.Package})
}

// OpenFS opens the package at the root of a file system.
func (s *System) OpenFS(ctx context.Context, fsys fs.FS) (*Model, error) {
	return s.load(ctx, frontend.Location{FS: fsys, Formats: frontend.Package})
}

func (s *System) load(ctx context.Context, location frontend.Location) (*Model, error) {
	return s.open(ctx, func() (*frontend.Placed, error) {
		pkg, err := frontend.Load(ctx, location)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			err = fault.Mark(ErrOption, err)
		}
		return pkg, err
	})
}

// OpenGraph opens a graph in memory, whose nodes have been placed for a target: "z16" or "z17".
// The graph must not change until the Model is closed.
func (s *System) OpenGraph(ctx context.Context, g *ir.Graph, target string) (*Model, error) {
	return s.open(ctx, func() (*frontend.Placed, error) {
		if err := checkGraph(g, target); err != nil {
			return nil, fault.Mark(ErrOption, err)
		}
		return &frontend.Placed{Graph: g, Record: record.Record{Target: target}}, nil
	})
}

func checkGraph(g *ir.Graph, target string) error {
	if _, known := machine.Named(target); !known && target != "cpu" {
		return fmt.Errorf("%q is not a target; the targets are z16, z17 and cpu", target)
	}
	if g == nil || len(g.InputNames) != len(g.Inputs) || len(g.OutputNames) != len(g.Outputs) {
		return errors.New("there must be a graph, with a name for each input and output")
	}
	return g.Verify()
}

func (s *System) open(ctx context.Context, read func() (*frontend.Placed, error)) (_ *Model, err error) {
	defer contain(ctx, ErrUnsupported, &err)
	pkg, err := read()
	if err != nil {
		return nil, err
	}
	fresh, err := s.newStore(ctx, pkg)
	if err != nil {
		return nil, errors.Join(err, pkg.Close())
	}
	m, err := s.admit(fresh, 0)
	if err != nil {
		return nil, errors.Join(err, pkg.Close())
	}
	isShared := m.store != fresh
	s.log(slog.LevelInfo, "opened a package", "target", pkg.Target, "ops", len(pkg.Graph.Nodes), "shared", isShared)
	if isShared {
		return m, fault.Mark(ErrInternal, pkg.Close())
	}
	return m, nil
}

// newStore does the work for a package that no input's shape changes.
func (s *System) newStore(ctx context.Context, pkg *frontend.Placed) (*store, error) {
	st := &store{weights: device.NewWeights(s.config.MaxMemory)}
	signatures := pkg.Signatures
	if len(signatures) == 0 {
		signatures = []*frontend.Placed{pkg}
	}
	for _, placed := range signatures {
		src, err := s.newSource(ctx, st, placed)
		if err != nil {
			return nil, err
		}
		st.sources = append(st.sources, src)
	}
	return st, nil
}

func (s *System) newSource(ctx context.Context, st *store, pkg *frontend.Placed) (*source, error) {
	graph, err := engine.Steady(ctx, pkg.Graph)
	if err != nil {
		return nil, err
	}
	src := &source{
		store:        st,
		pkg:          pkg,
		capabilities: s.capabilitiesFor(pkg.Target),
		routes:       map[*ops.Definition]ir.Device{},
		kernels:      map[*ops.Definition]Kernel{},
		graph:        graph,
		narrowing:    s.narrowingFor(pkg.Graph),
		rows:         sync.OnceValue(func() *rowAxes { return findRows(pkg.Graph) }),
		warnings:     slices.Clone(pkg.Warnings),
		sessions:     map[*Session]bool{},
		plans:        map[bool]*recent[*engine.Plan]{},
	}
	if err := src.route(s.config.Handlers); err != nil {
		return nil, err
	}
	return src, context.Cause(ctx)
}

// admit makes a Model of one signature of a store, or of an equal store that the cache has already.
func (s *System) admit(fresh *store, signature int) (*Model, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.users == 0 {
		return nil, ErrClosed
	}
	src := s.cache.share(fresh).sources[signature]
	m := &Model{system: s, source: src, rounded: roundedInputs(src.pkg.Graph)}
	m.ranges = calibratedRanges(src.pkg, m.rounded)
	m.auditor = s.newAuditor(m.source)
	s.models[m] = true
	return m, nil
}
