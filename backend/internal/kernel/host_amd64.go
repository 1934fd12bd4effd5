package kernel

import "golang.org/x/sys/cpu"

var avxVNNISet = avx2Set.withIntegers("avxvnni", avx2Integers.withQuads(avx2Quads, false))

// The generated sets get their kernels for integers here, since those of AVX-512 depend on the host.
func init() {
	avx2Set.integers = &avx2Integers
	avx512Set.integers = &avx2Integers
	if cpu.X86.HasAVX512VNNI && cpu.X86.HasAVX512VL {
		avx512Set.integers = avx512Integers.withQuads(avx512Quads, false)
		avx512Set.integers.tiles[intTriples] = avx512Triples
		if cpu.X86.HasAVX512VBMI {
			avx512Set.integers.maps[intTable][0] = avx512IntTable
		}
	}
}

func hostSets() (sets []*Set) {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets = append(sets, &avx2Set)
		if cpu.X86.HasAVXVNNI {
			sets = append(sets, avxVNNISet)
		}
	}
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW {
		sets = append(sets, &avx512Set)
	}
	return sets
}
