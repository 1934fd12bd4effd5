package hdf5

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// forms gives the files of tools/cases/hdf5_files.py, by name.
func forms(t testing.TB) map[string][]byte {
	archive, err := zip.OpenReader(filepath.Join(testcase.Root(t), "testdata/samples/hdf5.zip"))
	require.NoError(t, err)
	defer archive.Close()
	files := map[string][]byte{}
	for _, member := range archive.File {
		files[member.Name], err = fs.ReadFile(archive, member.Name)
		require.NoError(t, err)
	}
	return files
}

// described is what h5py reads from an object.
type described struct {
	Attributes map[string]spelled   `json:"attributes"`
	Members    map[string]described `json:"members"`
	Value      *spelled             `json:"value"`
}

type spelled struct {
	DType   string    `json:"dtype"`
	Shape   []int     `json:"shape"`
	Numbers []float64 `json:"numbers"`
	Strings []string  `json:"strings"`
}

func (want spelled) check(t *testing.T, where string, got *tensor.Tensor) {
	require.Equal(t, want.DType+tensor.Shape(want.Shape).String(), got.String(), where)
	if got.DType() != tensor.String {
		require.True(t, slices.Equal(want.Numbers, tensors.Floats(got)), where)
		return
	}
	values, err := tensor.Strings(got)
	require.NoError(t, err)
	require.Equal(t, want.Strings, values, where)
}

func (want described) check(t *testing.T, o *Object) {
	for name, attribute := range want.Attributes {
		got, err := o.Attribute(name)
		require.NoError(t, err)
		attribute.check(t, name, got)
	}
	require.Equal(t, want.Value == nil, o.IsGroup())
	if want.Value != nil {
		got, err := o.Tensor()
		require.NoError(t, err)
		want.Value.check(t, o.Path(), got)
		return
	}
	names, err := o.Members()
	require.NoError(t, err)
	require.Equal(t, slices.Sorted(maps.Keys(want.Members)), names)
	for _, name := range names {
		member, err := o.Get(name)
		require.NoError(t, err)
		want.Members[name].check(t, member)
	}
}

func TestEachFormIsReadAsH5pyReadsIt(t *testing.T) {
	files := forms(t)
	for name, description := range files {
		stem, found := strings.CutSuffix(name, ".json")
		if !found {
			continue
		}
		t.Run(stem, func(t *testing.T) {
			var want described
			require.NoError(t, json.Unmarshal(description, &want))
			root, err := Open(files[stem+".h5"])
			require.NoError(t, err)
			want.check(t, root)
		})
	}
}

func read(data []byte, path string) (*tensor.Tensor, error) {
	object, err := openGroup(data, path)
	if err != nil {
		return nil, err
	}
	return object.Tensor()
}

func TestWhatCannotBeReadIsRefusedByName(t *testing.T) {
	data := forms(t)["refused.h5"]
	for path, cause := range map[string]string{
		"link":        "a link to another file",
		"external":    "in other files",
		"virtual":     "in other files",
		"scaled":      "scaleoffset",
		"compound":    "type is not supported",
		"opaque":      "type is not supported",
		"named":       "a named type",
		"loop":        "more than 16 links",
		"outer":       "not a dataset",
		"outer/inner": "inside itself",
		"vast":        "times the file's size",
		"absent":      "not in the file",
	} {
		_, err := read(data, path)
		require.ErrorContains(t, err, cause)
		require.ErrorContains(t, err, `"/`+path+`"`)
	}
}

func TestOpaqueBytesThatKerasCallsBFloat16(t *testing.T) {
	got, err := read(forms(t)["refused.h5"], "bfloat16")
	require.NoError(t, err)
	require.Equal(t, tensors.FromFloats(tensor.BFloat16, tensor.Shape{2}, 1.5, -2), got)
}

func TestStringsOfAnAttribute(t *testing.T) {
	root, err := Open(forms(t)["plain.h5"])
	require.NoError(t, err)
	for name, want := range map[string][]string{"text": {"naïve"}, "names": {"x", "yz"}, "none": nil} {
		got, err := root.Strings(name)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	_, err = root.Strings("absent")
	require.ErrorIs(t, err, ErrMissing)
}

func TestPlainNumbersAreNotCopied(t *testing.T) {
	data := forms(t)["plain.h5"]
	got, err := read(data, "a/b/i1")
	require.NoError(t, err)
	clear(data)
	require.Equal(t, make([]int, 6), tensors.Ints(got))
}

func TestChecksumsAreVerified(t *testing.T) {
	files := forms(t)
	for _, damage := range []struct{ file, path, before, after string }{
		{"dense.h5", "member 0", "member 7", "member x"},
		{"plain_latest.h5", "a/b/i1", "relative", "relatixe"},
		{"chunks.h5", "odd", "\x15\x1c\x23", "\x15\x1d\x23"},
	} {
		data := bytes.ReplaceAll(files[damage.file], []byte(damage.before), []byte(damage.after))
		_, err := read(data, damage.path)
		require.ErrorIs(t, err, fault.ErrDamaged, damage.file)
	}
}

// readAll reads all that it can reach, whatever fails.
func readAll(o *Object, seen map[*header]bool) (size int) {
	if seen[o.header] {
		return 0
	}
	seen[o.header] = true
	for name := range o.attributes() {
		_, _ = o.Attribute(name)
	}
	if o.header.value == nil {
		if value, err := o.Tensor(); err == nil {
			size = len(value.Bytes()) + tensors.StringBytes(value)
		}
	}
	names, _ := o.Members()
	for _, name := range names {
		if member, err := o.Get(name); err == nil {
			size += readAll(member, seen)
		}
	}
	return size
}

func FuzzDecode(f *testing.F) {
	const largestSeed = 64 << 10
	f.Add(sample(f, "arrays.h5"))
	for name, data := range forms(f) {
		if strings.HasSuffix(name, ".h5") && len(data) <= largestSeed {
			f.Add(data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = Names(data, 1) // it must not panic
		_, _ = Decode(data)
		file := newFile(data)
		file.ignoreChecksums = true
		room := int(file.tensorRoom)
		if root, err := file.open(); err == nil {
			require.LessOrEqual(t, readAll(root, map[*header]bool{}), 2*room)
		}
	})
}
