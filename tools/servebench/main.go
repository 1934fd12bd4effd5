// Command servebench times `nnrun serve` on a package with one float32 input of an open batch size: with and without
// batching, beside the engine alone. Each client sends one row, and waits for the answer before it sends the next.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	nnrun    = flag.String("nnrun", "../bin/nnrun", "the command")
	device   = flag.String("device", "cpu", "its device")
	threads  = flag.Int("threads", runtime.NumCPU(), "the engine's threads; with fewer than the cores, the clients and HTTP get the rest")
	clients  = flag.Int("clients", 64, "the connections")
	duration = flag.Duration("duration", 5*time.Second, "the length of each measurement")
	rounds   = flag.Int("rounds", 3, "the measurements of each kind, which take turns")
	delay    = flag.String("batch-delay", "1ms", "the server's --batch-delay, when it batches")
	useJSON  = flag.Bool("json", false, "send the numbers as JSON, and not as binary tensors")
)

type input struct {
	Name  string
	Shape []int
}

// withRows gives the input with a batch size.
func (in input) withRows(rows int) input {
	in.Shape = slices.Clone(in.Shape)
	in.Shape[slices.Index(in.Shape, -1)] = rows
	return in
}

func main() {
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: servebench [flags] PACKAGE")
	}
	if err := run(flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

func ask(answer any, args ...string) error {
	command := exec.Command(*nnrun, append(args, "--json")...)
	command.Stderr = os.Stderr
	text, err := command.Output()
	if err != nil {
		return err
	}
	return json.Unmarshal(text, answer)
}

func run(pkg string) error {
	var model struct{ Inputs []input }
	if err := ask(&model, "inspect", pkg); err != nil {
		return err
	}
	if len(model.Inputs) != 1 || !slices.Contains(model.Inputs[0].Shape, -1) {
		return fmt.Errorf("%s must have one input, with an open size", pkg)
	}
	in := model.Inputs[0]
	for _, rows := range []int{1, *clients} {
		var report struct {
			Latency struct{ Median float64 } `json:"latency_ms"`
		}
		shape := in.Name + "=" + strings.ReplaceAll(fmt.Sprint(in.withRows(rows).Shape), " ", ",")
		if err := ask(&report, pkg, "--quiet", "--device", *device, "--threads", strconv.Itoa(*threads), "--shape", shape, "--warmup", "20", "--runs", "200"); err != nil {
			return err
		}
		fmt.Printf("engine alone, batch of %-3d %8.0f rows/s, %.3f ms a run\n", rows, 1000*float64(rows)/report.Latency.Median, report.Latency.Median)
	}
	for range *rounds {
		var rates []float64
		for _, flags := range [][]string{{"--max-batch", "1"}, {"--batch-delay", *delay}} {
			times, err := measure(pkg, in.withRows(1), flags)
			if err != nil {
				return err
			}
			slices.Sort(times)
			rates = append(rates, float64(len(times))/duration.Seconds())
			fmt.Printf("%-26s %8.0f requests/s, median %.1f ms, p99 %.1f ms\n", strings.Join(flags, " "), rates[len(rates)-1],
				1000*times[len(times)/2].Seconds(), 1000*times[len(times)*99/100].Seconds())
		}
		fmt.Printf("batching gives %.2f times the throughput\n", rates[1]/rates[0])
	}
	return nil
}

// measure starts a server, and gives the time of each request.
func measure(pkg string, in input, flags []string) ([]time.Duration, error) {
	server := exec.Command(*nnrun, append([]string{"serve", "m=" + pkg, "--listen", "0", "--device", *device, "--threads", strconv.Itoa(*threads)}, flags...)...)
	messages, err := server.StderrPipe()
	if err = errors.Join(err, server.Start()); err != nil {
		return nil, err
	}
	defer func() { _, _ = server.Process.Signal(os.Interrupt), server.Wait() }()
	var address string
	for lines := bufio.NewScanner(messages); lines.Scan(); {
		if rest, ok := strings.CutPrefix(lines.Text(), "listening on http://"); ok {
			address = rest
		} else if lines.Text() == "ready" {
			return load(address, in)
		}
	}
	return nil, errors.New("the server did not become ready")
}
