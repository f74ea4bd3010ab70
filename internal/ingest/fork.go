package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// errNoOriginal says that a fork names a session that may yet arrive, as when a
// spool sends both at once.
var errNoOriginal = errors.New("session.fork.id: there is no session")

// original returns the sealed session that a fork continues.
func (a *Archive) original(s tacho.Session) (*session.Info, store.Inputs, error) {
	fork := s.Fork
	in, err := a.inputs(fork.ID)
	switch {
	case errors.Is(err, session.ErrNotFound):
		return nil, in, fmt.Errorf("%w %s", errNoOriginal, fork.ID)
	case errors.Is(err, session.ErrPurged):
		return nil, in, refuse("session.fork.id: %v", err)
	case err != nil:
		return nil, in, err
	}
	info, err := a.store.ReadSession(fork.ID)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, in, fmt.Errorf("a fork waits until the session %s is sealed", fork.ID)
	case err != nil:
		return nil, in, err
	case fork.T.Seconds() > info.Duration:
		return nil, in, refuse("session.fork.t_us: %d is after the end of the session %s, which lasts %g s", fork.T, fork.ID, info.Duration)
	case slices.ContainsFunc(info.Children, func(c session.Child) bool { return c.ID == s.ID }):
		return nil, in, refuse("session.id: %s is a road user in the session %s", s.ID, fork.ID)
	}
	return info, in, nil
}

// claimOf returns the claim that a session starts with. A fork has its original's
// rules, so that the two compare, and its header where it gives none of its own.
func (a *Archive) claimOf(s tacho.Session) (store.Claim, error) {
	if s.Fork == nil {
		return store.Claim{Session: s, Rules: a.rules}, nil
	}
	if _, _, err := a.original(s); err != nil { // first, so that a fork that is refused leaves its id free
		return store.Claim{}, err
	}
	state, err := a.state(s.Fork.ID)
	was := state.Session
	s.Driver, s.Scenario, s.MaxGap = cmp.Or(s.Driver, was.Driver), cmp.Or(s.Scenario, was.Scenario), cmp.Or(s.MaxGap, was.MaxGap)
	if len(s.Metadata) == 0 {
		s.Metadata = was.Metadata
	}
	return store.Claim{Session: s, Rules: state.Rules}, err
}

// copyOriginal gives a fork its own copy of the samples and corrections before
// its moment, unless it has one.
func (a *Archive) copyOriginal(s tacho.Session) error {
	unlock, err := a.store.Blobs().Lock(s.ID) // only so that its batches do not all do the work
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := a.store.ReadOrigin(s.ID); !blob.IsLost(err) {
		return err
	}
	info, in, err := a.original(s)
	if err != nil {
		return err
	}
	h, err := a.header(info.ID, in)
	if err != nil {
		return err
	}
	c := newCopier(s, info)
	origin := store.Origin{Sessions: append([]string{info.ID}, info.Origins...), Batches: []int{}}
	w, err := a.walk(h.claim.Session, in, func(b *tacho.Batch, afterHole bool) error {
		if b = c.copy(b, afterHole); b == nil {
			return nil
		}
		origin.Batches = append(origin.Batches, b.Seq)
		return a.store.SaveCopy(b)
	})
	if errors.Is(err, store.ErrCopyTooLarge) {
		w.lost, err = append(w.lost, err), nil
	}
	if lost := errors.Join(append(w.lost, missingBatches(info, in)...)...); err != nil {
		return err
	} else if lost != nil {
		return refuse("session.fork.id: the session %s cannot be copied: %v", info.ID, lost)
	}
	state := h.state()
	for i, e := range state.Inherited(s.Fork.T) {
		if err := a.store.CreateEdit(s.ID, i+1, e); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return a.store.SaveOrigin(s.ID, origin)
}

// copier cuts an original's batches off at a fork's moment.
type copier struct {
	header  tacho.Session
	before  tacho.Micros
	pending map[string]tacho.RoadUser // those that no copy has declared yet
	next    int
}

func newCopier(s tacho.Session, original *session.Info) *copier {
	c := &copier{header: tacho.Session{ID: s.ID, Drive: s.Drive, StartedAt: s.StartedAt}, before: s.Fork.T, pending: map[string]tacho.RoadUser{}}
	for _, child := range original.Children {
		c.pending[child.ID] = child.RoadUser
	}
	return c
}

// copy returns nil for a batch with nothing before the moment.
func (c *copier) copy(b *tacho.Batch, afterHole bool) *tacho.Batch {
	if afterHole {
		c.next++
	}
	own, used := c.cut(b.Tracks()[0])
	out := &tacho.Batch{Session: c.header, Seq: c.next, Times: own.Times, Columns: own.Columns, Events: own.Events, Marks: own.Marks}
	for _, child := range b.Children {
		if child, ok := c.cut(child); ok {
			out.Children = append(out.Children, child)
		}
	}
	for i := 0; i < len(out.Children); i++ { // which grows by the parents that are due
		u, due := c.pending[out.Children[i].ID]
		if delete(c.pending, u.ID); !due {
			continue
		}
		out.Children[i].RoadUser = u
		if _, due := c.pending[u.Parent]; due && !slices.ContainsFunc(out.Children, func(t tacho.Track) bool { return t.ID == u.Parent }) {
			out.Children = append(out.Children, tacho.Track{RoadUser: tacho.RoadUser{ID: u.Parent}})
		}
	}
	if !used && len(out.Children) == 0 {
		return nil
	}
	c.next++
	return out
}

func (c *copier) cut(t tacho.Track) (_ tacho.Track, used bool) {
	n, _ := slices.BinarySearch(t.Times, c.before)
	for i := range t.Columns {
		t.Columns[i].Values = t.Columns[i].Values[:n]
	}
	t.Times = t.Times[:n]
	t.Events = slices.DeleteFunc(t.Events, func(e tacho.Event) bool { return e.T >= c.before })
	t.Marks = slices.DeleteFunc(t.Marks, func(m tacho.Mark) bool { return m.T >= c.before })
	return t, n+len(t.Events)+len(t.Marks) > 0
}
