package packtest

import (
	"fmt"
	"io/fs"
)

// PathsOf gives the files of a signature's test. The default, which is number 0, has ONE's.
func PathsOf(signature int) (input, expected string) {
	if signature == 0 {
		return InputPath, ExpectedPath
	}
	return fmt.Sprintf("%s/input.%d.h5", Folder, signature), fmt.Sprintf("%s/expected.%d.h5", Folder, signature)
}

// FurtherPaths lists the files of the tests that a package has for other signatures than its default.
func FurtherPaths(pkg fs.FS) (paths []string) {
	for _, pattern := range []string{"/input.[1-9]*.h5", "/expected.[1-9]*.h5"} {
		found, _ := fs.Glob(pkg, Folder+pattern) // only a bad pattern is an error
		paths = append(paths, found...)
	}
	return paths
}
