package sampler

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

// This file is the side that the simulator's tick calls. It only appends
// records to the inbox, which the writer takes away.

// track is what must be remembered of the trainee, or of another road user,
// from one sample to the next. Sampler.mu guards it.
type track struct {
	index    userIndex
	now      tacho.Micros      // the time of the latest sample, which the next may not be before
	ownClock bool              // the latest sample was given its time with SetTime
	used     fieldSet          // the fields that any sample so far has had
	latest   []reading         // each field's latest value, for the live wall
	states   map[string]string // each state's current value
	changes  int               // how many times a state has changed, for the live wall

	// These repeat two of the states, which most samples set and few change, so
	// that Record can tell that they are unchanged without looking in the map.
	gear    int
	hasGear bool
	signal  string
}

func newTrack(index userIndex, h *header) track {
	return track{
		index:  index,
		now:    h.start(),
		latest: make([]reading, len(h.Channels)),
		states: make(map[string]string, usualStates),
	}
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

// recordLocked checks the whole sample before it appends any part of it.
func (s *Sampler) recordLocked(tr *track, sample *Sample) error {
	if err := s.makeRoom(); err != nil {
		if errors.Is(err, ErrSpoolFull) {
			s.status.Dropped++
			s.noteRefusal()
		}
		return err
	}
	t := s.timeOf(tr, sample)
	if err := tacho.CheckTime(t); err != nil {
		return fmt.Errorf("the sample's time: %w", err)
	}
	if t < tr.now {
		return s.tooEarly(t, tr.now)
	}
	if err := s.checkValues(tr, sample); err != nil {
		return err
	}
	if tr.statesMayChange(sample) {
		if err := s.recordStates(tr, t, sample); err != nil {
			return err
		}
	}

	s.inbox = appendSample(s.inbox, tr.index, t, sample, s.config.Frame, tr.latest)
	tr.used.addAll(&sample.fields)
	tr.now = t
	tr.ownClock = sample.hasTime
	if tr.index == traineeIndex {
		s.status.Samples++
	}
	return nil
}

// timeOf returns the sample's own time, or else the one that it takes by default.
// The caller holds s.mu.
func (s *Sampler) timeOf(tr *track, sample *Sample) tacho.Micros {
	switch {
	case sample.hasTime:
		return micros(sample.time)
	case tr.index != traineeIndex && s.trainee.ownClock:
		return s.trainee.now
	default:
		return s.header.start() + micros(time.Since(s.began))
	}
}

// tooEarly returns the error for a sample at t on a track that has reached now.
func (s *Sampler) tooEarly(t, now tacho.Micros) error {
	if t < s.header.start() {
		fork := s.header.Session.Fork
		return fmt.Errorf("the sample's time, %v, is before the fork: this drive goes on from %v of %s",
			t.Duration(), fork.T.Duration(), fork.ID)
	}
	return fmt.Errorf("time goes back from %v to %v", now.Duration(), t.Duration())
}

// micros rounds a duration to the nearest microsecond.
func micros(d time.Duration) tacho.Micros {
	// This is what Round does. Here the divisor is a constant, which is several times as fast.
	whole := tacho.Micros(d / time.Microsecond)
	switch rest := d % time.Microsecond; {
	case rest >= time.Microsecond/2:
		return whole + 1
	case rest <= -time.Microsecond/2:
		return whole - 1
	}
	return whole
}

// makeRoom returns nil if the inbox may take one more record. With WaitForRoom it
// waits for that. The caller holds s.mu, which is released while it waits.
func (s *Sampler) makeRoom() error {
	s.wakeWriterIfFilling()
	for !s.ended() {
		if s.inboxHasRoom() {
			return nil
		}
		if len(s.inbox) > 0 {
			wake(s.wakeWriter)
		}
		if !s.config.WaitForRoom {
			return ErrSpoolFull
		}
		s.roomChanged.Wait()
	}
	return ErrEnded
}

// checkValues refuses a sample whose values cannot be recorded, and unsets those
// that are NaN.
func (s *Sampler) checkValues(tr *track, sample *Sample) error {
	declared := len(s.header.Channels)
	if sample.badField {
		return errForeignField
	}
	for i, word := range &sample.fields {
		if word != 0 && i*fieldsPerWord+bits.Len64(word) > declared {
			return errForeignField
		}
	}
	if sample.nonFinite {
		if err := s.dropNaNs(sample); err != nil {
			return err
		}
	}
	// With the standard channels, a sampler can declare more than one track may use.
	if declared > tacho.MaxChannels {
		used := tr.used
		used.addAll(&sample.fields)
		if used.count() > tacho.MaxChannels {
			return fmt.Errorf("the drive is over the limit of %d channels", tacho.MaxChannels)
		}
	}
	return nil
}

var errForeignField = errors.New("the sample has a field that is not one of this sampler's")

// dropNaNs unsets the sample's values that are NaN. An infinite one is an error.
func (s *Sampler) dropNaNs(sample *Sample) error {
	for i, word := range &sample.fields {
		for ; word != 0; word &= word - 1 { // each turn clears the lowest bit
			field := Field(i*fieldsPerWord + bits.TrailingZeros64(word))
			switch value := sample.values[field]; {
			case math.IsNaN(value):
				sample.fields.remove(field)
			case math.IsInf(value, 0):
				return fmt.Errorf("%s is infinite", s.header.Channels[field].Name)
			}
		}
	}
	return nil
}

// Mark notes a moment, such as a "hazard", at the time of the latest sample.
func (s *Sampler) Mark(kind, label string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.mark(traineeIndex, tacho.Mark{T: s.trainee.now, Kind: kind, Label: label})
}

// MarkAt notes a moment at any time of the drive.
func (s *Sampler) MarkAt(t time.Duration, kind, label string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.mark(traineeIndex, tacho.Mark{T: micros(t), Kind: kind, Label: label})
}

// mark records a road user's mark. The caller holds s.mu.
func (s *Sampler) mark(user userIndex, m tacho.Mark) error {
	if err := m.Validate(); err != nil {
		return fmt.Errorf("the mark's %w", err)
	}
	if err := s.makeRoom(); err != nil {
		if errors.Is(err, ErrSpoolFull) {
			s.noteRefusal()
		}
		return err
	}
	s.inbox = appendTexts(s.inbox, markRecord, user, m.T, m.Kind, m.Label)
	return nil
}

// noteRefusal counts a sample or a mark that a full spool refused. The caller holds s.mu.
func (s *Sampler) noteRefusal() {
	if s.refusals == 0 {
		s.firstRefusal = s.trainee.now
	}
	s.refusals++
}

// markRefusals tells the session of all that a full spool refused. The caller holds s.mu.
func (s *Sampler) markRefusals() {
	if s.refusals == 0 {
		return
	}
	label := hint.Count(s.refusals, "sample or mark", "samples or marks") + " (the simulator's spool was full)"
	s.inbox = appendTexts(s.inbox, markRecord, traineeIndex, s.firstRefusal, tacho.MarkLost, label)
}

// Tag adds a result tag to the drive. The tag "failed" fails it whatever its
// score. A tag is taken even when the spool is full.
func (s *Sampler) Tag(tag string) error {
	if err := tacho.CheckTag(tag); err != nil {
		return fmt.Errorf("the tag %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.ended():
		return ErrEnded
	case s.tags[tag]:
		return nil
	case len(s.tags) == tacho.MaxChannels:
		return fmt.Errorf("the drive is over the limit of %d tags", tacho.MaxChannels)
	}
	s.tags[tag] = true
	s.inbox = appendTexts(s.inbox, tagRecord, traineeIndex, 0, tag, "")
	return nil
}
