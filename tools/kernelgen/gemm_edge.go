package main

// edger is a target that can load and store the first lanes of a vector as fast as all of them.
type edger interface {
	// chooseEdge reads which lanes to use: a bit for each.
	chooseEdge(m mem)
	// loadEdge clears the other lanes.
	loadEdge(v vec, m mem)
	storeEdge(v vec, m mem)
	// fmaMemory is fmaScalar with the scalar in memory, for a tile that uses each only once.
	// It may change the register after a.
	fmaMemory(sum, a vec, scalar mem)
}

// edgerOf gives the target as an edger, or nil.
func edgerOf(t target) edger {
	x, isX86 := t.(*x86)
	if isX86 && x.wide {
		return opmask{x}
	}
	return nil
}

// opmask is AVX-512's edger.
type opmask struct{ *x86 }

func (x opmask) chooseEdge(m mem)       { x.emit("KMOVW %v, K1", m) }
func (x opmask) loadEdge(v vec, m mem)  { x.emit("VMOVUPS.Z %v, K1, %s", m, x.v(v)) }
func (x opmask) storeEdge(v vec, m mem) { x.emit("VMOVUPS %s, K1, %v", x.v(v), m) }

func (x opmask) fmaMemory(sum, a vec, scalar mem) {
	if x.dot != nil {
		x.loadScalar(a+1, scalar)
		x.dot(sum, a, a+1)
		return
	}
	x.emit("VFMADD231PS.BCST %v, %s, %s", scalar, x.v(a), x.v(sum))
}

// loadColumn loads a vector of a row, of which the last may lack some lanes.
func (t tile) loadColumn(v vec, column int) {
	m := at(t.spare, t.bytes(column))
	if t.edge != nil && column == t.width-1 {
		t.edge.loadEdge(v, m)
	} else {
		t.load(v, m)
	}
}

// storeColumn is the reverse of loadColumn.
func (t tile) storeColumn(v vec, column int) {
	m := at(t.spare, t.bytes(column))
	if t.edge != nil && column == t.width-1 {
		t.edge.storeEdge(v, m)
	} else {
		t.store(v, m)
	}
}
