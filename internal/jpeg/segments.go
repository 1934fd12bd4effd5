package jpeg

import (
	"bytes"
	"encoding/binary"
	"image"
	"iter"
)

// The markers, each of which follows a byte of 0xFF.
const (
	stuffing, temporary             = 0x00, 0x01
	baselineFrame, progressiveFrame = 0xC0, 0xC2
	huffmanTables, arithmeticTables = 0xC4, 0xCC
	lastFrame                       = 0xCF
	firstRestart, startOfImage      = 0xD0, 0xD8
	endOfImage, startOfScan         = 0xD9, 0xDA
	stepTables, restartInterval     = 0xDB, 0xDD
	jfifNote, adobeNote             = 0xE0, 0xEE
	fill                            = 0xFF
)

const (
	// tableSlots is how many tables of each kind a file may hold at once.
	tableSlots = 4
	wordBytes  = 2
)

type segment struct {
	marker byte
	// rest is all that follows the body. After the start of a scan, it begins with coded blocks.
	body, rest []byte
}

func (s segment) isFrame() bool {
	isTable := s.marker == huffmanTables || s.marker == arithmeticTables
	return s.marker >= baselineFrame && s.marker <= lastFrame && !isTable
}

// segments gives those that are whole, up to and with the end of the image. It passes over whatever is between them.
func segments(data []byte) iter.Seq[segment] {
	return func(yield func(segment) bool) {
		for rest := data; ; {
			_, rest, _ = bytes.Cut(rest, []byte{fill})
			if len(rest) == 0 {
				return
			}
			marker := rest[0]
			switch {
			case marker == endOfImage:
				yield(segment{marker: marker})
				return
			case marker <= temporary, marker == fill, marker >= firstRestart && marker <= startOfImage:
				continue // it has no body
			case len(rest) <= wordBytes:
				return
			}
			rest = rest[1:]
			length := max(word(rest), wordBytes)
			if length > len(rest) || !yield(segment{marker, rest[wordBytes:length], rest[length:]}) {
				return
			}
			rest = rest[length:]
		}
	}
}

func word(data []byte) int { return int(binary.BigEndian.Uint16(data)) }

func nibbles(b byte) (high, low int) { return int(b >> 4), int(b & 0xF) }

func (d *decoder) read(s segment) error {
	switch {
	case s.isFrame():
		return d.readFrame(s)
	case s.marker == startOfScan:
		return d.readScan(s)
	case s.marker == huffmanTables:
		return d.readCodes(s.body)
	case s.marker == stepTables:
		return d.readSteps(s.body)
	case s.marker == restartInterval && len(s.body) == wordBytes:
		d.restartInterval = word(s.body)
	case s.marker == restartInterval, s.marker < baselineFrame:
		return damaged("it has a segment that makes no sense")
	case !d.hasScan:
		d.readNote(s)
	}
	return nil
}

// readNote heeds the two kinds of note that say what the components mean.
func (d *decoder) readNote(s segment) {
	const jfifBytes, adobeBytes, transformAt = 14, 12, 11
	switch {
	case s.marker == jfifNote && len(s.body) >= jfifBytes && bytes.HasPrefix(s.body, []byte("JFIF\x00")):
		d.isJFIF = true
	case s.marker == adobeNote && len(s.body) >= adobeBytes && bytes.HasPrefix(s.body, []byte("Adobe")):
		d.isAdobe = true
		d.adobeStoresAsGiven = s.body[transformAt] == 0
	}
}

func (d *decoder) readFrame(s segment) error {
	const heightAt, widthAt, countAt, componentsAt, componentBytes = 1, 3, 5, 6, 3
	const sampleBits, mostSampling = 8, 4
	body := s.body
	switch {
	case d.components != nil:
		return damaged("it has two frames")
	case s.marker > progressiveFrame:
		return unsupported("a JPEG that is arithmetic-coded, lossless or hierarchical")
	case len(body) < componentsAt || len(body) != componentsAt+int(body[countAt])*componentBytes:
		return damaged("its frame has the wrong length")
	case body[0] != sampleBits:
		return unsupported("a JPEG of other than 8 bits a sample")
	case body[countAt] != Grey && body[countAt] != Colour && body[countAt] != Inks:
		return unsupported("a JPEG of other than 1, 3 or 4 channels")
	}
	d.progressive = s.marker == progressiveFrame
	d.size = image.Pt(word(body[widthAt:]), word(body[heightAt:]))
	for rest := body[componentsAt:]; len(rest) > 0; rest = rest[componentBytes:] {
		across, down := nibbles(rest[1])
		c := &component{id: rest[0], sampling: image.Pt(across, down), stepSlot: int(rest[2])}
		if min(across, down) == 0 || max(across, down) > mostSampling || c.stepSlot >= tableSlots {
			return damaged("its frame has a channel that makes no sense")
		}
		d.finest = image.Pt(max(d.finest.X, across), max(d.finest.Y, down))
		d.components = append(d.components, c)
	}
	for _, c := range d.components {
		if d.finest.X%c.sampling.X != 0 || d.finest.Y%c.sampling.Y != 0 {
			return unsupported("a JPEG that is subsampled by a fraction")
		}
	}
	return nil
}

// readSteps reads tables of quantisation, whose entries are bytes or words.
func (d *decoder) readSteps(body []byte) error {
	for len(body) > 0 {
		precision, slot := nibbles(body[0])
		width := 1 + precision
		body = body[1:]
		if width > wordBytes || slot >= tableSlots || len(body) < width*blockArea {
			return damaged("it has a table of quantisation that makes no sense")
		}
		table := new(steps)
		for _, at := range zigzag {
			table[at] = int32(body[0])
			if width == wordBytes {
				table[at] = int32(word(body))
			}
			body = body[width:]
		}
		d.steps[slot] = table
	}
	return nil
}

// readCodes reads Huffman tables. Each has a count of codes for each length, and then their symbols.
func (d *decoder) readCodes(body []byte) error {
	const symbolsAt = 1 + longestCode
	errTable := damaged("it has a Huffman table that makes no sense")
	for len(body) > 0 {
		class, slot := nibbles(body[0])
		if len(body) < symbolsAt || class > 1 || slot >= tableSlots {
			return errTable
		}
		counts := body[1:symbolsAt]
		end := symbolsAt
		for _, count := range counts {
			end += int(count)
		}
		if end > len(body) {
			return errTable
		}
		table := newCodes(counts, body[symbolsAt:end])
		if class == 0 {
			d.dcCodes[slot] = table
		} else {
			d.acCodes[slot] = table
		}
		body = body[end:]
	}
	return nil
}
