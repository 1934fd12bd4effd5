package feed

import (
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/suggest"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Data is a set of real inputs, of any length.
type Data struct {
	// Files are FILE, for the next input in order, or NAME=FILE. Each may be a folder. A bundle that names no input
	// gives all that are left. An input may have several files.
	Files []string
	// FS holds the files. If it is nil, they are on the disk.
	FS fs.FS
	// Batches stand in for Files. Each has a tensor for every input.
	Batches [][]*tensor.Tensor
	// Mean, Deviation and Note are as in Options. Note is told only of the first file of each input.
	Mean, Deviation []float64
	Note            func(text string)
	// Tap, unless it is nil, gives the reader through which a file is read.
	Tap func(name string, file fs.File) io.Reader
}

// MatchError reports a wrong call, not a wrong file: Files that do not match the model's inputs.
type MatchError struct{ error }

func mismatch(format string, args ...any) error {
	return fault.Mark(fault.ErrOption, MatchError{fmt.Errorf(format, args...)})
}

// source is the files that give one input, or several.
type source struct {
	paths []string
	input int
	// isNamed says that a bundle gives that input alone.
	isNamed bool
}

// sources finds each input's files: first those that name their input, and then the others in order.
func (d Data) sources(inputs []Port) ([]*source, error) {
	names := namesOf(inputs)
	sources := make([]*source, len(inputs))
	add := func(input int, name string, isNamed bool) error {
		paths, err := d.list(name)
		if sources[input] == nil {
			sources[input] = &source{input: input, isNamed: isNamed}
		}
		sources[input].paths = append(sources[input].paths, paths...)
		return err
	}
	var unnamed []string
	for _, word := range d.Files {
		input, name, err := d.split(word, names)
		if err != nil {
			return nil, err
		}
		if input < 0 {
			unnamed = append(unnamed, name)
		} else if err := add(input, name, true); err != nil {
			return nil, err
		}
	}
	var last *source
	for _, name := range unnamed {
		input := slices.Index(sources, nil)
		if last != nil && KindOf(last.paths[0]).IsBundle() {
			input = last.input
		}
		if len(inputs) == 1 {
			input = 0
		}
		if input < 0 {
			return nil, mismatch("no input is left for %s; the model takes %d inputs: %q", name, len(names), names)
		}
		if err := add(input, name, false); err != nil {
			return nil, err
		}
		last = sources[input]
	}
	return sources, nil
}

// split reads NAME=FILE. The input is -1 if the word is only a file.
func (d Data) split(word string, names []string) (input int, file string, err error) {
	name, file, isNamed := strings.Cut(word, "=")
	input = slices.Index(names, strings.TrimSuffix(name, ":0"))
	if isNamed && input >= 0 {
		return input, file, nil
	}
	if _, err := d.stat(word); !isNamed || err == nil {
		return -1, word, nil
	}
	return -1, "", mismatch("there is no file %s, and no input %q%s; the model's inputs are %q",
		word, name, suggest.Hint(name, slices.Values(names)), names)
}

func (d Data) stat(name string) (fs.FileInfo, error) {
	if d.FS == nil {
		return os.Stat(name)
	}
	return fs.Stat(d.FS, name)
}

func (d Data) open(name string) (fs.File, error) {
	if d.FS == nil {
		return os.Open(name)
	}
	return d.FS.Open(name)
}

func cannotRead(name string, err error) error {
	return fault.Errorf(fault.ErrOption, "%s: %w", name, files.Cause(err))
}

// list gives a file, or those of a folder and of the folders in it, by name.
func (d Data) list(name string) ([]string, error) {
	info, err := d.stat(name)
	if err != nil {
		return nil, cannotRead(name, err)
	}
	if !info.IsDir() {
		return []string{name}, nil
	}
	byKind, err := d.filesByKind(name)
	if err != nil {
		return nil, cannotRead(name, err)
	}
	// A folder of images often has a list of labels too, so only the commonest kind of file counts.
	var paths []string
	total := len(byKind[Unknown])
	for kind := NPY; kind <= Image; kind++ {
		total += len(byKind[kind])
		if len(byKind[kind]) >= len(paths) {
			paths = byKind[kind]
		}
	}
	if len(paths) == 0 {
		return nil, fault.Errorf(fault.ErrOption,
			"%s: the folder has no file that ends in .npy, .npz, .csv, .jpg, .png, .wav, .h5 or .raw", name)
	}
	if total > len(paths) && d.Note != nil {
		d.Note(fmt.Sprintf("%s: took the %d files that are like %s, and left out %d of other kinds",
			name, len(paths), filepath.Base(paths[0]), total-len(paths)))
	}
	return paths, nil
}

// filesByKind leaves out hidden files and folders.
func (d Data) filesByKind(folder string) (byKind map[Kind][]string, err error) {
	within, join := os.DirFS(folder), filepath.Join
	if d.FS != nil {
		join = path.Join
		within, err = fs.Sub(d.FS, folder)
		if err != nil {
			return nil, err
		}
	}
	byKind = map[Kind][]string{}
	err = fs.WalkDir(within, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		isHidden := strings.HasPrefix(entry.Name(), ".")
		if isHidden && entry.IsDir() {
			return fs.SkipDir
		}
		if !isHidden && !entry.IsDir() {
			kind := KindOf(name)
			if kind.IsTable() {
				kind = Table
			}
			byKind[kind] = append(byKind[kind], join(folder, name))
		}
		return nil
	})
	return byKind, err
}

// piece is a file's arrays, or some of their rows.
type piece struct {
	Batch
	// origin names the file in messages.
	origin string
	// isFirst says that it starts its file.
	isFirst bool
}

// pieces reads a source's files in turn, each with a copy of a reader.
func (d Data) pieces(s *source, template reader) iter.Seq2[piece, error] {
	return func(yield func(piece, error) bool) {
		for i, name := range s.paths {
			r := template
			r.kind = KindOf(name)
			if i == 0 && d.Note != nil {
				r.Note = func(text string) { d.Note(name + ": " + text) }
			}
			if !d.readFile(name, &r, yield) {
				return
			}
		}
	}
}

func (d Data) readFile(name string, r *reader, yield func(piece, error) bool) (more bool) {
	file, err := d.open(name)
	if err != nil {
		yield(piece{}, cannotRead(name, err))
		return false
	}
	defer file.Close()
	var source io.Reader = file
	if d.Tap != nil {
		source = d.Tap(name, file)
	}
	isFirst := true
	for batch, err := range r.batches(source) {
		if err != nil {
			yield(piece{}, fmt.Errorf("%s: %w", name, err))
			return false
		}
		if !yield(piece{Batch: batch, origin: name, isFirst: isFirst}, nil) {
			return false
		}
		isFirst = false
	}
	return true
}

// piecesInMemory gives the Batches.
func (d Data) piecesInMemory(r reader) iter.Seq2[piece, error] {
	return func(yield func(piece, error) bool) {
		for i, given := range d.Batches {
			p := piece{origin: fmt.Sprintf("batch %d", i), isFirst: true}
			var err error
			p.Batch, err = r.fitAll(given)
			if err != nil {
				yield(p, fmt.Errorf("%s: %w", p.origin, err))
				return
			}
			if !yield(p, nil) {
				return
			}
		}
	}
}

func (r *reader) fitAll(given []*tensor.Tensor) (batch Batch, err error) {
	if len(given) != len(r.inputs) || slices.Contains(given, nil) {
		return nil, fault.Errorf(fault.ErrInput, "it must have a tensor for each of the inputs %q", namesOf(r.inputs))
	}
	batch = make(Batch, len(given))
	for i, port := range r.inputs {
		batch[i], err = r.fit(given[i], port)
		if err != nil {
			return nil, err
		}
	}
	return batch, nil
}

// Paths lists the files that the data is read from.
func (d Data) Paths(inputs []Port) (paths []string, err error) {
	d.Note = nil
	sources, err := d.sources(inputs)
	for _, s := range sources {
		if s != nil {
			paths = append(paths, s.paths...)
		}
	}
	return paths, err
}
