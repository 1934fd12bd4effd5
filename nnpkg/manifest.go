package nnpkg

import (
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

// modelPath gives the model that a MANIFEST names.
func modelPath(text []byte) (string, error) {
	var manifest struct {
		Models []string `json:"models"`
		Types  []string `json:"model-types"`
	}
	if err := json.Unmarshal(files.Text(text), &manifest); err != nil {
		return "", fmt.Errorf("it is not a valid MANIFEST: %w", err)
	}
	if len(manifest.Models) == 0 {
		return "", errors.New(`it lists no "models"`)
	}
	if len(manifest.Models) > 1 {
		return "", fmt.Errorf("it lists %d models, and only packages of one are supported", len(manifest.Models))
	}
	model := path.Clean(manifest.Models[0])
	if !fs.ValidPath(model) || strings.Contains(model, `\`) {
		return "", fmt.Errorf("the model %q lies outside the package", manifest.Models[0])
	}
	if len(manifest.Types) > 0 && !strings.EqualFold(manifest.Types[0], "circle") {
		return "", fmt.Errorf("the model's type is %q, and only circle is supported", manifest.Types[0])
	}
	return model, nil
}
