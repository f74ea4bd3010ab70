package server

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
)

// metrics is all that /metrics serves.
type metrics struct {
	registry *prometheus.Registry
	denied   *prometheus.CounterVec
}

func newMetrics() metrics {
	denied := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "tacho_denied_total",
		Help: "Requests that a token, or the lack of one, did not allow.",
	}, []string{"via"})
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		denied,
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return metrics{registry: registry, denied: denied}
}

// countDenied returns the function that counts one denial over a protocol.
func (m metrics) countDenied(protocol string) func() {
	return m.denied.WithLabelValues(protocol).Inc
}

func (m metrics) registerReady(ready func() error) {
	options := prometheus.GaugeOpts{
		Name: "tacho_ready",
		Help: "1 while batches are being taken and can be stored.",
	}
	m.registry.MustRegister(prometheus.NewGaugeFunc(options, func() float64 {
		if ready() != nil {
			return 0
		}
		return 1
	}))
}
