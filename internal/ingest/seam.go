package ingest

import (
	"fmt"
	"maps"

	"github.com/tacho-telemetry/tacho"
)

// maxSceneChannels bounds the curves of one session, each of which holds memory
// while it is fitted. It allows every road user the standard channels, and more.
const maxSceneChannels = 20 * tacho.MaxRoadUsers

// seam holds the rules that span batches.
type seam struct {
	tree     *tacho.Tree
	tracks   map[string]*trackSeam
	channels int
}

type trackSeam struct {
	last      tacho.Micros
	channels  map[string]tacho.Channel
	inherited map[string]tacho.Channel // those of a fork's original
	states    map[string]tacho.Micros  // the time of each one's latest event
}

// join takes the next batch. With partial, some before it were not seen.
func (s *seam) join(b *tacho.Batch, partial bool) error {
	if err := s.tree.Add(b.Children, partial); err != nil {
		return err
	}
	for i, track := range b.Tracks() {
		t := s.tracks[track.ID]
		if t == nil {
			t = &trackSeam{channels: map[string]tacho.Channel{}, states: map[string]tacho.Micros{}}
			s.tracks[track.ID] = t
		}
		s.channels -= len(t.channels)
		if err := t.join(track); err != nil && i > 0 {
			return fmt.Errorf("children[%d].%w", i-1, err)
		} else if err != nil {
			return err
		}
		s.channels += len(t.channels)
	}
	if s.channels > maxSceneChannels {
		return fmt.Errorf("children: the scene is over the limit of %d channels in all", maxSceneChannels)
	}
	return nil
}

// inherit lets the declarations so far stand over later ones in the same unit,
// since a simulator may have changed a tolerance since the original drive.
func (s *seam) inherit() {
	for _, t := range s.tracks {
		t.inherited = maps.Clone(t.channels)
	}
}

func (s *trackSeam) join(t tacho.Track) error {
	if n := len(t.Times); n > 0 {
		if t.Times[0] < s.last {
			return fmt.Errorf("t_us[0]: time goes back from %d to %d", s.last, t.Times[0])
		}
		s.last = t.Times[n-1]
	}
	for i, c := range t.Columns {
		known, ok := s.channels[c.Name]
		_, inherited := s.inherited[c.Name]
		switch _, isState := s.states[c.Name]; {
		case isState:
			return fmt.Errorf("channels[%d].name: %q is a state in this session", i, c.Name)
		case !ok:
			s.channels[c.Name] = c.Channel
		case known.Equal(c.Channel) || inherited && known.Unit == c.Unit || c.Equal(tacho.DefaultChannel(c.Name)): // a name alone repeats the declaration
			t.Columns[i].Channel = known
		default:
			return fmt.Errorf("channels[%d]: the declaration of %s cannot change within a session", i, c.Name)
		}
	}
	for i, e := range t.Events {
		if _, isChannel := s.channels[e.Channel]; isChannel {
			return fmt.Errorf("events[%d].channel: %q is a channel in this session", i, e.Channel)
		} else if e.T < s.states[e.Channel] {
			return fmt.Errorf("events[%d].t_us: time goes back from %d to %d for %s", i, s.states[e.Channel], e.T, e.Channel)
		}
		s.states[e.Channel] = e.T
	}
	if max(len(s.channels), len(s.states)) > tacho.MaxChannels {
		return fmt.Errorf("channels: the session is over the limit of %d channels or states", tacho.MaxChannels)
	}
	return nil
}
