package outbox

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

type metrics struct {
	tries *prometheus.CounterVec
}

func newMetrics() *metrics {
	tries := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "tacho_outbox_tries_total",
		Help: "Requests to receivers of results, by how they ended.",
	}, []string{"receiver", "result"})
	for _, kind := range kinds {
		for _, result := range []outcomeKind{delivered, refused, failed} {
			tries.WithLabelValues(kind, string(result))
		}
	}
	return &metrics{tries: tries}
}

// backlog is what waits for one receiver.
type backlog struct {
	messages int
	oldest   time.Duration
	problems int
}

// Collectors returns the metrics. Those of a receiver that is not configured stay at 0.
func (o *Outbox) Collectors() []prometheus.Collector {
	collectors := []prometheus.Collector{o.metrics.tries}
	for _, kind := range kinds {
		gauge := func(name, help string, value func(backlog) float64) {
			options := prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: prometheus.Labels{"receiver": kind}}
			collectors = append(collectors, prometheus.NewGaugeFunc(options, func() float64 { return value(o.backlog(kind)) }))
		}
		gauge("tacho_outbox_waiting", "Messages that have not been delivered.",
			func(b backlog) float64 { return float64(b.messages) })
		gauge("tacho_outbox_oldest_seconds", "How long the oldest message has waited.",
			func(b backlog) float64 { return b.oldest.Seconds() })
		gauge("tacho_outbox_problems", "Faults of the store that keep results from being noted or read.",
			func(b backlog) float64 { return float64(b.problems) })
	}
	return collectors
}

func (o *Outbox) backlog(kind string) backlog {
	var b backlog
	r, err := o.route(kind)
	if err != nil {
		return b
	}
	r.watcher.mu.Lock()
	b.problems = len(r.watcher.failed)
	if r.watcher.problem != nil {
		b.problems++
	}
	r.watcher.mu.Unlock()

	r.sender.mu.Lock()
	defer r.sender.mu.Unlock()
	if r.sender.problem != nil {
		b.problems++
	}
	b.messages = len(r.sender.queue)
	for _, q := range r.sender.queue {
		b.oldest = max(b.oldest, time.Since(q.At))
	}
	return b
}
