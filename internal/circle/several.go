package circle

import (
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// A model of several signatures has a subgraph for each, and the first is subgraph 0. Our notes list them with their
// records. circle's SignatureDefs list them again, for other runtimes.

// Signature is one way to call a model.
type Signature struct {
	// Key is "" for the only signature of a model that does not name it.
	Key   string
	Graph *ir.Graph
	// Record is that of the signature's compile.
	Record record.Record
}

// signatureNote says where a signature is.
type signatureNote struct {
	Key      string `json:"key"`
	Subgraph int    `json:"subgraph"`
	// Record is nil for the first signature, whose record is the model's.
	Record *record.Record `json:"record,omitempty"`
}

// addSignature adds a signature's graph, and notes its key if it has one.
func (m *Model) addSignature(signature Signature) {
	m.shared.startSignature(m.buffers)
	n := signatureNote{Key: signature.Key, Subgraph: m.addGraph(signature.Graph)}
	if n.Subgraph != mainSubgraph {
		n.Record = &signature.Record
	}
	if n.Key != "" {
		m.notes.Signatures = append(m.notes.Signatures, n)
	}
}

// signatureDefs gives 0, which leaves the field out, for a model without keys.
func (m *Model) signatureDefs(b *flatbuffers.Builder) offset {
	if len(m.notes.Signatures) == 0 {
		return 0
	}
	return tableVector(b, m.notes.Signatures, func(_ int, n signatureNote) offset {
		s := m.subgraphs[n.Subgraph]
		inputs := s.tensorMaps(b, s.inputs)
		outputs := s.tensorMaps(b, s.outputs)
		key := b.CreateString(n.Key)
		schema.SignatureDefStart(b)
		schema.SignatureDefAddInputs(b, inputs)
		schema.SignatureDefAddOutputs(b, outputs)
		schema.SignatureDefAddSignatureKey(b, key)
		schema.SignatureDefAddSubgraphIndex(b, uint32(n.Subgraph))
		return schema.SignatureDefEnd(b)
	})
}

func (s *subgraph) tensorMaps(b *flatbuffers.Builder, indices []int32) offset {
	return tableVector(b, indices, func(_ int, index int32) offset {
		name := b.CreateString(s.names[index])
		schema.TensorMapStart(b)
		schema.TensorMapAddName(b, name)
		schema.TensorMapAddTensorIndex(b, uint32(index))
		return schema.TensorMapEnd(b)
	})
}

// signatures lists those of a file, each with its record. A file that names none has one, without a key.
func (n *notes) signatures() ([]signatureNote, error) {
	if len(n.Signatures) == 0 {
		return []signatureNote{{Subgraph: mainSubgraph, Record: &n.Record}}, nil
	}
	all := slices.Clone(n.Signatures)
	if all[0].Subgraph != mainSubgraph || all[0].Record != nil {
		return nil, errDamaged
	}
	all[0].Record = &n.Record
	isTaken := map[string]bool{"": true}
	previous := mainSubgraph - 1
	for _, s := range all {
		if isTaken[s.Key] || s.Subgraph <= previous || s.Record == nil || s.Record.Target != n.Target {
			return nil, errDamaged
		}
		isTaken[s.Key] = true
		previous = s.Subgraph
	}
	return all, nil
}
