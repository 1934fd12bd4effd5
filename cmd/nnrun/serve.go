package main

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/listen"
	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/serving"
	"github.com/tf2nnpkg/tf2nnpkg/serve"
)

type serveFlags struct {
	systemFlags
	server                   serve.Config
	addresses                []string
	resolved                 []*net.TCPAddr
	certificateFile, keyFile string
	tokenFile                string
	maxBody, byteOrder       string
	drainDelay               time.Duration
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use:   "serve [NAME=]PACKAGE...",
		Short: "Serve packages over the Open Inference Protocol and TensorFlow Serving's API",
		Example: `  nnrun serve inception_v3
  nnrun serve fraud=ccf_lstm inception_v3 --listen :8501 --batch-delay 1ms --token-file token.txt`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return f.run(args) },
	}
	f.add(command, infer.Auto)
	f.addAccuracyCheck()
	set := command.Flags()
	set.StringArrayVar(&f.addresses, "listen", []string{"127.0.0.1:8501"},
		"the `ADDRESS` for HTTP and gRPC; a bare port is on loopback, and :PORT on every interface")
	set.StringVar(&f.certificateFile, "tls-cert", "", "serve TLS with the certificate in this PEM `FILE`")
	set.StringVar(&f.keyFile, "tls-key", "", "the PEM `FILE` of its key")
	set.StringVar(&f.tokenFile, "token-file", "",
		"ask for the bearer token in `FILE` (default: NNRUN_TOKEN, if that is set)")
	set.BoolVar(&f.server.NoToken, "no-token", false,
		"serve anyone, as NNRUN_NO_TOKEN=1 does; without it, a token is needed beyond loopback")
	set.StringVar(&f.server.SignatureName, "signature-name", serving.SignatureName,
		"the signature that TensorFlow Serving's clients ask for")
	set.StringVar(&f.byteOrder, "tensor-byte-order", "little",
		"the `ORDER` of raw tensor bytes, both ways: little, or big as Python's clients on IBM Z send them")
	set.IntVar(&f.server.MaxBatch, "max-batch", serving.MaxBatch,
		"the most rows that requests are joined to; 1 turns batching off")
	set.DurationVar(&f.server.BatchDelay, "batch-delay", 0,
		"how long a request may wait for others; with 0, only those that are queued anyway are joined")
	set.IntVar(&f.server.Workers, "workers", 0, "the runs of one model at a time (default: the threads)")
	set.IntVar(&f.server.Queue, "queue", serving.Queue,
		"the most requests of one model that are admitted at a time; more get 429")
	set.StringVar(&f.maxBody, "max-body", "64MiB", "the largest body, and the largest tensor in it")
	set.DurationVar(&f.server.RequestTimeout, "request-timeout", serving.RequestTimeout,
		"the deadline of a request that brings no shorter one")
	set.DurationVar(&f.server.ReloadInterval, "reload-interval", time.Second,
		"how often to look for a changed package; 0 never does")
	set.DurationVar(&f.drainDelay, "drain-delay", 0,
		"how long to go on accepting after SIGTERM, while a load balancer notices")
	return command
}

// nameAndPath reads PACKAGE or NAME=PACKAGE. A file that exists is taken whole, even if its name has an equals sign.
func nameAndPath(arg string) (name, path string) {
	name, path, isNamed := strings.Cut(arg, "=")
	_, err := os.Stat(arg)
	if isNamed && err != nil {
		return name, path
	}
	absolute, _ := filepath.Abs(arg)
	name = filepath.Base(absolute)
	if slices.Contains([]string{".zip", ".circle", ".tflite"}, extension(name)) {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	return name, arg
}

func modelsOf(args []string) (map[string]string, error) {
	models := map[string]string{}
	for _, arg := range args {
		name, path := nameAndPath(arg)
		if path == "" {
			return nil, cli.Usage("%q names no package; write PACKAGE or NAME=PACKAGE", arg)
		}
		if !serving.IsModelName(name) || models[name] != "" {
			return nil, cli.Usage("%q is taken, or cannot be the name of a model; give one as NAME=%s", name, path)
		}
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("%s: %w", path, files.Cause(err))
		}
		if frontend.NeedsCompiling(path) {
			return nil, fmt.Errorf("%s is not compiled; make a package with `tf2nnpkg %s -o .`, and serve that",
				path, path)
		}
		models[name] = path
	}
	return models, nil
}

func (f *serveFlags) checkNumbers() error {
	c := &f.server
	countsFit := 1 <= c.MaxBatch && c.MaxBatch <= serving.LargestBatch &&
		1 <= c.Queue && c.Queue <= serving.LongestQueue &&
		0 <= c.Workers && c.Workers <= serving.MostWorkers
	if !countsFit {
		return cli.Usage("--max-batch must be from 1 to %d, --queue from 1 to %d, and --workers from 1 to %d",
			serving.LargestBatch, serving.LongestQueue, serving.MostWorkers)
	}
	if c.RequestTimeout <= 0 || min(c.BatchDelay, c.ReloadInterval, f.drainDelay) < 0 {
		return cli.Usage("--request-timeout must be positive, and no other time negative")
	}
	return nil
}

// resolve checks the flags, and completes the server's Config.
func (f *serveFlags) resolve(args []string) (err error) {
	if err := f.checkNumbers(); err != nil {
		return err
	}
	if f.byteOrder != "little" && f.byteOrder != "big" {
		return cli.Usage("--tensor-byte-order is %q, and must be little or big", f.byteOrder)
	}
	f.server.BigEndian = f.byteOrder == "big"
	f.server.MaxBody, err = parseSize("max-body", f.maxBody)
	if err != nil {
		return err
	}
	if err := f.resolveGuards(); err != nil {
		return err
	}
	f.server.Version = f.command.Root().Version
	f.server.Logger = slog.New(serverLog{&f.systemFlags})
	f.server.ErrorText = f.withFlags
	f.server.Models, err = modelsOf(args)
	return err
}

func (f *serveFlags) listen(address *net.TCPAddr) (*net.TCPListener, error) {
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; give another address with --listen", err)
	}
	scheme := "https"
	if f.keyFile == "" {
		scheme = "http"
	}
	f.say("listening on %s://%s", scheme, listener.Addr().String())
	return listener, nil
}

// certificate gives nil if TLS was not asked for.
func (f *serveFlags) certificate() (*tls.Certificate, error) {
	if f.certificateFile == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(f.certificateFile, f.keyFile)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert %s and --tls-key %s: %w", f.certificateFile, f.keyFile, err)
	}
	return &pair, nil
}

func (f *serveFlags) run(args []string) error {
	if err := f.resolve(args); err != nil {
		return err
	}
	return f.with(f.serve)
}

func (f *serveFlags) serve(system *infer.System) error {
	server, err := serve.New(system, f.server)
	if err != nil {
		return err
	}
	options := listen.Options{
		RequestTimeout: f.server.RequestTimeout,
		DrainDelay:     f.drainDelay,
		OnReady: func() {
			cli.AllowDrain() // until now, a signal did not wait for a model that was loading
			f.say("ready")
		},
		OnDrain: func() { f.say("stopping: no longer ready, and finishing the requests in flight") },
	}
	for _, address := range f.resolved {
		listener, err := f.listen(address)
		if err != nil {
			return err
		}
		defer listener.Close()
		options.Listeners = append(options.Listeners, listener)
	}
	f.sayDevice(system)
	options.Certificate, err = f.certificate()
	if err != nil {
		return err
	}
	return listen.Serve(f.command.Context(), server, options)
}
