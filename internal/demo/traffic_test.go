package demo

import (
	"math"
	"reflect"
	"slices"
	"testing"
	"time"
)

func TestTrafficComesAndGoesAndIsNeverHit(t *testing.T) {
	for _, l := range Lessons(time.Now()) {
		d := l.trip()
		for _, a := range d.traffic(l.Care) {
			var before pose
			was, changes := false, 0
			for tick, own := range d {
				p, there := a.at(tick)
				if there != was {
					changes++
				} else if step := math.Hypot(p.x-before.x, p.y-before.y); there && math.Abs(step/dt-p.speed) > 1.5 {
					t.Fatalf("%s: %s moves at %.1f m/s at %v, and says %.1f", l.Session.ID, a.id, step/dt, own.T.Duration(), p.speed)
				}
				// Its box, as wide and long as it is in the trainee's own frame.
				sin, cos := math.Sincos(own.Heading)
				ahead, left := (p.x-own.X)*cos+(p.y-own.Y)*sin, (p.y-own.Y)*cos-(p.x-own.X)*sin
				across, along := math.Abs(math.Sin(p.heading-own.Heading)), math.Abs(math.Cos(p.heading-own.Heading))
				if there && 2*math.Abs(ahead) < carLength+along*a.length+across*a.width && 2*math.Abs(left) < carWidth+along*a.width+across*a.length {
					t.Fatalf("%s hits %s at %v", l.Session.ID, a.id, own.T.Duration())
				}
				before, was = p, there
			}
			if changes != 2 {
				t.Errorf("%s: %s appears or leaves %d times", l.Session.ID, a.id, changes)
			}
		}
	}
}

func TestTheForkIsItsOriginalUpToItsTime(t *testing.T) {
	lessons := Lessons(time.Now())
	again := lessons[len(lessons)-1]
	first := lessons[slices.IndexFunc(lessons, func(l Lesson) bool { return l.Session.ID == again.Session.Fork.ID })]
	a, b := first.trip(), again.trip()
	n := slices.IndexFunc(a, func(s State) bool { return s.T == again.Session.Fork.T })
	if n <= 0 || !reflect.DeepEqual(a[:n], b[:n]) || reflect.DeepEqual(a, b) {
		t.Fatalf("the drives do not part at tick %d", n)
	}
	others := b.traffic(again.Care)
	for i, actor := range a.traffic(first.Care) {
		p, was := actor.at(n)
		if q, is := others[i].at(n); was != is || is && math.Hypot(p.x-q.x, p.y-q.y) > 0.05 {
			t.Errorf("%s jumps from %v to %v", actor.id, p, q)
		}
	}
}
