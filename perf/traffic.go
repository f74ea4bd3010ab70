package perf

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/r2"

	"github.com/tacho-telemetry/tacho"
)

const (
	// lookEvery is the longest time between two looks at a road user, however
	// seldom it is sampled.
	lookEvery = tacho.Second / 10
	// velocityOver is the time across which its velocity is taken.
	velocityOver = tacho.Second / 4
	// fastest is the speed in m/s beyond which one with no speed channel has
	// teleported.
	fastest = 150
)

// traffic is the state of one pass over the other road users.
type traffic struct {
	*analysis
	path         path
	headway, ttc least
	found        []finding
	placed       bool // someone had a position while the car had one
}

// least is the smallest value so far. Of equals it keeps the earliest.
type least struct {
	value *float64
	at    *Encounter
}

func (l *least) offer(v float64, id string, t tacho.Micros) {
	if v = math.Round(v*1e6) / 1e6; math.IsNaN(v) || math.IsInf(v, 0) {
		return
	}
	if l.value == nil || cmp.Or(cmp.Compare(v, *l.value), cmp.Compare(t.Seconds(), l.at.T), cmp.Compare(id, l.at.RoadUser)) < 0 {
		l.value, l.at = new(v), &Encounter{id, t.Seconds()}
	}
}

// other is one road user as the pass follows it.
type other struct {
	tacho.RoadUser
	// bumpers is the distance between its centre and the car's when they touch
	// end to end, and sides when they touch side by side.
	bumpers, sides float64
	recent         []sighting
	close          run // the headway, negated, since it was last above the limit
}

type sighting struct {
	r2.Vec
	t     tacho.Micros
	speed float64 // NaN if it was not sampled
}

// size returns the length and width in some metadata.
func (a *analysis) size(metadata json.RawMessage) (length, width float64) {
	var has struct {
		Length float64 `json:"length_m"`
		Width  float64 `json:"width_m"`
	}
	_ = json.Unmarshal(metadata, &has) // metadata may be anything
	return max(has.Length, 0), cmp.Or(max(has.Width, 0), a.rules.VehicleWidth)
}

func (a *analysis) measureTraffic() {
	names := []string{"min_headway_s", "min_ttc_s", tailgating}
	if _, measured := a.rules.Severity[tailgating]; !measured {
		names = names[:2]
	}
	if len(a.drive.RoadUsers) == 0 || a.drive.Traffic == nil {
		a.cannot("there are no other road users", names...)
		return
	}
	x, y := a.channel(tacho.PositionX), a.channel(tacho.PositionY)
	if !a.needs(a.speed, tacho.Speed, names...) || !a.needs(x, tacho.PositionX, names...) || !a.needs(y, tacho.PositionY, names...) {
		return
	}
	tr := traffic{analysis: a, path: newPath(x.without(a.jumps), y, a.rules.PathAhead)}
	tr.pass()
	if !tr.placed {
		a.cannot("no other road user had two positions without a gap between them while the car drove", names...)
	}
	if a.MinHeadway, a.MinHeadwayAt = tr.headway.value, tr.headway.at; a.MinHeadway == nil {
		a.cannot("the car followed nobody", "min_headway_s")
	}
	if a.MinTTC, a.MinTTCAt = tr.ttc.value, tr.ttc.at; a.MinTTC == nil {
		a.cannot("the car closed on nobody in its path", "min_ttc_s")
	}
	if len(names) > 2 {
		a.record(tailgating, tr.found)
	}
}

func (tr *traffic) pass() {
	length, width := tr.size(tr.drive.Session.Metadata)
	others := map[string]*other{}
	for _, u := range tr.drive.RoadUsers {
		l, w := tr.size(u.Metadata)
		others[u.ID] = &other{RoadUser: u, bumpers: (length + l) / 2, sides: (width + w) / 2}
	}
	loseAll := func() {
		for _, u := range tr.drive.RoadUsers {
			tr.lose(others[u.ID])
		}
	}
	tr.drive.Traffic(func(tracks []tacho.Track, afterHole bool) {
		if afterHole {
			loseAll()
		}
		for _, track := range tracks {
			if o := others[track.ID]; o != nil {
				tr.follow(o, track)
			}
		}
	})
	loseAll()
	// Which of two equal findings describes a fault must not depend on the batches.
	slices.SortFunc(tr.found, func(a, b finding) int { return cmp.Compare(a.detail, b.detail) })
}

func (tr *traffic) follow(o *other, track tacho.Track) {
	columns := map[string][]float64{}
	for _, c := range track.Columns {
		columns[c.Name] = c.Values
	}
	xs, ys, speeds := columns[tacho.PositionX], columns[tacho.PositionY], columns[tacho.Speed]
	for i := range min(len(xs), len(ys)) {
		s := sighting{r2.Vec{X: xs[i], Y: ys[i]}, track.Times[i], math.NaN()}
		if speeds != nil {
			s.speed = math.Abs(speeds[i])
		}
		if !math.IsNaN(s.X) && !math.IsNaN(s.Y) {
			tr.see(o, s)
		}
	}
}

// see looks at a road user on its way from the last sighting to this one.
func (tr *traffic) see(o *other, s sighting) {
	if len(o.recent) == 0 {
		o.recent = append(o.recent, s)
		return
	}
	last := o.recent[len(o.recent)-1]
	step, elapsed, limit := r2.Sub(s.Vec, last.Vec), s.t-last.t, max(s.speed, last.speed)
	if math.IsNaN(limit) {
		limit = fastest
	}
	if elapsed <= 0 {
		return
	} else if elapsed > tr.drive.Session.Gap() || !(math.Sqrt(r2.Norm2(step)) <= limit*elapsed.Seconds()+tr.rules.Teleport) {
		tr.lose(o)
		o.recent = append(o.recent, s)
		return
	}
	first := len(o.recent) == 1
	for o.recent = append(o.recent, s); s.t-o.recent[1].t >= velocityOver; {
		o.recent = o.recent[1:]
	}
	velocity := r2.Scale(1/(s.t-o.recent[0].t).Seconds(), r2.Sub(s.Vec, o.recent[0].Vec))
	if moved := math.Sqrt(r2.Norm2(velocity)); moved > 0 && !math.IsNaN(s.speed) {
		velocity = r2.Scale(s.speed/moved, velocity)
	}
	if first {
		tr.look(o, last.t, last.Vec, velocity)
	}
	looks := min((elapsed+lookEvery-1)/lookEvery, 100)
	for k := range looks {
		tr.look(o, last.t+elapsed*(k+1)/looks, r2.Add(last.Vec, r2.Scale(float64(k+1)/float64(looks), step)), velocity)
	}
}

func (tr *traffic) look(o *other, t tacho.Micros, place, velocity r2.Vec) {
	ahead, onPath := tr.path.at(t)
	own, moving := tr.steady.runAt(t)
	if !onPath || !moving {
		tr.endClose(o)
		return
	}
	tr.placed = true
	distance, way, inPath := ahead.find(place, o.sides)
	if !inPath {
		tr.endClose(o)
		return
	}
	gap, speed, along, pace := max(distance-o.bumpers, 0), own.at(t), r2.Dot(velocity, way), r2.Norm(velocity)
	if along > 0.97*pace {
		along = pace // it keeps to the road, and in a bend its velocity lags the line
	}
	followed := pace < tr.rules.MovingSpeed || along > pace/math.Sqrt2
	if closing := speed - along; speed > tr.rules.StoppedSpeed && closing > tr.rules.StoppedSpeed {
		// One that crosses or comes the other way counts only if it will still be there.
		if _, _, stays := ahead.find(r2.Add(place, r2.Scale(gap/closing, velocity)), o.sides); followed || stays {
			tr.ttc.offer(gap/closing, o.ID, t)
		}
	}
	if !followed || speed < tr.rules.MovingSpeed {
		tr.endClose(o)
		return
	}
	headway := gap / speed
	tr.headway.offer(headway, o.ID, t)
	if o.close.add(t, -headway); headway >= tr.rules.TailgatingHeadway {
		tr.endClose(o)
		o.close.add(t, -headway)
	}
}

func (tr *traffic) lose(o *other) {
	tr.endClose(o)
	o.recent = o.recent[:0]
}

func (tr *traffic) endClose(o *other) {
	if len(o.close.t) == 0 {
		return
	}
	for _, e := range (signal{o.close}).above(-tr.rules.TailgatingHeadway) {
		if e.seconds() >= tr.rules.TailgatingTime {
			tr.found = append(tr.found, finding{e.span, e.peak, fmt.Sprintf("You followed %s too closely for %.0f s: %.1f s behind, where the limit is %s s.",
				cmp.Or(o.Name, o.ID), e.seconds(), -e.peak, trim(tr.rules.TailgatingHeadway))})
		}
	}
	o.close.t, o.close.v = o.close.t[:0], o.close.v[:0]
}
