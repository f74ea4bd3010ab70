package journal

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/perf"
	"github.com/tacho-telemetry/tacho/replay"
)

// State is what the edits have made of a session.
type State struct {
	Session     tacho.Session
	Deleted     bool
	Videos      []Video      // sorted by name
	Attachments []Attachment // sorted by name
	Tolerances  map[string]float64
	Rules       *perf.Rules

	// tags holds each tag that an edit names: true if it was last added, and false if it was last removed.
	tags map[string]bool
	// corrections holds the entries that correct the drive itself. Review applies them.
	corrections []Entry
	// skipped holds the edits of attachments that did not apply.
	skipped []Skip
}

// Replay applies the edits that are not undone, in order, to a session as it was sent.
func Replay(sent tacho.Session, rules *perf.Rules, entries []Entry) State {
	s := newState(sent, rules)
	MarkUndone(entries)
	for _, e := range entries {
		if !e.Undone {
			s.apply(e)
		}
	}
	s.Session.StartedAt = s.Session.StartedAt.UTC().Truncate(time.Microsecond)
	slices.SortFunc(s.Videos, func(a, b Video) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(s.Attachments, func(a, b Attachment) int { return strings.Compare(a.Name, b.Name) })
	return s
}

// newState returns the state before any edit. Its lists are not nil, so that JSON shows them as empty.
func newState(sent tacho.Session, rules *perf.Rules) State {
	s := State{
		Session:     sent,
		Rules:       rules,
		Videos:      []Video{},
		Attachments: []Attachment{},
		Tolerances:  map[string]float64{},
		tags:        map[string]bool{},
	}
	for _, v := range sent.Videos {
		s.Videos = append(s.Videos, Video{Name: v.Name, URI: v.URI, Sync: replay.Sync{Offset: v.Offset}})
	}
	for _, a := range sent.Attachments {
		s.Attachments = append(s.Attachments, Attachment{Attachment: a})
	}
	return s
}

func (s *State) apply(e Entry) {
	setIfGiven(&s.Session.Name, e.Name)
	setIfGiven(&s.Session.Driver, e.Driver)
	setIfGiven(&s.Session.Scenario, e.Scenario)
	setIfGiven(&s.Session.StartedAt, e.StartedAt)
	setIfGiven(&s.Deleted, e.Deleted)
	for _, tag := range e.RemoveTags {
		s.tags[tag] = false
	}
	for _, tag := range e.AddTags {
		s.tags[tag] = true
	}
	s.removeVideo(e.RemoveVideo)
	if e.Video != nil {
		s.removeVideo(e.Video.Name)
		s.Videos = append(s.Videos, *e.Video)
	}
	maps.Copy(s.Tolerances, e.Tolerances)
	if e.Rules != nil {
		s.Rules = e.Rules
	}
	if !e.Empty() {
		s.corrections = append(s.corrections, e)
	}
	if err := s.applyAttachment(e.Edit); err != nil {
		s.skipped = append(s.skipped, Skip{N: e.N, Reason: err.Error()})
	}
}

func (s *State) removeVideo(name string) {
	s.Videos = slices.DeleteFunc(s.Videos, func(v Video) bool { return v.Name == name })
}

func setIfGiven[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}

// Tags returns the sampler's tags as edited, sorted. The list is never nil.
func (s *State) Tags(sent []string) []string {
	tags := []string{}
	for _, tag := range sent {
		if _, edited := s.tags[tag]; !edited {
			tags = append(tags, tag)
		}
	}
	for tag, added := range s.tags {
		if added {
			tags = append(tags, tag)
		}
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}
