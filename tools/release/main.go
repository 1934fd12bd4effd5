// Command release builds the archives and the packages of a release, with their checksums.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

var commands = []string{"tf2nnpkg", "nnrun"}

const allPlatforms = "linux/amd64 linux/arm64 linux/s390x darwin/amd64 darwin/arm64 windows/amd64"

// formats are those that each system gets.
var formats = map[string][]string{
	"linux":   {"tar.gz", "deb", "rpm"},
	"darwin":  {"tar.gz"},
	"windows": {"zip"},
}

// completionPaths say where, under /usr/share, each shell's script for a command goes.
var completionPaths = map[string]string{
	"bash":       "bash-completion/completions/%s",
	"zsh":        "zsh/vendor-completions/_%s",
	"fish":       "fish/vendor_completions.d/%s.fish",
	"powershell": "doc/tf2nnpkg/%s.ps1",
}

const (
	docFolder   = "share/doc/tf2nnpkg"
	noticesPath = docFolder + "/THIRD_PARTY_NOTICES"

	defaultMaintainer = "The tf2nnpkg project <tf2nnpkg@users.noreply.github.com>"
)

type release struct{ root, out, version, maintainer, staging string }

func main() {
	var r release
	flag.StringVar(&r.root, "root", "..", "the repository")
	flag.StringVar(&r.out, "out", "../dist", "the folder to write to")
	flag.StringVar(&r.version, "version", "0.0.0", "the release's version")
	flag.StringVar(&r.maintainer, "maintainer", defaultMaintainer, "who answers for the .deb and the .rpm")
	platforms := flag.String("platforms", allPlatforms, "what to build for")
	flag.Parse()
	r.version = strings.TrimPrefix(r.version, "v")
	if err := r.build(strings.Fields(*platforms)); err != nil {
		log.Fatal(err)
	}
}

// goCommand runs the go command in the repository, and gives what it printed.
func (r *release) goCommand(env []string, verb string, args ...string) ([]byte, error) {
	link := "-ldflags=-s -w -X github.com/tf2nnpkg/tf2nnpkg/internal/version.release=" + r.version
	command := exec.Command("go", append([]string{verb, "-trimpath", link}, args...)...)
	command.Dir = r.root
	command.Env = slices.Concat(os.Environ(), []string{"CGO_ENABLED=0"}, env)
	command.Stderr = os.Stderr
	return command.Output()
}

func write(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}

// stageShared lays out what all platforms have, as it lies under /usr.
func (r *release) stageShared() error {
	share := filepath.Join(r.staging, "share")
	doc := filepath.Join(r.staging, docFolder)
	if err := os.CopyFS(filepath.Join(doc, "docs"), os.DirFS(filepath.Join(r.root, "docs"))); err != nil {
		return err
	}
	for _, name := range []string{"README.md", "CHANGELOG.md", "LICENSE"} {
		text, err := os.ReadFile(filepath.Join(r.root, name))
		if err != nil {
			return err
		}
		if err := write(filepath.Join(doc, name), text); err != nil {
			return err
		}
	}
	for _, name := range commands {
		if err := r.stageHelp(share, name); err != nil {
			return err
		}
	}
	return compressPages(filepath.Join(share, "man/man1"))
}

// compressPages replaces each manual page by a compressed one, as Linux distributions ship them.
func compressPages(folder string) error {
	pages, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, page := range pages {
		path := filepath.Join(folder, page.Name())
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		compressed, err := compress(text)
		if err != nil {
			return err
		}
		if err := errors.Join(write(path+".gz", compressed), os.Remove(path)); err != nil {
			return err
		}
	}
	return nil
}

// stageHelp has a command write its own manual pages and completion scripts.
func (r *release) stageHelp(share, name string) error {
	pages := filepath.Join(share, "man/man1")
	if err := os.MkdirAll(pages, 0o755); err != nil {
		return err
	}
	if _, err := r.goCommand(nil, "run", "-tags=manual", "./cmd/"+name, "man", pages); err != nil {
		return err
	}
	for shell, path := range completionPaths {
		script, err := r.goCommand(nil, "run", "-tags=manual", "./cmd/"+name, "completion", shell)
		if err != nil {
			return err
		}
		if err := write(filepath.Join(share, fmt.Sprintf(path, name)), script); err != nil {
			return err
		}
	}
	return nil
}

func (r *release) build(platforms []string) error {
	staging, err := os.MkdirTemp("", "release")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	r.staging = staging
	if err := r.stageShared(); err != nil {
		return err
	}
	var sums []byte
	for _, platform := range platforms {
		system, arch, _ := strings.Cut(platform, "/")
		if err := r.stageCommands(system, arch); err != nil {
			return err
		}
		for _, format := range formats[system] {
			name := fmt.Sprintf("tf2nnpkg_%s_%s_%s.%s", r.version, system, arch, format)
			data, err := r.pack(format, arch)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			if err := write(filepath.Join(r.out, name), data); err != nil {
				return err
			}
			sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), name)
			fmt.Println(name)
		}
	}
	return write(filepath.Join(r.out, "SHA256SUMS"), sums)
}

// stageCommands builds the commands for one platform, with their notices, in place of those for the one before.
func (r *release) stageCommands(system, arch string) error {
	bin := filepath.Join(r.staging, "bin")
	if err := os.RemoveAll(bin); err != nil {
		return err
	}
	_, err := r.goCommand([]string{"GOOS=" + system, "GOARCH=" + arch}, "build", "-o", bin+"/", "./cmd/...")
	if err != nil {
		return err
	}
	notices, err := r.goCommand(nil, "run", "tools/notices/main.go", "-os", system, "-arch", arch, "./cmd/...")
	if err != nil {
		return err
	}
	return write(filepath.Join(r.staging, noticesPath), notices)
}
