package derive

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// This file deals with the marks that speak of the recording, and not of the drive.

// maxMarkSentences is how many marks of one kind get a warning each. The rest are summed.
const maxMarkSentences = 10

// gatherRecordingMarks moves the road users' marks about the recording to the trainee.
// There they count against a pass, and an instructor can remove them.
func gatherRecordingMarks(result *session.Result) {
	var moved []tacho.Mark
	for i, child := range result.Children {
		for _, mark := range child.Marks {
			if !mark.IsAboutRecording() {
				continue
			}
			label := withRoadUser(mark.Label, child.ID)
			if tacho.CheckText(label) == nil {
				mark.Label = label
			}
			moved = append(moved, mark)
		}
		result.Children[i].Marks = slices.DeleteFunc(child.Marks, tacho.Mark.IsAboutRecording)
	}
	addMarks(&result.Trainee, moved...)
}

func withRoadUser(label, id string) string {
	return strings.TrimSpace(fmt.Sprintf("%s (road user %s)", label, id))
}

// doubts has the times of the doubtful samples, by the label of their marks.
type doubts map[string]map[tacho.Micros]bool

func doubtsOf(marks []tacho.Mark) doubts {
	found := doubts{}
	for _, mark := range marks {
		if mark.Kind != tacho.MarkDoubtful {
			continue
		}
		if found[mark.Label] == nil {
			found[mark.Label] = map[tacho.Micros]bool{}
		}
		found[mark.Label][mark.T] = true
	}
	return found
}

// leaveOut returns the road users' tracks without their doubtful samples. Package perf
// does the same for the trainee.
func (d doubts) leaveOut(tracks []tacho.Track) []tacho.Track {
	if len(d) == 0 {
		return tracks
	}
	tracks = slices.Clone(tracks)
	for i, track := range tracks {
		tracks[i].Columns = slices.Clone(track.Columns)
		for j, column := range track.Columns {
			doubted := d[withRoadUser(column.Name, track.ID)]
			if doubted == nil {
				continue
			}
			values := slices.Clone(column.Values)
			for n, t := range track.Times {
				if doubted[t] {
					values[n] = math.NaN()
				}
			}
			tracks[i].Columns[j].Values = values
		}
	}
	return tracks
}

// markLostCopies marks a loss at a fork's moment, if some files of its copy cannot be read.
func markLostCopies(result *session.Result, moment tacho.Micros, files int) {
	if files > 0 {
		label := hint.Count(files, "file", "files") + " of the drive that this one continues"
		addMarks(&result.Trainee, tacho.Mark{T: moment, Kind: tacho.MarkLost, Label: label})
	}
}

// addMarks keeps a track's marks in order of time.
func addMarks(track *session.Track, marks ...tacho.Mark) {
	if len(marks) == 0 {
		return
	}
	track.Marks = append(track.Marks, marks...)
	slices.SortStableFunc(track.Marks, func(a, b tacho.Mark) int { return cmp.Compare(a.T, b.T) })
}

// hasDrivingMarks reports whether any road user has a mark that is not about the recording.
func hasDrivingMarks(result *session.Result) bool {
	return slices.ContainsFunc(result.Tracks(), func(track session.Track) bool {
		return slices.ContainsFunc(track.Marks, func(m tacho.Mark) bool { return !m.IsAboutRecording() })
	})
}

// warnOfMarks ends a session's warnings with those of its marks and its report, as the
// edits leave them.
func warnOfMarks(result *session.Result) {
	var losses, remarks []tacho.Mark
	for _, mark := range result.Trainee.Marks {
		switch mark.Kind {
		case tacho.MarkLost:
			losses = append(losses, mark)
		case tacho.MarkWarning:
			remarks = append(remarks, mark)
		case tacho.MarkDoubtful:
			mark.Label = fmt.Sprintf("A doubtful sample of %s is left out of the measures", mark.Label)
			remarks = append(remarks, mark)
		}
	}
	warnings := slices.Concat(describeLosses(losses), describeRemarks(remarks), result.Performance.LeftOut)
	if result.Performance.Unfinished {
		warnings = append(warnings, "The drive started and never finished: it has a start mark, and no finish mark after it.")
	}
	info := result.Session
	info.Warnings = append(info.Warnings, warnings...)
	info.Derivation.MarkWarnings = len(warnings)
}

func describeLosses(marks []tacho.Mark) []string {
	var sentences []string
	var rest int64
	for i, mark := range marks {
		count, hasCount := hint.LeadingCount(mark.Label)
		switch {
		case i >= maxMarkSentences && hasCount:
			rest += int64(count)
		case i >= maxMarkSentences:
			rest++
		case hasCount:
			sentences = append(sentences, sentenceAt(mark.T, "The recording lost "+mark.Label))
		case mark.Label == "":
			sentences = append(sentences, sentenceAt(mark.T, "Part of the recording was lost"))
		default:
			sentences = append(sentences, sentenceAt(mark.T, "Part of the recording was lost: "+mark.Label))
		}
	}
	if more := len(marks) - maxMarkSentences; more > 0 {
		losses := hint.Count(more, "more loss", "more losses")
		sentences = append(sentences, fmt.Sprintf("The recording has %s, of %d in all.", losses, rest))
	}
	return sentences
}

func describeRemarks(marks []tacho.Mark) []string {
	var sentences []string
	for _, mark := range marks[:min(len(marks), maxMarkSentences)] {
		sentences = append(sentences, sentenceAt(mark.T, cmp.Or(mark.Label, "The simulator gave a warning")))
	}
	if more := len(marks) - maxMarkSentences; more > 0 {
		sentences = append(sentences, fmt.Sprintf("The recording has %s.", hint.Count(more, "more warning", "more warnings")))
	}
	return sentences
}

func sentenceAt(t tacho.Micros, text string) string {
	return fmt.Sprintf("At %s: %s.", journal.Clock(t.Seconds()), strings.TrimSuffix(text, "."))
}
