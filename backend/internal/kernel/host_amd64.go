package kernel

import "golang.org/x/sys/cpu"

func hostSets() (sets []*Set) {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets = append(sets, &avx2Set)
	}
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW {
		sets = append(sets, &avx512Set)
	}
	return sets
}
