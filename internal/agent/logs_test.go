package agent

import (
	"fmt"
	"log/slog"
	"os"
	"slices"
	"testing"
)

func TestATryThatIsSlowToStopIsPutOffOnce(t *testing.T) {
	sameAge, err := os.Stat(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	folder := newLogFolder(&Config{Log: slog.New(slog.DiscardHandler)})
	var stopped []string
	for i := range maxBacklog + 2 {
		name := fmt.Sprint("d", i)
		folder.logs[name] = &logFile{name: name, info: sameAge, stop: func() { stopped = append(stopped, name) }}
	}
	for range 20 {
		folder.schedule(t.Context())
	}
	if !slices.Equal(stopped, []string{"d4", "d5"}) {
		t.Errorf("these were put off: %q", stopped)
	}
}
