package jpeg

import (
	"image"
	"slices"
)

// scan is one pass over the blocks of some components.
type scan struct {
	bitReader
	parts       []part
	progressive bool
	// first and last are the coefficients that it holds, in zigzag order.
	first, last int
	// It holds their bits from lowestBit up, or that bit alone if it refines them.
	lowestBit int
	refines   bool
	// emptyBlocks counts the coming blocks in which no coefficient is new.
	emptyBlocks int
}

// part is a component in a scan.
type part struct {
	*component
	dcCodes, acCodes *codes
	// unit counts its blocks that are stored together.
	unit image.Point
	// mean is the last block's DC, from which the next is stored as a difference.
	mean int
}

var errScan = damaged("it has a scan that makes no sense")

func (d *decoder) readScan(header segment) error {
	const partBytes, bandBytes = 2, 3
	body := header.body
	if len(body) == 0 || body[0] == 0 || len(body) != 1+int(body[0])*partBytes+bandBytes {
		return errScan
	}
	d.hasScan = true
	s := &scan{bitReader: bitReader{data: header.rest}, progressive: d.progressive, last: blockArea - 1}
	parts, band := body[1:len(body)-bandBytes], body[len(body)-bandBytes:]
	if d.progressive && !s.readBand(band, int(body[0])) {
		return errScan
	}
	for entry := range slices.Chunk(parts, partBytes) {
		if err := d.addPart(s, entry[0], entry[1]); err != nil {
			return err
		}
	}
	if len(s.parts) > 1 {
		return s.readUnits(d.units(), d.restartInterval)
	}
	// A component by itself is stored block by block, without those that only fill a unit.
	alone := &s.parts[0]
	alone.unit = image.Pt(1, 1)
	return s.readUnits(Divided(times(d.size, alone.sampling), d.finest.Mul(blockSide)), d.restartInterval)
}

// readBand reads which bits of which coefficients a progressive scan holds, and reports whether that is allowed.
func (s *scan) readBand(band []byte, parts int) bool {
	const mostDroppedBits = 13
	earlierBit, lowestBit := nibbles(band[2])
	s.first, s.last = int(band[0]), int(band[1])
	s.lowestBit = lowestBit
	s.refines = earlierBit > 0
	isOfAC := s.first > 0 && s.first <= s.last && s.last < blockArea && parts == 1
	isOfDC := s.first == 0 && s.last == 0
	return (isOfDC || isOfAC) && lowestBit <= mostDroppedBits && (!s.refines || earlierBit == lowestBit+1)
}

func (d *decoder) addPart(s *scan, id, slots byte) error {
	// Some writers give all components one id. They are then meant in order.
	at := slices.IndexFunc(d.components, func(c *component) bool {
		return c.id == id && !slices.ContainsFunc(s.parts, func(p part) bool { return p.component == c })
	})
	dcSlot, acSlot := nibbles(slots)
	if at < 0 || max(dcSlot, acSlot) >= tableSlots {
		return errScan
	}
	c := d.components[at]
	p := part{component: c, dcCodes: d.dcCodes[dcSlot], acCodes: d.acCodes[acSlot], unit: c.sampling}
	if s.first == 0 && !s.refines && p.dcCodes == nil || s.last > 0 && p.acCodes == nil {
		return damaged("it lacks a Huffman table")
	}
	if !c.isStarted() {
		if err := d.start(c); err != nil {
			return err
		}
	}
	expected := unread
	if s.refines {
		expected = s.lowestBit + 1
	}
	for k := s.first; k <= s.last; k++ {
		if c.lowestBit[k] != expected {
			return damaged("its scans are out of order")
		}
		c.lowestBit[k] = s.lowestBit
	}
	s.parts = append(s.parts, p)
	return nil
}

func (s *scan) readUnits(units image.Point, restartInterval int) error {
	for i := range units.X * units.Y {
		if restartInterval > 0 && i > 0 && i%restartInterval == 0 {
			if err := s.restart(i/restartInterval - 1); err != nil {
				return err
			}
			s.emptyBlocks = 0
			for k := range s.parts {
				s.parts[k].mean = 0
			}
		}
		unit := image.Pt(i%units.X, i/units.X)
		for k := range s.parts {
			s.readUnit(&s.parts[k], unit)
		}
		if err := s.check(); err != nil {
			return err
		}
	}
	return nil
}

func (s *scan) readUnit(p *part, unit image.Point) {
	corner := times(unit, p.unit)
	for y := corner.Y; y < corner.Y+p.unit.Y; y++ {
		for x := corner.X; x < corner.X+p.unit.X; x++ {
			if s.progressive {
				s.addTo(&p.coefficients[y*p.blocks.X+x], p)
				continue
			}
			var b block
			s.readDC(&b, p)
			s.readAC(&b, p.acCodes, 1)
			p.store(&b, x, y)
		}
	}
}
