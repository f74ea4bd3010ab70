package journal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

// Summary says in a line what the edit did, with dates in zone. It is only for people to read.
func (e *Edit) Summary(zone *time.Location) string {
	var said clauses
	if e.Undo > 0 {
		said.addf("undid edit %d", e.Undo)
	}
	if e.Redo > 0 {
		said.addf("redid edit %d", e.Redo)
	}
	if !e.Empty() {
		said.addf("%s", e.describeCorrection())
	}
	e.describeLabels(&said, zone)
	e.describeMetadata(&said)
	e.describeFiles(&said)
	e.describeScoring(&said)

	line := strings.Join(said, "; ")
	if line == "" {
		return ""
	}
	return strings.ToUpper(line[:1]) + line[1:]
}

// clauses collects the parts of a summary.
type clauses []string

func (c *clauses) addf(format string, args ...any) {
	*c = append(*c, fmt.Sprintf(format, args...))
}

// describeLabels covers the session's names, its start, its tags and its deletion.
func (e *Edit) describeLabels(said *clauses, zone *time.Location) {
	for _, l := range e.labels() {
		said.addf("%s set to “%s”", l.field, l.text)
	}
	if e.StartedAt != nil {
		said.addf("start set to %s", e.StartedAt.In(zone).Format("2 Jan 2006, 15:04"))
	}
	if len(e.AddTags) > 0 {
		said.addf("tagged %s", strings.Join(e.AddTags, ", "))
	}
	if len(e.RemoveTags) > 0 {
		said.addf("untagged %s", strings.Join(e.RemoveTags, ", "))
	}
	if e.Deleted != nil {
		if *e.Deleted {
			said.addf("deleted")
		} else {
			said.addf("restored")
		}
	}
}

// describeFiles covers videos and attachments.
func (e *Edit) describeFiles(said *clauses) {
	if e.Video != nil {
		said.addf("video %s linked at %g s", e.Video.Name, e.Video.Offset)
	}
	if e.RemoveVideo != "" {
		said.addf("video %s removed", e.RemoveVideo)
	}
	if e.MissingVideo != nil {
		said.addf("video %s is missing: %s", e.MissingVideo.Name, e.MissingVideo.Reason)
	}
	if e.Attachment != nil {
		said.addf("attached %s", e.Attachment.Name)
	}
	if change := e.ChangeAttachment; change != nil {
		if change.Name != nil {
			said.addf("attachment %s renamed to %s", change.Of, *change.Name)
		}
		if change.Offset != nil {
			said.addf("attachment %s lined up at %g s", change.Of, *change.Offset)
		}
	}
	if e.RemoveAttachment != "" {
		said.addf("attachment %s removed", e.RemoveAttachment)
	}
}

// describeScoring covers tolerances and rules, and the result that they replaced.
func (e *Edit) describeScoring(said *clauses) {
	if len(e.Tolerances) > 0 {
		channels := slices.Sorted(maps.Keys(e.Tolerances))
		said.addf("new tolerances for %s", strings.Join(channels, ", "))
	}
	if e.Rules != nil {
		said.addf("scored by the rules %s", e.Rules.ID())
	}
	// The summary of a correction, an undo or a redo leaves the earlier result out.
	if e.Before == nil || !e.Empty() || e.target() != 0 {
		return
	}
	score := "no score"
	if e.Before.Score != nil {
		score = fmt.Sprintf("score %.4g", *e.Before.Score)
	}
	said.addf("before this: %s, %s", cmp.Or(e.Before.Verdict, "no verdict"), score)
}

// words writes a kind such as lane_change as people would.
func words(kind string) string {
	switch kind {
	case tacho.MarkLost:
		return "lost data"
	case tacho.MarkWarning:
		return "warning"
	case tacho.MarkDoubtful:
		return "doubtful sample"
	}
	return strings.ReplaceAll(kind, "_", " ")
}

// Clock writes seconds as m:ss.t, to the nearest tenth.
func Clock(seconds float64) string { return hint.Clock(seconds) }

func (c Correction) describeCorrection() string {
	switch {
	case c.Note != nil:
		return fmt.Sprintf("note at %s: %s", Clock(c.Note.T), c.Note.Text)
	case c.AddMark != nil:
		return fmt.Sprintf("%s marked at %s", words(c.AddMark.Kind), Clock(c.AddMark.T))
	case c.MoveMark != nil:
		move := c.MoveMark
		return fmt.Sprintf("the %s mark moved from %s to %s", words(move.Kind), Clock(move.T), Clock(move.To))
	case c.RemoveMark != nil:
		return fmt.Sprintf("the %s mark at %s removed", words(c.RemoveMark.Kind), Clock(c.RemoveMark.T))
	case c.AddFault != nil:
		fault := c.AddFault
		return fmt.Sprintf("added a %s fault at %s: %s", fault.Severity, Clock(fault.T), words(fault.Kind))
	case c.DismissFault != nil:
		dismissal := c.DismissFault
		return fmt.Sprintf("dismissed %s at %s: %s", words(dismissal.Kind), Clock(dismissal.T), dismissal.Reason)
	case c.Trim != nil:
		return c.Trim.describe()
	case c.CorrectEvent != nil:
		return c.CorrectEvent.describe()
	}
	return ""
}

func (t *Trim) describe() string {
	switch {
	case t.keepsAll():
		return "the trim removed"
	case t.End == 0:
		return "trimmed to start at " + Clock(t.Start)
	}
	return fmt.Sprintf("trimmed to run from %s to %s", Clock(t.Start), Clock(t.End))
}

func (e *CorrectEvent) describe() string {
	var did []string
	if e.Value != nil {
		did = append(did, "set to "+*e.Value)
	}
	if e.To != nil {
		did = append(did, "moved to "+Clock(*e.To))
	}
	if e.Remove {
		did = append(did, "removed")
	}
	return fmt.Sprintf("the %s event at %s %s", words(e.Channel), Clock(e.T), strings.Join(did, " and "))
}
