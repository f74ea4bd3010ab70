package perf_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

// This file makes random drives. Each starts as a simulated drive that could have
// happened, so that every check has work to do, and is then spoilt.

// extremes are finite values at which arithmetic overflows, underflows or loses its digits.
var extremes = []float64{
	0, math.SmallestNonzeroFloat64, 1e-300, 1e-9, 1, 1e9, 1 << 53, 1e17, 1 << 63, 1e20, 1e22, 1e154, 1e155, 1e300,
	math.MaxFloat64,
}

// randomDrive is a drive that is still in its batches, with its rules.
type randomDrive struct {
	perf.Drive                // without its samples and its traffic
	batches    []*tacho.Batch // nil stands for one that is missing
	rules      []byte         // as they are stored
	packEvery  int            // so many batches, or never if it is 0
}

// build returns what Measure takes.
func (d *randomDrive) build() (*perf.Drive, *perf.Rules, error) {
	drive := d.Drive
	for i, batch := range d.batches {
		if d.packEvery > 0 && i%d.packEvery == 0 {
			drive.Samples.Pack()
		}
		if batch == nil {
			drive.Samples.Break()
		} else {
			drive.Samples.Add(batch.Times, batch.Columns)
		}
	}
	drive.Traffic = d.traffic
	rules := new(perf.Rules)
	err := json.Unmarshal(d.rules, rules)
	return &drive, rules, err
}

func (d *randomDrive) traffic(visit func([]tacho.Track, bool)) {
	for i, batch := range d.batches {
		if batch != nil {
			visit(batch.Children, i > 0 && d.batches[i-1] == nil)
		}
	}
}

// generator makes one random drive.
type generator struct {
	*rand.Rand
	absurd   bool           // values may be extreme
	anyRules bool           // the rules may be those that no rules file can give
	times    []tacho.Micros // of the trainee's samples
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) extreme() float64 { return pick(g, -1.0, 1.0) * pick(g, extremes...) }

// noise is from -1 to 1. Here and below, float64 around a product makes the drive
// the same on a processor that could fuse it with an addition.
func (g *generator) noise() float64 { return float64(g.IntN(2001)-1000) / 1000 }

// moment returns a time that is at a sample, near one, or at an end of all time.
func (g *generator) moment() tacho.Micros {
	if len(g.times) == 0 || g.oneIn(30) {
		return pick(g, 0, 1, tacho.MaxDuration-1, tacho.MaxDuration)
	}
	t := pick(g, g.times...) + pick(g, 0, 0, -1, 1, tacho.Micros(g.IntN(1e6)))
	return min(max(t, 0), tacho.MaxDuration)
}

func (g *generator) drive() *randomDrive {
	d := &randomDrive{}
	d.Session = testkit.Header("random")
	d.Session.MaxGap = pick(g, 0, 0, 0, 0, 0, 0, 1, 30_000, 60*tacho.Second, tacho.MaxDuration)
	d.Session.Metadata = g.metadata()
	d.Interrupted = g.oneIn(20)
	d.Tags = pick(g, nil, nil, []string{perf.Passed}, []string{"night", perf.Failed})
	g.setTimes()

	whole := &tacho.Batch{Times: g.times}
	values := g.simulate()
	for i := range min(pick(g, 0, 0, 1, 4), len(g.times)) {
		track := g.roadUser(fmt.Sprint("car", i), values)
		whole.Children = append(whole.Children, track)
		d.RoadUsers = append(d.RoadUsers, track.RoadUser)
	}
	whole.Columns = g.columns(values)
	d.batches = g.cut(whole)

	d.Marks = g.marks()
	d.Events = g.events()
	if g.oneIn(4) {
		d.From = g.moment()
	}
	if g.oneIn(4) {
		d.To = g.moment()
	}
	d.Rulings = g.rulings()
	d.rules = g.rules()
	d.packEvery = g.IntN(3)
	return d
}

func (g *generator) setTimes() {
	step := pick[tacho.Micros](g, 1000, 16_667, 50_000, 100_000, 100_000, 500_000)
	oddEvery := pick(g, 3, 100, 10_000)
	t := pick(g, 0, 0, 0, 123_456, tacho.MaxDuration-20*tacho.Second)
	for range g.IntN(pick(g, 4, 60, 600, 600, 2000)) {
		g.times = append(g.times, t)
		switch {
		case g.absurd && g.oneIn(3000):
			t += pick(g, 3600*tacho.Second, tacho.MaxDuration/2)
		case g.oneIn(oddEvery):
			t += pick(g, 0, 1, 7777, 2*tacho.Second, 3*tacho.Second)
		default:
			t += step
		}
		t = min(t, tacho.MaxDuration)
	}
}

// wander returns a value for each sample, which moves from one of the levels to another.
func (g *generator) wander(levels ...float64) []float64 {
	changeEvery := pick(g, 3, 30, 300)
	slowness := pick(g, 1.0, 3, 10)
	jitter := pick(g, 0, 0, 0.01, 1)
	values := make([]float64, len(g.times))
	value, aim := pick(g, levels...), pick(g, levels...)
	for i := range values {
		if g.oneIn(changeEvery) {
			aim = pick(g, levels...)
		}
		value += (aim - value) / slowness
		values[i] = value + float64(jitter*g.noise())
	}
	return values
}

// simulate returns the values of each channel.
func (g *generator) simulate() map[string][]float64 {
	values := map[string][]float64{
		tacho.Speed:      g.wander(0, 0.5, 5, 15, 15, 30, -2),
		tacho.Steering:   g.wander(0, 0, 0, 8, -8, 90, -90),
		tacho.Throttle:   g.wander(0, 0.5),
		tacho.Brake:      g.wander(0, 0, 0, 0.7),
		tacho.HeadYaw:    g.wander(0, 0, 0, 40, -40, 330),
		tacho.LaneOffset: g.wander(0, 0.4, -1.5),
		tacho.SpeedLimit: g.wander(0, 13.9, 13.9, 27.8),
		tacho.DirectionX: g.wander(1, 1, 0.5, 0, -1),
		tacho.DirectionY: g.wander(0, 0, 0.87, 1, -1),
	}
	for position, direction := range map[string]string{tacho.PositionX: tacho.DirectionX, tacho.PositionY: tacho.DirectionY} {
		places := make([]float64, len(g.times))
		for i := 1; i < len(places); i++ {
			seconds := (g.times[i] - g.times[i-1]).Seconds()
			places[i] = places[i-1] + float64(values[tacho.Speed][i]*values[direction][i]*seconds)
		}
		values[position] = places
	}
	return values
}

// columns spoils the channels, and leaves some out.
func (g *generator) columns(values map[string][]float64) []tacho.Column {
	var columns []tacho.Column
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !g.oneIn(20) {
			columns = append(columns, tacho.Column{Channel: tacho.DefaultChannel(name), Values: g.spoil(name, values[name])})
		}
	}
	return columns
}

func (g *generator) spoil(name string, values []float64) []float64 {
	values = slices.Clone(values)
	missingEvery := pick(g, 0, 0, 0, 0, 2, 50)
	extremeEvery := pick(g, 0, 0, 1, 5, 200)
	jumpEvery := pick(g, 0, 0, 20, 300)
	jump := 0.0
	for i := range values {
		if name == tacho.PositionX && jumpEvery > 0 && g.oneIn(jumpEvery) {
			jump = pick(g, 0.0, 500)
		}
		values[i] += jump
		if g.absurd && extremeEvery > 0 && g.oneIn(extremeEvery) {
			values[i] = g.extreme()
		}
		if missingEvery > 0 && g.oneIn(missingEvery) {
			values[i] = math.NaN()
		}
	}
	return values
}

// roadUser returns one that drives the trainee's own way, some samples ahead.
func (g *generator) roadUser(id string, trainee map[string][]float64) tacho.Track {
	track := tacho.Track{RoadUser: tacho.RoadUser{ID: id, Name: pick(g, "", "the van"), Metadata: g.metadata()}}
	every := pick(g, 1, 1, 3, 11)
	ahead := g.IntN(40)
	values := map[string][]float64{}
	for i := 0; i < len(g.times); i += every {
		if g.oneIn(30) {
			ahead = max(0, ahead+pick(g, -1, 1))
		}
		track.Times = append(track.Times, g.times[i])
		for _, name := range []string{tacho.PositionX, tacho.PositionY, tacho.Speed} {
			values[name] = append(values[name], trainee[name][min(i+ahead, len(g.times)-1)])
		}
	}
	track.Columns = g.columns(values)
	return track
}

func (g *generator) metadata() json.RawMessage {
	if g.absurd && g.oneIn(2) {
		return fmt.Appendf(nil, `{"length_m": %g, "width_m": %g}`, g.extreme(), g.extreme())
	}
	return json.RawMessage(pick(g, "", `[1]`, `{"length_m": "long"}`, `{"length_m": 4.5, "width_m": 2}`))
}

// cut makes batches. Some are missing, and some lack a channel.
func (g *generator) cut(whole *tacho.Batch) []*tacho.Batch {
	most := pick(g, 10, 300, 3000)
	var batches []*tacho.Batch
	for _, batch := range testkit.Cut(whole, func() int { return 1 + g.IntN(most) }) {
		if g.oneIn(20) && len(batch.Columns) > 0 {
			i := g.IntN(len(batch.Columns))
			batch.Columns = slices.Delete(batch.Columns, i, i+1)
		}
		if g.oneIn(40) {
			batch = nil
		}
		batches = append(batches, batch)
	}
	return batches
}

func (g *generator) marks() []tacho.Mark {
	var marks []tacho.Mark
	for range g.IntN(pick(g, 2, 12, 80)) {
		kind := pick(g, "hazard", "hazard", "junction", "lane_change", "lane_change", "collision", "off_road", "other")
		marks = append(marks, tacho.Mark{T: g.moment(), Kind: kind, Label: pick(g, "", "left", "right")})
	}
	for _, kind := range []string{"start", "finish"} {
		if g.oneIn(4) {
			marks = append(marks, tacho.Mark{T: g.moment(), Kind: kind})
		}
	}
	slices.SortStableFunc(marks, func(a, b tacho.Mark) int { return cmp.Compare(a.T, b.T) })
	return marks
}

func (g *generator) events() []tacho.Event {
	var events []tacho.Event
	for range g.IntN(pick(g, 4, 12, 60)) {
		event := tacho.Event{T: g.moment(), Channel: tacho.TurnSignal, Value: pick(g, "off", "left", "right", "hazard")}
		if g.oneIn(4) {
			event.Channel = tacho.Gear
			event.Value = pick(g, "1", "2")
		}
		events = append(events, event)
	}
	slices.SortStableFunc(events, func(a, b tacho.Event) int { return cmp.Compare(a.T, b.T) })
	return events
}

func (g *generator) rulings() []perf.Ruling {
	var rulings []perf.Ruling
	for range pick(g, 0, 0, 3, 40) {
		ruling := perf.Ruling{Edit: g.IntN(3)}
		ruling.Kind = pick(g, "collision", "no_signal", "harsh_braking", "slow_reaction")
		ruling.Severity = pick(g, perf.Minor, perf.Critical, "odd")
		ruling.T = g.moment().Seconds()
		ruling.End = ruling.T + pick(g, 0, 0, 1.0, 30, -1)
		if g.absurd && g.oneIn(5) {
			ruling.T = g.extreme()
			ruling.End = g.extreme()
		}
		if !g.oneIn(3) {
			ruling.Reason = "It was safe."
			ruling.Fault.Edit = pick(g, 0, 0, 1, 2)
			ruling.By = pick(g, 0, 0, g.moment().Seconds())
		}
		rulings = append(rulings, ruling)
	}
	return rulings
}

// rules returns the default rules with some thresholds changed.
func (g *generator) rules() []byte {
	var stored struct {
		ID   string         `json:"id"`
		Base map[string]any `json:"base"`
	}
	defaults, _ := json.Marshal(perf.DefaultRules()) // the package's own tests check these two
	_ = json.Unmarshal(defaults, &stored)

	set := stored.Base
	changeEvery := pick(g, 3, 10, 1000)
	for _, key := range slices.Sorted(maps.Keys(set)) {
		usual, isNumber := set[key].(float64)
		if !isNumber || !g.oneIn(changeEvery) {
			continue
		}
		least, most := perf.RangeOfRule(key)
		set[key] = min(max(pick(g, least, most, usual/10, usual*10), least), most)
		if g.anyRules {
			set[key] = pick(g, -usual, g.extreme())
		}
	}
	if !g.anyRules {
		for low, high := range map[string]string{
			"stopped_mps": "moving_mps", "steering_centre_deg": "steering_turned_deg",
			"earliest_reaction_s": "latest_reaction_s", "turn_start_deg": "turn_deg",
		} {
			set[low] = min(set[low].(float64), set[high].(float64)/2)
		}
	}
	set["all_turns"] = g.oneIn(2)
	set["require"] = pick(g, nil, nil, []string{"speeding", "no_signal"})
	data, _ := json.Marshal(stored) // finite numbers and text cannot fail
	return data
}
