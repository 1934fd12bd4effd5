package main

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

const warmUp = 250 * time.Millisecond

// request spells one whole request, so that sending it costs the machine next to nothing.
func request(in input, random *rand.Rand) []byte {
	count := 1
	for _, size := range in.Shape {
		count *= size
	}
	values := make([]float32, count)
	for i := range values {
		values[i] = random.Float32()
	}
	tensor := map[string]any{"name": in.Name, "shape": in.Shape, "datatype": "FP32"}
	var data []byte
	if *useJSON {
		tensor["data"] = values
	} else {
		tensor["parameters"] = map[string]int{"binary_data_size": 4 * count}
		data, _ = binary.Append(nil, binary.LittleEndian, values)
	}
	text, _ := json.Marshal(map[string]any{"inputs": []any{tensor}})
	return fmt.Appendf(nil, "POST /v2/models/m/infer HTTP/1.1\r\nHost: localhost\r\nInference-Header-Content-Length: %d\r\nContent-Length: %d\r\n\r\n%s%s",
		len(text), len(text)+len(data), text, data)
}

func client(address string, request []byte, from time.Time) (times []time.Duration, err error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	for reader, start := bufio.NewReader(conn), time.Now(); start.Before(from.Add(*duration)); start = time.Now() {
		if _, err := conn.Write(request); err != nil {
			return nil, err
		}
		response, err := http.ReadResponse(reader, nil)
		if err != nil {
			return nil, err
		}
		if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
			return nil, errors.Join(err, errors.New(response.Status))
		}
		if start.After(from) {
			times = append(times, time.Since(start))
		}
	}
	return times, nil
}

func load(address string, in input) ([]time.Duration, error) {
	var running sync.WaitGroup
	times, failures, from := make([][]time.Duration, *clients), make([]error, *clients), time.Now().Add(warmUp)
	for i := range times {
		running.Go(func() {
			times[i], failures[i] = client(address, request(in, rand.New(rand.NewPCG(0, uint64(i)))), from)
		})
	}
	running.Wait()
	return slices.Concat(times...), errors.Join(failures...)
}
