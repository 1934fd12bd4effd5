package main

import (
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
)

// pipeCopies keeps what pipes gave, since each side reads the inputs and a pipe can be read only once.
type pipeCopies struct {
	// folder is "" until there is a copy.
	folder string
}

// replace gives the words of -i, with a copy in place of each pipe.
func (p *pipeCopies) replace(words []string) (replaced []string, _ error) {
	for i, word := range words {
		paths := filesNamedBy([]string{word})
		path := paths[len(paths)-1]
		if files.IsStream(path) {
			copied, err := p.copy(path, i)
			if err != nil {
				return nil, err
			}
			word = strings.TrimSuffix(word, path) + copied
		}
		replaced = append(replaced, word)
	}
	return replaced, nil
}

func (p *pipeCopies) copy(path string, number int) (copied string, err error) {
	if p.folder == "" {
		p.folder, err = os.MkdirTemp("", "nnrun-diff-")
	}
	if err != nil {
		return "", err
	}
	copied = filepath.Join(p.folder, strconv.Itoa(number)+"-"+filepath.Base(path)) // the extension tells the kind
	return copied, withFile(path, func(pipe io.Reader) error {
		contents, err := files.LoadReader(pipe, limits.TensorBytes, anyStart)
		if err != nil {
			return err
		}
		defer contents.Close()
		return files.Write(copied, contents.Data)
	})
}

func anyStart([]byte) error { return nil }

func (p *pipeCopies) remove() {
	_ = os.RemoveAll(p.folder) // what is left is in the system's temporary folder
}
