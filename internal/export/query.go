package export

import (
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/params"
)

// The window around a moment, in seconds, unless a query gives another.
const (
	defaultBefore = 2.0
	defaultAfter  = 5.0
)

// Query is an export as a user asks for it, of a server or of a data folder:
// which sessions, and what to write of them. The tags give each field's name,
// bounds and description in a URL. See package params.
type Query struct {
	Table     string   `path:"table"`
	Sessions  []string `query:"session" doc:"Only these sessions"`
	Format    string   `query:"format" doc:"parquet (the default), csv or json"`
	Channels  []string `query:"channel,split" doc:"Only these channels and states"`
	Start     *float64 `query:"start" minimum:"0" maximum:"1000000" doc:"From this session time, in seconds"`
	End       *float64 `query:"end" minimum:"0" maximum:"1000000" doc:"Up to this session time, in seconds"`
	Around    string   `query:"around" doc:"Windows around each mark of this kind or change of this state; name:text also matches the label or value"`
	Before    *float64 `query:"before" minimum:"0" maximum:"1000000" doc:"Seconds before each moment of around"`
	After     *float64 `query:"after" minimum:"0" maximum:"1000000" doc:"Seconds after each moment of around"`
	Rate      *float64 `query:"rate" minimum:"0" maximum:"1000000" doc:"The rate of the resampled table, in hertz"`
	RoadUsers []string `query:"road_user,split" doc:"Other road users to give beside the trainee, by id, or all"`
	AsDriven  bool     `query:"as_driven,bare" doc:"Leave out the instructors' corrections, the trim included"`
	Part      bool     `query:"part,lenient" doc:"One file of a dataset: no date column, and absent channels are no error"`
	catalog.Filter
}

// Request checks what the query asks of each session, and fills in the defaults.
func (q Query) Request() (Request, error) {
	if err := params.Check(q); err != nil {
		return Request{}, requestError{err}
	}
	if q.Around == "" && (q.Before != nil || q.After != nil) {
		return Request{}, badRequest("before and after need around")
	}
	r := Request{
		Table:     q.Table,
		Format:    q.format(),
		Channels:  q.Channels,
		Start:     q.Start,
		End:       q.End,
		Around:    q.Around,
		Before:    valueOr(q.Before, defaultBefore),
		After:     valueOr(q.After, defaultAfter),
		Rate:      valueOr(q.Rate, 0),
		RoadUsers: q.RoadUsers,
		AsDriven:  q.AsDriven || q.Table == "raw", // No correction applies to the samples themselves.
		Part:      q.Part,
	}
	if err := r.check(); err != nil {
		return Request{}, err
	}
	return r, nil
}

// PartFor returns the query for one session's file in the dataset that q asks for.
func (q Query) PartFor(id string) Query {
	q.Filter = catalog.Filter{}
	q.Sessions = []string{id}
	q.Part = true
	return q
}

func (q Query) format() string {
	switch {
	case q.Format != "":
		return q.Format
	case q.Table == Process:
		return JSON
	}
	return Parquet
}

func valueOr(given *float64, fallback float64) float64 {
	if given == nil {
		return fallback
	}
	return *given
}
