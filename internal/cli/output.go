package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// printable keeps users' text from moving the cursor or forging lines.
func printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func printJSON(w io.Writer, v any) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(v)
}

// printTable lines up rows of cells. Nil is a dash.
func printTable(w io.Writer, rows [][]any) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, v := range row {
			cells[i] = printable(cellText(v))
		}
		fmt.Fprintln(out, strings.Join(cells, "\t"))
	}
	return out.Flush()
}

func cellText(v any) string {
	switch v := v.(type) {
	case nil:
		return "-"
	case string:
		return cmp.Or(v, "-")
	case *float64:
		if v == nil {
			return "-"
		}
		return cellText(*v)
	case float64:
		// A number has up to three decimals, and no zeros at the end of them.
		text := strconv.FormatFloat(v, 'f', 3, 64)
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return fmt.Sprint(v)
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// progress returns a bar that shows only on a terminal. A total of -1 is unknown.
func (e *env) progress(label string, total int64, options ...progressbar.Option) *progressbar.ProgressBar {
	if !isTerminal(e.stderr) || total == 0 {
		return progressbar.NewOptions(1, progressbar.OptionSetVisibility(false), progressbar.OptionSetWriter(io.Discard))
	}
	options = append(options,
		progressbar.OptionSetWriter(e.stderr),
		progressbar.OptionSetDescription(printable(label)),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
		progressbar.OptionSetRenderBlankState(true),
	)
	return progressbar.NewOptions64(total, options...)
}

// noteHandler shows log records to someone at a command line.
type noteHandler struct{ e *env }

func (noteHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (h noteHandler) WithAttrs([]slog.Attr) slog.Handler             { return h }
func (h noteHandler) WithGroup(string) slog.Handler                  { return h }

func (h noteHandler) Handle(_ context.Context, r slog.Record) error {
	parts := []string{r.Message}
	r.Attrs(func(a slog.Attr) bool {
		parts = append(parts, a.Value.String())
		return true
	})
	if isTerminal(h.e.stderr) {
		fmt.Fprint(h.e.stderr, "\r\x1b[K") // This clears any progress bar from the line.
	}
	h.e.note("%s", strings.Join(parts, ": "))
	return nil
}
