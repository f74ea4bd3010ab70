package export

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/study"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// alike is a Source whose sessions are all the same, and have no curves.
type alike struct {
	Source
	seconds   float64
	hertz     float64
	roadUsers int
	hazards   int
}

func (a alike) Load(_ context.Context, id string, parts session.Parts) (*session.Result, error) {
	samples := int(a.seconds*a.hertz) + 2
	result := &session.Result{Session: &session.Info{Samples: samples, Duration: a.seconds}}
	result.Session.ID = id
	for n := range a.roadUsers {
		child := session.Child{Samples: samples / 2, Start: a.seconds / 2, End: a.seconds}
		child.ID = fmt.Sprintf("car-%03d", n)
		result.Session.Children = append(result.Session.Children, child)
		result.Children = append(result.Children, session.Track{ID: child.ID})
	}
	for n := range a.hazards {
		at := tacho.FromSeconds(a.seconds * float64(n) / float64(a.hazards))
		result.Trainee.Marks = append(result.Trainee.Marks, tacho.Mark{T: at, Kind: "hazard"})
	}
	return result.View(parts), nil
}

// job has a study that derives nothing, since the sessions have no rules of their own.
func (a alike) job(t *testing.T, r Request) *Job {
	plain, err := study.Parse("pass_mark: 80")
	testkit.Check(t, err)
	return newJob(a, &study.Measurer{Study: plain}, r)
}

func TestResamplingHasALimit(t *testing.T) {
	const hour, week = 3600, 7 * 24 * 3600
	all := []string{session.AllRoadUsers}
	for name, c := range map[string]struct {
		source   alike
		sessions int
		request  Request
		refusal  string
	}{
		"a week at 1 MHz": {alike{seconds: week}, 1, Request{Rate: 1e6},
			"the session s0 would have 604801 million rows at 1000000 Hz, and the limit is 100 million: lower the rate"},
		"a minute of it":       {alike{seconds: week}, 1, Request{Rate: 1e6, End: new(60.0)}, ""},
		"a week at its rate":   {alike{seconds: week, hertz: 60}, 1, Request{Rate: 1000}, ""},
		"an hour at 10 kHz":    {alike{seconds: hour, hertz: 60}, 1, Request{Rate: 1e4}, ""},
		"many such hours":      {alike{seconds: hour, hertz: 60}, 3, Request{Rate: 1e4}, "the 3 sessions together"},
		"an archive at 1 kHz":  {alike{seconds: hour, hertz: 60}, 5000, Request{Rate: 1000}, ""},
		"a crowd at 100 Hz":    {alike{seconds: hour, hertz: 10, roadUsers: 900}, 1, Request{Rate: 100, RoadUsers: all}, ""},
		"a crowd at 1 kHz":     {alike{seconds: hour, hertz: 10, roadUsers: 900}, 1, Request{Rate: 1000, RoadUsers: all}, "fewer road users"},
		"one of them at 1 kHz": {alike{seconds: hour, hertz: 10, roadUsers: 900}, 1, Request{Rate: 1000, RoadUsers: []string{"car-001"}}, ""},
		"short windows":        {alike{seconds: hour, hertz: 60, hazards: 1000}, 1, Request{Rate: 1000, Around: "hazard", After: 5}, ""},
		"windows that overlap": {alike{seconds: hour, hertz: 60, hazards: 1000}, 1, Request{Rate: 60, Around: "hazard", After: hour}, "before and after"},
	} {
		var ids []string
		for n := range c.sessions {
			ids = append(ids, fmt.Sprint("s", n))
		}
		c.request.Table = "resampled"
		err := c.source.job(t, c.request).prepare(t.Context(), ids, byName)
		if c.refusal == "" && err != nil {
			t.Errorf("%s is refused: %v", name, err)
		}
		if c.refusal != "" && (!errors.Is(err, ErrRequest) || !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%s gives %v, want %q", name, err, c.refusal)
		}
	}
}

func TestResampledRowsAreCountedBeforeTheyAreMade(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		source := alike{seconds: 1 + 9*random.Float64(), hertz: 60, roadUsers: random.IntN(3), hazards: 1 + random.IntN(4)}
		r := Request{Table: "resampled", Format: CSV, Rate: 0.1 + 100*random.Float64(), RoadUsers: []string{session.AllRoadUsers}}
		if random.IntN(2) == 0 {
			r.Around = "hazard"
			r.Before = 3 * random.Float64()
		}
		job := source.job(t, r)
		testkit.Check(t, job.prepare(t.Context(), []string{"a"}, byName))
		var table bytes.Buffer
		testkit.Check(t, job.Write(t.Context(), &table, func() {}))
		rows := bytes.Count(table.Bytes(), []byte("\n")) - 1

		s, err := source.Load(t.Context(), "a", session.Everything)
		testkit.Check(t, err)
		windows := r.windows(s)
		counted := int(r.resampledSize(s.Session, windows).rows)
		if counted < rows || counted > rows+len(windows)*(1+source.roadUsers) {
			t.Errorf("%+v of %+v has %d rows, and %d were counted", r, source, rows, counted)
		}
	}
}
