package testkit

import (
	"bytes"
	"os/exec"
	"runtime"
	"runtime/debug"
	"testing"
	"time"
)

// Tool runs another program with some input, and returns what it prints. It
// fails the test if the program fails or complains.
func Tool(t testing.TB, input []byte, name string, args ...string) []byte {
	t.Helper()
	var complaints bytes.Buffer
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaints
	out, err := cmd.Output()
	if err != nil || complaints.Len() > 0 {
		t.Fatalf("%s: %v\n%s%.2000s", name, err, &complaints, out)
	}
	return out
}

// ReportPeakMemory samples what the Go runtime holds from the system, until the
// function that it returns reports the most.
func ReportPeakMemory(b *testing.B) (report func()) {
	debug.FreeOSMemory()
	stop, peak := make(chan struct{}), make(chan uint64)
	go func() {
		var most uint64
		for {
			var m runtime.MemStats
			runtime.ReadMemStats(&m)
			most = max(most, m.Sys-m.HeapReleased)
			select {
			case <-stop:
				peak <- most
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	}()
	return func() {
		close(stop)
		b.ReportMetric(float64(<-peak)/1e6, "peak-MB")
	}
}
