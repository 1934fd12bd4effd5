package tf2nnpkg

import (
	"context"
	"errors"
	"slices"
)

// makeTests makes the test of each signature that was given inputs. The first gathers their failures and warnings.
func (t *translation) makeTests(ctx context.Context) error {
	var failures []error
	for _, each := range t.all() {
		known := len(each.summary.Warnings)
		if err := each.makeTest(ctx); err != nil {
			return each.blameSignature(err)
		}
		failures = append(failures, each.blameSignature(each.test.failure))
		added := each.summary.Warnings[known:]
		for i, warning := range added {
			added[i] = each.inSignature(warning)
		}
		if each != t {
			t.summary.Warnings = append(t.summary.Warnings, added...)
		}
	}
	t.test.failure = errors.Join(failures...)
	return nil
}

// dataFiles lists what was read to calibrate and to test any signature.
func (t *translation) dataFiles() (paths []string) {
	for _, each := range t.all() {
		paths = slices.Concat(paths, each.calibrationFiles(), each.testFiles())
	}
	return paths
}
