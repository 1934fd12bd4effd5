package jpeg

// The symbol of an AC coefficient has two nibbles: the run of zeros before it, and its size in bits. A size of 0 ends
// the block, unless the run is longestRun, which stands for that many zeros and one more.
const longestRun = 15

// addTo reads what a progressive scan holds of a block.
func (s *scan) addTo(b *block, p *part) {
	switch {
	case s.first == 0 && s.refines:
		if s.bit() {
			b[0] |= 1 << s.lowestBit
		}
	case s.first == 0:
		s.readDC(b, p)
	case s.refines:
		s.refineAC(b, p.acCodes)
	case s.emptyBlocks > 0:
		s.emptyBlocks--
	default:
		s.readAC(b, p.acCodes, s.first)
	}
}

func (s *scan) readDC(b *block, p *part) {
	excess, size := nibbles(s.symbol(p.dcCodes))
	s.garbled = s.garbled || excess > 0
	p.mean += s.signed(size)
	b[0] = int16(p.mean << s.lowestBit)
}

func (s *scan) readAC(b *block, table *codes, first int) {
	for k := first; k <= s.last; k++ {
		run, size := nibbles(s.symbol(table))
		if size == 0 && run < longestRun {
			if s.progressive {
				s.emptyBlocks = s.countEmpty(run) - 1
			}
			return
		}
		k += run
		if size == 0 {
			continue
		}
		if k > s.last {
			s.garbled = true
			return
		}
		b[zigzag[k]] = int16(s.signed(size) << s.lowestBit)
	}
}

// countEmpty reads how many blocks end here, this one included.
func (s *scan) countEmpty(size int) int { return 1<<size + s.take(size) }

// refineAC reads one more bit of each coefficient. Symbols place those that cease to be 0, and the bits of the others
// follow the symbol that passes over them.
func (s *scan) refineAC(b *block, table *codes) {
	k := s.first
	for ; k <= s.last && s.emptyBlocks == 0; k++ {
		run, size := nibbles(s.symbol(table))
		if size == 0 && run < longestRun {
			s.emptyBlocks = s.countEmpty(run)
			break
		}
		value := s.signed(size)
		k = s.refineOver(b, k, run)
		if size > 1 || size == 1 && k > s.last {
			s.garbled = true
			return
		}
		if size == 1 {
			b[zigzag[k]] = int16(value << s.lowestBit)
		}
	}
	if s.emptyBlocks > 0 {
		s.refineOver(b, k, blockArea)
		s.emptyBlocks--
	}
}

// refineOver passes over some zeros, and refines the coefficients among them. It gives the place of the next zero.
func (s *scan) refineOver(b *block, k, zeros int) int {
	step := int16(1) << s.lowestBit
	for ; k <= s.last; k++ {
		coefficient := &b[zigzag[k]]
		switch {
		case *coefficient == 0 && zeros == 0:
			return k
		case *coefficient == 0:
			zeros--
		case !s.bit():
		case *coefficient > 0:
			*coefficient += step
		default:
			*coefficient -= step
		}
	}
	return k
}
