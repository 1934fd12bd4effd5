package circle

import (
	"crypto/sha256"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Each signature is compiled by itself, so the weights that they share are found again by their contents.

// sharedWeights knows the constants of the signatures that are added already.
type sharedWeights struct {
	count int
	// unread has an entry for each size in bytes among them, with the numbers of the buffers that are not in byDigest.
	// A buffer is read only once a later constant has its size.
	unread   map[int][]int
	byDigest map[[sha256.Size]byte]int
}

// startSignature offers all buffers so far to the signature that comes next.
func (w *sharedWeights) startSignature(buffers []*ir.Value) {
	if w.unread == nil {
		w.unread = map[int][]int{}
		w.byDigest = map[[sha256.Size]byte]int{}
	}
	for _, v := range buffers[w.count:] {
		w.count++
		size := fileSize(v)
		w.unread[size] = append(w.unread[size], w.count)
	}
}

// earlierBuffer gives the number of an earlier signature's buffer that has a constant's bytes, or 0.
func (m *Model) earlierBuffer(v *ir.Value) int {
	w := &m.shared
	if w.count == 0 {
		return 0
	}
	size := fileSize(v)
	unread, isKnownSize := w.unread[size]
	if !isKnownSize {
		return 0
	}
	for _, number := range unread {
		m.pool.Heed()
		w.byDigest[sha256.Sum256(fileBytes(peek(m.buffers[number-1]).data))] = number
	}
	w.unread[size] = nil
	return w.byDigest[sha256.Sum256(fileBytes(peek(v).data))]
}

// store gives a constant its buffer, unless it has one.
func (m *Model) store(v *ir.Value) {
	if !m.hasEarlierBuffer(v) {
		m.buffers = append(m.buffers, v)
		m.stored[v] = len(m.buffers)
	}
}

// leastTransposedBytes is the size from which a matrix is worth an operator, in place of a copy.
const leastTransposedBytes = 1 << 10

// addTransposes computes each matrix that an earlier signature has stored the other way round, as with tied weights.
// Our loader folds these operators away.
func (s *subgraph) addTransposes(nodes []*ir.Node) {
	if s.shared.count == 0 {
		return
	}
	for _, node := range nodes {
		switch node.Op.(type) {
		case ops.Dense:
			s.addTranspose(node.Inputs[layerWeights])
		case ops.Gather:
			s.addTranspose(node.Inputs[0])
		}
	}
}

func (s *subgraph) addTranspose(v *ir.Value) {
	_, isWritten := s.index[v]
	isMatrix := v.IsConstant() && v.DType == tensor.Float32 && len(v.Shape) == matrixRank
	if isWritten || !isMatrix || v.Bytes() < leastTransposedBytes || s.hasEarlierBuffer(v) {
		return
	}
	b := build.New(s.pool)
	b.Origin = build.Origin{Device: ir.CPU, Reason: "it transposes the weights of another signature"}
	swap := ops.Transpose{Perm: []int{1, 0}}
	swapped := b.One(swap, v)
	if !swapped.IsConstant() || !s.hasEarlierBuffer(swapped) {
		return
	}
	node := b.Append(swap, []*ir.Value{swapped}, []ir.Type{v.Type})
	s.addNode(node)
	s.index[v] = s.tensor(node.Outputs[0])
}

// hasEarlierBuffer reports whether a constant needs no new buffer.
func (m *Model) hasEarlierBuffer(v *ir.Value) bool {
	if m.stored[v] == 0 {
		m.stored[v] = m.earlierBuffer(v)
	}
	return m.stored[v] != 0
}
