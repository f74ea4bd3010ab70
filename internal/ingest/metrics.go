package ingest

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tacho-telemetry/tacho/internal/broker"
)

// These are the values of a batch's label "result".
const (
	resultSaved   = "saved"
	resultRefused = "refused"
	resultFailed  = "failed"
)

// backlogTimeout is how long a scrape waits for the broker.
const backlogTimeout = 2 * time.Second

type metrics struct {
	batches     *prometheus.CounterVec
	saveSeconds prometheus.Histogram
}

func newMetrics() *metrics {
	m := &metrics{
		batches: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tacho_batches_total",
			Help: "Batches that were saved, refused for good, or failed and will come again.",
		}, []string{"result"}),
		saveSeconds: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "tacho_save_seconds",
			Help:    "From a decoded batch to its durable file.",
			Buckets: prometheus.ExponentialBuckets(0.001, 2, 17),
		}),
	}
	// A series that starts at 0 lets an alert see its first rise.
	for _, result := range []string{resultSaved, resultRefused, resultFailed} {
		m.batches.WithLabelValues(result)
	}
	return m
}

func (m *metrics) noteSaved(took time.Duration) {
	m.saveSeconds.Observe(took.Seconds())
	m.batches.WithLabelValues(resultSaved).Inc()
}

// Collectors returns the service's metrics.
func (s *Service) Collectors() []prometheus.Collector {
	return []prometheus.Collector{s.metrics.batches, s.metrics.saveSeconds, backlogCollector{s.queue}}
}

var (
	backlogBatches = prometheus.NewDesc("tacho_backlog_batches",
		"Batches in the stream that no ingester has acknowledged.", nil, nil)
	backlogBytes = prometheus.NewDesc("tacho_backlog_bytes",
		"Their size.", nil, nil)
	queueLimitBytes = prometheus.NewDesc("tacho_queue_limit_bytes",
		"The size of the stream, beyond which samplers wait.", nil, nil)
)

// backlogCollector asks the broker at each scrape, and gives nothing while that fails.
type backlogCollector struct {
	queue *broker.Queue
}

func (backlogCollector) Describe(to chan<- *prometheus.Desc) {
	to <- backlogBatches
	to <- backlogBytes
	to <- queueLimitBytes
}

func (c backlogCollector) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), backlogTimeout)
	defer cancel()
	stream, err := c.queue.Backlog(ctx)
	if err != nil {
		return
	}
	to <- prometheus.MustNewConstMetric(backlogBatches, prometheus.GaugeValue, float64(stream.State.Msgs))
	to <- prometheus.MustNewConstMetric(backlogBytes, prometheus.GaugeValue, float64(stream.State.Bytes))
	to <- prometheus.MustNewConstMetric(queueLimitBytes, prometheus.GaugeValue, float64(stream.Config.MaxBytes))
}
