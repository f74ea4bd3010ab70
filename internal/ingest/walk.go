package ingest

import (
	"fmt"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// walked is what came of reading a session's batches in order.
type walked struct {
	whole       int // batches stored with no hole
	missing     int
	ended       bool // the last batch was reached
	interrupted bool
	setAside    error   // why the batches from some point on are not used
	lost        []error // the files that are damaged
}

// walk calls visit with each batch that can be used, and says whether one is
// missing before it. The columns carry the session's own declarations.
func (a *Archive) walk(s tacho.Session, in store.Inputs, visit func(b *tacho.Batch, afterHole bool) error) (w walked, err error) {
	seam := seam{channels: map[string]tacho.Channel{}, states: map[string]tacho.Micros{}}
	next := 0
	for _, seq := range in.Batches {
		b, err := a.store.ReadBatch(s.ID, seq)
		if err == nil {
			err = ofDrive(b, s)
		}
		if store.Lost(err) {
			w.lost = append(w.lost, err)
			continue
		} else if err != nil {
			return w, err
		}
		if seq == w.whole {
			w.whole++
		}
		if w.setAside != nil {
			continue
		}
		if err := seam.join(b); err != nil {
			w.setAside = fmt.Errorf("batch %d and those after it are set aside: %w", seq, err)
			continue
		}
		if err := visit(b, seq > next); err != nil {
			return w, err
		}
		w.missing, next = w.missing+seq-next, seq+1
		if b.Last {
			w.ended, w.interrupted = true, b.Interrupted
			break
		}
	}
	return w, nil
}

// ofDrive checks that a stored batch was not copied in from another drive.
func ofDrive(b *tacho.Batch, s tacho.Session) error {
	if b.Session.Drive == s.Drive {
		return nil
	}
	return &store.FileError{Path: store.BatchPath(s.ID, b.Seq), Err: fmt.Errorf("%w: it is of another drive", store.ErrDamaged)}
}

// seam holds the rules that span batches.
type seam struct {
	last     tacho.Micros
	channels map[string]tacho.Channel
	states   map[string]tacho.Micros // the time of each one's latest event
}

func (s *seam) join(b *tacho.Batch) error {
	if n := len(b.Times); n > 0 {
		if b.Times[0] < s.last {
			return fmt.Errorf("t_us[0]: time goes back from %d to %d", s.last, b.Times[0])
		}
		s.last = b.Times[n-1]
	}
	for i, c := range b.Columns {
		known, ok := s.channels[c.Name]
		switch _, isState := s.states[c.Name]; {
		case isState:
			return fmt.Errorf("channels[%d].name: %q is a state in this session", i, c.Name)
		case !ok:
			s.channels[c.Name] = c.Channel
		case known.Equal(c.Channel) || c.Equal(tacho.DefaultChannel(c.Name)): // a name alone repeats the declaration
			b.Columns[i].Channel = known
		default:
			return fmt.Errorf("channels[%d]: the declaration of %s cannot change within a session", i, c.Name)
		}
	}
	for i, e := range b.Events {
		if _, isChannel := s.channels[e.Channel]; isChannel {
			return fmt.Errorf("events[%d].channel: %q is a channel in this session", i, e.Channel)
		} else if e.T < s.states[e.Channel] {
			return fmt.Errorf("events[%d].t_us: time goes back from %d to %d for %s", i, s.states[e.Channel], e.T, e.Channel)
		}
		s.states[e.Channel] = e.T
	}
	if max(len(s.channels), len(s.states)) > tacho.MaxChannels {
		return fmt.Errorf("the session is over the limit of %d channels or states", tacho.MaxChannels)
	}
	return nil
}
