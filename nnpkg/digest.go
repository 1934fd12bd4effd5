package nnpkg

import (
	"crypto/sha256"
	"encoding/hex"
)

// SHA256 gives the digest of the model's file, or of the files of joined models one after the other.
// The first call computes it, and must come before Close.
func (p *Package) SHA256() string {
	p.digesting.Do(func() {
		sum := sha256.New()
		for _, model := range p.Models {
			sum.Write(model.Data)
		}
		p.digest = hex.EncodeToString(sum.Sum(nil))
	})
	return p.digest
}
