package nnpkg

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
)

const manifestPath = "metadata/MANIFEST"

const manifestText = `{
  "major-version" : "1",
  "minor-version" : "0",
  "patch-version" : "0",
  "models" : [ %s ],
  "model-types" : [ "circle" ]
}
`

func manifestFor(model string) []byte {
	quoted, _ := json.Marshal(model) // a string always encodes
	return fmt.Appendf(nil, manifestText, quoted)
}

// manifest is what is read of a MANIFEST. As in ONE's runtime, the versions and other keys make no difference.
type manifest struct {
	Models []string `json:"models"`
	Types  []string `json:"model-types"`
	// These connect several models.
	Inputs  []string `json:"pkg-inputs"`
	Outputs []string `json:"pkg-outputs"`
	Edges   []struct {
		From string   `json:"from"`
		To   []string `json:"to"`
	} `json:"model-connect"`
}

const mostModels = 256

func parseManifest(data []byte) (*manifest, error) {
	m, text := &manifest{}, files.Text(data)
	if err := json.Unmarshal(text, m); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("line %d is not JSON: %w", 1+bytes.Count(text[:min(int(syntax.Offset), len(text))], []byte("\n")), err)
		}
		return nil, fmt.Errorf("it is not a valid MANIFEST: %w", err)
	}
	switch {
	case len(m.Models) == 0:
		return nil, errors.New(`it lists no "models"`)
	case len(m.Models) > mostModels:
		return nil, fmt.Errorf("it lists more models than the limit of %d", mostModels)
	case len(m.Outputs) == 0 && len(m.Edges)+len(m.Inputs) > 0:
		return nil, errors.New(`it has "pkg-inputs" or "model-connect", and no "pkg-outputs"`)
	case len(m.Outputs) == 0: // the first is the default, and the others are alternatives
		m.Models = m.Models[:1]
	}
	for i, name := range m.Models {
		if m.Models[i] = path.Clean(name); !fs.ValidPath(m.Models[i]) || strings.Contains(name, `\`) {
			return nil, fmt.Errorf("the model %q lies outside the package", name)
		}
		if i < len(m.Types) && !strings.EqualFold(m.Types[i], "circle") && !strings.EqualFold(m.Types[i], "tflite") {
			return nil, fmt.Errorf("the type of the model %q is %q, and only circle and tflite are supported", name, m.Types[i])
		}
	}
	return m, nil
}
