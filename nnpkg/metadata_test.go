package nnpkg_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/nnpkg"
)

// checkedDraft lays out Swish(x), with a check whose condition needs Erf, which circle lacks.
func checkedDraft(t *testing.T) *nnpkg.Draft {
	b := build.New(build.NewPool())
	x := &ir.Value{Type: ir.Type{DType: tensor.Float32, Shape: tensor.Shape{-1, 4}}}
	hidden := b.Unary(ops.Swish, x)
	b.Require(b.With(ops.Less, b.Unary(ops.Erf, hidden), 0.5), "too large: {}", x)
	g := b.Graph([]*ir.Value{x}, []*ir.Value{b.Unary(ops.Tanh, hidden)})
	g.InputNames, g.OutputNames = []string{"x"}, []string{"y"}
	d, err := nnpkg.NewDraft(t.Context(), g, record.Record{Target: "z16"})
	require.NoError(t, err)
	return d
}

func checkedCircle(t *testing.T) []byte {
	var file bytes.Buffer
	require.NoError(t, checkedDraft(t).WriteCircle(t.Context(), &file))
	return file.Bytes()
}

func opsOf(p frontend.Imported) (names []string) {
	for _, node := range p.Graph.Nodes {
		names = append(names, node.Op.Name())
	}
	return names
}

func TestChecksKeepTheirPlace(t *testing.T) {
	p, err := open(manifest, checkedCircle(t))
	require.NoError(t, err)
	require.Equal(t, []string{"Swish", "Erf", "Less", "Check", "Tanh"}, opsOf(p))
	require.NoError(t, p.Graph.Verify())
}

// Without our entries, the file is read as any other runtime reads it.
func TestOtherRuntimesSeeNoCheck(t *testing.T) {
	p, err := open(manifest, bytes.ReplaceAll(checkedCircle(t), []byte("tf2nnpkg"), []byte("somebody")))
	require.NoError(t, err)
	require.Equal(t, []string{"Sigmoid", "Mul", "Tanh"}, opsOf(p))
}

func TestAReleaseThatKnowsNoChecksRefusesThePackage(t *testing.T) {
	// The first release reads version 1, and ignores new fields.
	require.NotContains(t, string(checkedCircle(t)), `"version":1`)
}

func TestWhatALaterReleaseAddsIsRefused(t *testing.T) {
	for _, change := range []struct{ name, known, unknown string }{
		{"a field of an op", `"fields":{"Kind":`, `"fields":{"Sort":`},
		{"a field of a check", `"Message":`, `"Warning":`},
		{"a field of a note", `"composite":`, `"decoupled":`},
		{"a field of the entry", `"checks":`, `"tables":`},
		{"an op", `"op":"Unary"`, `"op":"Other"`},
		{"a version", `"version":2`, `"version":4`},
	} {
		t.Run(change.name, func(t *testing.T) {
			file := checkedCircle(t)
			require.Contains(t, string(file), change.known)
			later := bytes.Replace(file, []byte(change.known), []byte(change.unknown), 1)
			_, err := open(manifest, testcase.Reseal(later))
			require.ErrorContains(t, err, "upgrade nnrun")
		})
	}
}

func TestDamagedChecksAreRefusedOrValid(t *testing.T) {
	whole := checkedCircle(t)
	for at := range whole {
		damaged := bytes.Clone(whole)
		damaged[at] ^= 1
		p, err := open(manifest, testcase.Reseal(damaged))
		if err == nil {
			require.NoError(t, p.Graph.Verify(), "byte %d", at)
		}
	}
}
