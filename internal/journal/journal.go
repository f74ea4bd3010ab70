// Package journal defines the edits that people make to a session, and how
// they apply. An edit never touches the samples.
package journal

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/perf"
	"github.com/tacho-telemetry/tacho/replay"
)

// Edit is one entry of a session's journal. What it leaves out stays as it was.
type Edit struct {
	At     time.Time `json:"at"`
	Author string    `json:"author,omitempty"`

	// Undo and Redo name an earlier edit, which need not be the latest.
	Undo int `json:"undo,omitempty"`
	Redo int `json:"redo,omitempty"`

	Correction

	Name       *string    `json:"name,omitempty"`
	Driver     *string    `json:"driver,omitempty"`
	Scenario   *string    `json:"scenario,omitempty"`
	StartedAt  *time.Time `json:"started_at,omitempty"`
	AddTags    []string   `json:"add_tags,omitempty"`
	RemoveTags []string   `json:"remove_tags,omitempty"`
	Deleted    *bool      `json:"deleted,omitempty"`

	// Video links a video, in place of any with its name.
	Video       *Video `json:"video,omitempty"`
	RemoveVideo string `json:"remove_video,omitempty"`

	// Attachment is added in place of any with its name.
	Attachment       *Attachment       `json:"attachment,omitempty"`
	ChangeAttachment *AttachmentChange `json:"change_attachment,omitempty"`
	RemoveAttachment string            `json:"remove_attachment,omitempty"`

	// Tolerances replaces those of the channels that it names.
	Tolerances map[string]float64 `json:"tolerances,omitempty"`
	Rules      *perf.Rules        `json:"rules,omitempty"`
	// Before is the result that the edit changed, if it did.
	Before *Verdict `json:"before,omitempty"`
}

// OnlyRelabels reports whether the edit changes at most the session's name, its
// driver, and whether it is deleted. Such an edit can be applied without the samples.
func (e *Edit) OnlyRelabels() bool {
	relabelling := Edit{At: e.At, Author: e.Author, Name: e.Name, Driver: e.Driver, Deleted: e.Deleted}
	// An empty list changes nothing, but it is not equal to a nil one.
	if len(e.AddTags) == 0 && len(e.RemoveTags) == 0 && len(e.Tolerances) == 0 {
		relabelling.AddTags = e.AddTags
		relabelling.RemoveTags = e.RemoveTags
		relabelling.Tolerances = e.Tolerances
	}
	return reflect.DeepEqual(*e, relabelling)
}

// Entry is an edit in its place in the journal.
type Entry struct {
	N int `json:"n" doc:"Its number, from 1"`
	Edit
	Undone  bool   `json:"undone,omitempty"`
	Skipped string `json:"skipped,omitempty" doc:"Why it does not apply to the session as it is now"`
}

// MarkUndone sets Undone in each entry of a whole journal.
func MarkUndone(entries []Entry) {
	undone := map[int]bool{}
	for _, e := range entries {
		undone[e.Undo], undone[e.Redo] = true, false
	}
	for i, e := range entries {
		entries[i].Undone = undone[e.N]
	}
}

// CheckUndo reports whether an edit's Undo or Redo can follow the marked entries.
func (e *Edit) CheckUndo(entries []Entry) error {
	n := e.Undo + e.Redo
	switch i := slices.IndexFunc(entries, func(has Entry) bool { return has.N == n }); {
	case n == 0:
		return nil
	case i < 0:
		return fmt.Errorf("the journal has no edit %d", n)
	case entries[i].Undo+entries[i].Redo > 0:
		return fmt.Errorf("edit %d is itself an undo or a redo: name edit %d", n, entries[i].Undo+entries[i].Redo)
	case e.Undo > 0 && entries[i].Undone:
		return fmt.Errorf("edit %d is already undone", n)
	case e.Redo > 0 && !entries[i].Undone:
		return fmt.Errorf("edit %d is not undone", n)
	}
	return nil
}

// Verdict is how a session was judged.
type Verdict struct {
	Score   *float64 `json:"score"`
	Verdict string   `json:"verdict"`
	RulesID string   `json:"rules_id"`
}

// VerdictOf returns the verdict in a report.
func VerdictOf(r *perf.Report) Verdict { return Verdict{r.Score, r.Verdict(), r.RulesID} }

// SameResult reports whether the score and the verdict are equal.
func (v Verdict) SameResult(w Verdict) bool {
	return v.Verdict == w.Verdict && (v.Score == w.Score || v.Score != nil && w.Score != nil && *v.Score == *w.Score)
}

// Validate returns an error that names the first field that is wrong.
func (e *Edit) Validate() error {
	for _, f := range []struct {
		name string
		text *string
	}{{"author", &e.Author}, {"name", e.Name}, {"driver", e.Driver}, {"scenario", e.Scenario}} {
		if f.text != nil {
			if err := tacho.CheckText(*f.text); err != nil {
				return fmt.Errorf("%s: %w", f.name, err)
			}
		}
	}
	if e.StartedAt != nil {
		if err := tacho.CheckStart(*e.StartedAt); err != nil {
			return fmt.Errorf("started_at: %w", err)
		}
	}
	for _, tag := range slices.Concat(e.AddTags, e.RemoveTags) {
		if err := tacho.CheckTag(tag); err != nil {
			return fmt.Errorf("tags: one %w", err)
		} else if tag == perf.Passed || tag == perf.Failed {
			return errors.New("tags: passed and failed come from the score and the simulator, and cannot be edited")
		}
	}
	for name, tolerance := range e.Tolerances {
		if err := (tacho.Channel{Name: "x", Tolerance: tolerance}).Validate(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	switch {
	case e.Video != nil:
		return e.Video.Validate()
	case e.Attachment != nil:
		return e.Attachment.Validate()
	case e.ChangeAttachment != nil:
		return new(e.ChangeAttachment.apply(Attachment{Attachment: tacho.Attachment{Name: e.ChangeAttachment.Of}})).Validate()
	}
	return e.validate()
}

// State is what the edits have made of a session.
type State struct {
	Session     tacho.Session
	Deleted     bool
	Videos      []Video      // by name
	Attachments []Attachment // likewise
	Tolerances  map[string]float64
	Rules       *perf.Rules

	tags        map[string]bool // added or removed
	corrections []Entry         // which Review applies
	skipped     []Skip
}

// Replay applies the edits that are not undone, in order, to a session as it was sent.
func Replay(sent tacho.Session, rules *perf.Rules, entries []Entry) State {
	s := State{Session: sent, Rules: rules, Videos: []Video{}, Attachments: []Attachment{}, Tolerances: map[string]float64{}, tags: map[string]bool{}}
	for _, v := range sent.Videos {
		s.Videos = append(s.Videos, Video{Name: v.Name, URI: v.URI, Sync: replay.Sync{Offset: v.Offset}})
	}
	for _, a := range sent.Attachments {
		s.Attachments = append(s.Attachments, Attachment{Attachment: a})
	}
	MarkUndone(entries)
	for _, e := range entries {
		if e.Undone {
			continue
		}
		if s.apply(e.Edit); !e.Empty() {
			s.corrections = append(s.corrections, e)
		}
		if err := s.applyAttachment(e.Edit); err != nil {
			s.skipped = append(s.skipped, Skip{e.N, err.Error()})
		}
	}
	slices.SortFunc(s.Attachments, func(a, b Attachment) int { return strings.Compare(a.Name, b.Name) })
	s.Session.StartedAt = s.Session.StartedAt.UTC().Truncate(time.Microsecond)
	slices.SortFunc(s.Videos, func(a, b Video) int { return strings.Compare(a.Name, b.Name) })
	return s
}

func set[T any](to, from *T) {
	if from != nil {
		*to = *from
	}
}

func (s *State) apply(e Edit) {
	set(&s.Session.Name, e.Name)
	set(&s.Session.Driver, e.Driver)
	set(&s.Session.Scenario, e.Scenario)
	set(&s.Session.StartedAt, e.StartedAt)
	set(&s.Deleted, e.Deleted)
	for _, tag := range e.RemoveTags {
		s.tags[tag] = false
	}
	for _, tag := range e.AddTags {
		s.tags[tag] = true
	}
	s.Videos = slices.DeleteFunc(s.Videos, func(v Video) bool { return v.Name == e.RemoveVideo || e.Video != nil && v.Name == e.Video.Name })
	if e.Video != nil {
		s.Videos = append(s.Videos, *e.Video)
	}
	maps.Copy(s.Tolerances, e.Tolerances)
	if e.Rules != nil {
		s.Rules = e.Rules
	}
}

// Tags returns the sampler's tags as edited, in order.
func (s *State) Tags(sent []string) []string {
	tags := slices.AppendSeq(append([]string{}, sent...), maps.Keys(s.tags))
	slices.Sort(tags)
	return slices.DeleteFunc(slices.Compact(tags), func(tag string) bool {
		keep, edited := s.tags[tag]
		return edited && !keep
	})
}
