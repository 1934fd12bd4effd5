package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/feed"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/nnpkg"
)

// destination is what a flag writes: one path, or a series that starts with that path.
type destination struct {
	flag, path string
	series     *series
}

func (f *flags) destinations() []destination {
	var all []destination
	addPath := func(flag, path string) {
		if path != "" && !files.IsStream(path) { // a stream takes one output after another
			all = append(all, destination{flag: flag, path: path})
		}
	}
	addSeries := func(flag, value string, s series) {
		if value != "" {
			all = append(all, destination{flag: flag, path: s.path(0), series: &s})
		}
	}
	addPath("-o", f.output)
	if !feed.KindOf(f.output).IsBundle() {
		addSeries("-o", f.output, f.folderSeries())
	}
	addPath("--dump", f.dumpHDF5)
	addSeries("--dump:raw", f.dumpRaw, rawSeries(f.dumpRaw))
	addSeries("--dump_input:raw", f.dumpInputs, rawSeries(f.dumpInputs))
	addPath("--trace", f.trace)
	addPath("--dump-tensors", f.dumpTensors)
	return all
}

// place is the path that is written in the end. A link in a series is replaced, and any other is followed.
func (d destination) place() string {
	if d.series == nil {
		return files.Resolve(d.path)
	}
	folder, name := filepath.Split(d.path)
	return filepath.Join(files.Resolve(folder+"."), name)
}

// covers reports whether d may write the place of another.
func (d destination) covers(other destination) bool {
	own, place := d.place(), other.place()
	if d.series == nil {
		return own == place
	}
	return filepath.Dir(own) == filepath.Dir(place) && d.series.hasName(filepath.Base(place))
}

// checkOverwrites refuses, before anything runs, a call that would write a file twice, or over one that it reads.
func (f *flags) checkOverwrites(pkg string) error {
	destinations := f.destinations()
	var outputs []string
	for i, d := range destinations {
		for _, earlier := range destinations[:i] {
			if earlier.covers(d) || d.covers(earlier) {
				return cli.Usage("%s and %s would both write %s; give one of them another path",
					earlier.flag, d.flag, d.path)
			}
		}
		outputs = append(outputs, d.path)
		if d.series != nil {
			outputs = append(outputs, d.series.existing()...)
		}
	}
	sources := slices.Concat([]string{f.labels, f.info}, modelFiles(pkg), f.inputFiles(), filesNamedBy(f.expected))
	return files.CheckOutputs(outputs, sources)
}

// modelFiles gives the files of a package, or of a model that is yet to be compiled.
func modelFiles(path string) []string {
	paths := nnpkg.Files(path)
	for _, pattern := range []string{"saved_model.pb*", "variables/*", "assets/*", "config.json", "*.weights.h5"} {
		names, _ := fs.Glob(os.DirFS(path), pattern) // only a malformed pattern is an error
		for _, name := range names {
			paths = append(paths, filepath.Join(path, name))
		}
	}
	return paths
}

// inputFiles gives the files that the inputs may be read from.
func (f *inputFlags) inputFiles() []string {
	paths := append(filesNamedBy(f.inputs), f.loadHDF5)
	if f.loadRaw != "" {
		paths = append(paths, rawSeries(f.loadRaw).existing()...)
	}
	return paths
}

// filesNamedBy gives both readings of each word: FILE, and NAME=FILE.
func filesNamedBy(words []string) []string {
	paths := slices.Clone(words)
	for _, word := range words {
		if _, path, named := strings.Cut(word, "="); named {
			paths = append(paths, path)
		}
	}
	return paths
}
