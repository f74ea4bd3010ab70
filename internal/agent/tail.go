package agent

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/logfile"
)

const (
	// pollEvery is how often a log is read at its end.
	pollEvery = 25 * time.Millisecond
	// recentBytes is how much of what was last read must still be there for the file to be the same.
	recentBytes = 256
)

var (
	errSilent   = errors.New("the log has stopped growing")
	errReplaced = errors.New("the log was replaced while it was being read")
)

// tail reads a file that is being appended to. At the file's end it waits for more.
type tail struct {
	ctx     context.Context
	file    *os.File
	silence time.Duration

	size    int64     // the most that the file is known to have held
	changed time.Time // when it came to hold that
	offset  int64     // how much has been read
	recent  []byte    // the last bytes that were read

	// finishing makes Read return io.EOF where it would wait.
	finishing bool
	// waiting may be read by any goroutine.
	waiting atomic.Bool
}

// Read fails with errSilent if the file has not grown for the silence.
func (t *tail) Read(p []byte) (int, error) {
	defer t.waiting.Store(false)
	for {
		if err := t.ctx.Err(); err != nil {
			return 0, err
		}
		n, err := t.readMore(p)
		switch {
		case n > 0 || err != nil:
			return n, err
		case t.finishing:
			return 0, io.EOF
		case time.Since(t.changed) > t.silence:
			return 0, errSilent
		}
		t.waiting.Store(true)
		time.Sleep(pollEvery)
	}
}

// readMore returns 0 at the file's end.
func (t *tail) readMore(p []byte) (int, error) {
	n, err := t.file.ReadAt(p, t.offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	// A simulator that starts the file again must not have its new drive added to the old one.
	if err := t.checkRecent(); err != nil {
		return 0, err
	}
	t.offset += int64(n)
	t.recent = append(t.recent, p[max(0, n-recentBytes):n]...)
	t.recent = t.recent[max(0, len(t.recent)-recentBytes):]
	if t.offset > t.size {
		t.size = t.offset
		t.changed = time.Now()
	}
	return n, nil
}

func (t *tail) checkRecent() error {
	var now [recentBytes]byte
	n, err := t.file.ReadAt(now[:len(t.recent)], t.offset-int64(len(t.recent)))
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !bytes.Equal(now[:n], t.recent) {
		return errReplaced
	}
	return nil
}

// hasEnded reports whether a log's last line is its drive's end. If it cannot tell,
// it reports false, and the log's silence shows the end later.
func hasEnded(path string) bool {
	file, err := disk.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return false
	}
	return logfile.EndsDrive(lastBytes(file, info.Size()))
}

// endLacksLineEnd reports whether a log of some size stops at a drive's end that has no line end.
func endLacksLineEnd(file *os.File, size int64) bool {
	last := lastBytes(file, size)
	return !logfile.EndsDrive(last) && logfile.EndsDrive(append(last, '\n'))
}

// lastBytes returns enough of what comes before an offset to hold a drive's end.
func lastBytes(file *os.File, offset int64) []byte {
	last := make([]byte, min(offset, 8<<10))
	n, _ := file.ReadAt(last, offset-int64(len(last))) // What could be read will do.
	return last[:n]
}
