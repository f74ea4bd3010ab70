package derive

import (
	"fmt"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// These limit a whole session, with all its road users. What they count is held
// in memory to derive the session, and is written to one file.
const (
	maxMarks   = 200_000
	maxChanges = 500_000
	maxTags    = 10_000
	// maxTextBytes is for the kinds and labels of the marks, the values of the
	// changes, and the tags.
	maxTextBytes = 16 << 20
)

// Volume counts what a session has beside its samples.
type Volume struct {
	marks int
	// changes counts the events that do not repeat their state's value.
	changes   int
	tags      int
	textBytes int
}

// VolumeOf returns the least that a batch adds to its session's volume, whatever
// the batches before it hold.
func VolumeOf(batch *tacho.Batch) Volume {
	var volume Volume
	values := map[string]string{}
	for _, track := range batch.Tracks() {
		volume.addMarks(track.Marks)
		clear(values)
		for _, event := range track.Events {
			if value, known := values[event.Channel]; known && value != event.Value {
				volume.addChange(event)
			}
			values[event.Channel] = event.Value
		}
	}
	return volume
}

// Plus returns the sum of two volumes.
func (v Volume) Plus(other Volume) Volume {
	v.marks += other.marks
	v.changes += other.changes
	v.tags += other.tags
	v.textBytes += other.textBytes
	return v
}

// Check returns an error if no session may have the volume.
func (v Volume) Check() error {
	switch {
	case v.marks > maxMarks:
		return fmt.Errorf("marks: the session is over the limit of %d marks", maxMarks)
	case v.changes > maxChanges:
		return fmt.Errorf("events: the session is over the limit of %d changes of state: "+
			"send a number that changes often as a channel", maxChanges)
	case v.tags > maxTags:
		return fmt.Errorf("tags: the session is over the limit of %d tags", maxTags)
	case v.textBytes > maxTextBytes:
		return fmt.Errorf("marks: the session is over the limit of %d MiB of text in its marks, events and tags",
			maxTextBytes>>20)
	default:
		return nil
	}
}

func (v *Volume) addMarks(marks []tacho.Mark) {
	v.marks += len(marks)
	for _, mark := range marks {
		v.textBytes += len(mark.Kind) + len(mark.Label)
	}
}

func (v *Volume) addChange(event tacho.Event) {
	v.changes++
	v.textBytes += len(event.Value)
}

func (v *Volume) addTag(tag string) {
	v.tags++
	v.textBytes += len(tag)
}

// These are rough sizes in memory, in bytes.
const (
	numberBytes = 8
	pointBytes  = 16
	// momentBytes is for an event, a mark, a tag or a fault, without its text.
	momentBytes = 80
	// channelBytes is for what is kept of a channel beside its values or its fitter.
	channelBytes = 400
	// sessionBytes is for a header, and whatever else every session has.
	sessionBytes = 2048
)

// size returns about how many bytes of memory the volume takes.
func (v Volume) size() int {
	return momentBytes*(v.marks+v.changes+v.tags) + v.textBytes
}

// BatchSize returns about how many bytes of memory a decoded batch takes.
func BatchSize(batch *tacho.Batch) int {
	size := sessionBytes + len(batch.Session.Metadata)
	for _, track := range batch.Tracks() {
		var volume Volume
		volume.addMarks(track.Marks)
		for _, event := range track.Events {
			volume.addChange(event)
		}
		size += volume.size() + len(track.Metadata)
		size += numberBytes * len(track.Times) * (1 + len(track.Columns))
		size += channelBytes * len(track.Columns)
	}
	return size
}

// ResultSize returns about how many bytes of memory a result takes beside the
// texts, which it shares with the derivation that it came from.
func ResultSize(result *session.Result) int {
	size := sessionBytes + 2*momentBytes*len(result.Performance.Faults)
	for _, track := range result.Tracks() {
		size += momentBytes * (len(track.Events) + len(track.Marks))
		for _, curve := range track.Curves {
			size += channelBytes + pointBytes*curve.Len()
		}
	}
	return size
}
