// Package tf2nnpkg compiles a TensorFlow, Keras or TensorFlow Lite model into an nnpackage.
// The package backend/infer runs it.
package tf2nnpkg

import (
	"context"
	"io"
	"io/fs"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
)

// Compile writes a package. It leaves an earlier one as it was, unless it succeeds.
// With the error of a gate it gives the Summary too.
func Compile(ctx context.Context, options Options) (_ *Summary, err error) {
	defer contain(ctx, &err)
	t, err := translate(ctx, job{Options: options})
	if err != nil {
		return nil, err
	}
	defer t.close()
	t.summary.Package = t.destination()
	if err := t.makeTests(ctx); err != nil {
		return nil, err
	}
	if err := t.checkDestination(); err != nil {
		return nil, fault.Mark(ErrOption, err)
	}
	return t.deliver(ctx, func(tee io.Writer) error {
		switch {
		case options.Circle != "":
			return t.draft.WriteBare(ctx, options.Circle, tee)
		case t.isArchive():
			return t.shipment(tee).WriteArchive(ctx, options.Output)
		}
		return t.shipment(tee).WriteFolder(ctx, options.Output)
	})
}

// CompileFS is Compile without a disk. The paths of the model and of Info lie in fsys, and the package comes back
// as a file system in memory, which infer.OpenFS opens, os.CopyFS writes and zip.Writer.AddFS archives.
// Output and Circle must be empty. With Check, or with an error, there is no package.
func CompileFS(ctx context.Context, fsys fs.FS, options Options) (pkg fs.FS, summary *Summary, err error) {
	if fsys == nil {
		return nil, nil, fault.Errorf(ErrOption, "there is no file system to read the model from; give one")
	}
	return job{Options: options, fsys: fsys}.compileToFS(ctx)
}

// CompileToFS is CompileFS for a model on the disk.
func CompileToFS(ctx context.Context, options Options) (pkg fs.FS, summary *Summary, err error) {
	return job{Options: options}.compileToFS(ctx)
}

func (j job) compileToFS(ctx context.Context) (pkg fs.FS, summary *Summary, err error) {
	defer contain(ctx, &err)
	if j.Output != "" || j.Circle != "" {
		return nil, nil, fault.Errorf(ErrOption, "a package in memory has no path; leave Output and Circle empty")
	}
	t, err := translate(ctx, j)
	if err != nil {
		return nil, nil, err
	}
	defer t.close()
	t.summary.Package = t.name()
	if err := t.makeTests(ctx); err != nil {
		return nil, nil, err
	}
	summary, err = t.deliver(ctx, func(tee io.Writer) (err error) {
		pkg, err = t.shipment(tee).FS(ctx)
		return err
	})
	return pkg, summary, err
}
