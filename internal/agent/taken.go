package agent

// This file saves the drives of a simulator that gives every log the same name, and no id.

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// takenIDAdvice follows the server's reason, if the agent cannot choose another id.
const takenIDAdvice = ". An earlier drive had this log's session.id. Give each drive an id of its own, " +
	"and save this one with tacho send FILE --id NEW before its log is written over"

var errAwaitsLastLine = errors.New("an earlier drive has the id that the log's name gives, so it gets another once it has ended")

// noticeTimeout is how long the broker has to give a notice.
const noticeTimeout = 30 * time.Second

// saysIDIsTaken reports whether a notice's error is that another drive has the id.
// A notice says that only in words, and of a longer drive it may tell only that a batch is past the end.
func saysIDIsTaken(reason string) bool {
	return strings.Contains(reason, "under another id") || strings.Contains(reason, "so it has no batch")
}

// resolveTakenID returns a log's result as it is, unless another drive has its id.
func (f *follower) resolveTakenID(ctx context.Context, r *result) (*result, error) {
	// Logs with no wall time may start alike, and then share a token and a notice. Once that
	// notice tells of a conflict, a sampler takes it for saved if only its counts are right.
	if !r.isRefusal() && !r.Purged && f.log.Session.StartedAt.IsZero() {
		notice, err := f.config.readNotice(ctx, r.ID, r.Drive)
		if err != nil {
			return nil, fmt.Errorf("read the drive's notice: %w", err)
		}
		if saysIDIsTaken(notice.Error) {
			r = f.config.newResult(wire.Notice{ID: r.ID, Status: tacho.Refused, Error: notice.Error}, r.Drive)
		}
	}
	if !r.isRefusal() || !saysIDIsTaken(r.Error) {
		return r, nil
	}
	return f.sendUnderAnotherID(ctx, r)
}

func (c *Config) readNotice(ctx context.Context, id, drive string) (wire.Notice, error) {
	ctx, cancel := context.WithTimeout(ctx, noticeTimeout)
	defer cancel()
	conn, err := nats.Connect(c.Sampler.URL, c.Sampler.NATS...)
	if err != nil {
		return wire.Notice{}, err
	}
	defer conn.Close()
	js, err := wire.JetStream(conn, c.Sampler.Domain)
	if err != nil {
		return wire.Notice{}, err
	}
	bucket, err := js.KeyValue(ctx, wire.NoticeBucket)
	if err != nil {
		return wire.Notice{}, err
	}
	entry, err := bucket.Get(ctx, wire.NoticeKey(id, drive))
	if err != nil {
		return wire.Notice{}, err
	}
	var notice wire.Notice
	err = json.Unmarshal(entry.Value(), &notice)
	return notice, err
}

// sendUnderAnotherID sends a log whose id is taken, as if its name ended in a digest of its content.
// So every try, by any agent, gives the same session. It returns the refusal if the log has
// an id of its own.
func (f *follower) sendUnderAnotherID(ctx context.Context, refused *result) (*result, error) {
	file := f.tail.file
	if err := f.tail.checkRecent(); err != nil {
		f.config.Log.Error("a refused drive is lost, since its log cannot be read again", "log", f.path, "error", err)
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	digest := sha256.New()
	if _, err := io.Copy(digest, io.NewSectionReader(file, 0, info.Size())); err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%s-%x", f.name, digest.Sum(nil)[:5])

	renamed := logfile.NewLog(io.NewSectionReader(file, 0, info.Size()), name)
	if err := renamed.ReadHead(); err != nil {
		return nil, err
	}
	if renamed.Session.ID == refused.ID {
		refused.Error += takenIDAdvice
		return refused, nil
	}
	isSilent := info.Size() == f.tail.size && time.Since(f.tail.changed) > f.config.Silence
	if !isSilent && !logfile.EndsDrive(lastBytes(file, info.Size())) {
		return nil, errAwaitsLastLine
	}

	f.config.Log.Warn("an earlier drive has the id that this log's name gives, so this one gets another: "+
		"give each log a name or a session.id of its own", "log", f.path, "id", renamed.Session.ID)
	f.knownSize = f.tail.size
	f.changed = f.tail.changed
	f.isLive = false
	f.rewind(ctx, file, name)
	return f.send(ctx)
}
