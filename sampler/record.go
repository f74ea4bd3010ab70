package sampler

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"time"

	"github.com/tacho-telemetry/tacho"
)

// This file is the side that the simulator's tick calls. It only appends
// records to the inbox, which the writer takes away.

const (
	inboxKick = 128 << 10 // at this size the writer does not wait for its tick
	inboxMax  = 64 << 20
)

// track is what must be remembered of the trainee, or of another road user,
// from one sample to the next. The sampler's lock guards it.
type track struct {
	index  userIndex
	now    tacho.Micros
	timed  bool // its latest sample had the simulator's own clock
	used   fieldSet
	latest []reading // by field
	states map[string]string
	// These repeat two of the states, which most samples set and few change.
	gear    int
	hasGear bool
	signal  string
}

func newTrack(index userIndex, h *header) track {
	// A map of this size is made at once, and not at its first state.
	return track{index: index, now: h.start(), latest: make([]reading, len(h.Channels)), states: make(map[string]string, 16)}
}

// Record copies a sample into a buffer, and empties it for the next tick. It
// does no I/O, never waits unless WaitForRoom is set, and does not allocate
// unless the disk falls behind.
//
// After an error the sample is not recorded, and the drive can go on.
func (s *Sampler) Record(sample *Sample) error { return s.record(&s.trainee, sample) }

func (s *Sampler) record(tr *track, sample *Sample) error {
	s.mu.Lock()
	err := s.recordLocked(tr, sample)
	s.mu.Unlock()
	sample.reset()
	return err
}

func (s *Sampler) recordLocked(tr *track, sample *Sample) error {
	if err := s.makeRoom(); err != nil {
		if errors.Is(err, ErrSpoolFull) {
			s.status.Dropped++
		}
		return err
	}
	t, err := s.timeOf(tr, sample)
	if err != nil {
		return err
	}
	if err := s.checkValues(tr, sample); err != nil {
		return err
	}
	if len(sample.states) > 0 || sample.hasGear && (!tr.hasGear || sample.gear != tr.gear) || sample.signal != "" && sample.signal != tr.signal {
		if err := s.appendStates(tr, t, sample); err != nil {
			return err
		}
	}
	s.inbox = appendSample(s.inbox, tr.index, t, sample, s.config.Frame, tr.latest)
	for w, word := range &sample.has {
		tr.used[w] |= word
	}
	if tr.now, tr.timed = t, sample.timed; tr.index == 0 {
		s.status.Samples++
	}
	return nil
}

func (s *Sampler) timeOf(tr *track, sample *Sample) (t tacho.Micros, err error) {
	switch {
	case sample.timed:
		t = micros(sample.time)
	case tr.index > 0 && s.trainee.timed:
		t = s.trainee.now
	default:
		t = s.header.start() + micros(time.Since(s.began))
	}
	if err := tacho.CheckTime(t); err != nil {
		return 0, fmt.Errorf("the sample's time: %w", err)
	} else if t >= tr.now {
		return t, nil
	} else if t < s.header.start() {
		fork := s.header.Session.Fork
		return 0, fmt.Errorf("the sample's time, %v, is before the fork: this drive goes on from %v of %s", t.Duration(), fork.T.Duration(), fork.ID)
	}
	return 0, fmt.Errorf("time goes back from %v to %v", tr.now.Duration(), t.Duration())
}

func micros(d time.Duration) tacho.Micros {
	return tacho.Micros(d.Round(time.Microsecond).Microseconds())
}

// kickIfFull needs s.mu.
func (s *Sampler) kickIfFull() {
	if len(s.inbox) >= inboxKick && !s.kicked {
		s.kicked = true
		signal(s.kick)
	}
}

// makeRoom needs s.mu.
func (s *Sampler) makeRoom() error {
	s.kickIfFull()
	for !s.ended {
		if size := int64(len(s.inbox)); size < min(s.room, inboxMax) && (!s.config.WaitForRoom || size < 2*inboxKick) {
			return nil
		}
		if len(s.inbox) > 0 {
			signal(s.kick)
		}
		if !s.config.WaitForRoom {
			return ErrSpoolFull
		}
		s.roomChanged.Wait()
	}
	return ErrEnded
}

// checkValues drops the values that are NaN.
func (s *Sampler) checkValues(tr *track, sample *Sample) error {
	count, fields := 0, len(s.header.Channels)
	for w, word := range &sample.has {
		if word != 0 && 64*w+bits.Len64(word) > fields || sample.badField {
			return errors.New("the sample has a field that is not one of this sampler's")
		}
		for ; sample.odd && word != 0; word &= word - 1 {
			f := 64*w + bits.TrailingZeros64(word)
			if v := sample.values[f]; v >= -math.MaxFloat64 && v <= math.MaxFloat64 {
				continue
			} else if !math.IsNaN(v) {
				return fmt.Errorf("%s is infinite", s.header.Channels[f].Name)
			}
			sample.has[w] &^= word & -word
		}
		if fields > tacho.MaxChannels {
			count += bits.OnesCount64(tr.used[w] | sample.has[w])
		}
	}
	if count > tacho.MaxChannels {
		return fmt.Errorf("the drive is over the limit of %d channels", tacho.MaxChannels)
	}
	return nil
}

// appendStates records the states that changed, or none if any is wrong.
func (s *Sampler) appendStates(tr *track, t tacho.Micros, sample *Sample) error {
	changes := s.changes[:0]
	changes = append(changes, sample.states...)
	if sample.hasGear {
		gear := "-1"
		if sample.gear != -1 {
			gear = strconv.Itoa(sample.gear) // does not allocate from 0 to 99
		}
		changes = append(changes, state{tacho.Gear, gear})
	}
	if sample.signal != "" {
		changes = append(changes, state{tacho.TurnSignal, sample.signal})
	}
	s.changes = changes
	count, changed := len(tr.states), false
	for _, c := range changes {
		current, known := tr.states[c.name]
		if known && current == c.value {
			continue
		}
		changed = true
		if err := (tacho.Event{T: t, Channel: c.name, Value: c.value}).Validate(); err != nil {
			return fmt.Errorf("the state's %w", err)
		} else if known {
			continue
		}
		if _, isChannel := s.header.field(c.name); isChannel {
			return fmt.Errorf("%q is a channel, not a state", c.name)
		} else if count++; count > tacho.MaxChannels {
			return fmt.Errorf("the drive is over the limit of %d states", tacho.MaxChannels)
		}
	}
	for i := 0; changed && i < len(changes); i++ {
		c := changes[i]
		if current, known := tr.states[c.name]; !known || current != c.value {
			s.inbox, tr.states[c.name] = appendTexts(s.inbox, eventRecord, tr.index, t, c.name, c.value), c.value
		}
	}
	gear, known := tr.states[tacho.Gear]
	if tr.hasGear, tr.signal = known, tr.states[tacho.TurnSignal]; known {
		tr.gear, _ = strconv.Atoi(gear) // Validate has checked it
	}
	return nil
}

// Mark notes a moment, such as a "hazard", at the time of the latest sample.
func (s *Sampler) Mark(kind, label string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.mark(0, tacho.Mark{T: s.trainee.now, Kind: kind, Label: label})
}

// MarkAt notes a moment at any time of the drive.
func (s *Sampler) MarkAt(t time.Duration, kind, label string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.mark(0, tacho.Mark{T: micros(t), Kind: kind, Label: label})
}

func (s *Sampler) mark(u userIndex, m tacho.Mark) error {
	if err := m.Validate(); err != nil {
		return fmt.Errorf("the mark's %w", err)
	}
	if err := s.makeRoom(); err != nil {
		return err
	}
	s.inbox = appendTexts(s.inbox, markRecord, u, m.T, m.Kind, m.Label)
	return nil
}

// Tag adds a result tag to the drive. The tag "failed" fails it whatever its
// score. A tag is taken even when the spool is full.
func (s *Sampler) Tag(tag string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch err := tacho.CheckTag(tag); {
	case err != nil:
		return fmt.Errorf("the tag %w", err)
	case s.ended:
		return ErrEnded
	case s.tags[tag]:
		return nil
	case len(s.tags) == tacho.MaxChannels:
		return fmt.Errorf("the drive is over the limit of %d tags", tacho.MaxChannels)
	}
	s.inbox, s.tags[tag] = appendTexts(s.inbox, tagRecord, 0, 0, tag, ""), true
	return nil
}
