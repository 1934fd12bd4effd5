package jpeg

import "bytes"

const (
	longestCode = 16
	// shortCode is the length up to which a code is found by one look-up.
	shortCode = 9
)

// codes is a Huffman table. The codes of one length are consecutive numbers.
type codes struct {
	// short is indexed by the next bits. Its length is 0 if they start a longer code.
	short [1 << shortCode]struct{ symbol, length uint8 }
	// For each length, limit is past its last code, and a code plus offset is the index of its symbol.
	limit, offset [longestCode + 1]int
	symbols       []byte
}

// newCodes gives nil if there are more codes than their lengths allow. That matters only if the table is used.
func newCodes(counts, symbols []byte) *codes {
	c := &codes{symbols: symbols}
	code, index := 0, 0
	for length := 1; length <= longestCode; length++ {
		count := int(counts[length-1])
		c.offset[length] = index - code
		c.limit[length] = code + count
		if c.limit[length] >= 1<<length {
			return nil
		}
		if length <= shortCode {
			spare := shortCode - length
			for bits := code << spare; bits < c.limit[length]<<spare; bits++ {
				c.short[bits].symbol = symbols[bits>>spare+c.offset[length]]
				c.short[bits].length = uint8(length)
			}
		}
		index += count
		code = c.limit[length] << 1
	}
	return c
}

// bitReader reads coded blocks, up to the next marker. Past that it gives zeros, and check tells of it.
type bitReader struct {
	data []byte
	// The highest count bits of buffer are unread. The last padding of them were never in the file.
	buffer         uint64
	count, padding int
	// garbled is set by bits that have no meaning.
	garbled bool
}

const (
	bufferBits = 64
	byteBits   = 8
)

func (r *bitReader) refill() {
	for r.count <= bufferBits-byteBits {
		var next byte
		switch {
		case len(r.data) > 0 && r.data[0] != fill:
			next = r.data[0]
			r.data = r.data[1:]
		case len(r.data) > 1 && r.data[1] == stuffing:
			next = fill
			r.data = r.data[2:]
		default:
			r.padding += byteBits
		}
		r.count += byteBits
		r.buffer |= uint64(next) << (uint(bufferBits-r.count) % bufferBits)
	}
}

// take gives up to 16 bits, which the buffer must hold.
func (r *bitReader) take(count int) int {
	shift := uint(count) % bufferBits
	bits := r.buffer >> 1 >> (bufferBits - 1 - shift)
	r.buffer <<= shift
	r.count -= count
	return int(bits)
}

func (r *bitReader) bit() bool {
	if r.count == 0 {
		r.refill()
	}
	return r.take(1) == 1
}

// signed takes a number of some size, after its symbol. The lower half of the patterns are the negative numbers.
func (r *bitReader) signed(size int) int {
	bits := r.take(size)
	patterns := 1 << (uint(size) % bufferBits)
	if bits < patterns>>1 {
		bits -= patterns - 1
	}
	return bits
}

// symbol reads a code, and leaves enough in the buffer for the number that may follow it.
func (r *bitReader) symbol(c *codes) byte {
	if r.count < 2*longestCode {
		r.refill()
	}
	entry := c.short[r.buffer>>(bufferBits-shortCode)]
	if entry.length > 0 {
		r.take(int(entry.length))
		return entry.symbol
	}
	for length := shortCode + 1; length <= longestCode; length++ {
		if int(r.buffer>>(bufferBits-length)) < c.limit[length] {
			return c.symbols[r.take(length)+c.offset[length]]
		}
	}
	r.garbled = true
	return 0
}

var errGarbled = damaged("its pixels are garbled")

// check tells whether all that has been read was sound.
func (r *bitReader) check() error {
	switch {
	case r.count < r.padding:
		return errCutShort
	case r.garbled:
		return errGarbled
	}
	return nil
}

// restart goes on after the next marker, which must be the restart of some number.
func (r *bitReader) restart(number int) error {
	const restartMarkers = 8
	rest := r.data
	for {
		_, rest, _ = bytes.Cut(rest, []byte{fill})
		switch {
		case len(rest) == 0:
			return errCutShort
		case int(rest[0]) == firstRestart+number%restartMarkers:
			*r = bitReader{data: rest[1:]}
			return nil
		case rest[0] != fill && rest[0] != stuffing:
			return errGarbled
		}
	}
}
