package export

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/expression"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/study"
	"github.com/tacho-telemetry/tacho/perf"
)

// This file adds the channels that a study, or a session's own rules, derive for the trainee.

// addDerived notes the derived channels that the request wants of a session, and reports
// whether there are any.
func (j *Job) addDerived(info *session.Info) (bool, error) {
	if !j.request.hasChannelValues() || j.wantsOnlyRecorded(info) {
		return false, nil
	}
	channels, err := j.measurer.Study.Channels(j.measurer.Archive, info)
	if errors.Is(err, blob.ErrUnreachable) {
		return false, err
	}
	if err != nil {
		j.warn(fmt.Sprintf("the rules of the session %s cannot be read, so it has no derived channels: %v", info.ID, err))
		return false, nil
	}

	derives := false
	for _, c := range channels {
		if !j.request.wants(c.Name) {
			continue
		}
		derives = true
		// The curve is not fitted yet, so its tolerance stands for its error.
		note := channelNote{Unit: c.Unit, Tolerance: c.Tolerance, MaxError: c.Tolerance}
		if err := j.addChannel(info.ID, c.Name, note); err != nil {
			return false, err
		}
	}
	return derives, nil
}

// wantsOnlyRecorded reports whether the request names its channels, and the session has recorded them all.
func (j *Job) wantsOnlyRecorded(info *session.Info) bool {
	isOther := func(name string) bool {
		isChannel := slices.ContainsFunc(info.Channels, func(c session.Channel) bool { return c.Name == name })
		return !isChannel && !slices.Contains(info.States, name)
	}
	return len(j.request.Channels) > 0 && !slices.ContainsFunc(j.request.Channels, isOther)
}

// loaded is a session whose rows are to be written.
type loaded struct {
	*session.Result
	// derived is set only for a table of the samples. Any other finds those channels among the curves.
	derived []*derivedColumn
}

// load reads some parts of a session, and works out its derived channels.
func (j *Job) load(ctx context.Context, planned Planned, parts session.Parts) (loaded, error) {
	parts = j.request.Parts(parts)
	parts.Events = parts.Events || planned.derives || j.request.Around != ""
	s, err := j.source.Load(ctx, planned.ID, parts)
	if err != nil || !planned.derives {
		return loaded{Result: s}, err
	}

	channels, err := j.measurer.Study.Channels(j.measurer.Archive, s.Session)
	if err != nil {
		return loaded{}, err
	}
	derived, err := study.Derive(ctx, j.measurer.Archive, s, channels, j.request.wants)
	if err != nil {
		return loaded{}, fmt.Errorf("derive the channels of the session %s: %w", planned.ID, err)
	}
	if !parts.Curves {
		columns, err := derivedColumns(channels, derived)
		return loaded{Result: s, derived: columns}, err
	}

	extended := *s // Other readers may share s.
	extended.Trainee.Curves = slices.Clone(s.Trainee.Curves)
	for _, d := range derived {
		if len(d.Runs) > 0 {
			extended.Trainee.Curves = append(extended.Trainee.Curves, d.Curve())
		}
	}
	return loaded{Result: &extended}, nil
}

// withDerived returns the trainee's next batch of samples with a column for each derived channel.
func (s loaded) withDerived(batch tacho.Track) tacho.Track {
	extended := batch
	extended.Columns = slices.Clip(batch.Columns) // The batch is not this export's to change.
	for _, column := range s.derived {
		extended.Columns = append(extended.Columns, column.next(batch))
	}
	return extended
}

// derivedColumn puts a derived channel's values in the rows that sampled a channel that it reads.
type derivedColumn struct {
	study.Derived
	// latest has the time of the latest sample of each channel that it reads, or -1. An
	// expression that reads none has a value at every sample, and the one key "".
	latest map[string]tacho.Micros
}

func derivedColumns(channels []perf.DerivedChannel, derived []study.Derived) ([]*derivedColumn, error) {
	texts := map[string]string{}
	for _, c := range channels {
		texts[c.Name] = c.Expression
	}
	var columns []*derivedColumn
	for _, d := range derived {
		compiled, err := expression.Compile(texts[d.Name], texts)
		if err != nil {
			return nil, err
		}
		column := &derivedColumn{Derived: d, latest: map[string]tacho.Micros{}}
		for _, name := range compiled.Channels() {
			column.latest[name] = -1
		}
		if len(column.latest) == 0 {
			column.latest[""] = -1
		}
		columns = append(columns, column)
	}
	return columns, nil
}

// next returns the column for the trainee's next batch.
func (d *derivedColumn) next(batch tacho.Track) tacho.Column {
	values := slices.Repeat([]float64{math.NaN()}, len(batch.Times))
	// Samples that were sent with one time are evaluated a microsecond apart.
	take := func(input string, row int) {
		t := max(batch.Times[row], d.latest[input]+1)
		d.latest[input] = t
		values[row] = d.at(t)
	}
	if _, readsNoChannel := d.latest[""]; readsNoChannel {
		for row := range batch.Times {
			take("", row)
		}
	}
	for _, c := range batch.Columns {
		if _, isRead := d.latest[c.Name]; !isRead {
			continue
		}
		for row, value := range c.Values {
			if !math.IsNaN(value) {
				take(c.Name, row)
			}
		}
	}
	return tacho.Column{Channel: d.Channel, Values: values}
}

// at returns the value at one of the channel's own times, or else NaN.
func (d *derivedColumn) at(t tacho.Micros) float64 {
	after := sort.Search(len(d.Runs), func(i int) bool { return d.Runs[i].Times[0] > t })
	if after == 0 {
		return math.NaN()
	}
	run := d.Runs[after-1]
	i, found := slices.BinarySearch(run.Times, t)
	if !found {
		return math.NaN()
	}
	return run.Values[i]
}
