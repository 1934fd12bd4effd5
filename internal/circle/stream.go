package circle

import (
	"bufio"
	"context"
	endian "encoding/binary"
	"io"
	"runtime"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Size is the number of bytes in the file.
func (m *Model) Size() int64 { return m.size }

// Write writes the file, and seals it.
func (m *Model) Write(ctx context.Context, w io.Writer) error {
	summed := &summingWriter{writer: w}
	err := m.stream(ctx, summed)
	if err != nil {
		return err
	}
	_, err = w.Write(endian.LittleEndian.AppendUint32(nil, summed.checksum))
	return err
}

// stream writes all but the checksum.
func (m *Model) stream(ctx context.Context, w io.Writer) error {
	constants := newLookahead(m.buffers)
	defer constants.wait()
	out := bufio.NewWriterSize(w, largeBytes)
	if _, err := out.Write(m.tables); err != nil {
		return err
	}
	position := int64(len(m.tables))
	for i := range m.buffers {
		constant := constants.take(i)
		data, err := m.withLateDigests(i, fileBytes(constant.data))
		if err != nil {
			return err
		}
		start := dataStart(position)
		padding := make([]byte, start-lengthBytes-position)
		header := endian.LittleEndian.AppendUint32(padding, uint32(len(data)))
		position = start + int64(len(data))
		if i == len(m.buffers)-1 && !m.isChecks {
			data = []byte(mark) // the seal, whose checksum follows
		}
		_, _ = out.Write(header) // an error sticks, and the next call returns it
		if _, err := out.Write(data); err != nil {
			return err
		}
		if constant.isFresh {
			tensors.Recycle(constant.data)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return out.Flush()
}

const (
	// largeBytes is the size from which a constant is worth a goroutine, and a write of its own.
	largeBytes = 64 << 10
	// mostAhead bounds the memory of the constants that wait to be written.
	mostAhead = 8
)

// lookahead gives the data of constants in order. Deferred ones are computed a few ahead, in parallel, and are not
// kept once they are taken.
type lookahead struct {
	constants []*ir.Value
	// pending has the large constants that are started and not yet taken, by their positions.
	pending map[int]chan peeked
	// next is the first constant that has not been looked at.
	next int
}

func newLookahead(constants []*ir.Value) *lookahead {
	return &lookahead{constants: constants, pending: map[int]chan peeked{}}
}

func (l *lookahead) take(position int) peeked {
	l.startMore()
	result, isStarted := l.pending[position]
	if !isStarted {
		return peek(l.constants[position])
	}
	delete(l.pending, position)
	return <-result
}

func (l *lookahead) startMore() {
	ahead := min(runtime.GOMAXPROCS(0), mostAhead)
	for ; l.next < len(l.constants) && len(l.pending) <= ahead; l.next++ {
		constant := l.constants[l.next]
		if constant.Bytes() >= largeBytes {
			result := make(chan peeked, 1)
			l.pending[l.next] = result
			go func() { result <- peek(constant) }()
		}
	}
}

// wait outlasts the goroutines, since they read memory that the caller may unmap.
func (l *lookahead) wait() {
	for _, result := range l.pending {
		<-result
	}
}

// peeked is a constant's data. If it is fresh, nothing else holds it.
type peeked struct {
	data    *tensor.Tensor
	isFresh bool
}

func peek(constant *ir.Value) peeked {
	data, isFresh := constant.Peek()
	return peeked{data: data, isFresh: isFresh}
}

// fileBytes gives a constant's elements as a file has them.
func fileBytes(data *tensor.Tensor) []byte {
	if data.DType() == tensor.String {
		return encodeStrings(data)
	}
	return tensors.LittleEndian(data.DType(), data.Bytes())
}
