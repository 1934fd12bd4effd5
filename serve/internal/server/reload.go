package server

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/serve/internal/batch"
)

// load opens the model's package, and puts it in service. If that fails, the old one stays.
func (m *model) load(ctx context.Context) error {
	m.loading.Lock()
	defer m.loading.Unlock()
	s := m.server
	m.tried = stampOf(m.path)
	opened, err := s.system.Open(ctx, m.path)
	if err != nil {
		return err
	}
	next, err := m.start(ctx, opened)
	if err != nil {
		return fmt.Errorf("%s: %w", m.path, err)
	}
	if m.isLoaded() && !stampOf(m.path).equals(m.tried) {
		next.close()
		return fault.Errorf(fault.ErrDamaged, "%s changed while it was read", m.path)
	}
	for _, i := range next.signatures() {
		s.log(slog.LevelInfo, "%s: serving %s, %s", i.label(), m.path, s.batchingOf(i.Runner))
		for _, warning := range i.opened.Warnings() {
			s.log(slog.LevelWarn, "%s: when it was compiled: %s", i.label(), warning)
		}
	}
	m.replace(next)
	return nil
}

// batchingOf says whether a model's requests are joined.
func (s *Server) batchingOf(runner *batch.Runner) string {
	switch {
	case runner.Unbatchable != nil:
		return "without batching, since " + s.config.ErrorText(runner.Unbatchable)
	case s.config.MaxBatch == 1:
		return "without batching"
	}
	return fmt.Sprintf("in batches of up to %d", s.config.MaxBatch)
}

// watch reloads a package that has changed, and has then stayed the same for an interval: a copy may be under way.
func (m *model) watch(ctx context.Context) {
	ticks := time.Tick(m.server.config.ReloadInterval)
	before := m.lastTried()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		now := stampOf(m.path)
		if now.equals(before) && !now.equals(m.lastTried()) {
			m.reload(ctx)
		}
		before = now
	}
}

func (m *model) lastTried() stamp {
	m.loading.Lock()
	defer m.loading.Unlock()
	return m.tried
}

func (m *model) reload(ctx context.Context) {
	s := m.server
	err := m.load(ctx)
	switch {
	case err == nil:
		m.metrics.Reloaded.Inc()
	case ctx.Err() == nil:
		m.metrics.ReloadFailed.Inc()
		s.log(slog.LevelWarn, "%s: the old package stays in service, since %s", m.name, s.config.ErrorText(err))
	}
}

// stamp is the state of a package's files.
type stamp []fs.FileInfo

// stampOf leaves out what cannot be read. The load reports that.
func stampOf(packagePath string) (files stamp) {
	root, _ := filepath.EvalSymlinks(packagePath)
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		isInnerFolder := err == nil && entry.IsDir() && path != root
		if isInnerFolder && strings.HasPrefix(entry.Name(), ".") { // a compile is staging its files there
			return filepath.SkipDir
		}
		info, err := os.Stat(path)
		if err == nil && !info.IsDir() {
			files = append(files, info)
		}
		return nil
	})
	return files
}

// equals tells files apart by more than their time, which some file systems keep in whole seconds.
func (s stamp) equals(other stamp) bool {
	return slices.EqualFunc(s, other, func(a, b fs.FileInfo) bool {
		return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
	})
}
