package kernel

func hostSets() []*Set { return []*Set{&neonSet} }
