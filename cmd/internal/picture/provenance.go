package picture

import (
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
)

// printProvenance says which package this is, and what made it.
func (m *Model) printProvenance(w io.Writer) {
	if m.SHA256 != "" {
		cli.Printf(w, "sha256  %s\n", m.SHA256)
	}
	if m.Provenance == nil {
		return
	}
	options, _ := json.Marshal(m.Provenance.Options, json.Deterministic(true)) // they were read from JSON
	cli.Printf(w, "made by tf2nnpkg %s with %s\n", m.Provenance.Compiler, string(options))
	for _, source := range m.Provenance.Sources {
		what := strings.TrimSpace(source.Role + " " + source.File)
		if source.Count > 0 {
			what += fmt.Sprintf(" (%d files)", source.Count)
		}
		cli.Printf(w, "source  %s  %s\n", source.SHA256, what)
	}
}
