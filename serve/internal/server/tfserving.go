package server

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
)

// These are the routes of TensorFlow Serving's REST API.

func (s *Server) addTensorFlowServing() {
	s.handleModel("GET /v1/models", "", s.statusV1)
	s.handleModel("GET /v1/models", "/metadata", s.metadataV1)
	s.handleModel("POST /v1/models", "", s.predictV1)
}

func (s *Server) findV1(r *http.Request) (*model, error) {
	return s.find(r.PathValue("name"), r.PathValue("version"), http.StatusNotFound)
}

func (s *Server) statusV1(w http.ResponseWriter, r *http.Request) error {
	m, err := s.findV1(r)
	if err != nil {
		return err
	}
	state := "LOADING"
	if m.isLoaded() {
		state = "AVAILABLE"
	}
	version := object{
		"version": servedVersion,
		"state":   state,
		"status":  object{"error_code": "OK", "error_message": ""},
	}
	writeJSON(w, http.StatusOK, object{"model_version_status": []object{version}})
	return nil
}

func (s *Server) metadataV1(w http.ResponseWriter, r *http.Request) error {
	m, err := s.findV1(r)
	if err != nil {
		return err
	}
	all, err := m.describe()
	if err != nil {
		return err
	}
	signatures := object{}
	for _, i := range all {
		signatures[i.servedKey()] = object{
			"inputs":      tensorsV1(i.Inputs),
			"outputs":     tensorsV1(i.Outputs),
			"method_name": "tensorflow/serving/predict",
		}
	}
	writeJSON(w, http.StatusOK, object{
		"model_spec": object{"name": m.name, "signature_name": "", "version": servedVersion},
		"metadata":   object{"signature_def": object{"signature_def": signatures}},
	})
	return nil
}

func tensorsV1(infos []infer.Info) object {
	all := object{}
	for _, info := range infos {
		var sizes []object
		for _, size := range info.Shape {
			sizes = append(sizes, object{"size": strconv.Itoa(size), "name": ""})
		}
		all[info.Name] = object{
			"name":         info.Name,
			"dtype":        tfproto.DataTypeOf(info.DType).String(),
			"tensor_shape": object{"dim": sizes, "unknown_rank": false},
		}
	}
	return all
}

func (s *Server) predictV1(w http.ResponseWriter, r *http.Request) error {
	// The router cannot match part of a segment, so the verb is at the end of the name or of the version.
	const verb = ":predict"
	if !strings.HasSuffix(r.URL.Path, verb) {
		return wrongInput("a POST to a model must end in %s; :classify and :regress are not supported", verb)
	}
	name := strings.TrimSuffix(r.PathValue("name"), verb)
	version := strings.TrimSuffix(r.PathValue("version"), verb)
	m, err := s.find(name, version, http.StatusNotFound)
	if err != nil {
		return err
	}
	return m.serveREST(w, r, "v1", s.answerV1)
}
