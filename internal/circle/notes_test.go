package circle

import (
	stdjson "encoding/json" //nolint:depguard // it is what the released writer used
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
)

// storedNames has each op that a package may store, with the names of its fields.
// Packages that exist hold these names: add to them, and never change one.
var storedNames = map[string][]string{
	"ArgMax":       {"Axis", "Smallest", "Index"},
	"Binary":       {"Kind", "Act"},
	"BroadcastTo":  nil,
	"Check":        {"Message", "Finite"},
	"Concat":       {"Axis"},
	"Conv":         {"Stride", "Dilation", "Same", "Pad", "Act"},
	"Dense":        {"Act"},
	"Depthwise":    {"Stride", "Dilation", "Same", "Pad", "Act"},
	"Gather":       {"Axis", "BatchDims"},
	"GatherND":     nil,
	"LRN":          {"Radius", "Bias", "Alpha", "Beta"},
	"LayerNorm":    {"Epsilon"},
	"MatMul":       {"TransposeA", "TransposeB"},
	"Pad":          nil,
	"Pool":         {"Average", "Bottomless", "Size", "Stride", "Dilation", "Same", "Pad"},
	"Quantize":     {"From", "To"},
	"Range":        nil,
	"Recurrent":    {"Cell"},
	"Reduce":       {"Kind", "Axes", "KeepDims"},
	"Reshape":      nil,
	"ScaleShift":   {"Act"},
	"Scan":         {"Axis", "Product", "Exclusive", "Reverse"},
	"Select":       nil,
	"Slice":        nil,
	"Softmax":      {"Log"},
	"StridedSlice": {"BeginMask", "EndMask"},
	"Tile":         nil,
	"TopK":         nil,
	"Transpose":    {"Perm"},
	"Unary":        {"Kind"},
	"Update":       {"Strict"},
}

// taggedNames gives the names under which a struct's fields are stored, and fails for a field that has none.
func taggedNames(t *testing.T, stored reflect.Type) []string {
	var names []string
	for field := range stored.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && name == "" { // its fields are stored as the op's own
			names = append(names, taggedNames(t, field.Type)...)
			continue
		}
		assert.NotEmpty(t, name, "%s.%s is stored in packages, so it needs a name in a JSON tag", stored, field.Name)
		names = append(names, name)
	}
	return names
}

func TestStoredOpsKeepTheirNames(t *testing.T) {
	found := map[string][]string{}
	for name, decode := range composites {
		op, err := decode([]byte("{}"))
		require.NoError(t, err, name)
		stored := reflect.TypeOf(op)
		assert.Equal(t, name, stored.Name(), "the writer stores an op under the name of its type")
		found[name] = taggedNames(t, stored)
	}
	assert.Equal(t, storedNames, found)
}

func TestLetterCaseCountsInNotes(t *testing.T) {
	_, err := decodeNotes([]byte(`{"version":2,"target":"z16"}`))
	require.NoError(t, err)
	_, err = decodeNotes([]byte(`{"version":2,"Target":"z16"}`))
	assert.ErrorContains(t, err, `unknown field "Target"`)

	_, err = composites["Concat"]([]byte(`{"Axis":1}`))
	require.NoError(t, err)
	_, err = composites["Concat"]([]byte(`{"axis":1}`))
	assert.ErrorContains(t, err, `unknown field "axis"`)
}

// The released writer used the standard library, whose spelling is therefore the format's.
func TestNotesAreSpeltAsTheyWereReleased(t *testing.T) {
	for _, value := range []any{
		ops.Check{Message: "<a> & \u2028 \b\f\x00\x7f \"é\" \\"},
		ops.LRN{Bias: 1e-7, Alpha: 1e21, Beta: float32(math.Copysign(0, -1))},
		ops.Pool{Window: ops.UnitWindow},
		ops.Reduce{Kind: ops.Sum},
		ops.ArgMax{Index: i64},
		notes{Graphs: [][]note{nil, {{Composite: &composite{Fields: []byte(`{"Message":"\u003c\ufffd"}`)}}}}},
	} {
		want, err := stdjson.Marshal(value)
		require.NoError(t, err)
		got, err := encodeJSON(value)
		require.NoError(t, err)
		assert.Equal(t, string(want), string(got))
	}
}
