package api

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/study"
)

// defaultMoments is how many moments an answer has at the most, unless its request says.
const defaultMoments = 10_000

// FindRequest asks where a condition holds.
type FindRequest struct {
	When   string  `query:"when,once" doc:"A condition over channels and states, such as speed > 20 && brake > 0.5"`
	For    float64 `query:"for" minimum:"0" maximum:"1000000" doc:"Only where it holds for at least this many seconds"`
	Study  string  `query:"study,once" doc:"The text of a study, whose derived channels the condition may name"`
	Limit  int     `query:"limit" minimum:"1" maximum:"100000" doc:"The most moments to give; the default is 10000"`
	Cursor string  `query:"cursor,once" doc:"The next_cursor of the answer before"`
	catalog.Filter
}

// FoundMoments is a page of the moments at which a condition holds. The oldest drive's come first.
type FoundMoments struct {
	Items      []FoundMoment `json:"items"`
	NextCursor *string       `json:"next_cursor" doc:"Null on the last page"`
	Warnings   []string      `json:"warnings" doc:"They tell of the drives in which nobody can say whether it holds"`
}

// FoundMoment is some samples in a row at which a condition holds.
type FoundMoment struct {
	SessionID string  `json:"session_id"`
	T         float64 `json:"t" doc:"The first sample's time, in seconds"`
	End       float64 `json:"end" doc:"The last sample's time, in seconds"`
	Driver    string  `json:"driver"`
	Scenario  string  `json:"scenario"`
	Replay    string  `json:"replay" doc:"The path of the replay at this moment"`
}

func (s *Server) findMoments(ctx context.Context, in FindRequest) (FoundMoments, error) {
	return in.Answer(ctx, s.Archive, s.Catalog)
}

// Answer makes the search. A command that reads the store itself comes through here too.
func (in FindRequest) Answer(ctx context.Context, sessions *archive.Archive, index *catalog.Catalog) (FoundMoments, error) {
	search := study.Search{When: in.When, For: tacho.FromSeconds(in.For), Limit: cmp.Or(in.Limit, defaultMoments)}
	var err error
	if search.Study, err = study.Parse(in.Study); err != nil {
		return FoundMoments{}, err
	}
	ids, err := index.IDs(ctx, in.Filter)
	if err != nil {
		return FoundMoments{}, err
	}
	if in.Cursor != "" {
		id, micros, _ := strings.Cut(in.Cursor, ":")
		after, err := strconv.ParseInt(micros, 10, 64)
		first := slices.Index(ids, id)
		if err != nil || first < 0 {
			return FoundMoments{}, badRequest("cursor: it is not of this search, or its session has gone")
		}
		ids = ids[first:]
		search.After = new(tacho.Micros(after))
	}
	found, err := study.Find(ctx, sessions, ids, search)
	if err != nil {
		return FoundMoments{}, err
	}

	answer := FoundMoments{Items: []FoundMoment{}, Warnings: neverNil(found.Warnings)}
	if len(ids) == 0 {
		answer.Warnings = append(answer.Warnings, "no session matches the filters")
	}
	for _, moment := range found.Moments {
		answer.Items = append(answer.Items, foundMomentOf(moment))
	}
	if found.More {
		last := found.Moments[len(found.Moments)-1]
		answer.NextCursor = new(fmt.Sprintf("%s:%d", last.Session.ID, last.From))
	}
	return answer, nil
}

func foundMomentOf(moment study.Moment) FoundMoment {
	at := url.Values{"t": {strconv.FormatFloat(moment.From.Seconds(), 'f', -1, 64)}}
	return FoundMoment{
		SessionID: moment.Session.ID,
		T:         moment.From.Seconds(),
		End:       moment.To.Seconds(),
		Driver:    moment.Session.Driver,
		Scenario:  moment.Session.Scenario,
		Replay:    "/sessions/" + moment.Session.ID + "/replay?" + at.Encode(),
	}
}
