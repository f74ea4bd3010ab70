package cli

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/archive"
)

type logFlags struct {
	LogFormat string     `setting:"" enum:"text,json" default:"text" help:"text or json (${default})."`
	LogLevel  slog.Level `setting:"" default:"info" placeholder:"LEVEL" help:"info, warn or error (${default})."`
}

// logger hides secrets, whichever library's words they come in.
func (f logFlags) logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: f.LogLevel, ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if kind := a.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
			a.Value = slog.StringValue(access.Redact(fmt.Sprint(a.Value.Any())))
		}
		return a
	}}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

type monitor struct {
	*prometheus.Registry
	denials *prometheus.CounterVec
}

func newMonitor() monitor {
	m := monitor{prometheus.NewRegistry(), prometheus.NewCounterVec(prometheus.CounterOpts{Name: "tacho_denied_total", Help: "Requests that a token, or the lack of one, did not allow."}, []string{"via"})}
	m.MustRegister(m.denials, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m monitor) denied(via string) func() { return m.denials.WithLabelValues(via).Inc }

func (m monitor) watch(s *service, sessions *archive.Archive) {
	m.MustRegister(sessions.Collectors()...)
	m.MustRegister(s.Collectors()...)
	m.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "tacho_ready", Help: "1 while batches are being taken and can be stored."}, func() float64 {
		if s.ready() != nil {
			return 0
		}
		return 1
	}))
}
