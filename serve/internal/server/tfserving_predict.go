package server

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/serve/internal/codec"
)

// requestV1 is a prediction of TensorFlow Serving's REST API. It has one of two forms, and its answer has the same:
//
//	by columns   {"inputs": {"x": [1, 2]}}             {"outputs": [10, 20]}
//	by rows      {"instances": [{"x": 1}, {"x": 2}]}   {"predictions": [10, 20]}
type requestV1 struct {
	Signature string         `json:"signature_name"`
	Instances jsontext.Value `json:"instances"`
	Inputs    jsontext.Value `json:"inputs"`
}

func (r requestV1) byRows() bool    { return r.Instances != nil }
func (r requestV1) byColumns() bool { return r.Inputs != nil }

func (s *Server) answerV1(ctx context.Context, i *instance, body []byte) (reply, error) {
	var request requestV1
	if err := codec.DecodeJSON(body, &request); err != nil {
		return reply{}, err
	}
	if request.byRows() == request.byColumns() {
		return reply{}, wrongInput(`the request must have either "instances" or "inputs"`)
	}
	i, err := i.signature(request.Signature)
	if err != nil {
		return reply{}, err
	}
	inputs, err := s.inputsV1(i, request)
	if err != nil {
		return reply{}, err
	}
	outputs, err := i.inferForREST(ctx, inputs)
	if err != nil {
		return reply{}, err
	}
	if request.byRows() {
		return i.replyByRows(outputs)
	}
	return i.replyByColumns(outputs), nil
}

func (s *Server) inputsV1(i *instance, request requestV1) (_ []*tensor.Tensor, err error) {
	var texts []jsontext.Value
	if request.byRows() {
		texts, err = i.splitRows(request.Instances)
	} else {
		texts, err = i.splitColumns(request.Inputs)
	}
	if err != nil {
		return nil, err
	}
	inputs := make([]*tensor.Tensor, len(i.Inputs))
	for k, info := range i.Inputs {
		if texts[k] == nil {
			continue // the run reports it as missing
		}
		inputs[k], err = codec.DecodeArray(texts[k], info.DType, s.config.MaxBody)
		if err != nil {
			return nil, badTensor(info.Name, err)
		}
	}
	return inputs, nil
}

// hasNames reports whether JSON starts with an object of inputs by name, and not with a value.
func (i *instance) hasNames(text jsontext.Value) bool {
	isOneString := len(i.Inputs) == 1 && i.Inputs[0].DType == tensor.String && codec.IsBase64(text)
	return text.Kind() == '{' && !isOneString
}

// splitColumns gives each input's JSON: from an object of them, or the value itself for a model with one input.
func (i *instance) splitColumns(value jsontext.Value) ([]jsontext.Value, error) {
	if !i.hasNames(value) && len(i.Inputs) == 1 {
		return []jsontext.Value{value}, nil
	}
	var named map[string]jsontext.Value
	if err := json.Unmarshal(value, &named); err != nil {
		return nil, wrongInput("the model has %d inputs, so they must be given as an object, by name", len(i.Inputs))
	}
	texts := make([]jsontext.Value, len(i.Inputs))
	for name, text := range named {
		k, err := i.inputIndex(name)
		if err != nil {
			return nil, err
		}
		if texts[k] != nil {
			return nil, givenTwice(i.Inputs[k].Name)
		}
		texts[k] = text
	}
	return texts, nil
}

// splitRows gives each input's JSON from a list of instances, which become its first axis.
func (i *instance) splitRows(list jsontext.Value) ([]jsontext.Value, error) {
	items := bytes.TrimSpace(list[1:])
	if list.Kind() != '[' || items[0] == ']' {
		return nil, wrongInput(`"instances" must be a list, and not an empty one`)
	}
	if !i.hasNames(items) { // without names, the list is the only input as it stands
		return i.splitColumns(list)
	}
	columns := make([]jsontext.Value, len(i.Inputs))
	decoder := jsontext.NewDecoder(bytes.NewBuffer(list))
	_, _ = decoder.ReadToken() // the list is known to be valid
	before := byte('[')
	for row := 0; decoder.PeekKind() != ']'; row++ {
		item, _ := decoder.ReadValue()
		texts, err := i.splitColumns(item)
		if err != nil {
			return nil, fmt.Errorf("instance %d: %w", row, err)
		}
		for k, text := range texts {
			if text == nil {
				return nil, wrongInput("instance %d lacks the input %q", row, i.Inputs[k].Name)
			}
			columns[k] = append(columns[k], before)
			columns[k] = append(columns[k], text...)
		}
		before = ','
	}
	for k := range columns {
		columns[k] = append(columns[k], ']')
	}
	return columns, nil
}

// valuesV1 follows TensorFlow Serving, in which an output's name says whether its strings are bytes or text.
func (i *instance) valuesV1(output int, t *tensor.Tensor) codec.Values {
	if strings.HasSuffix(i.Outputs[output].Name, "_bytes") {
		return codec.ValuesOf(t).InBase64()
	}
	return codec.ValuesOf(t)
}

func (i *instance) replyByColumns(outputs []*tensor.Tensor) reply {
	var w codec.Writer
	w.Raw(`{"outputs":`)
	i.writeByName(&w, func(k int) {
		w.Array(i.valuesV1(k, outputs[k]), 0, outputs[k].Shape())
	})
	w.Raw("}")
	return jsonReply(w.Text)
}

func (i *instance) replyByRows(outputs []*tensor.Tensor) (reply, error) {
	values := make([]codec.Values, len(outputs))
	for k, t := range outputs {
		if len(t.Shape()) == 0 || t.Shape()[0] != outputs[0].Shape()[0] {
			return reply{}, wrongInput(`output %q is %v, so the outputs have no common first axis; `+
				`send "inputs" in place of "instances"`, i.Outputs[k].Name, t)
		}
		values[k] = i.valuesV1(k, t)
	}
	var w codec.Writer
	w.Raw(`{"predictions":[`)
	for row := range outputs[0].Shape()[0] {
		w.Separate(row)
		i.writeByName(&w, func(k int) {
			rowShape := outputs[k].Shape()[1:]
			w.Array(values[k], row*rowShape.Elements(), rowShape)
		})
	}
	w.Raw("]}")
	return jsonReply(w.Text), nil
}

// writeByName writes an object with a value for each output, or the value alone if there is one output.
func (i *instance) writeByName(w *codec.Writer, writeValue func(output int)) {
	if len(i.Outputs) == 1 {
		writeValue(0)
		return
	}
	w.Raw("{")
	for k, info := range i.Outputs {
		w.Separate(k)
		w.Quoted(info.Name)
		w.Raw(":")
		writeValue(k)
	}
	w.Raw("}")
}
