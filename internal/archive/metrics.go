package archive

import (
	"slices"
	"sync"
	"sync/atomic"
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
	work        work

	mu sync.Mutex
	// worstRatio is the worst error of any sealed curve, as a share of its tolerance.
	worstRatio float64
}

// work counts the steps whose number must follow what is new, and not the length of a drive.
type work struct {
	filesListed   atomic.Int64
	headsRead     atomic.Int64
	batchesRead   atomic.Int64
	batchesFitted atomic.Int64
	measures      atomic.Int64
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
	cached := prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "tacho_cache_bytes",
		Help: "Memory that the drives in progress hold.",
	}, func() float64 { return float64(a.cache.used()) })
	return []prometheus.Collector{
		m.sealed, m.sealSeconds, m.values, m.points, worst, cached,
		stepCounter("file_listed", &m.work.filesListed),
		stepCounter("head_read", &m.work.headsRead),
		stepCounter("batch_read", &m.work.batchesRead),
		stepCounter("batch_fitted", &m.work.batchesFitted),
		stepCounter("drive_measured", &m.work.measures),
	}
}

func stepCounter(step string, count *atomic.Int64) prometheus.Collector {
	return prometheus.NewCounterFunc(prometheus.CounterOpts{
		Name:        "tacho_steps_total",
		Help:        "Steps of work on sessions' inputs.",
		ConstLabels: prometheus.Labels{"step": step},
	}, func() float64 { return float64(count.Load()) })
}

func (m *metrics) worst() float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.worstRatio
}

func (m *metrics) noteErrors(result *session.Result) {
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

func (m *metrics) noteSeal(info *session.Info, isFirst bool, took time.Duration) {
	m.sealSeconds.Observe(took.Seconds())
	if !isFirst {
		return
	}
	m.sealed.WithLabelValues(string(info.Status)).Inc()
	for _, channel := range slices.Concat(info.Channels, info.ChildChannels) {
		m.values.Add(float64(channel.Samples))
		m.points.Add(float64(channel.Points))
	}
}
