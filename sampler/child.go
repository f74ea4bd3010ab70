package sampler

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// Child records a road user other than the trainee. It has a clock, states and
// marks of its own, and any of the sampler's channels. It is in the scene while
// it has samples, so it leaves when they stop.
//
// Its methods may be called from any goroutine. Those of the nil Child that a
// refused AddChild returns do nothing but return an error.
type Child struct {
	sampler *Sampler
	id      string
	depth   int   // 1 for a child of the trainee
	track   track // guarded by sampler.mu
}

var errNoChild = errors.New("the road user was not added")

// AddChild adds a road user to the scene, at any time of the drive. The id is
// unique in the session's tree: see tacho.CheckID. The name may be empty, and
// metadata is nil or anything that encoding/json can write.
//
// It does no I/O and never waits, and is taken even when the spool is full. After
// an error the drive can go on. In a fork, an id that the original had continues
// that road user, and needs the same parent.
func (s *Sampler) AddChild(id, name string, metadata any) (*Child, error) {
	return s.addChild(tacho.RoadUser{ID: id, Name: name}, 1, metadata)
}

// AddChild is Sampler.AddChild for a road user that belongs to this one, as a
// trailer does to its lorry. Its positions are still in the world's frame.
func (c *Child) AddChild(id, name string, metadata any) (*Child, error) {
	if c == nil {
		return nil, errNoChild
	}
	return c.sampler.addChild(tacho.RoadUser{ID: id, Parent: c.id, Name: name}, c.depth+1, metadata)
}

func (s *Sampler) addChild(user tacho.RoadUser, depth int, metadata any) (*Child, error) {
	stored, err := storedMetadata(metadata)
	if err != nil {
		return nil, fmt.Errorf("the road user's metadata: %w", err)
	}
	user.Metadata = stored
	if err := user.Validate(); err != nil {
		return nil, fmt.Errorf("the road user's %w", err)
	}
	size, _ := userSize(user) // only metadata can fail, and storedMetadata has encoded it

	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkChild(user.ID, depth, size); err != nil {
		return nil, err
	}
	s.children[user.ID] = true
	index := userIndex(len(s.children))

	// A scene needs a larger inbox. Growing it here keeps the allocation out of Record.
	if missing := s.inboxCapacity() - len(s.inbox); missing > 0 {
		s.inbox = slices.Grow(s.inbox, missing)
	}
	s.inbox = appendUser(s.inbox, index, user)
	s.wakeWriterIfFilling()
	return &Child{sampler: s, id: user.ID, depth: depth, track: newTrack(index, &s.header)}, nil
}

// checkChild says why the drive cannot take one more road user, whose declaration
// takes size bytes of a batch. The caller holds s.mu.
func (s *Sampler) checkChild(id string, depth, size int) error {
	switch {
	case s.ended():
		return ErrEnded
	case id == s.ID():
		return fmt.Errorf("the road user's id: %q is the session's own", id)
	case s.children[id]:
		return fmt.Errorf("the road user's id: %q is already in the tree", id)
	case depth > tacho.MaxDepth:
		return fmt.Errorf("%s would make the tree deeper than the limit of %d", id, tacho.MaxDepth)
	case len(s.children) == tacho.MaxRoadUsers:
		return fmt.Errorf("%s would put the drive over the limit of %d road users", id, tacho.MaxRoadUsers)
	case size > s.batchBudget:
		return errors.New("the road user's metadata: does not fit in a batch beside the session's header")
	}
	return nil
}

// storedMetadata returns metadata as the ingester will read it, which is the form
// that its size limit applies to.
func storedMetadata(metadata any) (json.RawMessage, error) {
	if metadata == nil {
		return nil, nil
	}
	if raw, ok := metadata.(json.RawMessage); ok && len(raw) == 0 {
		return nil, nil
	}
	text, err := json.Marshal(metadata)
	if err != nil {
		return nil, err
	}
	return wire.Metadata(text)
}

// Record is Sampler.Record for this road user, with the same guarantees. A sample
// with no time takes that of the trainee's latest if that one was given a time,
// so record the trainee first in each tick. Otherwise it has the wall time.
func (c *Child) Record(sample *Sample) error {
	if c == nil {
		sample.reset()
		return errNoChild
	}
	return c.sampler.record(&c.track, sample)
}

// Mark notes a moment of this road user's, at the time of its latest sample or
// the trainee's, whichever is later.
func (c *Child) Mark(kind, label string) error {
	if c == nil {
		return errNoChild
	}
	s := c.sampler
	s.mu.Lock()
	defer s.mu.Unlock()
	now := max(c.track.now, s.trainee.now)
	return s.mark(c.track.index, tacho.Mark{T: now, Kind: kind, Label: label})
}

// MarkAt notes a moment of this road user's, at any time of the drive.
func (c *Child) MarkAt(t time.Duration, kind, label string) error {
	if c == nil {
		return errNoChild
	}
	s := c.sampler
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.mark(c.track.index, tacho.Mark{T: micros(t), Kind: kind, Label: label})
}
