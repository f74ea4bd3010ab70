package journal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Summary says in a line what the edit did, with dates in zone.
func (e *Edit) Summary(zone *time.Location) string {
	var parts []string
	say := func(applies bool, format string, args ...any) {
		if applies {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	say(e.Undo > 0, "undid edit %d", e.Undo)
	say(e.Redo > 0, "redid edit %d", e.Redo)
	say(!e.Empty(), "%s", e.summary())
	for i, text := range []*string{e.Name, e.Driver, e.Scenario} {
		if text != nil {
			say(true, "%s set to “%s”", []string{"name", "driver", "scenario"}[i], *text)
		}
	}
	if e.StartedAt != nil {
		say(true, "start set to %s", e.StartedAt.In(zone).Format("2 Jan 2006, 15:04"))
	}
	say(len(e.AddTags) > 0, "tagged %s", strings.Join(e.AddTags, ", "))
	say(len(e.RemoveTags) > 0, "untagged %s", strings.Join(e.RemoveTags, ", "))
	say(e.Deleted != nil && *e.Deleted, "deleted")
	say(e.Deleted != nil && !*e.Deleted, "restored")
	if e.Video != nil {
		say(true, "video %s linked at %g s", e.Video.Name, e.Video.Offset)
	}
	say(e.RemoveVideo != "", "video %s removed", e.RemoveVideo)
	if e.Attachment != nil {
		say(true, "attached %s", e.Attachment.Name)
	}
	if c := e.ChangeAttachment; c != nil {
		changed := c.apply(Attachment{})
		say(c.Name != nil, "attachment %s renamed to %s", c.Of, changed.Name)
		say(c.Offset != nil, "attachment %s lined up at %g s", c.Of, changed.Offset)
	}
	say(e.RemoveAttachment != "", "attachment %s removed", e.RemoveAttachment)
	say(len(e.Tolerances) > 0, "new tolerances for %s", strings.Join(slices.Sorted(maps.Keys(e.Tolerances)), ", "))
	if e.Rules != nil {
		say(true, "scored by the rules %s", e.Rules.ID())
	}
	if b := e.Before; b != nil {
		score := "no score"
		if b.Score != nil {
			score = fmt.Sprintf("score %.4g", *b.Score)
		}
		say(e.Empty() && e.Undo+e.Redo == 0, "before this: %s, %s", cmp.Or(b.Verdict, "no verdict"), score)
	}
	line := strings.Join(parts, "; ")
	return strings.ToUpper(line[:min(len(line), 1)]) + line[min(len(line), 1):]
}

func words(kind string) string { return strings.ReplaceAll(kind, "_", " ") }

// clock writes seconds as m:ss.t.
func clock(seconds float64) string {
	tenths := int(seconds*10 + 0.5)
	return fmt.Sprintf("%d:%02d.%d", tenths/600, tenths/10%60, tenths%10)
}

func (c Correction) summary() string {
	switch {
	case c.Note != nil:
		return fmt.Sprintf("note at %s: %s", clock(c.Note.T), c.Note.Text)
	case c.AddMark != nil:
		return fmt.Sprintf("%s marked at %s", words(c.AddMark.Kind), clock(c.AddMark.T))
	case c.MoveMark != nil:
		return fmt.Sprintf("the %s mark moved from %s to %s", words(c.MoveMark.Kind), clock(c.MoveMark.T), clock(c.MoveMark.To))
	case c.RemoveMark != nil:
		return fmt.Sprintf("the %s mark at %s removed", words(c.RemoveMark.Kind), clock(c.RemoveMark.T))
	case c.AddFault != nil:
		return fmt.Sprintf("added a %s fault at %s: %s", c.AddFault.Severity, clock(c.AddFault.T), words(c.AddFault.Kind))
	case c.DismissFault != nil:
		return fmt.Sprintf("dismissed %s at %s: %s", words(c.DismissFault.Kind), clock(c.DismissFault.T), c.DismissFault.Reason)
	case c.Trim != nil && *c.Trim == Trim{}:
		return "the trim removed"
	case c.Trim != nil && c.Trim.End == 0:
		return "trimmed to start at " + clock(c.Trim.Start)
	case c.Trim != nil:
		return fmt.Sprintf("trimmed to run from %s to %s", clock(c.Trim.Start), clock(c.Trim.End))
	case c.CorrectEvent != nil:
		return c.CorrectEvent.summary()
	}
	return ""
}

func (e *CorrectEvent) summary() string {
	var did []string
	if e.Value != nil {
		did = append(did, "set to "+*e.Value)
	}
	if e.To != nil {
		did = append(did, "moved to "+clock(*e.To))
	}
	return fmt.Sprintf("the %s event at %s %s", words(e.Channel), clock(e.T), cmp.Or(strings.Join(did, " and "), "removed"))
}
