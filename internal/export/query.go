package export

import (
	"strings"

	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/expression"
	"github.com/tacho-telemetry/tacho/internal/params"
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
	Columns   []string `query:"column" doc:"With part: the columns of the dataset's plan, so that all its files have the same"`
	Study     string   `query:"study" doc:"The text of a study, which stands in the place of each session's own rules"`
	By        []string `query:"by" doc:"What a summary groups by: driver, scenario, rig or meta.KEY. Commas separate several"`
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
		Before:    valueOr(q.Before, expression.DefaultBefore),
		After:     valueOr(q.After, expression.DefaultAfter),
		Rate:      valueOr(q.Rate, 0),
		RoadUsers: q.RoadUsers,
		AsDriven:  q.AsDriven || q.Table == "raw", // No correction applies to the samples themselves.
		Part:      q.Part,
		Columns:   q.Columns,
		Study:     q.Study,
		By:        splitAtCommas(q.By),
	}
	if err := r.check(); err != nil {
		return Request{}, err
	}
	return r, nil
}

// splitAtCommas keeps the spaces within an item, since a key of the metadata may have some.
func splitAtCommas(lists []string) []string {
	var items []string
	for item := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// PartFor returns the query for one session's file in the dataset that q asks for, and that has a plan.
func (q Query) PartFor(id string, plan Plan) Query {
	q.Columns = plan.Columns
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
