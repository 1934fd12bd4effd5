package tf2nnpkg

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/npy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/internal/version"
)

// Provenance says what made a package: the Compiler's version, the Sources, and the Options that shaped it.
type Provenance = record.Provenance

// Source is a file that the compiler read, with its SHA-256.
type Source = record.Source

// mostListedFiles keeps a folder of calibration images from filling the package with digests.
const mostListedFiles = 16

// reading gathers the digests of what a compile reads.
type reading struct {
	model files.Digests
	// info is "" unless an .info file was read.
	info string
	// streams has the calibration files that cannot be read again, by path.
	streams map[string]hash.Hash
}

// tap digests a pipe as it is read. A regular file is left as it is, since that loads faster.
func (r *reading) tap(path string, file fs.File) io.Reader {
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() {
		return file
	}
	if r.streams == nil {
		r.streams = map[string]hash.Hash{}
	}
	r.streams[path] = sha256.New()
	return io.TeeReader(file, r.streams[path])
}

// recordProvenance does not wait for the digests of the model's files. They are needed last, as the package ends.
func (t *translation) recordProvenance(options map[string]any) error {
	provenance := &Provenance{Compiler: version.OfCommit(), Options: options}
	names := t.read.model.Names()
	pending := strings.Repeat("0", hex.EncodedLen(sha256.Size))
	for _, name := range names {
		provenance.Sources = append(provenance.Sources, Source{Role: record.ModelSource, File: name, SHA256: pending})
	}
	if t.read.info != "" {
		provenance.Sources = append(provenance.Sources, Source{Role: record.InfoSource, SHA256: t.read.info})
	}
	for _, each := range t.all() {
		digests, err := each.calibrationDigests()
		if err != nil {
			return err
		}
		provenance.Sources = append(provenance.Sources, calibrationSources(digests)...)
	}

	t.placed.Provenance = provenance
	t.placed.AwaitDigests = func() error {
		for i, name := range names {
			digest, err := t.read.model.Wait(name)
			if err != nil {
				return t.blame(fault.Errorf(ErrOption, "%s: %w", name, err))
			}
			provenance.Sources[i].SHA256 = digest
		}
		return nil
	}
	return nil
}

// calibrationDigests are in the order of the inputs. A tensor in memory counts as the .npy file that would hold it.
func (t *translation) calibrationDigests() (digests []string, err error) {
	for _, array := range slices.Concat(t.Calibrate.Batches...) {
		digests = append(digests, files.SHA256(npy.Encode(array)))
	}
	for _, path := range t.calibrationFiles() {
		digest, err := t.digestOfData(path)
		if err != nil {
			return nil, fault.Errorf(ErrOption, "%s: %w", path, err)
		}
		digests = append(digests, digest)
	}
	return digests, nil
}

func (j job) digestOfData(path string) (string, error) {
	if stream := j.read.streams[path]; stream != nil {
		return hex.EncodeToString(stream.Sum(nil)), nil
	}
	file, err := j.openFile(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return files.DigestOf(file)
}

func calibrationSources(digests []string) (sources []Source) {
	if len(digests) > mostListedFiles {
		lines := strings.Join(digests, "\n") + "\n"
		return []Source{{Role: record.CalibrationSource, Count: len(digests), SHA256: files.SHA256([]byte(lines))}}
	}
	for _, digest := range digests {
		sources = append(sources, Source{Role: record.CalibrationSource, SHA256: digest})
	}
	return sources
}
