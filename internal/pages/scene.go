package pages

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// This file is what pages say of the other road users, and of forks.

type roadUser struct {
	session.Child
	Kind string
	// Owner is its parent's name.
	Owner string
}

// roadUsers are in order of appearance, and each has a name.
func roadUsers(info *session.Info) (out []roadUser) {
	for _, c := range info.Children {
		var metadata struct{ Kind string }
		_ = json.Unmarshal(c.Metadata, &metadata) // it may be any JSON, or none
		c.Name = cmp.Or(c.Name, c.ID)
		out = append(out, roadUser{c, metadata.Kind, roadUserName(info, c.Parent)})
	}
	slices.SortStableFunc(out, func(a, b roadUser) int { return cmp.Compare(a.Start, b.Start) })
	return out
}

func roadUserName(info *session.Info, id string) string {
	if i := slices.IndexFunc(info.Children, func(c session.Child) bool { return c.ID == id }); i >= 0 {
		return cmp.Or(info.Children[i].Name, id)
	}
	return id
}

// encounters are the measures that need other road users, if there are any.
func encounters(info *session.Info, r *perf.Report) (out []measure) {
	add := func(name, label string, value *float64, at *perf.Encounter) {
		m := measure{Name: name, Label: label, Value: withUnit(2, 1, " s", value), Note: sentence(r.Unavailable[name])}
		if at != nil {
			m.Note, m.URL = roadUserName(info, at.RoadUser)+", at "+clock(at.T), fmt.Sprintf("/sessions/%s/replay?t=%g", info.ID, at.T)
		}
		out = append(out, m)
	}
	if len(info.Children) > 0 {
		add("min_headway_s", "Least headway", r.MinHeadway, r.MinHeadwayAt)
		add("min_ttc_s", "Least time to collision", r.MinTTC, r.MinTTCAt)
	}
	return out
}

// kin are the sessions that share samples with one.
type kin struct {
	// HasOriginal says that it is a fork, and what it was forked from is still here.
	HasOriginal bool
	Copies      []string
}

func (s *server) kinOf(ctx context.Context, info *session.Info) (kin, error) {
	copies, err := s.Catalog.Copies(ctx, info.ID)
	return kin{info.Fork != nil && s.Archive.Exists(info.Fork.ID) == nil, copies}, err
}
