package api

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// SessionEdit names a session to change, and who changes it.
type SessionEdit struct {
	ID     string `path:"id"`
	Author string `query:"author" doc:"Who is making the edit, for the journal"`
}

// Precondition keeps an edit from overwriting a change that its author has not seen.
type Precondition struct {
	Seen *int `query:"seen" minimum:"0" doc:"The session's inputs.edits when it was read. The answer is 409 if the request would overwrite a later change"`
}

func (p Precondition) terms() archive.Terms { return archive.Terms{Seen: p.Seen} }

// PatchRequest asks to edit a session's header.
type PatchRequest struct {
	SessionEdit
	Precondition
	Patch Patch `body:"application/json"`
}

// Patch changes a session's header. What it leaves out stays.
type Patch struct {
	Name       *string  `json:"name,omitempty"`
	Driver     *string  `json:"driver,omitempty"`
	Scenario   *string  `json:"scenario,omitempty"`
	StartedAt  *string  `json:"started_at,omitempty" doc:"An RFC 3339 time, or one with no zone, which is in the server's"`
	Tags       []string `json:"tags,omitempty" doc:"All the tags that it should have. passed and failed are left as they are"`
	AddTags    []string `json:"add_tags,omitempty"`
	RemoveTags []string `json:"remove_tags,omitempty"`

	SetMetadata    map[string]json.RawMessage `json:"set_metadata,omitempty" doc:"Keys of the metadata, each with its new value. The other keys stay"`
	RemoveMetadata []string                   `json:"remove_metadata,omitempty" doc:"Keys to take out of the metadata"`
}

func (s *Server) editSession(ctx context.Context, in PatchRequest) (Session, error) {
	if err := s.ApplyPatch(ctx, in); err != nil {
		return Session{}, err
	}
	return s.getSession(ctx, SessionRef{ID: in.ID})
}

// ApplyPatch edits a session. It adds to the journal only what differs from the session.
func (s *Server) ApplyPatch(ctx context.Context, in PatchRequest) error {
	patch := in.Patch
	result, err := s.Archive.Load(ctx, in.ID, session.Parts{})
	if err != nil {
		return err
	}
	current := result.Session
	edit := journal.Edit{
		Name:       ifDifferent(patch.Name, current.Name),
		Driver:     ifDifferent(patch.Driver, current.Driver),
		Scenario:   ifDifferent(patch.Scenario, current.Scenario),
		AddTags:    patch.AddTags,
		RemoveTags: patch.RemoveTags,
	}
	if patch.StartedAt != nil {
		start, err := ParseTime(*patch.StartedAt, s.Catalog.Zone())
		if err != nil {
			return badRequest("started_at: %v", err)
		}
		if !start.Equal(current.StartedAt) {
			edit.StartedAt = new(start.UTC())
		}
	}
	if patch.Tags != nil {
		edit.AddTags = slices.Concat(edit.AddTags, TagsOnlyIn(patch.Tags, current.Tags))
		edit.RemoveTags = slices.Concat(edit.RemoveTags, TagsOnlyIn(current.Tags, patch.Tags))
	}
	if err := journal.CheckMetadataChange(patch.SetMetadata, patch.RemoveMetadata); err != nil {
		return badRequest("%v", err)
	}
	edit.SetMetadata, edit.RemoveMetadata = patch.metadataChanges(current.Metadata)
	changesText := edit.Name != nil || edit.Driver != nil || edit.Scenario != nil
	changesTags := len(edit.AddTags) > 0 || len(edit.RemoveTags) > 0
	if !changesText && !changesTags && !edit.ChangesMetadata() && edit.StartedAt == nil {
		return nil
	}
	_, err = s.appendEdit(ctx, in.SessionEdit, edit, in.terms())
	return err
}

// metadataChanges returns the keys to set and to remove, without those that would change nothing.
func (p Patch) metadataChanges(current json.RawMessage) (set map[string]json.RawMessage, remove []string) {
	members, _ := journal.MetadataMembers(current)
	set = maps.Clone(p.SetMetadata)
	maps.DeleteFunc(set, func(key string, value json.RawMessage) bool { return members[key] == journal.CompactJSON(value) })
	for _, key := range p.RemoveMetadata {
		if _, ok := members[key]; ok {
			remove = append(remove, key)
			delete(members, key)
		}
	}
	if len(set) == 0 {
		return nil, remove
	}
	return set, remove
}

// ifDifferent returns wanted, or nil if that is the current value.
func ifDifferent(wanted *string, current string) *string {
	if wanted != nil && *wanted == current {
		return nil
	}
	return wanted
}

// TagsOnlyIn returns the tags of a that b lacks. It leaves out the verdicts, which nobody can edit.
func TagsOnlyIn(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(tag string) bool {
		return slices.Contains(b, tag) || tag == perf.Passed || tag == perf.Failed
	})
}

var timeLayouts = []string{
	time.RFC3339,
	"2006-01-02T15:04:05",
	"2006-01-02T15:04",
	"2006-01-02T15:04Z07:00",
	time.DateOnly,
}

// ParseTime reads a time as people and forms write it. One with no zone is in zone.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	withT := strings.Replace(text, " ", "T", 1)
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, withT, zone); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a time such as 2026-01-05T09:00:00Z", text)
}
