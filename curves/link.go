package curves

// This file is the minimum-link path of Imai and Iri (1986): the polyline with
// the fewest vertices through a corridor, found in one pass. It works in real
// numbers and knows nothing of rounding.

type xy struct{ x, y float64 }

// line is the extreme line of one side. It rests on that side's hull at its
// left, and touches the other side at contact.
type line struct {
	contact xy
	slope   float64
}

// above returns how far p lies above the line.
func (l line) above(p xy) float64 {
	return p.y - l.contact.y - float64(l.slope*(p.x-l.contact.x))
}

// cross returns where the line meets the segment from a to b.
func (l line) cross(a, b xy) xy {
	da, db := l.above(a), l.above(b)
	f := da / (da - db)
	if !(f > 0) { // NaN too: the segment lies along the line
		return a
	}
	f = min(f, 1)
	return xy{a.x + float64(f*(b.x-a.x)), a.y + float64(f*(b.y-a.y))}
}

// side is the ceiling or the floor of the corridor.
type side struct {
	sign   float64 // +1 for the ceiling and -1 for the floor
	hull   []xy    // convex towards the corridor; points before head are spent
	head   int
	window xy   // this side's end of the window that the next vertex lies on
	limit  line // the shallowest line for the ceiling, the steepest for the floor
}

func (s *side) restart(p xy) {
	s.hull, s.head, s.window = append(s.hull[:0], p), 0, p
}

// startAt drops the points before p, which is on the hull.
func (s *side) startAt(p xy) {
	for s.head+1 < len(s.hull) && s.hull[s.head+1].x <= p.x {
		s.head++
	}
	s.hull[s.head], s.window = p, p
}

// turn is positive where b bulges from the chord a-c into the corridor.
func (s *side) turn(a, b, c xy) float64 {
	return s.sign * (float64((b.x-a.x)*(c.y-a.y)) - float64((b.y-a.y)*(c.x-a.x)))
}

func (s *side) push(p xy) {
	n := len(s.hull)
	for n-s.head >= 2 && s.turn(s.hull[n-2], s.hull[n-1], p) <= 0 {
		n--
	}
	s.hull = append(s.hull[:n], p)
}

// tighten makes the limit the tangent to the hull from p, on the other side.
func (s *side) tighten(p xy) {
	for s.head+1 < len(s.hull) && s.turn(s.hull[s.head], s.hull[s.head+1], p) >= 0 {
		s.head++
	}
	h := s.hull[s.head]
	s.limit = line{p, (p.y - h.y) / (p.x - h.x)}
}

type linker struct {
	ceiling, floor side
	limited        bool    // the limits are set
	margin         float64 // settles ties between collinear points
}

// start opens the corridor with its first gate, which is the first window.
func (l *linker) start(x, lo, hi float64) {
	l.ceiling.sign, l.floor.sign = 1, -1
	l.ceiling.restart(xy{x, hi})
	l.floor.restart(xy{x, lo})
	l.limited = false
}

// gate extends the corridor. If no line from the window gets through any more,
// it returns the vertex on that window and moves on to the next.
func (l *linker) gate(x, lo, hi float64) (vertex xy, ok bool) {
	c, f := xy{x, hi}, xy{x, lo}
	if l.limited {
		if l.ceiling.limit.above(c) < -l.margin {
			vertex, ok = l.bend(&l.ceiling, &l.floor, c), true
		} else if l.floor.limit.above(f) > l.margin {
			vertex, ok = l.bend(&l.floor, &l.ceiling, f), true
		}
	}
	if !l.limited || l.floor.limit.above(c) < 0 {
		l.floor.tighten(c)
	}
	if !l.limited || l.ceiling.limit.above(f) > 0 {
		l.ceiling.tighten(f)
	}
	l.limited = true
	l.ceiling.push(c)
	l.floor.push(f)
	return vertex, ok
}

// bend ends the segment because p, the next point of s, cuts across its limit.
func (l *linker) bend(s, other *side, p xy) xy {
	vertex := s.limit.cross(s.window, other.window)
	other.startAt(s.limit.contact)
	s.restart(s.limit.cross(s.hull[len(s.hull)-1], p))
	l.limited = false
	return vertex
}

// finish returns the last segment, which ends at the last gate's x. It needs
// two gates or more.
func (l *linker) finish(x float64) (from, to xy) {
	origin := xy{x, 0}
	to = xy{x, -(l.ceiling.limit.above(origin) + l.floor.limit.above(origin)) / 2}
	middle := line{to, (l.ceiling.limit.slope + l.floor.limit.slope) / 2}
	return middle.cross(l.ceiling.window, l.floor.window), to
}
