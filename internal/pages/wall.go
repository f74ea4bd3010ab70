package pages

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/live"
	"github.com/tacho-telemetry/tacho/internal/session"
)

const (
	// wallEvery is how often a wall is brought up to date. Samplers send their states as often.
	wallEvery = 200 * time.Millisecond
	// maxCards is how many drives in progress a wall shows.
	maxCards = 100
)

func (s *server) livePage(w http.ResponseWriter, r *http.Request) error {
	return s.render(w, r, "live", "Live", nil)
}

// wallUpdate is the data of the event "wall".
type wallUpdate struct {
	// Order has the id of every card.
	Order []string `json:"order"`
	// Changed has the cards that differ from those last sent.
	Changed []json.RawMessage `json:"changed"`
	// More says that there are drives in progress beyond those shown.
	More bool `json:"more"`
}

// wallFeed is the state of one wall's stream.
type wallFeed struct {
	*server
	// sent is the last update, and cards has each card as it was last sent, by its id.
	sent  *wallUpdate
	cards map[string][]byte
	// outcomes has what the store says of the drives that were last looked at, by its id.
	outcomes map[string]*outcome
}

// outcome is a session as it was last read.
type outcome struct {
	// summary is nil if there is no session.
	summary  *session.Result
	isPurged bool
	// failure is that of the last reading, if it failed.
	failure error
	read    time.Time
	// isUsed says that the present update has asked for it.
	isUsed bool

	changed       <-chan struct{}
	stopListening func()
}

func (s *server) wallStream(w http.ResponseWriter, r *http.Request) error {
	feed := &wallFeed{server: s, outcomes: map[string]*outcome{}}
	defer feed.close()
	return s.serveStream(w, r, func(out *stream) error {
		ticks := time.NewTicker(wallEvery)
		defer ticks.Stop()
		quiet := time.NewTicker(lookEvery)
		defer quiet.Stop()
		err := feed.update(out)
		for err == nil {
			select {
			case <-ticks.C:
				err = feed.update(out)
			case <-quiet.C:
				err = out.keepAlive()
			case <-s.Follower.Closed():
				err = errStreamOver
			case <-r.Context().Done():
				err = errStreamOver
			}
		}
		return err
	})
}

// update sends what has changed on the wall, if anything has.
func (f *wallFeed) update(out *stream) error {
	onlooker, err := f.Follower.Onlooker(out.request.Context(), f.describe)
	if err != nil {
		return err
	}
	cards, more := f.currentCards(onlooker)
	f.forgetUnusedOutcomes()
	update := &wallUpdate{Order: []string{}, Changed: []json.RawMessage{}, More: more}
	encoded := map[string][]byte{}
	for _, c := range cards {
		c.Driver = onlooker.NameOf(c.Driver)
		text, err := json.Marshal(c)
		if err != nil {
			return err
		}
		encoded[c.ID] = text
		update.Order = append(update.Order, c.ID)
		if !bytes.Equal(text, f.cards[c.ID]) {
			update.Changed = append(update.Changed, text)
		}
	}
	isSame := f.sent != nil && len(update.Changed) == 0 && more == f.sent.More && slices.Equal(update.Order, f.sent.Order)
	f.sent = update
	f.cards = encoded
	if !isSame {
		if err := out.send("wall", update); err != nil {
			return err
		}
	}
	return out.flush()
}

// currentCards returns those of the drives in progress, in order of their need for
// attention, and then those that have left the wall, the latest first.
func (f *wallFeed) currentCards(onlooker *live.Onlooker) (cards []card, more bool) {
	drives, more := onlooker.Drives(maxCards)
	for _, drive := range drives {
		view := f.Follower.Peek(drive.ID)
		if view != nil && view.IsComplete() {
			// Either the word of its end was lost, or its id is that of an earlier drive.
			cards = f.appendByOutcome(cards, drive)
		} else {
			cards = append(cards, cardInProgress(drive, view))
		}
	}
	slices.SortStableFunc(cards, func(a, b card) int { return cmp.Compare(b.attention, a.attention) })

	for _, drive := range onlooker.Past() {
		if !slices.ContainsFunc(drives, hasID(drive.ID)) {
			cards = f.appendByOutcome(cards, drive)
		}
	}
	return cards, more
}

func hasID(id string) func(live.Drive) bool {
	return func(drive live.Drive) bool { return drive.ID == id }
}

// appendByOutcome appends the card of a drive that may be sealed, unless its session is deleted.
func (f *wallFeed) appendByOutcome(cards []card, drive live.Drive) []card {
	o := f.outcomeOf(drive.ID)
	switch {
	case o.isPurged:
		return cards
	case o.summary == nil || !o.summary.Session.Sealed():
		return append(cards, cardInProgress(drive, f.Follower.Peek(drive.ID)))
	}
	c := cardWithResult(drive, o.summary)
	if c.Stage == stageSealed && o.summary.Session.Status == tacho.Deleted {
		return cards
	}
	return append(cards, c)
}

// outcomeOf returns a session, and reads it again only if it may have changed.
func (f *wallFeed) outcomeOf(id string) *outcome {
	o := f.outcomes[id]
	if o == nil {
		o = new(outcome)
		o.changed, o.stopListening = f.Follower.Listen(id)
		f.outcomes[id] = o
	}
	o.isUsed = true
	select {
	case <-o.changed:
	default:
		if time.Since(o.read) < lookEvery {
			return o
		}
	}
	o.read = time.Now()
	// If the store fails, the card stays as it is until the next look.
	summary, err := f.Archive.Summary(id)
	o.failure = err
	if err == nil {
		o.summary = summary
		o.isPurged = summary == nil && errors.Is(f.Archive.Find(id), session.ErrPurged)
	}
	return o
}

// describe is Archive.Describe by way of the outcomes.
func (f *wallFeed) describe(id string) (*session.Info, error) {
	o := f.outcomeOf(id)
	switch {
	case o.failure != nil:
		return nil, o.failure
	case o.isPurged:
		return nil, session.ErrPurged
	case o.summary == nil:
		return nil, session.ErrNotFound
	}
	return o.summary.Session, nil
}

// forgetUnusedOutcomes forgets those that have not been asked for since it was last called.
func (f *wallFeed) forgetUnusedOutcomes() {
	for id, o := range f.outcomes {
		if !o.isUsed {
			o.stopListening()
			delete(f.outcomes, id)
		}
		o.isUsed = false
	}
}

func (f *wallFeed) close() {
	for _, o := range f.outcomes {
		o.stopListening()
	}
}
