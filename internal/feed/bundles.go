package feed

import (
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/hdf5"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/npy"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// bundle is a file of several arrays: .npz or HDF5.
type bundle struct {
	arrays []*tensor.Tensor
	// names has one for each array, without ":0". In an HDF5 file they may be empty.
	names []string
	// numbered says that the file numbers its arrays. They are then in the order of their numbers.
	numbered bool
}

func decodeBundle(data []byte, kind Kind) (*bundle, error) {
	decode := decodeHDF5
	if kind == NPZ {
		decode = decodeArchive
	}
	b, err := decode(data)
	if err != nil {
		return nil, err
	}
	b.names = plainNames(b.names)
	return b, nil
}

// plainNames drops ":0", which other tools' models keep in their names too.
func plainNames(names []string) []string {
	plain := make([]string, len(names))
	for i, name := range names {
		plain[i] = strings.TrimSuffix(name, ":0")
	}
	return plain
}

func decodeHDF5(data []byte) (*bundle, error) {
	arrays, err := hdf5.Decode(data)
	if err != nil {
		return nil, err
	}
	names, err := hdf5.Names(data, len(arrays))
	return &bundle{arrays: arrays, names: names, numbered: true}, err
}

// decodeArchive takes the arrays for numbered if their names count up from 0 or 1 after one of the usual prefixes.
func decodeArchive(data []byte) (*bundle, error) {
	names, arrays, err := npy.DecodeArchive(data)
	if err != nil {
		return nil, err
	}
	places := placesOf(names)
	for _, prefix := range []string{"arr_", "input_", "output_"} {
		first := 1
		if places[prefix+"0"] != nil {
			first = 0
		}
		sorted := &bundle{names: countedNames(prefix, first, len(names)), numbered: true}
		for _, name := range sorted.names {
			if found := places[name]; found != nil {
				sorted.arrays = append(sorted.arrays, arrays[found[0]])
			}
		}
		if len(sorted.arrays) == len(arrays) {
			return sorted, nil
		}
	}
	return &bundle{arrays: arrays, names: names}, nil
}

func countedNames(prefix string, first, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = prefix + strconv.Itoa(first+i)
	}
	return names
}

// placesOf gives each index at which a name stands.
func placesOf(names []string) map[string][]int {
	places := map[string][]int{}
	for i, name := range names {
		if name != "" {
			places[name] = append(places[name], i)
		}
	}
	return places
}

// match gives the arrays for a model's tensors: all by name, or all by number. It leaves nil where a tensor is not
// wanted. Whether the file goes by number never depends on which are wanted.
func (b *bundle) match(ports []Port, wanted func(i int) bool) ([]*tensor.Tensor, error) {
	names, places := plainNames(namesOf(ports)), placesOf(b.names)
	allNamed := !slices.ContainsFunc(names, func(name string) bool { return places[name] == nil })
	sameOrder := slices.Equal(names, b.names)
	countable := (b.numbered || len(b.arrays) == 1) && len(b.arrays) == len(ports)
	if sameOrder || countable && !allNamed {
		return b.byNumber(names)
	}
	matched := make([]*tensor.Tensor, len(ports))
	for i, name := range names {
		switch found := places[name]; {
		case !wanted(i):
		case len(found) == 1:
			matched[i] = b.arrays[found[0]]
		case len(found) > 1:
			return nil, fmt.Errorf("it holds two arrays for %q; keep one", name)
		case b.numbered:
			return nil, fmt.Errorf("it holds %d arrays, and the model has %d: %q", len(b.arrays), len(ports), names)
		default:
			return nil, fmt.Errorf("it holds the arrays %q, and none for %q; name them as the model does",
				b.names, name)
		}
	}
	return matched, nil
}

// byNumber refuses an array that has the number of one tensor and the name of another.
func (b *bundle) byNumber(names []string) ([]*tensor.Tensor, error) {
	places := placesOf(names)
	for k, name := range b.names {
		if name != names[k] && places[name] != nil {
			return nil, fmt.Errorf("its arrays %q could go by name or by number: %q has the place of %q; "+
				"name them all as the model does, %q", b.names, name, names[k], names)
		}
	}
	return b.arrays, nil
}

// pick gives the array for tensor i, for which the user named this file. A lone array may have any name.
func (b *bundle) pick(ports []Port, i int) (*tensor.Tensor, error) {
	if len(b.arrays) == 1 {
		return b.arrays[0], nil
	}
	matched, err := b.match(ports, func(k int) bool { return k == i })
	if err != nil {
		return nil, err
	}
	return matched[i], nil
}

func readBundle(file io.Reader, kind Kind) (*bundle, error) {
	contents, err := files.LoadReader(file, limits.TensorBytes, checkBundleStart)
	if err != nil {
		return nil, err
	}
	defer contents.Close()
	return decodeBundle(contents.Data, kind)
}

// Arrays gives a bundle's array for each tensor, in the type and shape that the file has. Expected outputs are read so.
func Arrays(file io.Reader, kind Kind, ports []Port) ([]*tensor.Tensor, error) {
	b, err := readBundle(file, kind)
	if err != nil {
		return nil, withKind(err)
	}
	arrays, err := b.match(ports, func(int) bool { return true })
	return arrays, withKind(err)
}

// Array is Arrays for a bundle that the user named for tensor i.
func Array(file io.Reader, kind Kind, ports []Port, i int) (*tensor.Tensor, error) {
	b, err := readBundle(file, kind)
	if err != nil {
		return nil, withKind(err)
	}
	array, err := b.pick(ports, i)
	return array, withKind(err)
}

// EncodeBundle stores each array of an .npz file under its tensor's name. If the names do not tell the arrays apart,
// or cannot be those of files in an archive, all are numbered as numpy.savez does. HDF5 is numbered, as in ONE.
func EncodeBundle(kind Kind, names []string, arrays []*tensor.Tensor) ([]byte, error) {
	if kind != NPZ {
		data, err := hdf5.Encode(arrays)
		if err != nil {
			return nil, fmt.Errorf("%w; write .npy files with -o", err)
		}
		return data, nil
	}
	unusable := func(name string) bool { return !fs.ValidPath(name) }
	if len(placesOf(plainNames(names))) < len(names) || slices.ContainsFunc(names, unusable) {
		names = countedNames("arr_", 0, len(names))
	}
	return npy.EncodeArchive(names, arrays)
}
