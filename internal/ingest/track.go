package ingest

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/events"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// track derives the curves and events of the trainee or of one road user.
type track struct {
	state       *journal.State
	channels    map[string]*channel
	log         events.Log
	samples     int
	first, last tacho.Micros
}

type channel struct {
	fitter  *curves.Fitter
	quality quality
}

// add returns the fitting that is left to do, a job for each channel.
func (t *track) add(sent tacho.Track) (jobs []func()) {
	for _, column := range sent.Columns {
		c := t.channels[column.Name]
		if c == nil {
			// A road user's own channel may share a name with the trainee's, and not its unit.
			if tolerance, ok := t.state.Tolerances[column.Name]; ok && (sent.ID == "" || tacho.IsStandard(column.Name)) {
				column.Tolerance = tolerance
			}
			gap := t.state.Session.Gap()
			c = &channel{curves.NewFitter(column.Channel, gap), newQuality(column.Channel, gap)}
			t.channels[column.Name] = c
		}
		jobs = append(jobs, func() {
			if c.fitter.Add(sent.Times, column.Values); sent.ID == "" {
				c.quality.add(sent.Times, column.Values)
			}
		})
	}
	t.log.Add(sent.Events, sent.Marks)
	if n := len(sent.Times); n > 0 {
		if t.samples == 0 {
			t.first = sent.Times[0]
		}
		t.samples, t.last = t.samples+n, sent.Times[n-1]
	}
	return jobs
}

func (t *track) names() []string {
	return slices.SortedFunc(maps.Keys(t.channels), tacho.CompareChannels)
}

func (t *track) finish(id string) session.Track {
	out := session.Track{ID: id, Events: t.log.Events(), Marks: t.log.Marks()}
	for _, name := range t.names() {
		if c := t.channels[name].fitter.Finish(); c.Samples > 0 {
			out.Curves = append(out.Curves, c)
		}
	}
	return out
}

func (t *track) warnings() []string {
	var all []quality
	for _, name := range t.names() {
		if q := t.channels[name].quality; q.samples > 0 {
			all = append(all, q)
		}
	}
	return warnings(all)
}

// describeTracks sums up channels by name and unit, and lists the states.
func describeTracks(tracks ...session.Track) (channels []session.Channel, states []string) {
	sums, named := map[[2]string]session.Channel{}, map[string]bool{}
	for _, t := range tracks {
		for _, c := range t.Curves {
			key := [2]string{c.Channel.Name, c.Channel.Unit}
			sum := sums[key]
			c.Channel.Tolerance = max(c.Channel.Tolerance, sum.Tolerance)
			sums[key] = session.Channel{Channel: c.Channel, Samples: sum.Samples + c.Samples, Points: sum.Points + c.Len(), MaxError: max(sum.MaxError, c.MaxError)}
		}
		for _, e := range t.Events {
			named[e.Channel] = true
		}
	}
	channels, states = slices.AppendSeq([]session.Channel{}, maps.Values(sums)), slices.AppendSeq([]string{}, maps.Keys(named))
	slices.SortFunc(channels, func(a, b session.Channel) int {
		return cmp.Or(tacho.CompareChannels(a.Name, b.Name), cmp.Compare(a.Unit, b.Unit))
	})
	slices.Sort(states)
	return channels, states
}
