package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/goreleaser/nfpm/v2"
	_ "github.com/goreleaser/nfpm/v2/deb" // each registers its format
	"github.com/goreleaser/nfpm/v2/files"
	_ "github.com/goreleaser/nfpm/v2/rpm"
)

// description has a line that sums the package up, and then a paragraph.
const description = `compiler and runtime for TensorFlow models on IBM Z
tf2nnpkg compiles TensorFlow, Keras and TensorFlow Lite models into
nnpackages. nnrun runs and serves them on the CPU, on IBM's accelerator
NNPA, or on an emulation of it.`

// pack gives what is staged as one file.
func (r *release) pack(format, arch string) ([]byte, error) {
	var data bytes.Buffer
	var err error
	staged := os.DirFS(r.staging)
	switch format {
	case "zip":
		archive := zip.NewWriter(&data)
		err = errors.Join(archive.AddFS(staged), archive.Close())
	case "tar.gz":
		compressed := gzip.NewWriter(&data)
		archive := tar.NewWriter(compressed)
		err = errors.Join(archive.AddFS(staged), archive.Close(), compressed.Close())
	default:
		err = r.linuxPackage(&data, format, arch)
	}
	return data.Bytes(), err
}

func (r *release) linuxPackage(data *bytes.Buffer, format, arch string) error {
	packager, err := nfpm.Get(format)
	if err != nil {
		return err
	}
	info := &nfpm.Info{
		Name:        "tf2nnpkg",
		Arch:        arch,
		Version:     r.version,
		Section:     "science",
		License:     "Apache-2.0",
		Maintainer:  r.maintainer,
		Homepage:    "https://github.com/tf2nnpkg/tf2nnpkg",
		Description: description,
	}
	err = fs.WalkDir(os.DirFS(r.staging), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file := &files.Content{Source: filepath.Join(r.staging, name), Destination: path.Join("/usr", name)}
		info.Contents = append(info.Contents, file)
		return nil
	})
	if err != nil {
		return err
	}
	if format == "deb" {
		folder, err := os.MkdirTemp("", "debian")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		if err := addDebianFiles(info, folder); err != nil {
			return err
		}
	}
	return packager.Package(nfpm.WithDefaults(info), data)
}
