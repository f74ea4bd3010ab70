package archive

import (
	"errors"
	"fmt"

	"github.com/tacho-telemetry/tacho/internal/session"
)

var (
	// ErrInvalid marks a request that the caller must correct.
	ErrInvalid = errors.New("invalid")
	// ErrRefused marks a batch that will never be stored. After any other error
	// from Accept, the batch should be tried again.
	ErrRefused = errors.New("refused")
	// ErrNoOriginal says that a fork names a session that is not there. It may
	// yet arrive, as when a spool sends both at once.
	ErrNoOriginal = errors.New("session.fork.id: there is no session")
	// ErrBusy says that other work on the same session must finish first.
	ErrBusy = errors.New("the session is busy")
	// ErrInputsLost says that a session has lost a batch or an edit, or that deriving it fails.
	ErrInputsLost = errors.New("cannot be built again, so it keeps its last good result")
	// ErrNoVideo says that a session has no video with some name.
	ErrNoVideo = errors.New("the session has no video")
	// ErrNoAttachment says that a session has no attachment with some name.
	ErrNoAttachment = errors.New("the session has no attachment")
	// ErrOtherDrive says that an upload is for one drive, and its id is another's.
	ErrOtherDrive = errors.New("belongs to another drive")
	// ErrReplaces says that a name is taken, and the editor may only add.
	ErrReplaces = errors.New("denied: the session has another under this name, and only an instructor may replace it")
)

// markedError is of one kind for errors.Is, and reads as its reason does.
type markedError struct {
	kind   error
	reason string
}

func (e markedError) Error() string { return e.reason }
func (e markedError) Unwrap() error { return e.kind }

func invalid(format string, args ...any) error {
	return markedError{kind: ErrInvalid, reason: fmt.Sprintf(format, args...)}
}

func refused(format string, args ...any) error {
	return markedError{kind: ErrRefused, reason: fmt.Sprintf(format, args...)}
}

func notFound(id string) error {
	return fmt.Errorf("%w %.80q", session.ErrNotFound, id)
}
