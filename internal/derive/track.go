package derive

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

// track builds the session.Track of the trainee or of one road user.
type track struct {
	id       string
	settings fitSettings
	channels map[string]*channel
	log      events.Log
	samples  int
	// first and last are the times of the first and the latest sample.
	first tacho.Micros
	last  tacho.Micros
}

type channel struct {
	fitter *curves.Fitter
	// quality is kept only for the trainee.
	quality quality
}

// fitSettings is all of a session's header that its curves depend on.
type fitSettings struct {
	// tolerances has those that edits have set, by channel.
	tolerances map[string]float64
	maxGap     tacho.Micros
}

func fitSettingsOf(state journal.State) fitSettings {
	return fitSettings{tolerances: state.Tolerances, maxGap: state.Session.Gap()}
}

func (s fitSettings) equal(other fitSettings) bool {
	return s.maxGap == other.maxGap && maps.Equal(s.tolerances, other.tolerances)
}

func newTrack(id string, settings fitSettings) *track {
	return &track{id: id, settings: settings, channels: map[string]*channel{}}
}

// add takes the road user's part of a batch. It returns the fitting that is left
// to do, as one job for each channel, so that they can run in parallel.
func (t *track) add(sent tacho.Track) []func() {
	t.log.Add(sent.Events, sent.Marks)
	if len(sent.Times) > 0 {
		if t.samples == 0 {
			t.first = sent.Times[0]
		}
		t.last = sent.Times[len(sent.Times)-1]
		t.samples += len(sent.Times)
	}

	var jobs []func()
	for _, column := range sent.Columns {
		channel := t.channel(column.Channel)
		jobs = append(jobs, func() {
			channel.fitter.Add(sent.Times, column.Values)
			if t.id == traineeID {
				channel.quality.add(sent.Times, column.Values)
			}
		})
	}
	return jobs
}

// channel returns the state of a channel, and starts it if it is new.
func (t *track) channel(declared tacho.Channel) *channel {
	if existing := t.channels[declared.Name]; existing != nil {
		return existing
	}
	// An edit names the trainee's channels. A road user's own channel may share
	// such a name and not its unit, so only its standard channels follow the edit.
	tolerance, edited := t.settings.tolerances[declared.Name]
	if edited && (t.id == traineeID || tacho.IsStandard(declared.Name)) {
		declared.Tolerance = tolerance
	}
	maxGap := t.settings.maxGap
	added := &channel{fitter: curves.NewFitter(declared, maxGap), quality: newQuality(declared, maxGap)}
	t.channels[declared.Name] = added
	return added
}

func (t *track) channelNames() []string {
	return slices.SortedFunc(maps.Keys(t.channels), tacho.CompareChannels)
}

// snapshot returns the track so far. Its curves are empty until the jobs have run.
func (t *track) snapshot() (session.Track, []func()) {
	names := t.channelNames()
	sofar := session.Track{ID: t.id, Events: t.log.Events(), Marks: t.log.Marks()}
	sofar.Curves = make([]curves.Curve, len(names))
	var jobs []func()
	for i, name := range names {
		jobs = append(jobs, func() { sofar.Curves[i] = t.channels[name].fitter.Snapshot() })
	}
	return sofar, jobs
}

// snapshotAll returns some tracks so far, without the curves that have no sample.
func snapshotAll(tracks []*track) []session.Track {
	var snapshots []session.Track
	var jobs []func()
	for _, track := range tracks {
		snapshot, curveJobs := track.snapshot()
		snapshots = append(snapshots, snapshot)
		jobs = append(jobs, curveJobs...)
	}
	inParallel(jobs)
	for i := range snapshots {
		snapshots[i].Curves = slices.DeleteFunc(snapshots[i].Curves, func(c curves.Curve) bool { return c.Samples == 0 })
	}
	return snapshots
}

// warnings returns a sentence for each thing that is odd about the samples.
func (t *track) warnings() []string {
	var sampled []quality
	for _, name := range t.channelNames() {
		if q := t.channels[name].quality; q.samples > 0 {
			sampled = append(sampled, q)
		}
	}
	return qualityWarnings(sampled)
}

// describeChannels sums up the tracks' curves by name and unit.
func describeChannels(tracks ...session.Track) []session.Channel {
	type key struct{ name, unit string }
	sums := map[key]session.Channel{}
	for _, track := range tracks {
		for _, curve := range track.Curves {
			k := key{curve.Channel.Name, curve.Channel.Unit}
			sum := sums[k]
			widest := max(sum.Tolerance, curve.Channel.Tolerance)
			sum.Channel = curve.Channel
			sum.Tolerance = widest
			sum.Samples += curve.Samples
			sum.Points += curve.Len()
			sum.MaxError = max(sum.MaxError, curve.MaxError)
			sums[k] = sum
		}
	}
	channels := slices.AppendSeq([]session.Channel{}, maps.Values(sums))
	slices.SortFunc(channels, func(a, b session.Channel) int {
		return cmp.Or(tacho.CompareChannels(a.Name, b.Name), cmp.Compare(a.Unit, b.Unit))
	})
	return channels
}

// stateNames returns the states that have an event in any of the tracks, in order.
func stateNames(tracks ...session.Track) []string {
	seen := map[string]bool{}
	for _, track := range tracks {
		for _, event := range track.Events {
			seen[event.Channel] = true
		}
	}
	names := slices.AppendSeq([]string{}, maps.Keys(seen))
	slices.Sort(names)
	return names
}
