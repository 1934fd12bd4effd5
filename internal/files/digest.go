package files

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"io/fs"
	"maps"
	"slices"
	"sync"
)

// Digest is the SHA-256 of a file, which may still be under way.
type Digest struct {
	done chan struct{}
	sum  string
	err  error
}

// Wait gives the digest in hexadecimal.
func (d *Digest) Wait() (string, error) {
	<-d.done
	return d.sum, d.err
}

func startDigest(fill func(hash.Hash) error) *Digest {
	d := &Digest{done: make(chan struct{})}
	go func() {
		defer close(d.done)
		sum := sha256.New()
		d.err = fill(sum)
		d.sum = hex.EncodeToString(sum.Sum(nil))
	}()
	return d
}

// SHA256 gives the digest of some bytes in hexadecimal.
func SHA256(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// DigestOf digests an open file to its end.
func DigestOf(file io.Reader) (string, error) {
	return startDigest(func(sum hash.Hash) error { return copyAll(sum, file) }).Wait()
}

func copyAll(to io.Writer, file io.Reader) error {
	// The wrapper hides a file's own WriteTo, whose buffer is small.
	_, err := io.CopyBuffer(to, struct{ io.Reader }{file}, make([]byte, pieceBytes))
	return Cause(err)
}

// Digests gathers those of the files of a model, while the caller goes on with its work. A nil one gathers nothing.
type Digests struct {
	mutex  sync.Mutex
	byName map[string]*Digest
}

// add starts on a file, unless it is known.
func (d *Digests) add(name string, start func() *Digest) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.byName == nil {
		d.byName = map[string]*Digest{}
	}
	if d.byName[name] == nil {
		d.byName[name] = start()
	}
}

// AddWhole digests a model that is one file, and gives it the name "". The contents' Close waits for that.
func (d *Digests) AddWhole(contents *Contents) {
	if d == nil {
		return
	}
	d.add("", func() *Digest {
		contents.digest = startDigest(func(sum hash.Hash) error {
			// The collector cannot stop a goroutine within one long call of the hash's assembly.
			for piece := range slices.Chunk(contents.Data, pieceBytes) {
				sum.Write(piece)
			}
			return nil
		})
		return contents.digest
	})
}

// Names lists the files so far, sorted.
func (d *Digests) Names() []string {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return slices.Sorted(maps.Keys(d.byName))
}

// Wait gives the digest of one of the Names.
func (d *Digests) Wait(name string) (string, error) {
	d.mutex.Lock()
	digest := d.byName[name]
	d.mutex.Unlock()
	return digest.Wait()
}

// Watch gives the same folder, and digests the whole of each file that is opened through it.
func (d *Digests) Watch(folder fs.FS) fs.FS {
	if d == nil {
		return folder
	}
	return watched{folder: folder, digests: d}
}

type watched struct {
	folder  fs.FS
	digests *Digests
}

func (w watched) Open(name string) (fs.File, error) {
	file, err := w.folder.Open(name)
	if err != nil {
		return nil, err
	}
	opened, err := file.Stat()
	if err == nil && opened.Mode().IsRegular() {
		w.digests.add(name, func() *Digest {
			return startDigest(func(sum hash.Hash) error { return w.readAgain(sum, name, opened) })
		})
	}
	return file, nil
}

// readAgain reads a file on its own, since its first reader may skip some parts, such as an optimiser's state.
func (w watched) readAgain(to io.Writer, name string, opened fs.FileInfo) error {
	file, err := w.folder.Open(name)
	if err != nil {
		return Cause(err)
	}
	defer file.Close()
	if err := copyAll(to, file); err != nil {
		return err
	}
	if hasChanged(file, opened) {
		return errChanged
	}
	return nil
}

// These methods keep a look at a file from counting as a read, and let links be seen.

func (w watched) Stat(name string) (fs.FileInfo, error)  { return fs.Stat(w.folder, name) }
func (w watched) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(w.folder, name) }
func (w watched) ReadLink(name string) (string, error)   { return fs.ReadLink(w.folder, name) }
