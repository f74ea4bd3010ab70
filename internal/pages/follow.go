package pages

import (
	"context"
	"errors"
	"io"
	"net/http"
	"reflect"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/live"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// A session's stream has these events. The first three are for every page, and the rest for
// one that follows a drive in progress.
//
//	state   a sessionState: at the start, and whenever it changes
//	stage   that of a drive in progress, as on its card, whenever it changes
//	gone    the session has been purged
//	drive   the curves, events and marks that are saved, in place of all that the page has
//	more    those that follow
//	review  a liveReview: at the start, and whenever it changes

// stageEvery is how often the stage of a drive in progress is looked at.
const stageEvery = 500 * time.Millisecond

// sessionState is what a page compares with its own, to know when to fetch the session again.
type sessionState struct {
	Status tacho.Status `json:"status"`
	Edits  int          `json:"edits"`
	// Samples is 0 until the session is sealed. One that was interrupted may be sealed again, with more.
	Samples int `json:"samples"`
}

// liveReview is what is known so far of a drive in progress, with the instructors' edits.
type liveReview struct {
	Faults    []perf.Fault         `json:"faults"`
	Dismissed []perf.Dismissal     `json:"dismissed"`
	Notes     []journal.SignedNote `json:"notes"`
}

// sessionFeed is the state of one session's stream.
type sessionFeed struct {
	*server
	out *stream
	id  string
	// follows says that the page wants the samples of a drive in progress.
	follows bool

	// stored is the session as it was last looked at, or nil if there was none.
	stored *session.Info
	// These are what the page has had. Each is the zero value before the first.
	stage  string
	state  *sessionState
	review *liveReview
	cursor *live.Cursor
}

func (s *server) sessionStream(w http.ResponseWriter, r *http.Request) error {
	return s.serveStream(w, r, func(out *stream) error {
		feed := &sessionFeed{server: s, out: out, id: r.PathValue("id"), follows: r.URL.Query().Has("follow")}
		err := feed.run(r.Context())
		if errors.Is(err, session.ErrPurged) {
			return errors.Join(out.send("gone", nil), errStreamOver)
		}
		return err
	})
}

func (f *sessionFeed) run(ctx context.Context) error {
	changed, stopListening := f.Follower.Listen(f.id)
	defer stopListening()
	quiet := time.NewTicker(lookEvery)
	defer quiet.Stop()
	stageTicks := time.NewTicker(stageEvery)
	defer stageTicks.Stop()

	err := f.lookAtStore()
	for err == nil {
		var outdated <-chan struct{}
		outdated, err = f.update(ctx)
		if err != nil {
			return err
		}
		stageIsDue := stageTicks.C
		if f.isSealed() {
			stageIsDue = nil
		}
		select {
		case <-outdated:
		case <-stageIsDue:
		case <-changed:
			err = f.lookAtStore()
		case <-quiet.C:
			err = errors.Join(f.out.keepAlive(), f.lookAtStore())
		case <-f.Follower.Closed():
			err = errStreamOver
		case <-ctx.Done():
			err = errStreamOver
		}
	}
	return err
}

// lookAtStore does not fail for a session that is not there yet. After a restart, the
// page may be back before the drive's sampler is.
func (f *sessionFeed) lookAtStore() error {
	summary, err := f.Archive.Summary(f.id)
	if err != nil {
		return err
	}
	if summary != nil {
		f.stored = summary.Session
		return nil
	}
	if err := f.Archive.Find(f.id); errors.Is(err, session.ErrPurged) {
		return err
	}
	return nil
}

func (f *sessionFeed) isSealed() bool { return f.stored != nil && f.stored.Sealed() }

// isInScope reports whether the reader's scope still has the session. Its driver may be
// changed, or leave the class, while the stream is open.
func (f *sessionFeed) isInScope(ctx context.Context) bool {
	if f.stored == nil {
		return f.CheckScope(ctx, f.id) == nil
	}
	isSeen, err := f.Archive.Sees(ctx, f.stored.Driver)
	return err == nil && isSeen
}

// sendStage reports whether anything is known of the drive.
func (f *sessionFeed) sendStage() (isKnown bool, err error) {
	if f.isSealed() {
		return true, nil
	}
	stage := stageUnheard
	drive, onWall := f.Wall.Drive(f.id)
	if onWall {
		stage = stageOf(drive)
	}
	if stage != f.stage {
		f.stage = stage
		err = f.out.send("stage", stage)
	}
	return onWall || f.stored != nil, err
}

// update sends all that is new. The channel, unless it is nil, is closed when there is more.
func (f *sessionFeed) update(ctx context.Context) (outdated <-chan struct{}, err error) {
	if !f.isInScope(ctx) {
		return nil, errStreamOver
	}
	isKnown, err := f.sendStage()
	if err != nil || !isKnown {
		return nil, errors.Join(err, f.out.flush())
	}
	view, err := f.currentView(ctx)
	if err != nil {
		return nil, err
	}
	if view != nil {
		outdated = view.Outdated()
	}
	if f.stored == nil {
		// For a moment, the view may be of an earlier drive than the one that the wall has under this id.
		if isSeen, err := f.Archive.Sees(ctx, view.Header.State().Session.Driver); !isSeen {
			return nil, errors.Join(err, errStreamOver)
		}
	}

	if err := f.sendState(view); err != nil {
		return nil, err
	}
	if view == nil || !f.follows {
		f.cursor = nil
		f.review = nil
		return outdated, f.out.flush()
	}
	if err := f.sendSamples(ctx, view); err != nil {
		return nil, err
	}
	if err := f.sendReview(view); err != nil {
		return nil, err
	}
	return outdated, f.out.flush()
}

// currentView returns the drive's view if the stream needs one. It is nil only if there is a session.
func (f *sessionFeed) currentView(ctx context.Context) (*live.View, error) {
	if f.isSealed() || (f.stored != nil && !f.follows) {
		return nil, nil
	}
	view, err := f.Follower.Follow(ctx, f.id)
	switch {
	case errors.Is(err, live.ErrTooMany) && f.stored != nil:
		return nil, nil // The page still has what is saved, and hears of the edits.
	case err != nil || !view.IsComplete():
		return view, err
	}
	// The follower has heard of the seal first, and has let go of the drive.
	if err := f.lookAtStore(); err != nil {
		return nil, err
	}
	if f.stored == nil {
		return nil, session.ErrNotFound
	}
	return nil, nil
}

// sendState needs a view only while there is no session.
func (f *sessionFeed) sendState(view *live.View) error {
	state := &sessionState{Status: tacho.Recording}
	if f.stored == nil {
		state.Edits = view.Header.Inputs.Edits
	} else {
		state.Status = f.stored.DriveStatus()
		state.Edits = f.stored.Inputs.Edits
	}
	if state.Status != tacho.Recording {
		state.Samples = f.stored.Samples
	}
	if f.state != nil && *state == *f.state {
		return nil
	}
	f.state = state
	return f.out.send("state", state)
}

func (f *sessionFeed) sendReview(view *live.View) error {
	review := &liveReview{Faults: view.Faults, Dismissed: view.Dismissed, Notes: view.Notes}
	if reflect.DeepEqual(review, f.review) {
		return nil
	}
	f.review = review
	return f.out.send("review", review)
}

func (f *sessionFeed) sendSamples(ctx context.Context, view *live.View) error {
	if f.cursor == nil || !view.Continues(*f.cursor) {
		saved, err := f.loadSaved(ctx, view)
		if err != nil {
			return err
		}
		f.cursor = new(view.CursorAfter(saved.Session.Batches))
		if err := f.sendScene(ctx, "drive", saved); err != nil {
			return err
		}
	}
	more, err := view.Since(f.cursor)
	if err != nil || more == nil {
		return err
	}
	return f.sendScene(ctx, "more", more)
}

// loadSaved returns all that is saved of a drive, as it was driven.
func (f *sessionFeed) loadSaved(ctx context.Context, view *live.View) (*session.Result, error) {
	if !view.IsStored() {
		return &session.Result{Session: view.Header.Describe(tacho.Recording)}, nil
	}
	everybody := []string{session.AllRoadUsers}
	return f.Archive.Load(ctx, f.id, session.Parts{Curves: true, Events: true, AsDriven: true, RoadUsers: everybody})
}

func (f *sessionFeed) sendScene(ctx context.Context, event string, result *session.Result) error {
	return f.out.sendWith(event, func(w io.Writer) error {
		scene := export.NewSceneWriter(ctx, w, result, export.Request{})
		scene.Member("duration_s", result.Session.Duration)
		scene.Member("samples", result.Session.Samples)
		scene.Curves(result.Trainee)
		scene.EventsAndMarks(result.Trainee)
		scene.Children()
		return scene.Close()
	})
}
