package server

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/serve/internal/codec"
)

// This is an inference of the Open Inference Protocol, with Triton's extension for binary tensors.

type requestV2 struct {
	ID         string       `json:"id"`
	Parameters parametersV2 `json:"parameters"`
	Inputs     []tensorV2   `json:"inputs"`
	Outputs    []tensorV2   `json:"outputs"`
	// Instances marks a request of TensorFlow Serving's API that has come to the wrong route.
	Instances jsontext.Value `json:"instances"`
	// binary has the bytes after the JSON that no input has taken yet.
	binary []byte
}

type tensorV2 struct {
	tensorMetadata
	Parameters parametersV2   `json:"parameters"`
	Data       jsontext.Value `json:"data"`
}

type parametersV2 struct {
	BinarySize   *int  `json:"binary_data_size"`
	Binary       *bool `json:"binary_data"`
	BinaryOutput bool  `json:"binary_data_output"`
	// Timeout is Triton's, in microseconds.
	Timeout int64 `json:"timeout"`
	// Signature is ours. It chooses among those of a package.
	Signature string `json:"signature_name"`
	// To ignore these two would give a wrong answer.
	Classification int    `json:"classification"`
	SharedMemory   string `json:"shared_memory_region"`
}

// wantedOutput is an output that a request asks for.
type wantedOutput struct {
	index    int
	name     string
	isBinary bool
}

// decodeRequestV2 takes the whole body for JSON, unless a header gave the length of that.
func decodeRequestV2(body []byte, jsonLength string) (*requestV2, error) {
	request := &requestV2{}
	if jsonLength != "" {
		length, err := strconv.Atoi(jsonLength)
		if err != nil || length < 0 || length > len(body) {
			return nil, wrongInput("%s is %q, and the body has %d bytes", codec.JSONLengthHeader, jsonLength, len(body))
		}
		request.binary = body[length:]
		body = body[:length]
	}
	return request, codec.DecodeJSON(body, request)
}

func (s *Server) answerV2(ctx context.Context, i *instance, request *requestV2, header http.Header) (reply, error) {
	if request.Inputs == nil && request.Instances != nil {
		return reply{}, wrongInput(`a request with "instances" goes to /v1/models/%s:predict`, i.model.name)
	}
	inputs, err := s.inputsV2(i, request)
	if err != nil {
		return reply{}, err
	}
	wanted, err := request.wantedOutputs(i)
	if err != nil {
		return reply{}, err
	}
	timeout := request.Parameters.Timeout
	if timeout > 0 && timeout < s.config.RequestTimeout.Microseconds() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(timeout)*time.Microsecond)
		defer cancel()
	}
	outputs, err := i.inferForREST(ctx, inputs)
	if err != nil {
		return reply{}, err
	}
	for _, output := range wanted {
		if !output.isBinary && !codec.FitsJSON(outputs[output.index]) {
			return reply{}, wrongInput("output %q has a string that is not UTF-8, which JSON cannot hold; "+
				"ask for it with the parameter binary_data", output.name)
		}
	}
	text := responseV2(i.model.name, request.ID, wanted, outputs)
	return s.withBinaryOutputs(text, wanted, outputs, header), nil
}

func (s *Server) inputsV2(i *instance, request *requestV2) ([]*tensor.Tensor, error) {
	inputs := make([]*tensor.Tensor, len(i.Inputs))
	for _, input := range request.Inputs {
		k, err := i.inputIndex(input.Name)
		if err != nil {
			return nil, err
		}
		if inputs[k] != nil {
			return nil, givenTwice(input.Name)
		}
		inputs[k], err = s.inputV2(request, input, i.Inputs[k].DType)
		if err != nil {
			return nil, badTensor(input.Name, err)
		}
	}
	if len(request.binary) > 0 {
		const problem = "%d bytes follow the JSON that no input's binary_data_size accounts for"
		return nil, wrongInput(problem, len(request.binary))
	}
	return inputs, nil
}

func (s *Server) inputV2(request *requestV2, input tensorV2, dtype tensor.DType) (*tensor.Tensor, error) {
	if input.Datatype == "" || !strings.EqualFold(input.Datatype, datatypes[dtype]) {
		taken := cmp.Or(datatypes[dtype], dtype.String())
		return nil, wrongInput("its datatype is %q, and the model takes %s", input.Datatype, taken)
	}
	if err := codec.CheckShape(dtype, input.Shape, s.config.MaxBody); err != nil {
		return nil, err
	}
	switch {
	case input.Parameters.BinarySize != nil && dtype == tensor.String:
		return request.takeStrings(input)
	case input.Parameters.BinarySize != nil:
		return request.takeBinary(input, dtype, s.byteOrder())
	case input.Data != nil:
		return input.decodeData(dtype, s.config.MaxBody)
	}
	return nil, wrongInput("it has neither data nor a binary_data_size")
}

// takeBinary makes an input of the next bytes after the JSON.
func (r *requestV2) takeBinary(input tensorV2, dtype tensor.DType, order codec.ByteOrder) (*tensor.Tensor, error) {
	size := *input.Parameters.BinarySize
	needed := input.Shape.Elements() * dtype.Size()
	if size != needed || needed > len(r.binary) {
		return nil, wrongInput("its shape %v needs %d bytes; its binary_data_size is %d, and the body has %d left",
			input.Shape, needed, size, len(r.binary))
	}
	data := tensors.Allocate(size) // aligned, and not the body's, which is used again
	copy(data, r.binary)
	r.binary = r.binary[size:]
	return order.Decode(dtype, input.Shape, data)
}

// takeStrings is takeBinary for strings, whose size does not follow from their shape.
func (r *requestV2) takeStrings(input tensorV2) (*tensor.Tensor, error) {
	size := *input.Parameters.BinarySize
	if size < 0 || size > len(r.binary) {
		return nil, wrongInput("its binary_data_size is %d, and the body has %d left", size, len(r.binary))
	}
	data := r.binary[:size]
	r.binary = r.binary[size:]
	return codec.DecodeStrings(input.Shape, data)
}

// decodeData takes flat or nested lists. Those that are nested to the tensor's rank must have its shape.
func (t tensorV2) decodeData(dtype tensor.DType, mostBytes int64) (*tensor.Tensor, error) {
	values, err := codec.DecodeArray(t.Data, dtype, mostBytes)
	if err != nil {
		return nil, err
	}
	nested := values.Shape()
	contradicts := len(nested) > 1 && len(nested) == len(t.Shape) && !slices.Equal(nested, t.Shape)
	if contradicts || nested.Elements() != t.Shape.Elements() {
		return nil, wrongInput("its shape is %v, and its data %v", t.Shape, nested)
	}
	return tensors.Reshaped(values, t.Shape), nil
}

// wantedOutputs lists the outputs in the request's order. To ask for none is to ask for all.
func (r *requestV2) wantedOutputs(i *instance) (wanted []wantedOutput, err error) {
	if len(r.Outputs) == 0 {
		for k, info := range i.Outputs {
			wanted = append(wanted, wantedOutput{index: k, name: info.Name, isBinary: r.Parameters.BinaryOutput})
		}
		return wanted, nil
	}
	for _, output := range r.Outputs {
		k, err := i.outputIndex(output.Name)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(wanted, func(earlier wantedOutput) bool { return earlier.index == k }) {
			return nil, wrongInput("output %q is asked for twice", output.Name)
		}
		if output.Parameters.Classification != 0 || output.Parameters.SharedMemory != "" {
			const problem = "output %q: the extensions for classification and shared memory are not supported"
			return nil, wrongInput(problem, output.Name)
		}
		isBinary := r.Parameters.BinaryOutput
		if output.Parameters.Binary != nil {
			isBinary = *output.Parameters.Binary
		}
		wanted = append(wanted, wantedOutput{index: k, name: output.Name, isBinary: isBinary})
	}
	return wanted, nil
}

// responseV2 gives the JSON of an answer.
func responseV2(model, id string, wanted []wantedOutput, outputs []*tensor.Tensor) []byte {
	const usualBytes = 512
	w := codec.Writer{Text: make([]byte, 0, usualBytes)}
	w.Raw(`{"model_name":`)
	w.Quoted(model)
	if id != "" {
		w.Raw(`,"id":`)
		w.Quoted(id)
	}
	w.Raw(`,"model_version":"` + servedVersion + `","outputs":[`)
	for place, output := range wanted {
		w.Separate(place)
		output.write(&w, outputs[output.index])
	}
	w.Raw("]}")
	return w.Text
}

func (o wantedOutput) write(w *codec.Writer, t *tensor.Tensor) {
	w.Raw(`{"name":`)
	w.Quoted(o.name)
	w.Raw(`,"datatype":`)
	w.Quoted(datatypes[t.DType()])
	w.Raw(`,"shape":`)
	w.Shape(t.Shape())
	if o.isBinary {
		w.Raw(`,"parameters":{"binary_data_size":`)
		w.Int(codec.BinarySize(t))
		w.Raw("}")
	} else {
		w.Raw(`,"data":`)
		w.Array(codec.ValuesOf(t), 0, tensor.Shape{tensors.Len(t)})
	}
	w.Raw("}")
}

// withBinaryOutputs appends the outputs that are wanted as bytes, if any are, to an answer's JSON.
func (s *Server) withBinaryOutputs(
	text []byte, wanted []wantedOutput, outputs []*tensor.Tensor, header http.Header,
) reply {
	if !slices.ContainsFunc(wanted, func(output wantedOutput) bool { return output.isBinary }) {
		return jsonReply(text)
	}
	header.Set(codec.JSONLengthHeader, strconv.Itoa(len(text)))
	body := text
	for _, output := range wanted {
		if output.isBinary {
			body = append(body, s.byteOrder().Encode(outputs[output.index])...)
		}
	}
	return reply{contentType: "application/octet-stream", body: body}
}
