package server

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
)

type metrics struct {
	server  *Server
	make    promauto.Factory
	handler http.Handler
}

func newMetrics(s *Server) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m := &metrics{s, promauto.With(prometheus.WrapRegistererWithPrefix("nnrun_", registry)), promhttp.HandlerFor(registry, promhttp.HandlerOpts{})}
	for name, count := range map[string]func(infer.Stats) int64{
		"hits":      func(s infer.Stats) int64 { return s.CacheHits },
		"misses":    func(s infer.Stats) int64 { return s.CacheMisses },
		"evictions": func(s infer.Stats) int64 { return s.CacheEvictions },
	} {
		m.make.NewCounterFunc(prometheus.CounterOpts{Name: "cache_" + name + "_total", Help: "The " + name + " of the cache of plans and weights."},
			func() float64 { return float64(count(s.system.Stats())) })
	}
	m.make.NewGaugeFunc(prometheus.GaugeOpts{Name: "cache_bytes", Help: "The size of the cache of plans and weights."},
		func() float64 { return float64(s.system.Stats().CacheBytes) })
	devices := m.make.NewGaugeVec(prometheus.GaugeOpts{Name: "device_info", Help: "The devices in use."}, []string{"device", "kind", "emulated"})
	for _, d := range s.system.Topology() {
		devices.WithLabelValues(d.Name, d.Kind, strconv.FormatBool(d.Emulated)).Set(1)
	}
	return m
}

// counts are the metrics of one model.
type counts struct {
	requests                              *prometheus.CounterVec
	latency, engine, batch                prometheus.Observer
	onCPU, onNNPA, instructions, fellBack prometheus.Counter
	reloaded, reloadFailed                prometheus.Counter
}

func (m *metrics) of(name string) *counts {
	model, seconds := prometheus.Labels{"model": name}, prometheus.ExponentialBuckets(125e-6, 2, 18)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return m.make.NewCounterVec(prometheus.CounterOpts{Name: name + "_total", Help: help, ConstLabels: model}, labels)
	}
	histogram := func(name, help string, buckets []float64) prometheus.Observer {
		return m.make.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, ConstLabels: model, Buckets: buckets})
	}
	m.make.NewGaugeFunc(prometheus.GaugeOpts{Name: "requests_in_flight", Help: "Requests that are admitted and not answered.", ConstLabels: model},
		func() float64 { return float64(m.server.models[name].admitted.Load()) })
	macs, reloads := counter("macs", "Multiply-accumulates, by the device that did them.", "device"), counter("reloads", "Reloads of a changed package.", "result")
	return &counts{
		requests: counter("requests", "Inference requests, by protocol and HTTP status.", "protocol", "code"),
		latency:  histogram("request_seconds", "The time from a request's header to its answer.", seconds),
		engine:   histogram("engine_seconds", "The time of one run of the model.", seconds),
		batch:    histogram("batch_size", "The rows of one run, without padding.", prometheus.ExponentialBuckets(1, 2, 12)),
		onCPU:    macs.WithLabelValues("CPU"), onNNPA: macs.WithLabelValues("NNPA"),
		instructions: counter("nnpa_instructions", "Instructions of NNPA.").WithLabelValues(),
		fellBack:     counter("fallbacks", "Regions that the CPU took over from NNPA.").WithLabelValues(),
		reloaded:     reloads.WithLabelValues("ok"), reloadFailed: reloads.WithLabelValues("failed"),
	}
}

func (c *counts) answered(protocol string, status int, took time.Duration) {
	c.requests.WithLabelValues(protocol, strconv.Itoa(status)).Inc()
	c.latency.Observe(took.Seconds())
}

func (c *counts) ran(rows int, took time.Duration, report infer.Report) {
	c.batch.Observe(float64(rows))
	c.engine.Observe(took.Seconds())
	c.onCPU.Add(float64(report.CPUMACs))
	c.onNNPA.Add(float64(report.NNPAMACs))
	c.instructions.Add(float64(report.Instructions))
	c.fellBack.Add(float64(len(report.Fallbacks)))
}
