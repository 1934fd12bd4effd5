package circle

import (
	"github.com/go-json-experiment/json"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
)

// provenanceName is the name of a metadata entry. It stands apart from the notes for two reasons: it changes no result,
// so a release that does not know it may ignore it; and it is written last, so the sources are digested meanwhile.
const provenanceName = "tf2nnpkg-provenance"

// lateProvenance is the entry of a model that is yet to be written.
type lateProvenance struct {
	// buffer is its place among the model's buffers.
	buffer int
	size   int
}

// withLateDigests gives a buffer's data as it is, unless that is the provenance, whose digests it waits for.
func (m *Model) withLateDigests(buffer int, data []byte) ([]byte, error) {
	if m.provenance == nil || buffer != m.provenance.buffer {
		return data, nil
	}
	if m.notes.AwaitDigests != nil {
		if err := m.notes.AwaitDigests(); err != nil {
			return nil, err
		}
	}
	text, err := encodeJSON(m.notes.Provenance)
	if err == nil && len(text) != m.provenance.size {
		return nil, fault.Errorf(fault.ErrInternal, "the provenance has changed its size")
	}
	return text, err
}

// readProvenance gives nil for a model that has none.
func (r *reader) readProvenance() (provenance *record.Provenance, err error) {
	text, found := r.model.entry(provenanceName)
	if found && json.Unmarshal(text, &provenance) != nil {
		return nil, errDamaged
	}
	return provenance, nil
}
