package infer

import "github.com/tf2nnpkg/tf2nnpkg/internal/signature"

// Signatures gives the keys of the package's signatures. The first is the default, which Open gives.
// There are none if the package was compiled for one signature, since it then records no key.
func (m *Model) Signatures() []string { return m.pkg.Keys() }

// Signature gives the key of the signature that the Model runs, or "" if the package records none.
func (m *Model) Signature() string { return m.pkg.Key }

// OpenSignature gives a Model for a signature of the same package. The two share their weights, and each is closed
// by itself, in any order.
func (m *Model) OpenSignature(key string) (*Model, error) {
	if err := m.enter(); err != nil {
		return nil, err
	}
	defer m.running.Done()
	position, err := signature.Find(m.Signatures(), key)
	if err != nil {
		return nil, err
	}
	admit := func(s *System) (*Model, error) { return s.admit(m.store, position) }
	if m.ownsSystem {
		return openOnDefault(admit)
	}
	return admit(m.system)
}
