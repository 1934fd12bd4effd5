package server

import (
	"context"
	"net/http"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/serve/internal/codec"
)

// These are the routes of the Open Inference Protocol, which is version 2 of KServe's.

var datatypes = map[tensor.DType]string{
	tensor.Bool:     "BOOL",
	tensor.Uint8:    "UINT8",
	tensor.Uint16:   "UINT16",
	tensor.Uint32:   "UINT32",
	tensor.Int8:     "INT8",
	tensor.Int16:    "INT16",
	tensor.Int32:    "INT32",
	tensor.Int64:    "INT64",
	tensor.Float16:  "FP16",
	tensor.BFloat16: "BF16",
	tensor.Float32:  "FP32",
	tensor.Float64:  "FP64",
	tensor.String:   "BYTES",
}

type tensorMetadata struct {
	Name     string       `json:"name"`
	Datatype string       `json:"datatype"`
	Shape    tensor.Shape `json:"shape"`
}

func (s *Server) addOpenInference() {
	s.handle("GET /v2/health/live", liveV2)
	s.handle("GET /v2/health/ready", s.readyV2)
	s.handle("GET /v2", s.serverMetadataV2)
	s.handle("GET /v2/{$}", s.serverMetadataV2)
	s.handleModel("GET /v2/models", "", s.modelMetadataV2)
	s.handleModel("GET /v2/models", "/ready", s.modelReadyV2)
	s.handleModel("POST /v2/models", "/infer", s.inferV2)
}

func (s *Server) findV2(r *http.Request) (*model, error) {
	return s.find(r.PathValue("name"), r.PathValue("version"), http.StatusBadRequest)
}

func answerProbe(w http.ResponseWriter, holds bool) error {
	if !holds {
		w.WriteHeader(http.StatusBadRequest) // the protocol asks for 4xx, and an empty body
	}
	return nil
}

func liveV2(w http.ResponseWriter, _ *http.Request) error { return answerProbe(w, true) }

func (s *Server) readyV2(w http.ResponseWriter, _ *http.Request) error {
	return answerProbe(w, s.ready.Load() && !s.draining.Load())
}

// modelReadyV2 needs no token, so it gives no error, which would list the models.
func (s *Server) modelReadyV2(w http.ResponseWriter, r *http.Request) error {
	m, err := s.findV2(r)
	return answerProbe(w, err == nil && m.isLoaded() && !s.draining.Load())
}

func (s *Server) serverMetadataV2(w http.ResponseWriter, _ *http.Request) error {
	writeJSON(w, http.StatusOK, object{
		"name":       "nnrun",
		"version":    s.config.Version,
		"extensions": []string{"binary_tensor_data"},
	})
	return nil
}

func (s *Server) modelMetadataV2(w http.ResponseWriter, r *http.Request) error {
	m, err := s.findV2(r)
	if err != nil {
		return err
	}
	all, err := m.describe()
	if err != nil {
		return err
	}
	metadata := object{
		"name":     m.name,
		"versions": []string{servedVersion},
		"platform": "nnpackage",
		"inputs":   tensorsV2(all[0].Inputs),
		"outputs":  tensorsV2(all[0].Outputs),
	}
	if err := m.addProvenance(metadata); err != nil {
		return err
	}
	if all[0].key != "" {
		metadata["signatures"] = signaturesV2(all)
	}
	writeJSON(w, http.StatusOK, metadata)
	return nil
}

// signaturesV2 is our addition to the protocol, which has no signatures.
func signaturesV2(all []*instance) (listed []object) {
	for _, i := range all {
		listed = append(listed, object{"name": i.key, "inputs": tensorsV2(i.Inputs), "outputs": tensorsV2(i.Outputs)})
	}
	return listed
}

func tensorsV2(infos []infer.Info) (all []tensorMetadata) {
	for _, info := range infos {
		all = append(all, tensorMetadata{Name: info.Name, Datatype: datatypes[info.DType], Shape: info.Shape})
	}
	return all
}

func (s *Server) inferV2(w http.ResponseWriter, r *http.Request) error {
	m, err := s.findV2(r)
	if err != nil {
		return err
	}
	return m.serveREST(w, r, "v2", func(ctx context.Context, i *instance, body []byte) (reply, error) {
		request, err := decodeRequestV2(body, r.Header.Get(codec.JSONLengthHeader))
		if err != nil {
			return reply{}, err
		}
		i, err = i.signature(request.Parameters.Signature)
		if err != nil {
			return reply{}, err
		}
		return s.answerV2(ctx, i, request, w.Header())
	})
}
