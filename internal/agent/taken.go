package agent

// This file saves the drives of a simulator that gives every log the same name, and no id.

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/logfile"
)

// takenIDAdvice follows the server's reason, if the agent cannot choose another id.
const takenIDAdvice = ". An earlier drive had this log's session.id. Give each drive an id of its own, " +
	"and save this one with tacho send FILE --id NEW before its log is written over"

var errAwaitsLastLine = errors.New("an earlier drive has the id that the log's name gives, so it gets another once it has ended")

// saysIDIsTaken reports whether a notice's error is that another drive has the id.
// A notice says that only in words, and of a longer drive it may tell only that a batch is past the end.
func saysIDIsTaken(reason string) bool {
	return strings.Contains(reason, "under another id") || strings.Contains(reason, "so it has no batch")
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
