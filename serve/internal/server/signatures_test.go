package server

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tf2nnpkg/tf2nnpkg"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

// twoSignatures has scale, which gives x * [2, 3], and negate.
func twoSignatures(t *testing.T) *running {
	dir, _ := tc.Signatures(t, "setting")
	options := tf2nnpkg.Options{Model: dir, Signatures: []string{"scale", "negate"}, Output: t.TempDir()}
	summary, err := tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
	return serving(t, map[string]string{"m": summary.Package}, nil)
}

func TestEachProtocolChoosesASignature(t *testing.T) {
	const (
		v1 = `{"signature_name": %q, "inputs": [5, 7]}`
		v2 = `{"parameters": {"signature_name": %q},
			"inputs": [{"name": "x", "datatype": "FP32", "shape": [2], "data": [5, 7]}]}`
		grpc = `model_spec { name: "m" signature_name: %q }
			inputs { key: "x" value { dtype: DT_FLOAT tensor_shape { dim { size: 2 } } float_val: [5, 7] } }`
	)
	r := twoSignatures(t)
	scaled := []float32{10, 21}
	answers := map[string][]float32{"": scaled, "serving_default": scaled, "scale": scaled, "negate": {-5, -7}}
	for key, want := range answers {
		values := fmt.Sprintf("[%v,%v]", want[0], want[1])
		r.answers("/v1/models/m:predict", fmt.Sprintf(v1, key), `{"outputs": `+values+`}`)
		_, text, _ := r.send(t.Context(), "/v2/models/m/infer", fmt.Sprintf(v2, key))
		require.Contains(t, text, values)
		response, err := r.predict(insecure.NewCredentials(), fmt.Sprintf(grpc, key))
		require.NoError(t, err)
		require.Equal(t, want, response.GetOutputs()["y"].GetFloatVal())
		require.Equal(t, cmp.Or(key, "scale"), response.GetModelSpec().GetSignatureName())
	}
	const refusal = `there is no signature "store"; the signatures are ["scale" "negate"]`
	r.refuses("/v1/models/m:predict", fmt.Sprintf(v1, "store"), 400, refusal)
	r.refuses("/v2/models/m/infer", fmt.Sprintf(v2, "store"), 400, refusal)
	_, err := r.predict(insecure.NewCredentials(), fmt.Sprintf(grpc, "store"))
	require.ErrorContains(t, err, refusal)
}

func TestMetadataListsEverySignature(t *testing.T) {
	r := twoSignatures(t)
	for _, route := range []string{"/v1/models/m/metadata", "/v2/models/m"} {
		_, text, _ := r.send(t.Context(), route, "")
		require.Contains(t, text, `"scale"`)
		require.Contains(t, text, `"negate"`)
	}
}
