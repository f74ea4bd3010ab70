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
	depth   int
	track   track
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

func (s *Sampler) addChild(u tacho.RoadUser, depth int, metadata any) (c *Child, err error) {
	if u.Metadata, err = asStored(metadata); err != nil {
		return nil, fmt.Errorf("the road user's metadata: %w", err)
	} else if err := u.Validate(); err != nil {
		return nil, fmt.Errorf("the road user's %w", err)
	}
	size, _ := userSize(u) // asStored has encoded the metadata
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.ended:
		return nil, ErrEnded
	case u.ID == s.ID():
		return nil, fmt.Errorf("the road user's id: %q is the session's own", u.ID)
	case s.children[u.ID]:
		return nil, fmt.Errorf("the road user's id: %q is already in the tree", u.ID)
	case depth > tacho.MaxDepth:
		return nil, fmt.Errorf("%s would make the tree deeper than the limit of %d", u.ID, tacho.MaxDepth)
	case len(s.children) == tacho.MaxRoadUsers:
		return nil, fmt.Errorf("%s would put the drive over the limit of %d road users", u.ID, tacho.MaxRoadUsers)
	case size > s.budget:
		return nil, errors.New("the road user's metadata: does not fit in a batch beside the session's header")
	}
	s.children[u.ID] = true
	c = &Child{sampler: s, id: u.ID, depth: depth, track: newTrack(userIndex(len(s.children)), &s.header)}
	s.inbox = appendUser(slices.Grow(s.inbox, max(s.inboxCapacity()-len(s.inbox), 0)), c.track.index, u)
	s.kickIfFull()
	return c, nil
}

// asStored returns metadata as the ingester will read it, which is the form that
// its limit applies to.
func asStored(metadata any) (json.RawMessage, error) {
	if raw, ok := metadata.(json.RawMessage); metadata == nil || ok && len(raw) == 0 {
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
	return s.mark(c.track.index, tacho.Mark{T: max(c.track.now, s.trainee.now), Kind: kind, Label: label})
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
