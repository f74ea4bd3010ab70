package live

import (
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/derive"
)

const (
	// maxTailParts bounds the parts of a drive whose clock stands still.
	maxTailParts = 2000
	// maxEarlierMarks bounds the kinds of mark that are remembered from before the parts.
	maxEarlierMarks = 256

	// copySeq stands for the number of a batch that a fork has copied from its original.
	copySeq = -1
	// startMark is the kind of mark from which a drive is judged.
	startMark = "start"
)

// part is a stretch of a drive. Nobody changes its batch once it is in a tail.
type part struct {
	*tacho.Batch
	// seq is the number of the batch that it is, or will be a piece of.
	seq int
	// end is the time of the trainee's latest sample in it or before it.
	end   tacho.Micros
	bytes int
}

// tail is the latest stretch of a drive, and what must be known of all before it to
// make sense of that. Its lists are only appended to or replaced, so a copy is a snapshot.
type tail struct {
	parts []part
	// dropped counts the parts that came before those.
	dropped int
	bytes   int
	// from and to are the trainee's times at the end of the dropped parts, and of all.
	from, to tacho.Micros

	// earlierEvents has each state's last event in the dropped parts.
	earlierEvents []tacho.Event
	// earlierMarks has their last mark of each kind, but for the start, where the first counts.
	earlierMarks []tacho.Mark
	// roadUsers has all that the drive has had.
	roadUsers []tacho.RoadUser
}

// count returns how many parts the tail has had.
func (t *tail) count() int { return t.dropped + len(t.parts) }

// add appends a part, which must follow those before it.
func (t *tail) add(batch *tacho.Batch, seq int) {
	if n := len(batch.Times); n > 0 {
		t.to = batch.Times[n-1]
	}
	added := part{Batch: batch, seq: seq, end: t.to, bytes: derive.BatchSize(batch)}
	t.parts = append(t.parts, added)
	t.bytes += added.bytes
}

// trim drops the parts that end by a time, unless they belong to the batch keepSeq or
// a later one. It drops any but the last to stay within maxBytes.
func (t *tail) trim(before tacho.Micros, keepSeq, maxBytes int) {
	droppedBefore := t.dropped
	for len(t.parts) > 1 {
		oldest := t.parts[0]
		isNeeded := oldest.end > before || oldest.seq >= keepSeq
		if isNeeded && t.bytes <= maxBytes && len(t.parts) <= maxTailParts {
			break
		}
		t.rememberEvents(oldest.Events)
		t.rememberMarks(oldest.Marks)
		t.parts = t.parts[1:]
		t.dropped++
		t.bytes -= oldest.bytes
		t.from = oldest.end
	}
	if t.dropped > droppedBefore {
		t.parts = slices.Clone(t.parts) // The old array would keep the dropped parts alive.
	}
}

func (t *tail) rememberEvents(events []tacho.Event) {
	if len(events) == 0 {
		return
	}
	kept := slices.Clone(t.earlierEvents)
	for _, event := range events {
		kept = slices.DeleteFunc(kept, func(e tacho.Event) bool { return e.Channel == event.Channel })
		kept = append(kept, event)
	}
	t.earlierEvents = kept
}

func (t *tail) rememberMarks(marks []tacho.Mark) {
	if len(marks) == 0 {
		return
	}
	kept := slices.Clone(t.earlierMarks)
	for _, mark := range marks {
		i := slices.IndexFunc(kept, func(m tacho.Mark) bool { return m.Kind == mark.Kind })
		switch {
		case i < 0 && len(kept) < maxEarlierMarks:
			kept = append(kept, mark)
		case i >= 0 && mark.Kind != startMark:
			kept[i] = mark
		}
	}
	t.earlierMarks = kept
}

// declarationsFor returns a batch that declares the road users in some parts, and their ancestors.
func (t *tail) declarationsFor(parts []part) *tacho.Batch {
	parents := map[string]string{}
	for _, user := range t.roadUsers {
		parents[user.ID] = user.Parent
	}
	isNeeded := map[string]bool{}
	for _, p := range parts {
		for _, child := range p.Children {
			for id := child.ID; id != "" && !isNeeded[id]; id = parents[id] {
				isNeeded[id] = true
			}
		}
	}
	declarations := new(tacho.Batch)
	for _, user := range t.roadUsers {
		if isNeeded[user.ID] {
			declarations.Children = append(declarations.Children, tacho.Track{RoadUser: user})
		}
	}
	return declarations
}
