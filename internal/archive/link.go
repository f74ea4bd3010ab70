package archive

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// Editor is who adds a video or an attachment, and on what terms.
type Editor struct {
	// Name goes into the journal as the edit's author.
	Name string
	// MayReplace lets the new one take the place of another with its name.
	MayReplace bool
	// Drive, if set, is the token of the only drive that it may be added to.
	Drive string
	// Early lets it wait for a session that has no batch yet.
	Early bool
	// VideoStart, if set, gives a video its offset once the session's start is known.
	VideoStart time.Time
	// Seen is as in Terms.
	Seen *int
}

// mayBeRetrying reports whether the editor is a program that sends an upload until
// it gets an answer. Its repeats must not undo what people have done since.
func (by Editor) mayBeRetrying() bool {
	return !by.MayReplace || by.Drive != "" || by.Early
}

// findAddressee fails unless the editor can add a file under an id. It reports whether
// the session exists.
func (a *Archive) findAddressee(id string, by Editor) (exists bool, err error) {
	inputs, err := a.inputs(id)
	exists = err == nil
	mayWait := by.Early && errors.Is(err, session.ErrNotFound) && tacho.CheckID(id) == nil
	if !exists && !mayWait {
		return false, err
	}
	if by.Drive == "" {
		return exists, nil
	}

	// A drive claims its id before its first batch is stored.
	owner, err := a.readClaim(id, inputs)
	if !exists && blob.IsLost(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if owner.Session.Drive != by.Drive {
		return false, fmt.Errorf("drive: the id %s %w", id, ErrOtherDrive)
	}
	return exists, nil
}

// link makes an edit that adds a video or an attachment, or says that a video is
// missing. It does nothing if the session has that already.
func (a *Archive) link(ctx context.Context, id string, by Editor, edit journal.Edit) error {
	edit.Author = by.Name
	if err := edit.Validate(); err != nil {
		return invalid("%v", err)
	}
	exists, err := a.findAddressee(id, by)
	if err != nil {
		return err
	}
	if !exists {
		return a.linkEarly(ctx, id, by, edit)
	}
	return a.linkNow(ctx, id, by, edit)
}

// linkNow is link for a session that exists.
func (a *Archive) linkNow(ctx context.Context, id string, by Editor, edit journal.Edit) error {
	state, err := a.state(id)
	if err != nil {
		return err
	}
	edit, err = by.lineUp(edit, state.Session.StartedAt)
	if err != nil {
		return err
	}
	// This first look spares a repeat the cost of trying an edit.
	needed, err := by.needs(state, &edit)
	if err != nil || !needed {
		return err
	}
	_, err = a.applyEdit(ctx, id, edit, editOptions{Terms: Terms{Seen: by.Seen}, adjust: by.needs})
	return err
}

// ChangeVideo alters a link, and returns it as it then is. change gets the link as it is
// when the edit is added, so what others have just done to it stays. It may be called
// more than once.
func (a *Archive) ChangeVideo(
	ctx context.Context, id, name string, by Editor, change func(*journal.Video) error,
) (journal.Video, error) {
	var video journal.Video
	adjust := func(now journal.State, edit *journal.Edit) (bool, error) {
		var found bool
		video, found = now.Video(name)
		if !found {
			return false, fmt.Errorf("%w %.80q", ErrNoVideo, name)
		}
		if err := change(&video); err != nil {
			return false, err
		}
		edit.Video = new(video)
		if err := edit.Validate(); err != nil {
			return false, invalid("%v", err)
		}
		return by.needs(now, edit)
	}

	// This first look spares a repeat the cost of trying an edit.
	state, err := a.state(id)
	if err != nil {
		return journal.Video{}, err
	}
	edit := journal.Edit{Author: by.Name}
	needed, err := adjust(state, &edit)
	if err != nil || !needed {
		return video, err
	}
	_, err = a.applyEdit(ctx, id, edit, editOptions{Terms: Terms{Seen: by.Seen}, adjust: adjust})
	return video, err
}

// lineUp returns an edit with the offset that the editor's VideoStart gives its video.
func (by Editor) lineUp(edit journal.Edit, sessionStart time.Time) (journal.Edit, error) {
	if by.VideoStart.IsZero() || edit.Video == nil {
		return edit, nil
	}
	edit.Video = new(*edit.Video)
	edit.Video.Offset = by.VideoStart.Sub(sessionStart).Seconds()
	if err := edit.Video.Validate(); err != nil {
		return edit, invalid("started_at: does not suit the session's start: %v", err)
	}
	return edit, nil
}

// needs reports whether an edit of link's belongs in a session's journal. It fails if
// the editor may not make it.
func (by Editor) needs(now journal.State, edit *journal.Edit) (bool, error) {
	if by.mayBeRetrying() && now.HasHad(*edit) {
		return false, nil
	}
	var taken, same bool
	switch {
	case edit.MissingVideo != nil:
		_, linked := now.Video(edit.MissingVideo.Name)
		return !linked && !slices.Contains(now.MissingVideos, *edit.MissingVideo), nil
	case edit.Video != nil:
		var existing journal.Video
		existing, taken = now.Video(edit.Video.Name)
		same = reflect.DeepEqual(existing, *edit.Video)
	default:
		var existing journal.Attachment
		existing, taken = findAttachment(now.Attachments, edit.Attachment.Name)
		same = existing.Equal(*edit.Attachment)
		if !taken && len(now.Attachments) >= maxAttachments {
			return false, invalid("the session is at the limit of %d attachments", maxAttachments)
		}
	}
	if taken && !same && !by.MayReplace {
		return false, ErrReplaces
	}
	return !same, nil
}
