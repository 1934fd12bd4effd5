//go:build !linux

package kernel

func yieldProcessor() {}
