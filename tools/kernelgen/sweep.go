package main

import (
	"fmt"
	"strings"
)

// sweeps writes a kernel for each common depthwise convolution whose weights fit in the registers.
func (g *generator) sweeps() string {
	var table []string
	for _, size := range []int{3, 5} {
		for _, stride := range []int{1, 2} {
			s := sweep{generator: g, size: size, stride: stride, lanesOf: someLanes{g, edgerOf(g.target)}}
			if int(s.input()) < g.vectors {
				name := g.function(fmt.Sprintf("Sweep%dBy%d", size, stride), "sweepArgs", s.write)
				table = append(table, fmt.Sprintf("{%d, %d, %s},\n", size, stride, name))
			}
		}
	}
	return "sweeps: []sweep{\n" + strings.Join(table, "") + "}"
}

// someLanes loads and stores the lanes that the field edge chooses, or all if the target cannot choose.
type someLanes struct {
	g    *generator
	edge edger
}

func (l someLanes) choose() {
	if l.edge != nil {
		l.edge.chooseEdge(l.g.field("edge"))
	}
}

func (l someLanes) load(v vec, m mem) {
	if l.edge != nil {
		l.edge.loadEdge(v, m)
	} else {
		l.g.load(v, m)
	}
}

func (l someLanes) store(v vec, m mem) {
	if l.edge != nil {
		l.edge.storeEdge(v, m)
	} else {
		l.g.store(v, m)
	}
}

// sweep is the kernel that takes a square depthwise convolution along a row, a vector of channels at a time.
// It loads each column of the input once, and adds it to the sums of all the outputs whose windows hold it.
//
// Between steps, sum 0 is free, sum 1 is that of the next output, and so on. The one after the last is the bias.
type sweep struct {
	*generator
	size, stride int
	lanesOf      someLanes

	rows                  []gpr
	out, counter, channel gpr
}

// open is the number of windows that a column may lie in.
func (s *sweep) open() int { return (s.size-1)/s.stride + 1 }

func (s *sweep) weight(row, tap int) vec { return vec(row*s.size + tap) }
func (s *sweep) sum(i int) vec           { return vec(s.size*s.size + i) }
func (s *sweep) bias() vec               { return s.sum(s.open()) }
func (s *sweep) input() vec              { return s.bias() + 1 }

// bound gives the register of the lower or the upper bound, and whether there is room for it.
func (s *sweep) bound(i int) (v vec, isHeld bool) {
	v = s.input() + 1 + vec(i)
	return v, int(v) < s.vectors
}

func (s *sweep) write() {
	for range s.size {
		s.rows = append(s.rows, s.register())
	}
	s.out = s.register()
	s.counter = s.register()
	s.channel = s.register()
	s.lanesOf.choose()
	for i := range 2 {
		v, isHeld := s.bound(i)
		if isHeld {
			s.broadcast(v, s.element("bounds", i, floatBytes))
		}
	}
	s.set(s.channel, s.field("firstChannel"))
	s.outerLoop(s.field("channelBlocks"), func() {
		s.start()
		shared := s.size - s.stride // the columns that a window has in common with the one before
		for tap := range shared {
			s.ifSet(s.element("leading", tap, wordBytes), func() { s.addColumn(tap) })
		}
		s.repeat("whole", s.step)
		if s.stride > 1 {
			s.ifSet(s.field("trailing"), func() { s.addColumn(shared) })
		}
		s.repeat("cut", func() {
			for i := range s.open() {
				s.compute(bitOr, s.sum(i), s.sum(i+1), s.sum(i+1))
			}
			s.finish()
		})
		s.advance(s.channel, s.bytes(1))
	})
}

// repeat runs body as often as a field says, which may be never.
func (s *sweep) repeat(count string, body func()) {
	s.set(s.counter, s.field(count))
	s.unlessZero(s.counter, func() { s.loop(s.counter, body) })
}

// start loads the weights and the pointers for a vector of channels.
func (s *sweep) start() {
	point := func(r gpr, m mem) {
		s.set(r, m)
		s.advanceBy(r, s.channel)
	}
	point(s.spare, s.field("weights"))
	for v := range vec(s.size * s.size) {
		s.lanesOf.load(v, at(s.spare, 0))
		s.addMemory(s.spare, s.field("weightStep"))
	}
	point(s.spare, s.field("bias"))
	for i := range s.open() {
		s.lanesOf.load(s.sum(i+1), at(s.spare, 0))
	}
	for i, row := range s.rows {
		point(row, s.element("rows", i, wordBytes))
	}
	point(s.out, s.field("out"))
}

// eachProduct loads the column that is at a tap of the next output, and visits its weights for each later output too.
func (s *sweep) eachProduct(tap int, visit func(output int, weight vec)) {
	for i, row := range s.rows {
		s.lanesOf.load(s.input(), at(row, 0))
		s.addMemory(row, s.element("steps", i, wordBytes))
		for output := range tap/s.stride + 1 {
			visit(output, s.weight(i, tap-output*s.stride))
		}
	}
}

func (s *sweep) addColumn(tap int) {
	s.eachProduct(tap, func(output int, weight vec) { s.fma(s.sum(output+1), s.input(), weight) })
}

// step completes an output. The first product of each sum also moves it down by one register.
func (s *sweep) step() {
	moved := 0
	for tap := s.size - s.stride; tap < s.size; tap++ {
		s.eachProduct(tap, func(output int, weight vec) {
			if output < moved {
				s.fma(s.sum(output), s.input(), weight)
				return
			}
			s.fmaTo(s.sum(output), s.input(), weight, s.sum(output+1))
			moved++
		})
	}
	s.finish()
}

// finish bounds and stores sum 0.
func (s *sweep) finish() {
	for i, op := range []operation{atLeast, atMost} {
		bound, isHeld := s.bound(i)
		if !isHeld {
			bound = s.input()
			s.broadcast(bound, s.element("bounds", i, floatBytes))
		}
		s.compute(op, s.sum(0), s.sum(0), bound)
	}
	s.lanesOf.store(s.sum(0), at(s.out, 0))
	s.addMemory(s.out, s.field("outStep"))
}
