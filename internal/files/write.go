package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Output is a file to write, and the function that gives its contents.
type Output struct {
	Path string
	Fill func(io.Writer) error
}

// Bytes is the Output that holds data.
func Bytes(path string, data []byte) Output {
	fill := func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
	return Output{Path: path, Fill: fill}
}

// Write writes a file that the user named, as WriteAll does, but follows a link to it.
func Write(path string, data []byte) error { return WriteFrom(path, Bytes(path, data).Fill) }

// WriteFrom is Write for contents that are made while they are written.
func WriteFrom(path string, fill func(io.Writer) error) error {
	info, err := os.Lstat(path)
	if err == nil && info.Mode()&fs.ModeSymlink != 0 && !IsStream(path) {
		path = Resolve(path)
	}
	return WriteAll(Output{Path: path, Fill: fill})
}

// WriteAll writes each file whole or not at all, and replaces none until all are on the disk. An earlier file's mode
// is kept, and a link to a file is replaced. A pipe, a device or standard output cannot be replaced, and is written to.
// An error names the file.
func WriteAll(outputs ...Output) error {
	replacements := map[string]*replacement{}
	for _, output := range outputs {
		if IsStream(output.Path) {
			continue
		}
		next, err := stage(output)
		if err != nil {
			return CannotWrite(output.Path, err)
		}
		defer next.discard()
		replacements[output.Path] = next
	}
	folders := map[string]bool{}
	for _, output := range outputs {
		var err error
		if next := replacements[output.Path]; next != nil {
			err = Uninterrupted(next.commit)
			folders[filepath.Dir(output.Path)] = true
		} else {
			err = writeStream(output)
		}
		if err != nil {
			return CannotWrite(output.Path, err)
		}
	}
	for folder := range folders {
		SyncFolder(folder)
	}
	return nil
}

// stage puts an output's contents on the disk, beside the file that they will replace.
func stage(output Output) (*replacement, error) {
	if err := checkReplaceable(output.Path); err != nil {
		return nil, err
	}
	next, err := newReplacement(output.Path)
	if err != nil {
		return nil, err
	}
	if err := next.fill(output.Fill); err != nil {
		next.discard()
		return nil, err
	}
	return next, nil
}

// checkReplaceable refuses a folder, and a write-protected file, which a rename would replace all the same.
func checkReplaceable(path string) error {
	info, err := os.Lstat(path)
	if err != nil || info.Mode()&fs.ModeSymlink != 0 {
		return nil //nolint:nilerr // there is no file to lose, and creating one will say what is wrong
	}
	if info.IsDir() {
		return errors.New("a folder of that name is in the way")
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

// IsStream reports whether path is a pipe, a device or a standard stream, which is written to and not replaced.
func IsStream(path string) bool {
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		return false
	}
	return !info.Mode().IsRegular() || standardStream(path) != nil
}

// standardStream gives standard output or standard error if path leads to it, as /dev/stdout does.
func standardStream(path string) *os.File {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		streamInfo, err := stream.Stat()
		if err == nil && os.SameFile(info, streamInfo) {
			return stream
		}
	}
	return nil
}

func writeStream(output Output) error {
	// Opening it again would lose its position, where the shell has sent it to a file.
	if stream := standardStream(output.Path); stream != nil {
		return output.Fill(stream)
	}
	stream, err := os.OpenFile(output.Path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer stream.Close()
	return output.Fill(stream)
}

// SyncFolder makes the renames in a folder outlast a loss of power. Not every system can, and the files are whole
// either way, so a failure is no error.
func SyncFolder(path string) {
	folder, err := os.Open(path)
	if err != nil {
		return
	}
	defer folder.Close()
	_ = folder.Sync()
}

// CannotWrite words a failure to write path, without the names of temporary files.
// It is never fs.ErrNotExist, which stands for a missing input.
func CannotWrite(path string, err error) error {
	err = Cause(err)
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot write %s: its folder does not exist", path)
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
