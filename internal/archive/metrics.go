package archive

import (
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/session"
)

type metrics struct {
	sealed      *prometheus.CounterVec
	sealSeconds prometheus.Histogram
	values      prometheus.Counter
	points      prometheus.Counter

	mu sync.Mutex
	// worstRatio is the worst error of any sealed curve, as a share of its tolerance.
	worstRatio float64
}

func newMetrics() *metrics {
	m := &metrics{
		sealed: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tacho_sessions_sealed_total",
			Help: "Sessions that were sealed for the first time.",
		}, []string{"status"}),
		sealSeconds: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "tacho_seal_seconds",
			Help:    "Deriving a session and writing its files.",
			Buckets: prometheus.ExponentialBuckets(0.001, 2, 17),
		}),
		values: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "tacho_values_total",
			Help: "Sampled values in the sessions that were sealed.",
		}),
		points: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "tacho_points_total",
			Help: "Control points that were kept for those values.",
		}),
	}
	// A series that starts at 0 lets an alert see its first rise.
	m.sealed.WithLabelValues(string(tacho.Complete))
	m.sealed.WithLabelValues(string(tacho.Interrupted))
	return m
}

// Collectors returns the archive's metrics.
func (a *Archive) Collectors() []prometheus.Collector {
	m := a.metrics
	worst := prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "tacho_worst_error_ratio",
		Help: "The worst error of a sealed curve as a share of its tolerance, since the start.",
	}, m.worst)
	return []prometheus.Collector{m.sealed, m.sealSeconds, m.values, m.points, worst}
}

func (m *metrics) worst() float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.worstRatio
}

func (m *metrics) noteSeal(result *session.Result, took time.Duration) {
	m.sealSeconds.Observe(took.Seconds())

	m.mu.Lock()
	defer m.mu.Unlock()
	for _, track := range result.Tracks() {
		for _, curve := range track.Curves {
			if curve.Channel.Tolerance > 0 {
				m.worstRatio = max(m.worstRatio, curve.MaxError/curve.Channel.Tolerance)
			}
		}
	}
}

func (m *metrics) noteFirstSeal(info *session.Info) {
	m.sealed.WithLabelValues(string(info.Status)).Inc()
	for _, channel := range slices.Concat(info.Channels, info.ChildChannels) {
		m.values.Add(float64(channel.Samples))
		m.points.Add(float64(channel.Points))
	}
}
