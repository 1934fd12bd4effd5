package infer

import "github.com/tf2nnpkg/tf2nnpkg/internal/record"

// Provenance says what made a package: the Compiler's version, the Sources, and the Options that shaped it.
type Provenance = record.Provenance

// Provenance is nil for a package that has none, such as another tool's. The caller must not change it.
func (m *Model) Provenance() *Provenance { return m.pkg.Provenance }

// SHA256 gives the digest of the package's circle file, as the compiler's summary has it.
// The first call computes it. It is "" for a graph in memory, and once the model is closed.
func (m *Model) SHA256() string {
	if m.enter() != nil {
		return ""
	}
	defer m.running.Done()
	return m.pkg.SHA256()
}
