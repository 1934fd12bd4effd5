//go:build !amd64 && !arm64 && !s390x

package kernel

func hostSets() []*Set { return nil }
