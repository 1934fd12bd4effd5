package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"time"

	"github.com/goreleaser/nfpm/v2"
	"github.com/goreleaser/nfpm/v2/files"
)

// debianCopyright points to the system's copy of the licence, as Debian's policy asks.
const debianCopyright = `tf2nnpkg is from https://github.com/tf2nnpkg/tf2nnpkg

Copyright (C) %d The tf2nnpkg project

It is licensed under the Apache License, Version 2.0, whose text is in
/usr/share/common-licenses/Apache-2.0.

The programs contain Go's standard library and other Go modules. Their
copyright notices and licences are in /usr/%s.
`

const debianChangelog = `tf2nnpkg (%s) unstable; urgency=medium

  * See /usr/%s/CHANGELOG.md for the changes.

 -- %s  %s
`

const lintianOverrides = `# Go links statically, so that the programs run on any Linux.
tf2nnpkg: statically-linked-binary
`

// addDebianFiles adds what Debian's policy asks of every package. The files are made in a folder.
func addDebianFiles(info *nfpm.Info, folder string) error {
	now := time.Now().UTC()
	entry := fmt.Appendf(nil, debianChangelog, info.Version, docFolder, info.Maintainer, now.Format(time.RFC1123Z))
	changelog, err := compress(entry)
	if err != nil {
		return err
	}
	for name, data := range map[string][]byte{
		docFolder + "/copyright":           fmt.Appendf(nil, debianCopyright, now.Year(), noticesPath),
		docFolder + "/changelog.gz":        changelog,
		"share/lintian/overrides/tf2nnpkg": []byte(lintianOverrides),
	} {
		source := filepath.Join(folder, name)
		if err := write(source, data); err != nil {
			return err
		}
		info.Contents = append(info.Contents, &files.Content{Source: source, Destination: path.Join("/usr", name)})
	}
	// nnrun-tensorflow loads TensorFlow's library through the C library.
	info.Depends = []string{"libc6"}
	return nil
}

// compress is gzip -9n, which Debian's policy asks for.
func compress(data []byte) ([]byte, error) {
	var compressed bytes.Buffer
	writer, err := gzip.NewWriterLevel(&compressed, gzip.BestCompression)
	if err != nil {
		return nil, err
	}
	_, err = writer.Write(data)
	err = errors.Join(err, writer.Close())
	return compressed.Bytes(), err
}
