//go:build !s390x

package memory

// Line is the size of a cache line, and the alignment of every tensor in an arena.
const Line = 64
