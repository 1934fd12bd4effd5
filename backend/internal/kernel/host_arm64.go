package kernel

import "golang.org/x/sys/cpu"

var (
	plainNEONSet = neonSet.withIntegers("neon", &neonIntegers)
	dotNEONSet   = neonSet.withIntegers("neondot", neonIntegers.withQuads(neonQuads, true))
)

func hostSets() []*Set {
	if cpu.ARM64.HasASIMDDP {
		return []*Set{plainNEONSet, dotNEONSet}
	}
	return []*Set{plainNEONSet}
}
