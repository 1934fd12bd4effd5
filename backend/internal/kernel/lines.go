package kernel

import "github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"

// lineFloats is the number of floats in a cache line.
const lineFloats = memory.Line / floatBytes

// ShareLines is Share for items that are runs of floats, side by side in an output. Its borders fall between cache
// lines, so that no two threads write to one. Where that would make the shares uneven, it comes as near as it can.
func ShareLines(items, tasks, task int) (first, end int) {
	const fewestUnits = 16 // in a share
	unit := lineFloats     // so many items are whole lines, whatever their size
	for unit > 1 && items < fewestUnits*unit*tasks {
		unit /= 2
	}
	first, end = Share(ceilDiv(items, unit), tasks, task)
	return first * unit, min(end*unit, items)
}

// columnUnit is the number of columns by which threads split a product: whole panels, and whole cache lines of
// so many floats where each thread still gets one.
func (t *Team) columnUnit(columns, line int) int {
	if columns < line*t.Threads() {
		return t.PanelWidth()
	}
	return roundUp(line, t.PanelWidth())
}
