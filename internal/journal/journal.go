// Package journal defines the edits that people make to a session, and how
// they apply. An edit never touches the samples.
package journal

import (
	"errors"
	"fmt"
	"maps"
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

	// Tolerances replaces those of the channels that it names.
	Tolerances map[string]float64 `json:"tolerances,omitempty"`
	Rules      *perf.Rules        `json:"rules,omitempty"`
	// Before is the result that the edit changed, if it did.
	Before *Verdict `json:"before,omitempty"`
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
	if e.Video != nil {
		return e.Video.Validate()
	}
	return nil
}

// State is what the edits have made of a session.
type State struct {
	Session    tacho.Session
	Deleted    bool
	Videos     []Video // by name
	Tolerances map[string]float64
	Rules      *perf.Rules
	tags       map[string]bool // added or removed
}

// Replay applies edits in order to a session as it was sent.
func Replay(sent tacho.Session, rules *perf.Rules, edits []Edit) State {
	s := State{Session: sent, Rules: rules, Videos: []Video{}, Tolerances: map[string]float64{}, tags: map[string]bool{}}
	for _, v := range sent.Videos {
		s.Videos = append(s.Videos, Video{Name: v.Name, URI: v.URI, Sync: replay.Sync{Offset: v.Offset}})
	}
	for _, e := range edits {
		s.apply(e)
	}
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
