package server

import (
	"cmp"
	"context"
	"net/http"
	"strconv"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/serve/internal/codec"
	"github.com/tf2nnpkg/tf2nnpkg/serve/internal/servingproto"
)

// protoTensors are the inputs or the outputs of a prediction over gRPC, by name.
type protoTensors = map[string]*tfproto.TensorProto

func (s *Server) predictGRPC(
	ctx context.Context, request *servingproto.PredictRequest,
) (*servingproto.PredictResponse, error) {
	m, err := s.findGRPC(request.GetModelSpec())
	if err != nil {
		return nil, err
	}
	bytes, err := s.sizeOf(request)
	if err != nil {
		return nil, err
	}
	response := &servingproto.PredictResponse{ModelSpec: &servingproto.ModelSpec{
		Name:          m.name,
		VersionChoice: &servingproto.ModelSpec_Version{Version: wrapperspb.Int64(servedVersionNumber)},
	}}
	err = m.admit(ctx, "grpc", bytes, func(ctx context.Context, i *instance) (err error) {
		asked := request.GetModelSpec().GetSignatureName()
		i, err = i.signature(asked)
		if err != nil {
			return err
		}
		response.ModelSpec.SignatureName = cmp.Or(asked, i.servedKey())
		response.Outputs, err = s.answerGRPC(ctx, i, request)
		return err
	})
	return response, err
}

func (s *Server) findGRPC(spec *servingproto.ModelSpec) (*model, error) {
	version := spec.GetVersionLabel()
	if spec.GetVersion() != nil {
		version = strconv.FormatInt(spec.GetVersion().GetValue(), 10)
	}
	return s.find(spec.GetName(), version, http.StatusNotFound)
}

// sizeOf checks a request's types and shapes. It gives the bytes of its message or of its largest tensor, if more.
func (s *Server) sizeOf(request *servingproto.PredictRequest) (int64, error) {
	largest := int64(proto.Size(request))
	for name, input := range request.GetInputs() {
		bytes, err := codec.CheckProto(input, s.config.MaxBody)
		if err != nil {
			return 0, badTensor(name, err)
		}
		largest = max(largest, bytes)
	}
	return largest, nil
}

func (s *Server) answerGRPC(
	ctx context.Context, i *instance, request *servingproto.PredictRequest,
) (protoTensors, error) {
	inputs, err := s.inputsGRPC(i, request.GetInputs())
	if err != nil {
		return nil, err
	}
	wanted, err := i.filterOutputs(request.GetOutputFilter())
	if err != nil {
		return nil, err
	}
	outputs, err := i.infer(ctx, inputs)
	if err != nil {
		return nil, err
	}
	named := protoTensors{}
	for name, k := range wanted {
		named[name] = codec.EncodeProto(outputs[k])
	}
	return named, nil
}

func (s *Server) inputsGRPC(i *instance, given protoTensors) ([]*tensor.Tensor, error) {
	inputs := make([]*tensor.Tensor, len(i.Inputs))
	for name, message := range given {
		k, err := i.inputIndex(name)
		if err != nil {
			return nil, err
		}
		if inputs[k] != nil {
			return nil, givenTwice(i.Inputs[k].Name)
		}
		inputs[k], err = codec.DecodeProto(message, s.byteOrder())
		if err != nil {
			return nil, badTensor(name, err)
		}
	}
	return inputs, nil
}

// filterOutputs gives the index of each output that is asked for. To ask for none is to ask for all.
func (i *instance) filterOutputs(names []string) (map[string]int, error) {
	wanted := map[string]int{}
	if len(names) == 0 {
		for k, info := range i.Outputs {
			wanted[info.Name] = k
		}
	}
	for _, name := range names {
		k, err := i.outputIndex(name)
		if err != nil {
			return nil, err
		}
		wanted[name] = k
	}
	return wanted, nil
}
