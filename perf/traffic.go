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

// This file measures headway and time to collision, and checks for tailgating. The
// other road users' samples are too many to hold, so it reads them once, in order,
// and keeps only a few positions of each.

const (
	// compareEvery is the longest time between two comparisons of a road user with
	// the car, however seldom it is sampled.
	compareEvery = tacho.Second / 10
	// maxComparisons bounds those between two samples, for a session that allows long gaps.
	maxComparisons = 100
	// velocityOver is the time across which a road user's velocity is taken.
	velocityOver = tacho.Second / 4
	// fastestRoadUser is the speed in m/s beyond which a road user with no speed
	// channel has teleported.
	fastestRoadUser = 150
	// alignedCosine is that of about 14°. A road user whose velocity is nearer than
	// that to the path's direction is taken to be driving along the path.
	alignedCosine = 0.97
)

// trafficPass is the state of one pass over the other road users.
type trafficPass struct {
	*analysis
	car     *carFinder
	inSight []*roadUser // those that have had a sighting since the last missing batch

	headway    minima    // in seconds
	ttc        minima    // the time to collision, in seconds
	tailgating []finding // the episodes that have ended
	compared   bool      // some road user had a position while the car drove
}

// roadUser is another road user, as the pass follows it.
type roadUser struct {
	tacho.RoadUser
	order int // its index in the drive's road users
	// These are the metres between its centre and the car's when the two touch.
	endToEnd   float64
	sideBySide float64

	// recent holds its latest sightings, with no gap or teleport between them.
	recent []sighting
	// oldest is the index of the last of those that is velocityOver old, or else 0. The
	// ones before it are dropped when their room is needed.
	oldest int
	// following takes the car's headway to it. That is negated, so that an episode above
	// a level is one of tailgating.
	following episodeFinder
}

// sighting is one sample of a road user.
type sighting struct {
	place r2.Vec
	t     tacho.Micros
	speed float64 // absolute, in m/s; NaN if it was not sampled
}

func (a *analysis) measureTraffic() {
	pass := a.followTraffic()
	whyNone := a.report.Unavailable[nameMinHeadway]
	for _, each := range a.withVisits() {
		if whyNone != "" {
			each.unavailable(whyNone, nameMinHeadway, nameMinTTC)
			continue
		}
		headway := pass.headway.within(each.window)
		each.report.MinHeadway = headway.value
		each.report.MinHeadwayAt = headway.at
		if headway.value == nil {
			each.unavailable("the car followed nobody", nameMinHeadway)
		}
		ttc := pass.ttc.within(each.window)
		each.report.MinTTC = ttc.value
		each.report.MinTTCAt = ttc.at
		if ttc.value == nil {
			each.unavailable("the car closed on nobody in its path", nameMinTTC)
		}
	}
}

// followTraffic makes the pass and checks for tailgating. If there is nothing to measure,
// it says why, and may return nil.
func (a *analysis) followTraffic() *trafficPass {
	defer a.scratch.takeBack(a.scratch.lent)
	names := []string{nameMinHeadway, nameMinTTC, tailgating}
	// Stored rules may take tailgating from marks. Then checkMarks reports it.
	_, checkTailgating := a.rules.Severity[tailgating]
	if !checkTailgating {
		names = []string{nameMinHeadway, nameMinTTC}
	}
	if len(a.drive.RoadUsers) == 0 || a.drive.Traffic == nil {
		a.unavailable("there are no other road users", names...)
		return nil
	}
	x := a.channel(tacho.PositionX)
	y := a.channel(tacho.PositionY)
	switch {
	case len(a.speed) == 0:
		a.lacksChannel(tacho.Speed, names...)
		return nil
	case len(x) == 0:
		a.lacksChannel(tacho.PositionX, names...)
		return nil
	case len(y) == 0:
		a.lacksChannel(tacho.PositionY, names...)
		return nil
	}

	car := &carFinder{
		path:  newPath(a.scratch, x.without(a.teleports), y, a.rules.PathAhead),
		speed: reader{signal: a.drivenSpeed},
	}
	pass := &trafficPass{analysis: a, car: car, headway: newMinima(a.withVisits()), ttc: newMinima(a.withVisits())}
	pass.readTracks()
	if !pass.compared {
		a.unavailable("no other road user had two positions without a gap between them while the car drove", names...)
	}
	if checkTailgating {
		a.reportCheck(tailgating, pass.tailgating)
	}
	return pass
}

// vehicleSize returns the length and the width, in metres, that some metadata gives.
// The default length is 0, and the default width is the rules'.
func (a *analysis) vehicleSize(metadata json.RawMessage) (length, width float64) {
	var given struct {
		Length float64 `json:"length_m"`
		Width  float64 `json:"width_m"`
	}
	_ = json.Unmarshal(metadata, &given) // metadata may be anything
	if given.Width <= 0 {
		given.Width = a.rules.VehicleWidth
	}
	return max(given.Length, 0), given.Width
}

// readTracks follows every road user through the drive.
func (p *trafficPass) readTracks() {
	users := map[string]*roadUser{}
	for i, declared := range p.drive.RoadUsers {
		length, width := p.vehicleSize(declared.Metadata)
		users[declared.ID] = &roadUser{
			RoadUser:   declared,
			order:      i,
			endToEnd:   float64((p.carLength + length) / 2),
			sideBySide: float64((p.carWidth + width) / 2),
			following:  episodeFinder{level: -p.rules.TailgatingHeadway},
		}
	}

	p.drive.Traffic(func(tracks []tacho.Track, afterHole bool) {
		if afterHole {
			p.loseSightOfAll()
		}
		for _, track := range tracks {
			if user := users[track.ID]; user != nil {
				p.readTrack(user, track)
			}
		}
	})
	p.loseSightOfAll()

	// Which of two equal findings describes a fault must not depend on the batches.
	slices.SortFunc(p.tailgating, func(a, b finding) int { return cmp.Compare(a.detail, b.detail) })
}

// readTrack takes a road user's samples from one batch.
func (p *trafficPass) readTrack(user *roadUser, track tacho.Track) {
	var xs, ys, speeds []float64
	for _, column := range track.Columns {
		switch column.Name {
		case tacho.PositionX:
			xs = column.Values
		case tacho.PositionY:
			ys = column.Values
		case tacho.Speed:
			speeds = column.Values
		}
	}
	for i := range min(len(xs), len(ys)) {
		if math.IsNaN(xs[i]) || math.IsNaN(ys[i]) {
			continue
		}
		seen := sighting{place: r2.Vec{X: xs[i], Y: ys[i]}, t: track.Times[i], speed: math.NaN()}
		if speeds != nil {
			seen.speed = math.Abs(speeds[i])
		}
		p.addSighting(user, seen)
	}
}

// addSighting compares a road user with the car along its way from the last
// sighting to this one.
func (p *trafficPass) addSighting(user *roadUser, seen sighting) {
	if len(user.recent) == 0 {
		p.inSight = append(p.inSight, user)
		user.recent = append(user.recent, seen)
		return
	}
	last := user.recent[len(user.recent)-1]
	elapsed := seen.t - last.t
	if elapsed <= 0 {
		return
	}
	if !p.isContinuous(last, seen) {
		p.loseSight(user)
		user.recent = append(user.recent, seen)
		return
	}

	// A first sighting has no velocity, so it is compared only now, with the second.
	lastWasFirst := len(user.recent) == 1
	user.remember(seen)
	if lastWasFirst {
		p.compare(user, last.t, last.place)
	}

	step := r2.Sub(seen.place, last.place)
	parts := min((elapsed+compareEvery-1)/compareEvery, maxComparisons)
	for part := tacho.Micros(1); part <= parts; part++ {
		t := last.t + elapsed*part/parts
		place := r2.Add(last.place, scale(float64(part)/float64(parts), step))
		p.compare(user, t, place)
	}
}

// isContinuous reports whether there is neither a gap nor a teleport between two
// sightings.
func (p *trafficPass) isContinuous(last, seen sighting) bool {
	elapsed := seen.t - last.t
	if elapsed > p.drive.Session.Gap() {
		return false
	}
	speed := max(seen.speed, last.speed)
	if math.IsNaN(speed) {
		speed = fastestRoadUser
	}
	moved := length(r2.Sub(seen.place, last.place))
	return moved <= float64(speed*elapsed.Seconds())+p.rules.Teleport
}

// remember adds a sighting to those that the road user has had already.
func (u *roadUser) remember(seen sighting) {
	if len(u.recent) == cap(u.recent) && u.oldest > len(u.recent)/2 {
		u.recent = u.recent[:copy(u.recent, u.recent[u.oldest:])]
		u.oldest = 0
	}
	u.recent = append(u.recent, seen)
	for seen.t-u.recent[u.oldest+1].t >= velocityOver {
		u.oldest++
	}
}

// velocity returns the mean velocity across the recent sightings, scaled to the latest
// one's speed if that was sampled.
func (u *roadUser) velocity() r2.Vec {
	earlier, later := u.recent[u.oldest], u.recent[len(u.recent)-1]
	velocity := scale(1/(later.t-earlier.t).Seconds(), r2.Sub(later.place, earlier.place))
	meanSpeed := length(velocity)
	if meanSpeed > 0 && !math.IsNaN(later.speed) {
		return scale(later.speed/meanSpeed, velocity)
	}
	return velocity
}

// compare takes the time to collision and the headway to a road user at one moment.
func (p *trafficPass) compare(user *roadUser, t tacho.Micros, place r2.Vec) {
	car := p.car.at(t)
	if !car.driving {
		p.endFollowing(user)
		return
	}
	p.compared = true
	distance, pathDirection, inPath := car.ahead.find(place, user.sideBySide)
	if !inPath {
		p.endFollowing(user)
		return
	}

	gap := max(distance-user.endToEnd, 0)
	velocity := user.velocity()
	userSpeed := norm(velocity)
	speedAlongPath := dot(velocity, pathDirection)
	if speedAlongPath > alignedCosine*userSpeed {
		speedAlongPath = userSpeed // it keeps to the road, and in a bend its velocity lags the line
	}
	// The car follows a road user that stands, or goes within 45° of the same way.
	followed := userSpeed < p.rules.MovingSpeed || speedAlongPath > userSpeed/math.Sqrt2

	closingSpeed := car.speed - speedAlongPath
	if car.speed > p.rules.StoppedSpeed && closingSpeed > p.rules.StoppedSpeed {
		ttc := gap / closingSpeed
		// One that crosses or comes the other way counts only if it will still be there.
		placeThen := r2.Add(place, scale(ttc, velocity))
		if followed || car.ahead.holds(placeThen, user.sideBySide) {
			p.ttc.offer(ttc, user.ID, t)
		}
	}

	if !followed || car.speed < p.rules.MovingSpeed {
		p.endFollowing(user)
		return
	}
	p.addHeadway(user, t, gap/car.speed)
}

func (p *trafficPass) addHeadway(user *roadUser, t tacho.Micros, headway float64) {
	p.headway.offer(headway, user.ID, t)
	user.following.add(t, -headway)
	if headway >= p.rules.TailgatingHeadway {
		// A safe headway ends any episode, and is kept to find where the next one begins.
		p.endFollowing(user)
		user.following.add(t, -headway)
	}
}

// loseSightOfAll forgets where the road users were, at a missing batch or the end.
func (p *trafficPass) loseSightOfAll() {
	slices.SortFunc(p.inSight, func(a, b *roadUser) int { return cmp.Compare(a.order, b.order) })
	for _, user := range p.inSight {
		p.loseSight(user)
	}
	p.inSight = p.inSight[:0]
}

// loseSight forgets where a road user was, at a gap, a teleport or the end.
func (p *trafficPass) loseSight(user *roadUser) {
	p.endFollowing(user)
	user.recent = user.recent[:0]
	user.oldest = 0
}

// endFollowing reports any tailgating in the headways so far, and puts a gap after them.
func (p *trafficPass) endFollowing(user *roadUser) {
	if !user.following.inRun {
		return
	}
	user.following.endRun()
	limit := p.rules.TailgatingHeadway
	for _, e := range user.following.episodes {
		if e.seconds() >= p.rules.TailgatingTime {
			detail := fmt.Sprintf("You followed %s too closely for %.0f s: %.1f s behind, where the limit is %s s.",
				cmp.Or(user.Name, user.ID), e.seconds(), -e.peak, formatNumber(limit))
			p.tailgating = append(p.tailgating, finding{span: e.span, size: e.peak, detail: detail})
		}
	}
	user.following.episodes = nil
}
