package tensorflow

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tfops"
)

const helperName = "nnrun-tensorflow"

// helper is one process of nnrun-tensorflow.
type helper struct {
	command  *exec.Cmd
	requests *gob.Encoder
	answers  *gob.Decoder
	said     lastWords
}

// lastWords keeps the line in which TensorFlow says why it aborts, or else what it printed first.
type lastWords struct{ text []byte }

func (w *lastWords) Write(text []byte) (int, error) {
	for line := range bytes.Lines(text) {
		if w.text == nil || bytes.Contains(line, []byte("Check failed")) {
			w.text = bytes.Clone(bytes.TrimSpace(line[:min(len(line), 300)]))
		}
	}
	return len(text), nil
}

func findHelper() (string, error) {
	self, _ := os.Executable() // without it, only PATH is searched
	if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), helperName)); err == nil {
		return path, nil
	}
	path, err := exec.LookPath(helperName)
	if err != nil {
		return "", fmt.Errorf("it needs TensorFlow, through the program %s, which is neither beside this one nor on PATH; "+
			"install it from the same release, and TensorFlow's C library (conda-forge: libtensorflow)", helperName)
	}
	return path, nil
}

func start(ctx context.Context) (*helper, error) {
	path, err := findHelper()
	if err != nil {
		return nil, err
	}
	h := &helper{command: exec.Command(path, "--serve")}
	h.command.Stderr, h.command.WaitDelay = &h.said, time.Second
	in, inErr := h.command.StdinPipe()
	out, outErr := h.command.StdoutPipe()
	if err := errors.Join(inErr, outErr, h.command.Start()); err != nil {
		return nil, fmt.Errorf("cannot start %s: %v", path, err) //nolint:errorlint // a missing loader is no missing file of the user's
	}
	h.requests, h.answers = gob.NewEncoder(in), gob.NewDecoder(out)
	greeting, err := h.exchange(ctx, nil)
	if err == nil && greeting.Error != "" {
		_, err = h.stop(), errors.New(greeting.Error)
	}
	return h, err
}

// exchange sends a request, if there is one, and waits for a response. After an error the helper is gone.
func (h *helper) exchange(ctx context.Context, r *tfops.Request) (response tfops.Response, err error) {
	disarm := context.AfterFunc(ctx, func() { _ = h.command.Process.Kill() })
	if r != nil {
		err = h.requests.Encode(r)
	}
	if err == nil {
		err = h.answers.Decode(&response)
	}
	if !disarm() {
		_, err = h.stop(), context.Cause(ctx)
	} else if err != nil {
		err = h.stop()
		err = fmt.Errorf("TensorFlow's helper died (%w), having said %q; the next run starts another", err, h.said.text)
	}
	return response, err
}

// stop says how the process ended.
func (h *helper) stop() error {
	_ = h.command.Process.Kill() // it may have ended already
	return errors.New(fmt.Sprint(h.command.Wait()))
}
