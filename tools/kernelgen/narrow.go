package main

import (
	"fmt"
	"go/format"
	"strings"
)

// narrowFiles adds the kernels that multiply operands narrower than float32. Only x86 has instructions for them.
func narrowFiles(files map[string][]byte) error {
	x := newAVX512()
	x.name = "bfloat16"
	x.dot = x.dotPairs
	g := &generator{target: x, machine: x.describe()}
	g.line(header + "#include \"go_asm.h\"\n#include \"textflag.h\"")
	fields := []string{
		fmt.Sprintf("name: %q, lanes: %d, tileRows: %d, tileVectors: %d", g.name, g.lanes, g.tileRows, g.tileVectors),
		g.gemms(),
	}
	g.function("Round", "narrowArgs", func() { roundToPairs(g, x) })
	for width := 1; width <= blockTiles; width++ {
		g.function(fmt.Sprintf("Tiles%d", width), "tileArgs", amx{g, width}.write)
	}
	stubs, err := format.Source(fmt.Appendf(nil, "%spackage kernel\n\nvar %sSet = Set{\n%s,\n}\n\n%s",
		header, g.name, strings.Join(fields, ",\n"), g.stubs.String()))
	files["bfloat16_amd64.s"] = []byte(g.text.String())
	files["bfloat16_amd64.go"] = stubs
	return err
}

// roundToPairs rounds rows of floats to bfloat16: two vectors at a time, and then the rest under masks.
func roundToPairs(g *generator, x *x86) {
	const low, high, pairs = 0, 1, 2
	from, to, counter := g.register(), g.register(), g.register()
	g.emit("KMOVD %v, K1", g.field("restFloats"))
	g.emit("KSHIFTRD $%d, K1, K2", g.lanes)
	g.emit("KMOVW %v, K3", g.field("restWords"))
	fromRow, toRow, rows := g.register(), g.register(), g.register()
	g.set(fromRow, g.field("from"))
	g.set(toRow, g.field("to"))
	g.set(rows, g.field("rows"))
	g.loop(rows, func() {
		g.set(from, fromRow)
		g.set(to, toRow)
		g.set(counter, g.field("vectors"))
		g.unlessZero(counter, func() {
			g.loop(counter, func() {
				g.load(low, at(from, 0))
				g.load(high, at(from, g.bytes(1)))
				x.roundPairs(pairs, low, high)
				g.store(pairs, at(to, 0))
				g.advance(from, g.bytes(2))
				g.advance(to, g.bytes(1))
			})
		})
		g.ifSet(g.field("restWords"), func() {
			g.emit("VMOVUPS.Z %v, K1, %s", at(from, 0), x.v(low))
			g.emit("VMOVUPS.Z %v, K2, %s", at(from, g.bytes(1)), x.v(high))
			x.roundPairs(pairs, low, high)
			g.emit("VMOVUPS %s, K3, %v", x.v(pairs), at(to, 0))
		})
		g.addMemory(fromRow, g.field("fromStride"))
		g.addMemory(toRow, g.field("toStride"))
	})
}
