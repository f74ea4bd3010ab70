package agent

import (
	"encoding/json"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

const resultSuffix = ".result.json"

// result is the file that tells a simulator what became of its drive.
type result struct {
	wire.Notice
	// URL is the session's page, or "" if there is no session.
	URL   string `json:"url"`
	Drive string `json:"drive"`
	// LogBytes is how much of the file the result is of, and LogModified is when that was written.
	LogBytes    int64     `json:"log_bytes"`
	LogModified time.Time `json:"log_modified"`
}

func (c *Config) newResult(notice wire.Notice, drive string) *result {
	r := &result{Notice: notice, Drive: drive}
	if !r.isRefusal() {
		r.URL = strings.TrimSuffix(c.ServerURL, "/") + "/sessions/" + notice.ID // An id needs no escape.
	}
	return r
}

// refusal is the result of a file that cannot be sent.
func refusal(reason error) *result {
	return &result{Notice: wire.Notice{Status: tacho.Refused, Error: reason.Error()}}
}

func (r *result) isRefusal() bool { return r.Status == tacho.Refused }

// isOf reports whether the result is of a file as it now is.
func (r *result) isOf(file fs.FileInfo) bool {
	return r.LogBytes == file.Size() && r.LogModified.Equal(file.ModTime())
}

// resultPath returns where the result of a log goes.
func resultPath(path string) string {
	return strings.TrimSuffix(path, filepath.Ext(path)) + resultSuffix
}

// write publishes the result whole, or not at all.
func (r *result) write(path string) error {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r); err != nil {
		return err
	}
	return disk.Publish(disk.OS{}, path, disk.Bytes([]byte(line.String())))
}

// readResult returns nil if there is no result that can be read. Its file is then
// sent again, which does no harm.
func readResult(path string) *result {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	r := new(result)
	if err := json.Unmarshal(content, r); err != nil {
		return nil
	}
	return r
}

// announce logs what became of a file's drive.
func (r *result) announce(log *slog.Logger, path string) {
	switch {
	case r.isRefusal():
		log.Error("a drive is refused, and its file is kept", "file", path, "error", r.Error)
	case r.Error != "":
		log.Warn("saved", "session", r.ID, "status", r.Status, "file", path, "error", r.Error)
	default:
		log.Info("saved", "session", r.ID, "status", r.Status, "url", r.URL)
	}
}
