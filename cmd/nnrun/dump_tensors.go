package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"unicode"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/npy"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

const noSourceNames = "the package does not record which tensors of its source its ops compute, " +
	"so only its outputs go by their names; compile it again with this release"

// watchTensors runs the model once more, if --dump-tensors or the file of --expect asks for the results of its ops.
func (j *job) watchTensors(ctx context.Context, model *infer.Model, inputs []*tensor.Tensor) error {
	if j.dumpTensors == "" && j.inner == nil {
		return nil
	}
	defer cli.Progress(j.command.ErrOrStderr(), j.quiet, "running op by op")()
	session, err := model.NewSession()
	if err != nil {
		return err
	}
	defer session.Close()
	if j.dumpTensors == "" {
		return session.WatchTensors(ctx, j.compareTensor, inputs...)
	}

	if _, fromSource := model.TensorNames(); !fromSource {
		j.warnOfNames()
	}
	dump := &tensorDump{job: j}
	var runErr error // which is not the fault of the file
	err = files.WriteFrom(j.dumpTensors, func(w io.Writer) error {
		dump.archive = npy.NewArchiveWriter(w)
		runErr = session.WatchTensors(ctx, dump.add, inputs...)
		if runErr != nil {
			return runErr
		}
		return dump.archive.Close()
	})
	if runErr != nil && !dump.hasFailed {
		return runErr
	}
	if err == nil {
		j.say("wrote %s: %s", j.dumpTensors, countTensors(dump.count))
	}
	return err
}

func (j *job) warnOfNames() {
	if !j.hasWarnedOfNames {
		j.hasWarnedOfNames = true
		j.warn([]string{noSourceNames})
	}
}

// tensorDump is the file of --dump-tensors, while it is written.
type tensorDump struct {
	*job
	archive   npy.ArchiveWriter
	count     int
	hasFailed bool
}

// add writes a result under each of its names.
func (d *tensorDump) add(result infer.Result) error {
	if err := d.compareTensor(result); err != nil {
		return err
	}
	if npy.CheckStrings(result.Tensor) != nil {
		d.warn([]string{fmt.Sprintf("%s lacks %q, whose strings it cannot hold", d.dumpTensors, result.Names[0])})
		return nil
	}
	names := slices.DeleteFunc(result.Names, isUnsafeInArchive)
	if len(names) == 0 {
		names = []string{fmt.Sprintf("#%d", d.count)}
	}
	for _, name := range names {
		if err := d.archive.Add(name, result.Tensor); err != nil {
			d.hasFailed = true
			return err
		}
		d.count++
	}
	return nil
}

// isUnsafeInArchive finds a name that NumPy would change, or that would be unpacked outside its folder.
func isUnsafeInArchive(name string) bool {
	return !fs.ValidPath(name) || strings.Contains(name, `\`) || strings.ContainsFunc(name, unicode.IsControl)
}
