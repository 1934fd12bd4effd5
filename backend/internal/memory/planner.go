package memory

import "slices"

// Planner hands out offsets in an arena to values as they are born, and takes them back as they die.
type Planner struct {
	// Size is the arena's size so far.
	Size int
	// free is sorted, and no two of its spans touch.
	free []span
}

type span struct{ start, end int }

// maxSearched keeps planning linear when very many gaps are open.
const maxSearched = 64

// Take gives the smallest gap that fits, or else extends the arena.
func (p *Planner) Take(size int) (offset int) {
	best := -1
	for i := max(len(p.free)-maxSearched, 0); i < len(p.free); i++ {
		if gap := p.free[i].end - p.free[i].start; gap >= size && (best < 0 || gap < p.free[best].end-p.free[best].start) {
			best = i
		}
	}
	if last := len(p.free) - 1; best < 0 && last >= 0 && p.free[last].end == p.Size {
		best, p.Size = last, p.free[last].start+size
		p.free[last].end = p.Size
	}
	if best < 0 {
		p.Size += size
		return p.Size - size
	}
	offset = p.free[best].start
	if p.free[best].start += size; p.free[best].start == p.free[best].end {
		p.free = slices.Delete(p.free, best, best+1)
	}
	return offset
}

// Release returns what Take gave.
func (p *Planner) Release(offset, size int) {
	if size == 0 {
		return
	}
	i, _ := slices.BinarySearchFunc(p.free, offset, func(s span, offset int) int { return s.start - offset })
	freed, from, to := span{offset, offset + size}, i, i
	if i > 0 && p.free[i-1].end == freed.start {
		freed.start, from = p.free[i-1].start, i-1
	}
	if i < len(p.free) && p.free[i].start == freed.end {
		freed.end, to = p.free[i].end, i+1
	}
	p.free = slices.Replace(p.free, from, to, freed)
}
