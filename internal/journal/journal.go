// Package journal defines the edits that people make to a session, and how
// they apply. An edit never touches the samples.
package journal

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho/perf"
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

	// SetMetadata and RemoveMetadata change keys at the top level of the metadata.
	SetMetadata    map[string]json.RawMessage `json:"set_metadata,omitempty"`
	RemoveMetadata []string                   `json:"remove_metadata,omitempty"`

	// Video links a video, in place of any with its name.
	Video       *Video `json:"video,omitempty"`
	RemoveVideo string `json:"remove_video,omitempty"`
	// MissingVideo stands until a video with its name is linked.
	MissingVideo *MissingVideo `json:"missing_video,omitempty"`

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
	undone := findUndone(entries)
	for i, e := range entries {
		entries[i].Undone = undone[e.N]
	}
}

// findUndone reports for each number of a whole journal whether its edit is undone.
func findUndone(entries []Entry) map[int]bool {
	// Edits are numbered from 1, so an entry that names none touches only the unused key 0.
	undone := map[int]bool{}
	for _, e := range entries {
		undone[e.Undo] = true
		undone[e.Redo] = false
	}
	return undone
}

// target returns the number of the edit that e undoes or redoes, or 0. An edit does at most one of the two.
func (e *Edit) target() int { return e.Undo + e.Redo }

// CheckUndo returns an error if the edit's Undo or Redo cannot follow the entries, which MarkUndone has marked.
func (e *Edit) CheckUndo(entries []Entry) error {
	n := e.target()
	if n == 0 {
		return nil
	}
	i := slices.IndexFunc(entries, func(entry Entry) bool { return entry.N == n })
	if i < 0 {
		return fmt.Errorf("the journal has no edit %d", n)
	}
	earlier := entries[i]
	switch {
	case earlier.target() > 0:
		return fmt.Errorf("edit %d is itself an undo or a redo: name edit %d", n, earlier.target())
	case e.Undo > 0 && earlier.Undone:
		return fmt.Errorf("edit %d is already undone", n)
	case e.Redo > 0 && !earlier.Undone:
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
func VerdictOf(r *perf.Report) Verdict {
	return Verdict{Score: r.Score, Verdict: r.Verdict(), RulesID: r.RulesID}
}

// SameResult reports whether the score and the verdict are equal, whichever rules gave them.
func (v Verdict) SameResult(w Verdict) bool {
	if v.Verdict != w.Verdict {
		return false
	}
	if v.Score == nil || w.Score == nil {
		return v.Score == nil && w.Score == nil
	}
	return *v.Score == *w.Score
}
