package main

import (
	"fmt"
	"io/fs"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/packtest"
	"github.com/tf2nnpkg/tf2nnpkg/nnpkg"
)

// testSignatures tests the signature that is asked for, or else each that has a test.
func (t *tester) testSignatures(system *infer.System, path string) (outcomes testOutcomes) {
	asked := t.signature
	defer func() { t.signature = asked }()
	keys := []string{asked}
	if asked == "" {
		keys = testedSignatures(path)
	}
	for _, key := range keys {
		t.signature = key
		outcome := testOutcome{path: path, signature: key}
		outcome.report, outcome.err = t.test(system, path)
		if outcome.err != nil && key != "" {
			outcome.err = fmt.Errorf("signature %q: %w", key, outcome.err)
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes
}

// testedSignatures gives the keys that have a test. If no other has one, it gives "", which stands for the default.
func testedSignatures(path string) (keys []string) {
	_ = nnpkg.Browse(path, func(fsys fs.FS) error { // the test reports what cannot be read
		if len(packtest.FurtherPaths(fsys)) == 0 {
			return nil
		}
		pkg, err := nnpkg.OpenFS(fsys)
		if err != nil {
			return err
		}
		for position, s := range pkg.Signatures {
			input, _ := packtest.PathsOf(position)
			if _, err := fs.Stat(fsys, input); err == nil {
				keys = append(keys, s.Key)
			}
		}
		return pkg.Close()
	})
	if len(keys) == 0 {
		return []string{""}
	}
	return keys
}

// testPathsOf gives the files of the test of a model's signature.
func testPathsOf(model *infer.Model) (input, expected string) {
	return packtest.PathsOf(max(slices.Index(model.Signatures(), model.Signature()), 0))
}

// subject names what was tested.
func (o testOutcome) subject() string {
	if o.signature == "" {
		return o.path
	}
	return fmt.Sprintf("%s, signature %q", o.path, o.signature)
}
