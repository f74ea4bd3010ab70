package cli

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/perf"
)

// This file has the small groups of flags that several commands share.

type zoneFlag struct {
	Timezone string `setting:"" default:"Local" placeholder:"ZONE" help:"The time zone that days follow, such as Europe/Oslo. The default is this machine's."`
}

func (f zoneFlag) zone() (*time.Location, error) {
	zone, err := time.LoadLocation(f.Timezone)
	if err != nil {
		return nil, usage("--timezone: %v", err)
	}
	return zone, nil
}

type logFlags struct {
	LogFormat string     `setting:"" enum:"text,json" default:"text" help:"text or json (${default})."`
	LogLevel  slog.Level `setting:"" default:"info" placeholder:"LEVEL" help:"info, warn or error (${default})."`
}

// logger returns a logger that hides secrets, whichever library's words they come in.
func (f logFlags) logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: f.LogLevel, ReplaceAttr: redactAttr}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

func redactAttr(_ []string, attr slog.Attr) slog.Attr {
	kind := attr.Value.Kind()
	if kind == slog.KindString || kind == slog.KindAny {
		text := fmt.Sprint(attr.Value.Any())
		attr.Value = slog.StringValue(access.Redact(text))
	}
	return attr
}

// readRules reads the file that --rules names. With no file, it returns no rules.
func readRules(path string) (text []byte, rules *perf.Rules, err error) {
	if path == "" {
		return nil, nil, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, fmt.Errorf("--rules: %w", err)
	}
	// The text may go on to a server in JSON, so it must be UTF-8 from here on.
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	rules, err = perf.ParseRules(text)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, rules, nil
}
