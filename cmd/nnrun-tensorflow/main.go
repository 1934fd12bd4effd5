// Command nnrun-tensorflow runs ops on TensorFlow's C library for nnrun, which starts it. See docs/fallback.md.
package main

import (
	"encoding/gob"
	"fmt"
	"io"
	"os"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tfops"
)

func main() {
	run, version, err := load()
	switch {
	case len(os.Args) == 2 && os.Args[1] == "--serve":
		serve(os.Stdin, os.Stdout, run, err)
	case err != nil:
		fmt.Fprintln(os.Stderr, "nnrun-tensorflow:", err)
		os.Exit(1)
	default:
		fmt.Printf("TensorFlow %s is ready. nnrun starts this program when a package needs it.\n", version)
	}
}

// serve answers requests until the pipe closes.
func serve(in io.Reader, out io.Writer, run func(*tfops.Request) tfops.Response, unavailable error) {
	requests, answers := gob.NewDecoder(in), gob.NewEncoder(out)
	var response tfops.Response
	if unavailable != nil {
		response.Error = unavailable.Error()
	}
	for answers.Encode(response) == nil && unavailable == nil {
		var request tfops.Request
		if requests.Decode(&request) != nil {
			return
		}
		response = run(&request)
	}
}
