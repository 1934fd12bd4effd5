package kernel

import "golang.org/x/sys/cpu"

func init() { vxSet.integers = &vxIntegers }

func hostSets() []*Set {
	if cpu.S390X.HasVXE {
		return []*Set{&vxSet}
	}
	return nil
}
