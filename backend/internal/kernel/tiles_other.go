//go:build !linux || !amd64

package kernel

func permitTiles() bool { return false }
