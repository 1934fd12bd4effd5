package build

import (
	"slices"
	"unicode/utf8"

	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

const (
	// maxNames keeps a long chain of identities from giving one value all their names.
	maxNames = 8
	// maxNameBytes keeps a hostile name out of the package.
	maxNameBytes = 4096
)

// naming is what a Builder knows of the names of the source's tensors.
type naming struct {
	// bearers has the value of each name so far, or nil if several values have claimed it.
	bearers map[string]*ir.Value
	// isOff says that what is being built is no tensor that the source's own runtime could show.
	isOff bool
}

// NameTensor notes that a value equals a tensor of the source. A name that two values claim is given to neither.
func (b *Builder) NameTensor(v *ir.Value, name string) {
	if b.naming.isOff || name == "" || len(name) > maxNameBytes || !utf8.ValidString(name) {
		return
	}
	if b.naming.bearers == nil {
		b.naming.bearers = map[string]*ir.Value{}
	}
	earlier, isClaimed := b.naming.bearers[name]
	switch {
	case !isClaimed:
		b.naming.bearers[name] = v
		addNames(v, []string{name})
	case earlier != nil && earlier != v:
		b.naming.bearers[name] = nil
		removeName(earlier, name)
	}
}

// Unnamed runs f, and gives no name to what that builds. It is for the inside of a loop, a branch or a layer.
func (b *Builder) Unnamed(f func()) {
	wasOff := b.naming.isOff
	defer func() { b.naming.isOff = wasOff }()
	b.naming.isOff = true
	f()
}

// addNames names only a node's result. It never writes to a list of names, since the copies of a value share theirs.
func addNames(v *ir.Value, names []string) {
	if v.Node == nil {
		return
	}
	if len(v.Names) == 0 {
		v.Names = names
		return
	}
	for _, name := range names {
		if len(v.Names) < maxNames && !slices.Contains(v.Names, name) {
			v.Names = append(slices.Clip(v.Names), name)
		}
	}
}

func removeName(v *ir.Value, name string) {
	if slices.Contains(v.Names, name) {
		v.Names = slices.DeleteFunc(slices.Clone(v.Names), func(own string) bool { return own == name })
	}
}

// inheritNames passes the names of an old node's results to the values that stand for them. built has the results
// before the rules, which may put anything in the place of one that nothing reads.
func inheritNames(old, built, final []*ir.Value, reads []int) {
	for i, v := range old {
		if reads[i] > 0 || final[i] == built[i] {
			addNames(final[i], v.Names)
		}
	}
}
