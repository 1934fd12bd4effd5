package main

import (
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/picture"
	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/nnpkg"
)

// namesSignatures reports whether a package has keys for --signature to choose from. Loading it tells of any fault.
func namesSignatures(path string) bool {
	pkg, err := nnpkg.Open(path)
	if err != nil {
		return false
	}
	defer pkg.Close()
	return len(pkg.Signatures) > 0
}

// keysOfModel gives the signatures that a model offers, of which one is compiled here. A package has none.
func (d *differ) keysOfModel(path string) (keys []string) {
	if frontend.IsPackage(path) {
		return nil
	}
	location := frontend.Location{Path: path, Tags: d.tags, Formats: frontend.SavedModel | frontend.Lite}
	uses, _ := frontend.Signatures(location, nil) // a model of another format has none
	for _, use := range uses {
		keys = append(keys, use.Key)
	}
	return keys
}

// compareSignatures adds to the report what changed in the signatures other than the two that are run.
func (d *differ) compareSignatures(before, after *release, r *diffReport) error {
	if d.signature != "" {
		return nil
	}
	oldKeys := before.placed.Keys()
	newKeys := after.placed.Keys()
	if len(oldKeys) > 1 && len(newKeys) == 0 && !isPackage(after.Package) {
		return cli.Usage("%s has the signatures %q, and a model is compiled here with one; "+
			"choose it with --signature, or compile the model with tf2nnpkg first", before.Package, oldKeys)
	}
	note := func(key, kind string, breaks bool, detail string) {
		r.Changes = append(r.Changes, change{Of: "signature", Name: key, Kind: kind, Detail: detail, Breaks: breaks})
	}
	if len(oldKeys) > 1 && d.areReal() {
		r.Warnings = append(r.Warnings, fmt.Sprintf(
			"of the signatures %q, only the first ran on the inputs; --signature chooses another", oldKeys))
	}
	if offered := d.keysOfModel(before.Package); len(offered) > 1 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s has the signatures %q, and only its default was compared; "+
			"--signature chooses another", before.Package, offered))
	}
	for i, key := range oldKeys {
		j := slices.Index(newKeys, key)
		switch {
		case len(newKeys) == 0 && !isPackage(after.Package): // a model compiled here has no key
		case j < 0:
			note(key, "removed", true, "is gone")
		case i == 0 && j > 0:
			note(key, "moved", true, fmt.Sprintf("was the default, and %q is", newKeys[0]))
		case i > 0:
			r.addSignature(before.placed.Signatures[i], after.placed.Signatures[j])
		}
	}
	for j, key := range newKeys {
		isOldDefault := j == 0 && len(oldKeys) == 0
		if !isOldDefault && !slices.Contains(oldKeys, key) {
			note(key, "added", false, "is new")
		}
	}
	return nil
}

// signatureShares are the shares on NNPA of a signature that is not the default.
type signatureShares struct {
	Key string  `json:"key"`
	Old float64 `json:"old_nnpa_share"`
	New float64 `json:"new_nnpa_share"`
}

func (r *diffReport) addSignature(before, after *frontend.Placed) {
	for _, c := range interfaceChanges(before.Graph, after.Graph) {
		c.Signature = before.Key
		r.Changes = append(r.Changes, c)
	}
	r.Signatures = append(r.Signatures, signatureShares{
		Key: before.Key,
		Old: picture.Describe("", before).NNPAShare,
		New: picture.Describe("", after).NNPAShare,
	})
}
