// Command notices prints the licences and notices of all that is linked into some commands, Go's own library included.
//
// The go command says which packages are linked, so the list is exact for the system and the architecture.
// This file imports only the standard library, so that the Dockerfile can run it without the other tools' modules.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// linked is a package that somebody else wrote: its folder, and the title and the root of its component.
type linked struct{ folder, title, root string }

// listFormat has go list print a line for each such package, with tabs between the fields of linked.
var listFormat = "{{if .Standard}}{{.Dir}}\tGo " + runtime.Version() + "\t{{.Root}}" +
	"{{else if not .Module.Main}}{{.Dir}}\t{{.Module.Path}} {{.Module.Version}}\t{{.Module.Dir}}{{end}}"

// component is a module, or Go itself.
type component struct {
	root string
	// folders lie between the linked packages and the root. Each may have a licence of its own.
	folders map[string]bool
}

var (
	licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying)([.-]|$)`)
	// noticeName also matches Cephes-LICENSE, and the AUTHORS to which a copyright line points.
	noticeName = regexp.MustCompile(`(?i)(^|-)(licen[cs]e|copying|notice|patents|authors)(-\w+)?(\.txt|\.md)?$`)
)

// borrowedFolder is where gonum keeps the licences of the code that it took from others.
const borrowedFolder = "THIRD_PARTY_LICENSES"

func main() {
	system := flag.String("os", runtime.GOOS, "the system that the commands are built for")
	arch := flag.String("arch", runtime.GOARCH, "their architecture")
	flag.Parse()
	packages, err := list(*system, *arch, flag.Args())
	if err != nil {
		log.Fatal(err)
	}
	if err := printNotices(os.Stdout, packages); err != nil {
		log.Fatal(err)
	}
}

func list(system, arch string, commands []string) (packages []linked, err error) {
	command := exec.Command("go", append([]string{"list", "-deps", "-f", listFormat}, commands...)...)
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch)
	command.Stderr = os.Stderr
	text, err := command.Output()
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(text)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		packages = append(packages, linked{folder: fields[0], title: fields[1], root: fields[2]})
	}
	return packages, nil
}

// group gives other people's components, by their titles.
func group(packages []linked) map[string]component {
	components := map[string]component{}
	for _, p := range packages {
		if _, found := components[p.title]; !found {
			components[p.title] = component{root: p.root, folders: map[string]bool{p.root: true}}
		}
		for folder := p.folder; len(folder) > len(p.root); folder = filepath.Dir(folder) {
			components[p.title].folders[folder] = true
		}
	}
	return components
}

// notices gives the paths of a component's files, from its root. It refuses one that has no licence.
func (c component) notices() (paths []string, err error) {
	for folder := range c.folders {
		for _, pattern := range []string{"*", borrowedFolder + "/*"} {
			found, err := fs.Glob(os.DirFS(folder), pattern)
			if err != nil {
				return nil, err
			}
			for _, name := range found {
				if noticeName.MatchString(filepath.Base(name)) {
					paths = append(paths, filepath.Join(folder, name)[len(c.root)+1:])
				}
			}
		}
	}
	if !slices.ContainsFunc(paths, licenceName.MatchString) {
		return nil, fmt.Errorf("%s has no licence file, so the commands cannot be redistributed with it", c.root)
	}
	slices.Sort(paths)
	return paths, nil
}

func printNotices(w io.Writer, packages []linked) error {
	const lineWidth = 80
	rule := strings.Repeat("=", lineWidth)
	text := []byte("These programs contain the following works of others, under the terms that follow each name.\n")
	components := group(packages)
	for _, title := range slices.Sorted(maps.Keys(components)) {
		paths, err := components[title].notices()
		if err != nil {
			return err
		}
		text = fmt.Appendf(text, "\n%s\n%s\n%[1]s\n", rule, title)
		for _, path := range paths {
			notice, err := os.ReadFile(filepath.Join(components[title].root, path))
			if err != nil {
				return err
			}
			text = fmt.Appendf(text, "\n--- %s ---\n\n%s\n", filepath.ToSlash(path), bytes.TrimRight(notice, "\r\n"))
		}
	}
	_, err := w.Write(text)
	return err
}
