package derive

import (
	"fmt"
	"maps"

	"github.com/tacho-telemetry/tacho"
)

// maxSceneChannels bounds the curves of one session, each of which holds memory
// while it is fitted. It allows every road user the standard channels, and more.
const maxSceneChannels = 20 * tacho.MaxRoadUsers

// boundaries checks the rules that span batches, such as that time never goes
// back. Each batch has been checked by itself before it was stored.
type boundaries struct {
	// tree has the road users that the batches so far have declared.
	tree tacho.Tree
	// tracks has what is remembered of each road user, by id.
	tracks map[string]*trackBoundary
	// channels counts the channels of all the tracks.
	channels int
	// tags has those that the simulator has sent.
	tags map[string]bool
	// volume is what the batches so far add up to.
	volume Volume
}

// trackBoundary is what one road user's next batch must agree with.
type trackBoundary struct {
	lastSample tacho.Micros
	// channels has the first declaration of each channel.
	channels map[string]tacho.Channel
	// inherited has the channels that a fork's original declared.
	inherited map[string]tacho.Channel
	// lastEvents has each state's latest event.
	lastEvents map[string]tacho.Event
}

func newBoundaries() boundaries {
	return boundaries{tracks: map[string]*trackBoundary{}, tags: map[string]bool{}}
}

// join checks the next batch, and gives its columns the session's declarations.
// With partial, some batches before it were not seen.
func (b *boundaries) join(batch *tacho.Batch, partial bool) error {
	if err := b.tree.Add(batch.Children, partial); err != nil {
		return err
	}
	tracks := batch.Tracks()
	if err := b.joinTrack(tracks[0]); err != nil {
		return err
	}
	for i, child := range tracks[1:] {
		if err := b.joinTrack(child); err != nil {
			return fmt.Errorf("children[%d].%w", i, err)
		}
	}
	if b.channels > maxSceneChannels {
		return fmt.Errorf("children: the scene is over the limit of %d channels in all", maxSceneChannels)
	}
	return b.joinTags(batch.Tags)
}

// joinTags comes last. It checks the volume, and keeps the tags only if all is well.
func (b *boundaries) joinTags(tags []string) error {
	added := map[string]bool{}
	for _, tag := range tags {
		if !b.tags[tag] && !added[tag] {
			added[tag] = true
			b.volume.addTag(tag)
		}
	}
	if err := b.volume.Check(); err != nil {
		return err
	}
	maps.Copy(b.tags, added)
	return nil
}

func (b *boundaries) joinTrack(track tacho.Track) error {
	known := b.tracks[track.ID]
	if known == nil {
		known = &trackBoundary{channels: map[string]tacho.Channel{}, lastEvents: map[string]tacho.Event{}}
		b.tracks[track.ID] = known
	}
	channelsBefore := len(known.channels)
	if err := known.joinTimes(track.Times); err != nil {
		return err
	}
	if err := known.joinColumns(track.Columns); err != nil {
		return err
	}
	if err := known.joinEvents(track.Events, &b.volume); err != nil {
		return err
	}
	b.volume.addMarks(track.Marks)
	if len(known.channels) > tacho.MaxChannels || len(known.lastEvents) > tacho.MaxChannels {
		return fmt.Errorf("channels: the session is over the limit of %d channels or states", tacho.MaxChannels)
	}
	b.channels += len(known.channels) - channelsBefore
	return nil
}

// inheritDeclarations lets the declarations so far stand over later ones in the
// same unit, since a simulator may have changed a tolerance since a fork's original.
func (b *boundaries) inheritDeclarations() {
	for _, track := range b.tracks {
		track.inherited = maps.Clone(track.channels)
	}
}

func (t *trackBoundary) joinTimes(times []tacho.Micros) error {
	if len(times) == 0 {
		return nil
	}
	if times[0] < t.lastSample {
		return fmt.Errorf("t_us[0]: time goes back from %d to %d", t.lastSample, times[0])
	}
	t.lastSample = times[len(times)-1]
	return nil
}

func (t *trackBoundary) joinColumns(columns []tacho.Column) error {
	for i, column := range columns {
		if _, isState := t.lastEvents[column.Name]; isState {
			return fmt.Errorf("channels[%d].name: %q is a state in this session", i, column.Name)
		}
		first, declared := t.channels[column.Name]
		if !declared {
			t.channels[column.Name] = column.Channel
			continue
		}
		if !t.mayRepeat(first, column.Channel) {
			return fmt.Errorf("channels[%d]: the declaration of %s cannot change within a session", i, column.Name)
		}
		columns[i].Channel = first
	}
	return nil
}

// mayRepeat reports whether a later declaration can stand for a channel's first.
func (t *trackBoundary) mayRepeat(first, later tacho.Channel) bool {
	if first.Equal(later) {
		return true
	}
	if _, inherited := t.inherited[later.Name]; inherited && first.Unit == later.Unit {
		return true
	}
	// A column that gives only its name is decoded with the default declaration.
	return later.Equal(tacho.DefaultChannel(later.Name))
}

// joinEvents also adds each change of state to a volume.
func (t *trackBoundary) joinEvents(events []tacho.Event, volume *Volume) error {
	for i, event := range events {
		if _, isChannel := t.channels[event.Channel]; isChannel {
			return fmt.Errorf("events[%d].channel: %q is a channel in this session", i, event.Channel)
		}
		last, known := t.lastEvents[event.Channel]
		if event.T < last.T {
			return fmt.Errorf("events[%d].t_us: time goes back from %d to %d for %s", i, last.T, event.T, event.Channel)
		}
		if !known || event.Value != last.Value {
			volume.addChange(event)
		}
		t.lastEvents[event.Channel] = event
	}
	return nil
}
