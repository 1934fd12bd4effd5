//go:build !amd64

package kernel

func hostBFloat16(*Set) (vectors, tiles *Narrow) { return nil, nil }
