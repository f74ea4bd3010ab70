package study

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/r2"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// maxPlacedFaults bounds the faults of one drive on the map.
const maxPlacedFaults = 200

// surveyor reads one drive at a time for a survey. Several goroutines may use one.
type surveyor struct {
	measurer *Measurer
	question Question
	route    *Route
}

// surveyedDrive is a drive with what the survey needs of it only for a moment.
type surveyedDrive struct {
	*Surveyed
	channels []tacho.Channel
	report   *perf.Report
	// checked has the kinds of fault that it could have on the map.
	checked []string
	// remarks say what of it is left out.
	remarks []string
}

func (s surveyor) read(ctx context.Context, id string) (surveyedDrive, error) {
	q := s.question
	parts := session.Parts{Performance: q.Faults || q.Measure != "", Curves: s.route != nil}
	if s.route != nil {
		parts.Channels = append(tracedChannels(s.route.ByPlace), q.Channel)
	}
	loaded, err := s.measurer.Archive.Load(ctx, id, parts)
	if err != nil {
		return surveyedDrive{}, err
	}
	info, err := s.measurer.Named(loaded.Session)
	if err != nil {
		return surveyedDrive{}, err
	}
	d := surveyedDrive{report: loaded.Performance, Surveyed: &Surveyed{
		ID: id, Name: info.Name, Driver: info.Driver, Rig: info.Rig, Tags: info.Tags, Metadata: session.Scalars(info.Metadata),
	}}
	if parts.Performance && !s.canUse(d.report) {
		if d.report, err = s.measurer.Measure(ctx, info); err != nil {
			return surveyedDrive{}, err
		}
	}
	if q.Measure != "" {
		d.Readings, d.WhyNoReading = readingsOf(d.report, q.Measure, q.Region)
		if q.Region == "" && len(d.Readings) > 0 {
			d.Readings[0].Start = keptOf(info).From.Seconds()
		}
	}
	channel, err := s.findChannel(ctx, loaded, &d)
	if err == nil && s.route != nil {
		err = s.follow(loaded, channel, &d)
	}
	return d, err
}

// canUse reports whether a stored report says what measuring the drive again would.
func (s surveyor) canUse(stored *perf.Report) bool {
	// A baseline of steering may be in other drives, which a stored report knows nothing of.
	const needsOtherDrives = "steering_entropy"
	name := s.question.Measure
	if s.measurer.Study != nil || stored == nil || name == needsOtherDrives {
		return false
	}
	// A report of the first release lacks the later measures, of which the speed's variation is one.
	isMissing := func(m perf.Scalar) bool { return m.Name == name && m.Value == nil }
	return stored.SpeedSD != nil || !slices.ContainsFunc(stored.Scalars(), isMissing)
}

// readingsOf returns a measure's values in a region, or else why there is none.
func readingsOf(report *perf.Report, measure, region string) (readings []Reading, whyNone string) {
	scalars := report.Scalars()
	i := slices.IndexFunc(scalars, func(s perf.Scalar) bool { return s.Name == measure })
	switch {
	case i < 0:
		return nil, "its rules have no such measure"
	case region == "" && scalars[i].Value == nil:
		return nil, report.Unavailable[measure]
	case region == "":
		return []Reading{{Visit: 1, Value: *scalars[i].Value}}, ""
	case report.UnavailableRegions[region] != "":
		return nil, report.UnavailableRegions[region]
	}
	whyNone = "it never entered the region"
	for _, visit := range report.Regions {
		if visit.Region != region {
			continue
		}
		if value := visit.Measures[measure]; value != nil {
			readings = append(readings, Reading{Visit: visit.Visit, Start: visit.Start, Value: *value})
		}
		whyNone = visit.Unavailable[measure]
	}
	if len(readings) > 0 {
		return readings, ""
	}
	return nil, whyNone
}

// channelReader returns a channel's value at each of some times, or NaN where it has none.
type channelReader func(times []tacho.Micros) ([]float64, error)

// findChannel lists a drive's channels, and returns what reads the question's, or nil.
func (s surveyor) findChannel(ctx context.Context, loaded *session.Result, d *surveyedDrive) (channelReader, error) {
	name, a := s.question.Channel, s.measurer.Archive
	if name == "" {
		return nil, nil
	}
	for _, channel := range loaded.Session.Channels {
		d.channels = append(d.channels, channel.Channel)
	}
	derivable, err := s.measurer.Study.Channels(a, loaded.Session)
	if err != nil {
		return nil, err
	}
	for _, channel := range derivable {
		d.channels = append(d.channels, channel.Channel)
	}
	if slices.ContainsFunc(derivable, func(c perf.DerivedChannel) bool { return c.Name == name }) {
		return func(times []tacho.Micros) ([]float64, error) {
			return s.readDerived(ctx, loaded.Session, derivable, times)
		}, nil
	}
	curve := curveOf(loaded, name)
	if curve == nil {
		return nil, nil
	}
	return func(times []tacho.Micros) ([]float64, error) { return valuesAt(curve, times), nil }, nil
}

// readDerived works out the question's channel from a drive's samples.
func (s surveyor) readDerived(
	ctx context.Context, info *session.Info, derivable []perf.DerivedChannel, times []tacho.Micros,
) ([]float64, error) {
	name, a := s.question.Channel, s.measurer.Archive
	rules, err := s.measurer.RulesOf(info.ID)
	if err != nil {
		return nil, err
	}
	question := []any{"channel", versionOf(info), rules, name, times}
	size := func(values []float64) int { return 8 * len(values) }
	return cached(s.measurer.Cache, question, size, func() ([]float64, error) {
		withEvents, err := a.Load(ctx, info.ID, session.Parts{Events: true})
		if err != nil {
			return nil, err
		}
		derived, err := Derive(ctx, a, withEvents, derivable, func(other string) bool { return other == name })
		if err != nil {
			return nil, err
		}
		return valuesAt(new(derived[0].Curve()), times), nil
	})
}

func valuesAt(curve *curves.Curve, times []tacho.Micros) []float64 {
	values := slices.Repeat([]float64{math.NaN()}, len(times))
	for station, t := range times {
		if value, has := curve.At(t); has && t != notPassed {
			values[station] = value
		}
	}
	return values
}

// follow reads a drive along the route. channel may be nil.
func (s surveyor) follow(loaded *session.Result, channel channelReader, d *surveyedDrive) error {
	tr := traceOf(loaded, s.route.ByPlace)
	if len(tr) == 0 {
		lacked := "speed"
		if s.route.ByPlace {
			lacked = "positions"
		}
		d.remarks = append(d.remarks, "no "+lacked+", so not on the map or along the route")
		return nil
	}
	if tr.length() > MaxRouteMetres {
		d.remarks = append(d.remarks, fmt.Sprintf("only the first %d km are followed along the route", MaxRouteMetres/1000))
	}
	if s.question.Faults {
		s.placeFaults(loaded, tr, d)
	}
	if channel == nil {
		if s.question.Channel != "" {
			d.remarks = append(d.remarks, fmt.Sprintf("no channel %.80q to draw along the route", s.question.Channel))
		}
		return nil
	}
	times := s.route.timesAtStations(tr)
	if slices.Max(times) == notPassed {
		d.remarks = append(d.remarks, "never on the route")
		return nil
	}
	var err error
	d.values, err = channel(times)
	return err
}

func (s surveyor) placeFaults(loaded *session.Result, tr trace, d *surveyedDrive) {
	faults := d.report.Faults
	if len(faults) > maxPlacedFaults {
		faults = faults[:maxPlacedFaults]
		d.remarks = append(d.remarks, fmt.Sprintf("only the first %d faults are on the map", maxPlacedFaults))
	}
	d.checked = slices.Clone(d.report.Checked)
	x, y := curveOf(loaded, tacho.PositionX), curveOf(loaded, tacho.PositionY)
	for _, fault := range faults {
		// A mark, such as that of a collision, can come just after the last sample.
		t := tacho.FromSeconds(fault.T)
		if end := tr[len(tr)-1].t; t > end && t-end <= loaded.Session.MaxGap {
			t = end
		}
		var place r2.Vec
		var known bool
		if s.route.ByPlace {
			place, known = placeAt(x, y, t)
		} else {
			place.X, known = tr.drivenAt(t)
		}
		if known {
			d.faults = append(d.faults, PlacedFault{Drive: d.Surveyed, Kind: fault.Kind, T: fault.T, Place: place})
		}
		d.checked = append(d.checked, fault.Kind) // An instructor can add a fault of any kind.
	}
	if len(d.faults) < len(faults) {
		d.remarks = append(d.remarks, "a fault at a time with no position is not on the map")
	}
	slices.Sort(d.checked)
	d.checked = slices.Compact(d.checked)
}

// tracedChannels returns the channels that traceOf reads.
func tracedChannels(byPlace bool) []string {
	if byPlace {
		return []string{tacho.PositionX, tacho.PositionY}
	}
	return []string{tacho.Speed}
}

// traceOf returns nil for a drive that lacks the channels.
func traceOf(s *session.Result, byPlace bool) trace {
	x, y, speed := curveOf(s, tacho.PositionX), curveOf(s, tacho.PositionY), curveOf(s, tacho.Speed)
	switch {
	case byPlace && x != nil && y != nil:
		return traceOfPositions(x, y)
	case !byPlace && speed != nil:
		return traceOfSpeed(speed)
	}
	return nil
}

func curveOf(s *session.Result, name string) *curves.Curve {
	i := slices.IndexFunc(s.Trainee.Curves, func(c curves.Curve) bool { return c.Channel.Name == name })
	if i < 0 {
		return nil
	}
	return &s.Trainee.Curves[i]
}
