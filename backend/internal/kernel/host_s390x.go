package kernel

import "golang.org/x/sys/cpu"

func hostSets() []*Set {
	if cpu.S390X.HasVXE {
		return []*Set{&vxSet}
	}
	return nil
}
