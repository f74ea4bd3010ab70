package journal

import (
	"maps"
	"reflect"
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
	// MissingVideos are the cameras that are said to have no recording, in the order that it was said.
	MissingVideos []MissingVideo

	// sent is the session before any edit.
	sent tacho.Session
	// entries is the whole journal, with the edits that are undone.
	entries []Entry
	// tags holds each tag that an edit names: true if it was last added, and false if it was last removed.
	tags map[string]bool
	// corrections holds the entries that correct the drive itself. Review applies them.
	corrections []Entry
	// metadata is nil unless an edit has named a key of it.
	metadata *editedMetadata
	// skipped holds the edits of attachments and of metadata that did not apply.
	skipped []Skip
}

// Replay applies the edits that are not undone, in order, to a session as it was sent.
// It changes no entry, since goroutines share them.
func Replay(sent tacho.Session, rules *perf.Rules, entries []Entry) State {
	s := newState(sent, rules)
	s.entries = entries
	undone := findUndone(entries)
	for _, e := range entries {
		if !undone[e.N] {
			s.apply(e)
		}
	}
	if s.metadata != nil {
		s.Session.Metadata = s.metadata.encode()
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
		sent:        sent,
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
	s.applyVideo(e.Edit)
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
	if err := s.applyMetadata(e.Edit); err != nil {
		s.skipped = append(s.skipped, Skip{N: e.N, Reason: err.Error()})
	}
}

// HasHad reports whether an earlier edit added the very same video or attachment, or
// said the same of a missing video. It makes no difference what has become of that since.
func (s *State) HasHad(e Edit) bool {
	return slices.ContainsFunc(s.entries, func(earlier Entry) bool {
		switch {
		case e.Video != nil:
			return earlier.Video != nil && earlier.Video.isSameUpload(*e.Video)
		case e.MissingVideo != nil:
			return reflect.DeepEqual(earlier.MissingVideo, e.MissingVideo)
		default:
			return e.Attachment != nil && earlier.Attachment != nil && earlier.Attachment.Equal(*e.Attachment)
		}
	})
}

func setIfGiven[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}

// Trim returns the latest trim as it was asked for. A side that is not cut is 0.
func (s *State) Trim() Trim {
	for _, e := range slices.Backward(s.corrections) {
		if e.Trim != nil {
			return *e.Trim
		}
	}
	return Trim{}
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
