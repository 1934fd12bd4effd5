// Package kernel has the routines, of float32 and of 8-bit integers, that the CPU device and the emulator share.
//
// Each is generated assembly for the host's instruction set, with a portable twin in Go. Callers pass slices:
// their bounds are checked here, before any assembly runs. Threads split outputs and never a sum,
// so results do not depend on their number.
package kernel

import (
	"os"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
)

// Set is the kernels for one instruction set. The portable set has no assembly.
type Set struct {
	name string
	// lanes is the number of floats in a vector. A GEMM tile is tileRows by tileVectors of them.
	lanes, tileRows, tileVectors int
	// abreast is the number of vectors that an elementwise kernel computes at a time.
	abreast int

	// masksEdges says that the last vector of a GEMM tile may lack some lanes.
	masksEdges bool

	// gemm has a kernel for each number of vectors and, within that, of rows.
	gemm           [][]func(*gemmArgs)
	sumColumns     func(*mapArgs)
	maps           [functionCount]func(*mapArgs)
	softmax        func(*mapArgs)
	folds          [3]func(*mapArgs)
	windows        [3][4]func(*windowArgs)
	sweeps         []sweep
	encode, decode func(*mapArgs)
	sticks         *stickKernels
	native         *nativeConversions
	transforms     [][3]func(*transformArgs)
	integers       *integerSet
	// peak does 12 independent vector multiply-adds for each of its rows, and nothing else. Benchmarks compare with it.
	peak func(*mapArgs)
}

const (
	maxLanes = 16
	// floatBytes turns a distance in elements into one for assembly.
	floatBytes = 4
)

// Portable is the set that every host has.
var Portable = &Set{name: "portable", lanes: 4, tileRows: 2, tileVectors: 4, integers: &portableIntegers}

// Name is what CapVariable calls the set.
func (s *Set) Name() string { return s.name }

// PanelWidth is the number of columns in a panel of packed weights.
func (s *Set) PanelWidth() int { return s.lanes * s.tileVectors }

func (s *Set) isPortable() bool { return s.gemm == nil }

// Available lists the sets that this host can run, the best last.
func Available() []*Set { return append([]*Set{Portable}, hostSets()...) }

// CapVariable is the environment variable that names the best set to use.
const CapVariable = "NNRUN_ISA"

// ranks orders the sets of all architectures, so that one cap serves a fleet of different machines.
var ranks = map[string]int{"portable": 0, "avx2": 1, "neon": 1, "vx": 1, "avxvnni": 2, "neondot": 2, "avx512": 3}

// Choose gives the host's best set that is no better than the one named. "" names the best.
func Choose(name string) (*Set, error) {
	rank, known := ranks[strings.ToLower(strings.TrimSpace(name))]
	if !known && name != "" {
		return nil, fault.Errorf(fault.ErrOption,
			"%s is %q, and must be portable, avx2, avxvnni, avx512, neon, neondot or vx", CapVariable, name)
	}
	sets := slices.DeleteFunc(Available(), func(s *Set) bool { return known && ranks[s.name] > rank })
	return sets[len(sets)-1], nil
}

// Default is Choose for the environment, which is read once.
var Default = sync.OnceValues(func() (*Set, error) { return Choose(os.Getenv(CapVariable)) })

// address gives the start of a slice for assembly, once it is known to hold count elements.
// The memory is never on a stack, and the caller's slice keeps it alive.
func address[T any](data []T, count int) uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(data[:len(data):len(data)][:count])))
}

// extent is the number of elements from the first to the last of a matrix.
func extent(rows, stride, columns int) int { return (rows-1)*stride + columns }

func ceilDiv(x, by int) int { return (x + by - 1) / by }

func roundUp(x, multiple int) int { return ceilDiv(x, multiple) * multiple }

// evenly gives the size of the fewest equal parts that are no larger than most, in whole units.
func evenly(total, most, unit int) int {
	largest := max(most/unit, 1) * unit
	return roundUp(ceilDiv(total, ceilDiv(total, largest)), unit)
}
