package ingest

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// The results of a batch.
const (
	resultSaved   = "saved"
	resultRefused = "refused"
	resultFailed  = "failed"
)

type metrics struct {
	batches, sealed *prometheus.CounterVec
	save, seal      prometheus.Histogram
	values, points  prometheus.Counter

	mu    sync.Mutex
	worst float64
}

func newMetrics() *metrics {
	seconds := prometheus.ExponentialBuckets(0.001, 2, 17)
	m := &metrics{
		batches: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "tacho_batches_total", Help: "Batches that were saved, refused for good, or failed and will come again."}, []string{"result"}),
		sealed:  prometheus.NewCounterVec(prometheus.CounterOpts{Name: "tacho_sessions_sealed_total", Help: "Sessions that were sealed for the first time."}, []string{"status"}),
		save:    prometheus.NewHistogram(prometheus.HistogramOpts{Name: "tacho_save_seconds", Help: "From a decoded batch to its durable file.", Buckets: seconds}),
		seal:    prometheus.NewHistogram(prometheus.HistogramOpts{Name: "tacho_seal_seconds", Help: "Deriving a session and writing its files.", Buckets: seconds}),
		values:  prometheus.NewCounter(prometheus.CounterOpts{Name: "tacho_values_total", Help: "Sampled values in the sessions that were sealed."}),
		points:  prometheus.NewCounter(prometheus.CounterOpts{Name: "tacho_points_total", Help: "Control points that were kept for those values."}),
	}
	// A series that starts at 0 lets an alert see its first rise.
	for _, result := range []string{resultSaved, resultRefused, resultFailed} {
		m.batches.WithLabelValues(result)
	}
	m.sealed.WithLabelValues(string(tacho.Complete))
	m.sealed.WithLabelValues(string(tacho.Interrupted))
	return m
}

func (m *metrics) noteSeal(r *session.Result, first bool, began time.Time) {
	m.seal.Observe(time.Since(began).Seconds())
	if info := r.Session; first {
		m.sealed.WithLabelValues(string(info.Status)).Inc()
		for _, c := range slices.Concat(info.Channels, info.ChildChannels) {
			m.values.Add(float64(c.Samples))
			m.points.Add(float64(c.Points))
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, t := range r.Tracks() {
		for _, c := range t.Curves {
			if c.Channel.Tolerance > 0 {
				m.worst = max(m.worst, c.MaxError/c.Channel.Tolerance)
			}
		}
	}
}

// Collectors returns the service's metrics.
func (s *Service) Collectors() []prometheus.Collector {
	m := s.metrics
	worst := prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "tacho_worst_error_ratio", Help: "The worst error of a sealed curve as a share of its tolerance, since the start."}, func() float64 {
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.worst
	})
	return []prometheus.Collector{m.batches, m.sealed, m.save, m.seal, m.values, m.points, worst, backlog{s}}
}

// backlog asks the broker at each scrape, and gives nothing while that fails.
type backlog struct{ *Service }

var backlogMetrics = []*prometheus.Desc{
	prometheus.NewDesc("tacho_backlog_batches", "Batches in the stream that no ingester has acknowledged.", nil, nil),
	prometheus.NewDesc("tacho_backlog_bytes", "Their size.", nil, nil),
	prometheus.NewDesc("tacho_queue_limit_bytes", "The size of the stream, beyond which samplers wait.", nil, nil),
}

func (backlog) Describe(to chan<- *prometheus.Desc) {
	for _, d := range backlogMetrics {
		to <- d
	}
}

func (b backlog) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if info, err := b.queue.Backlog(ctx); err == nil {
		for i, v := range []float64{float64(info.State.Msgs), float64(info.State.Bytes), float64(info.Config.MaxBytes)} {
			to <- prometheus.MustNewConstMetric(backlogMetrics[i], prometheus.GaugeValue, v)
		}
	}
}
