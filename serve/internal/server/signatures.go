package server

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/serve/internal/batch"
)

// start gives each signature of a package its workers. It closes the package if that fails.
func (m *model) start(ctx context.Context, opened *infer.Model) (*instance, error) {
	first, err := m.startSignature(ctx, opened)
	if err != nil {
		return nil, err
	}
	for _, key := range opened.Signatures() {
		if key == first.key {
			continue
		}
		other, err := m.startOther(ctx, opened, key)
		if err != nil {
			first.close()
			return nil, fmt.Errorf("signature %q: %w", key, err)
		}
		first.others = append(first.others, other)
	}
	return first, nil
}

func (m *model) startOther(ctx context.Context, first *infer.Model, key string) (*instance, error) {
	opened, err := first.OpenSignature(key)
	if err != nil {
		return nil, err
	}
	return m.startSignature(ctx, opened)
}

func (m *model) startSignature(ctx context.Context, opened *infer.Model) (_ *instance, err error) {
	s := m.server
	i := &instance{model: m, key: opened.Signature(), opened: opened}
	opened.Monitor(func(warning error) { s.log(slog.LevelWarn, "%s: %s", i.label(), s.config.ErrorText(warning)) })
	i.Runner, err = batch.Start(ctx, opened, batch.Options{
		Workers: s.config.Workers,
		Queue:   s.config.Queue,
		MaxRows: s.config.MaxBatch,
		Delay:   s.config.BatchDelay,
		Ran:     m.metrics.Ran,
	})
	if err != nil {
		return nil, err
	}
	return i, nil
}

// label names a signature in the log.
func (i *instance) label() string {
	if i.key == "" {
		return i.model.name
	}
	return fmt.Sprintf("%s, signature %q", i.model.name, i.key)
}

// signatures gives all of a load, the default first.
func (i *instance) signatures() []*instance { return append([]*instance{i}, i.others...) }

// servedKey is the name under which a signature is listed.
func (i *instance) servedKey() string { return cmp.Or(i.key, i.model.server.config.SignatureName) }

// signature finds the one that a request names. The default also answers to the server's name for it,
// unless another has that key.
func (i *instance) signature(name string) (*instance, error) {
	usual := i.model.server.config.SignatureName
	if name == "" {
		return i, nil
	}
	var keys []string
	for _, each := range i.signatures() {
		keys = append(keys, each.servedKey())
	}
	position := slices.Index(keys, name)
	switch {
	case position >= 0:
		return i.signatures()[position], nil
	case name == usual:
		return i, nil
	case i.key != "":
		return nil, wrongInput("there is no signature %q; the signatures are %q", name, keys)
	}
	err := wrongInput("there is no signature %q; the package has one, which is served as %q "+
		"unless the server is given another name for it", name, usual)
	return nil, fault.Advise(err, fault.SignatureName.To("NAME"))
}
