package server

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/serve/internal/codec"
	"github.com/tf2nnpkg/tf2nnpkg/serve/internal/servingproto"
)

func twoModels(t *testing.T) *running {
	return serving(t, map[string]string{"m": scaling(t, t.TempDir(), 2), "l": lookUp(t)}, nil)
}

func TestOpenInferenceProtocol(t *testing.T) {
	dir := scaling(t, t.TempDir(), 2)
	r := serving(t, map[string]string{"m": dir, "l": lookUp(t)}, nil)
	for _, probe := range []string{"health/live", "health/ready", "models/m/ready", "models/m/versions/1/ready"} {
		r.answers("/v2/"+probe, "", "")
	}
	r.answers("/v2", "", `{"name": "nnrun", "version": "", "extensions": ["binary_tensor_data"]}`)
	r.answers("/v2/models/m/versions/1", "", `{"name": "m", "versions": ["1"], "platform": "nnpackage",
		`+originOf(t, dir)+`,
		"inputs": [{"name": "x", "datatype": "FP32", "shape": [-1, 2]}],
		"outputs": [{"name": "y", "datatype": "FP32", "shape": [-1, 2]}]}`)
	for _, data := range []string{"[1, 2, 3, 0.25]", "[[1, 2],\n [3, 25e-2]]"} {
		r.answers("/v2/models/m/infer",
			`{"id": "a\"b", "inputs": [{"name": "x:0", "datatype": "FP32", "shape": [2, 2], "data": `+data+`}]}`,
			`{"model_name": "m", "model_version": "1", "id": "a\"b",
			"outputs": [{"name": "y", "datatype": "FP32", "shape": [2, 2], "data": [2, 4, 6, 0.5]}]}`)
	}
}

func TestOpenInferenceBinaryTensors(t *testing.T) {
	const path, lengthHeader = "/v2/models/l/infer", codec.JSONLengthHeader
	// One input and one output are binary, and one of each is not.
	const request = `{"parameters": {"binary_data_output": true},
		"inputs": [
			{"name": "x", "datatype": "FP32", "shape": [1, 2], "data": [0, 2]},
			{"name": "index", "datatype": "INT32", "shape": [1], "parameters": {"binary_data_size": 4}}],
		"outputs": [{"name": "large", "parameters": {"binary_data": false}}, {"name": "found"}]}`
	const want = `{"model_name": "l", "model_version": "1", "outputs": [
		{"name": "large", "datatype": "BOOL", "shape": [1, 2], "data": [false, true]},
		{"name": "found", "datatype": "INT64", "shape": [1], "parameters": {"binary_data_size": 8}}]}`
	r := twoModels(t)
	sentLength := strconv.Itoa(len(request))
	_, text, header := r.send(t.Context(), path, request+"\x02\x00\x00\x00", lengthHeader, sentLength)
	length, err := strconv.Atoi(header.Get(lengthHeader))
	require.NoError(t, err, text)
	require.JSONEq(t, want, text[:length])
	require.Equal(t, "\x1e\x00\x00\x00\x00\x00\x00\x00", text[length:])
	r.refuses(path, request+"\x02", 400, "the body has 1 left", lengthHeader, sentLength)
	r.refuses(path, request, 400, lengthHeader, lengthHeader, "9999")
}

func TestOpenInferenceRefusals(t *testing.T) {
	const x = `"name": "x", "datatype": "FP32", `
	r := twoModels(t)
	for _, c := range []struct{ input, cause string }{
		{`"name": "z"`, `no input "z"`},
		{`"name": "x", "datatype": "FP64"`, "the model takes FP32"},
		{x + `"shape": [1, 3], "data": [1, 2, 3]`, "is float32[1, 3], and the model takes float32[-1, 2]"},
		{x + `"shape": [1, 2], "data": [1]`, "its shape is [1, 2], and its data [1]"},
		{x + `"shape": [-1, 2], "data": [1, 2]`, "negative size"},
		{x + `"shape": [4611686018427387904, 4], "data": [1]`, "past the limit"},
		{x + `"shape": [99999999, 2], "data": [1]`, "[max-body SIZE]"},
		{x + `"shape": [1e30, 2]`, "/inputs/0/shape/0"},
		{x + `"shape": [1, 2], "data": [1, "2"]`, "not a value of type float32"},
		{x + `"shape": [1, 2]`, "neither data nor"},
		{`"name": "x`, "not valid JSON"},
	} {
		r.refuses("/v2/models/m/infer", `{"inputs": [{`+c.input+`}]}`, 400, c.cause)
	}
	r.refuses("/v2/models/m/infer", `{}`, 400, `input "x" (float32[-1, 2]) is missing`)
	r.refuses("/v2/models/n/infer", `{}`, 400, `there is no model "n"; the models are ["l" "m"]`)
	r.refuses("/v2/models/m/versions/2", "", 400, `no version "2"`)
}

func TestTensorFlowServingMetadata(t *testing.T) {
	r := twoModels(t)
	r.answers("/v1/models/m", "", `{"model_version_status": [
		{"version": "1", "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}]}`)
	const info = `{"%s": {"name": "%[1]s", "dtype": "DT_FLOAT",
		"tensor_shape": {"dim": [{"size": "-1", "name": ""}, {"size": "2", "name": ""}], "unknown_rank": false}}}`
	r.answers("/v1/models/m/versions/1/metadata", "", `{
		"model_spec": {"name": "m", "signature_name": "", "version": "1"},
		"metadata": {"signature_def": {"signature_def": {"serving_default": {
			"method_name": "tensorflow/serving/predict",
			"inputs": `+fmt.Sprintf(info, "x")+`,
			"outputs": `+fmt.Sprintf(info, "y")+`}}}}}`)
}

func TestTensorFlowServingREST(t *testing.T) {
	const path = "/v1/models/m:predict"
	r := twoModels(t)
	r.answers(path, `{"instances": [[1, 2], [3, 4]]}`, `{"predictions": [[2, 4], [6, 8]]}`,
		"Content-Type", "application/x-www-form-urlencoded")
	r.answers("/v1/models/m/versions/1:predict",
		`{"signature_name": "serving_default", "instances": [{"x": [1, 2]}]}`,
		`{"predictions": [[2, 4]]}`)
	r.answers(path, "\ufeff"+`{"inputs": [[1, 2]]}`, `{"outputs": [[2, 4]]}`)
	r.answers(path, `{"inputs": {"x": [[-Infinity, 0], [NaN, 0]]}}`, `{"outputs":[[-Infinity,NaN],[NaN,NaN]]}`)
	r.answers(path, zipped(t, `{"inputs": [[1, 2]]}`), `{"outputs": [[2, 4]]}`, "Content-Encoding", "gzip")
	r.answers("/v1/models/l:predict",
		`{"instances": [{"index": 1, "x": [0, 2]}, {"x": [3, 3], "index": 0.0}]}`,
		`{"predictions": [{"found": 20, "large": [false, true]}, {"found": 10, "large": [true, true]}]}`)
	r.answers("/v1/models/l:predict",
		`{"inputs": {"index": [2], "x": [[0, 0], [2, 2]]}}`,
		`{"outputs": {"found": [30], "large": [[false, false], [true, true]]}}`)
}

func TestTensorFlowServingRESTRefusals(t *testing.T) {
	const doubler, table = "/v1/models/m:predict", "/v1/models/l:predict"
	r := twoModels(t)
	for _, c := range []struct{ body, cause string }{
		{`{}`, `either "instances" or "inputs"`},
		{`{"instances": []}`, "not an empty one"},
		{`{"instances": 1}`, "must be a list"},
		{`[`, "JSON"},
		{`{"inputs": [[1, 2], [3]]}`, "differ in length"},
		{`{"inputs": [[1, 2], 3]}`, "differ in length"},
		{`{"inputs": [[], [[]]]}`, "differ in length"},
		{`{"inputs": [1, 2]}`, "the model takes float32[-1, 2]"},
		{`{"inputs": {"X": [[1, 2]]}}`, `no input "X"`},
		{`{"inputs": [[1, null]]}`, `"null" is not a value`},
		{`{"signature_name": "other", "inputs": [[1, 2]]}`, "[signature-name NAME]"},
		{`{"inputs": ` + strings.Repeat("[", 1e6), "JSON"},
	} {
		r.refuses(doubler, c.body, 400, c.cause)
	}
	r.refuses(doubler, `{"inputs": [[1, 2]]}`, 400, "cannot be read", "Content-Encoding", "gzip")
	r.refuses(doubler, `{"inputs": [[1, 2]]}`, 415, "use gzip, deflate or none", "Content-Encoding", "br")
	r.refuses(table, `{"instances": [{"index": 1}]}`, 400, `instance 0 lacks the input "x"`)
	r.refuses(table, `{"instances": [{"index": 4294967296, "x": [0, 0]}]}`, 400, "not a value of type int32")
	r.refuses(table, `{"instances": [{"index": 7, "x": [0, 0]}]}`, 400, "index 7 is not in [0, 3)")
	r.refuses("/v1/models/n:predict", `{}`, 404, `no model "n"`)
	r.refuses("/v1/models/m:classify", `{}`, 400, "not supported")
}

// predict sends a request in the text format of protocol buffers over gRPC. The headers are pairs.
func (r *running) predict(
	transport credentials.TransportCredentials, text string, headers ...string,
) (*servingproto.PredictResponse, error) {
	_, address, _ := strings.Cut(r.url, "://")
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(transport))
	require.NoError(r.t, err)
	defer conn.Close()
	request := &servingproto.PredictRequest{}
	require.NoError(r.t, prototext.Unmarshal([]byte(text), request))
	ctx := metadata.AppendToOutgoingContext(r.t.Context(), headers...)
	response := &servingproto.PredictResponse{}
	err = conn.Invoke(ctx, "/tensorflow.serving.PredictionService/Predict", request, response)
	return response, err
}

func grpcRequest(model, rows, values string) string {
	value := fmt.Sprintf("dtype: DT_FLOAT tensor_shape { dim { size: %s } dim { size: 2 } } %s", rows, values)
	return fmt.Sprintf(`model_spec { name: %q } inputs { key: "x" value { %s } }`, model, value)
}

func TestTensorFlowServingGRPC(t *testing.T) {
	r := twoModels(t)
	plain := insecure.NewCredentials()
	for _, values := range []string{"float_val: [1, 2]", `tensor_content: "\000\000\200\077\000\000\000\100"`} {
		response, err := r.predict(plain, grpcRequest("m", "1", values))
		require.NoError(t, err)
		require.Equal(t, []float32{2, 4}, response.GetOutputs()["y"].GetFloatVal())
		require.Equal(t, tensor.Shape{1, 2}, response.GetOutputs()["y"].GetTensorShape().Sizes())
		require.EqualValues(t, 1, response.GetModelSpec().GetVersion().GetValue())
	}
	const index = `inputs { key: "index" value { dtype: DT_INT32 tensor_shape { dim { size: 1 } } int_val: 1 } }`
	response, err := r.predict(plain, grpcRequest("l", "1", "float_val: 0")+index+` output_filter: "found"`)
	require.NoError(t, err)
	require.Len(t, response.GetOutputs(), 1)
	require.Equal(t, []int64{20}, response.GetOutputs()["found"].GetInt64Val())
	for request, code := range map[string]codes.Code{
		grpcRequest("n", "1", "float_val: 1"):         codes.NotFound,
		grpcRequest("m", "2", "float_val: [1, 2, 3]"): codes.InvalidArgument,
		grpcRequest("m", "99999999", "float_val: 1"):  codes.InvalidArgument,
		grpcRequest("m", "1", "double_val: [1, 2]"):   codes.InvalidArgument,
	} {
		_, err := r.predict(plain, request)
		require.Equal(t, code, status.Code(err), request)
	}
}

func TestOnlyOurOwnFaultsAre500(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	r := serving(t, map[string]string{"m": scaling(t, t.TempDir(), 2), "k": keeping(t)}, nil)
	r.refuses("/v1/models/m:predict", `{"inputs": {"internal error": [[1, 2]]}}`, http.StatusBadRequest, "has no input")
	r.refuses("/v1/models/k:predict", `{"inputs": [1, 2]}`, http.StatusInternalServerError, "the server's log")
	require.Regexp(t, "ERROR .*nnrun-tensorflow", r.log.String())
}

func TestTLSAndTheToken(t *testing.T) {
	const path, request = "/v1/models/ready:predict", `{"inputs": [[1, 2]]}`
	r := serving(t, map[string]string{"ready": scaling(t, t.TempDir(), 2)}, withToken)
	listening := httptest.NewUnstartedServer(r.Server)
	listening.EnableHTTP2 = true
	listening.StartTLS()
	defer listening.Close()
	r.url = listening.URL
	r.client = listening.Client()

	r.answers("/v2/health/ready", "", "")
	r.answers("/v2/models/ready/ready", "", "")
	r.answers(path, request, `{"outputs": [[2, 4]]}`, "Authorization", "bearer secret")
	r.refuses(path, request, 401, "Bearer", "Authorization", "Bearer secre")
	for _, path := range []string{"/metrics", "/v2/models/ready", "/v1/models/ready"} {
		r.refuses(path, "", 401, "Bearer")
	}
	trusted := r.client.Transport.(*http.Transport).TLSClientConfig.RootCAs
	secure := credentials.NewTLS(&tls.Config{RootCAs: trusted})
	_, err := r.predict(secure, grpcRequest("ready", "1", "float_val: 1"), "authorization", "Bearer secret")
	require.NoError(t, err)
	_, err = r.predict(secure, grpcRequest("ready", "1", "float_val: 1"))
	require.Equal(t, codes.Unauthenticated, status.Code(err))
}
