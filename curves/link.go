package curves

// This file is the minimum-link path of Imai and Iri (1986): the polyline with
// the fewest vertices through a corridor, found in one pass. It works in real
// numbers and knows nothing of rounding.
//
// The corridor is a row of gates. Each segment starts on a window, which is a line
// across the corridor. The linker keeps the shallowest and the steepest line from
// that window that pass every gate so far. When a gate lies wholly outside the two,
// the nearer of them becomes the segment, and its last part the next window.

type xy struct{ x, y float64 }

func (p xy) mirrored() xy { return xy{p.x, -p.y} }

// gate is the corridor at one x: the height of its ceiling, and that of its
// floor mirrored. The floor is kept upside down, so that one code serves both.
type gate struct {
	x     float64
	bound [2]float64
}

const ceiling, floor = 0, 1

// window is a line across the corridor, and all that the linker needs to start a
// segment on it.
type window struct {
	ends   [2]xy   // on the ceiling, and on the floor mirrored
	passed float64 // the gates up to this x belong to the segment before
}

func (g gate) asWindow() window {
	return window{ends: [2]xy{{g.x, g.bound[ceiling]}, {g.x, g.bound[floor]}}, passed: g.x}
}

// line is the extreme line of one side. It rests on that side's hull at its
// left, and touches the other side at contact.
type line struct {
	contact xy // a point on the line
	slope   float64
}

func (l line) at(x float64) float64 { return l.contact.y + float64(l.slope*(x-l.contact.x)) }

// cross returns where the line meets the segment from a to b.
func (l line) cross(a, b xy) xy {
	aboveA := a.y - l.at(a.x)
	aboveB := b.y - l.at(b.x)
	f := aboveA / (aboveA - aboveB)
	if !(f > 0) { // NaN too: the segment lies along the line
		return a
	}
	if f > 1 {
		f = 1
	}
	return xy{a.x + float64(f*(b.x-a.x)), a.y + float64(f*(b.y-a.y))}
}

// side is the ceiling, or the floor upside down.
type side struct {
	window  xy   // this side's end of the window that the next vertex lies on
	limit   line // the shallowest line that still fits
	contact int  // the gate that the limit touches

	// The hull, from head to last, is convex towards the corridor. It lacks the points
	// that were beyond the other side's limit, which no line of this segment can meet.
	// It has room for every gate of a stretch, so taking an index modulo maxStretch
	// changes nothing, but spares the compiler a check.
	head, last uint
	hull       [maxStretch]xy
}

// restart begins a new segment, whose window ends at p on this side.
func (s *side) restart(p xy) {
	s.window = p
	s.hull[0] = p
	s.head = 0
	s.last = 0
}

// bulges reports whether b lies below the chord from a to c.
func bulges(a, b, c xy) bool { return float64((b.x-a.x)*(c.y-a.y)) > float64((b.y-a.y)*(c.x-a.x)) }

// push adds p to the hull, and drops the points that it hides.
func (s *side) push(p xy) {
	n := s.last
	for n > s.head && !bulges(s.hull[(n-1)%maxStretch], s.hull[n%maxStretch], p) {
		n--
	}
	s.last = n + 1
	s.hull[s.last%maxStretch] = p
}

// touch drops the hull's points before the one that a tangent from p touches, and
// returns that one.
func (s *side) touch(p xy) xy {
	for ; ; s.head++ {
		h := s.hull[s.head%maxStretch]
		if s.head == s.last || bulges(h, p, s.hull[(s.head+1)%maxStretch]) {
			return h
		}
	}
}

// tighten makes the limit the line from h, on the hull, to p, on the other side of gate i.
// It is apart from touch so that the compiler inlines both.
func (s *side) tighten(h, p xy, i int) {
	s.contact = i
	s.limit.contact = p
	s.limit.slope = (p.y - h.y) / (p.x - h.x)
}

// linker finds the vertices of the path, one for each call of advance.
type linker struct {
	gates  []gate  // the corridor, in order of x
	next   int     // the first gate that has not been passed
	passed float64 // the x of the last gate before the open segment
	margin float64 // settles ties between collinear points
	sides  [2]side // indexed by ceiling and floor
}

// start opens the corridor at a window. There must be a gate after it.
func (l *linker) start(w window, gates []gate, margin float64) {
	l.gates = gates
	l.margin = margin
	l.passed = w.passed
	for n := range l.sides {
		l.sides[n].restart(w.ends[n])
	}
	i := 0
	for ; gates[i].x <= w.passed; i++ {
		for n := range l.sides {
			if gates[i].x > w.ends[n].x {
				l.sides[n].push(xy{gates[i].x, gates[i].bound[n]})
			}
		}
	}
	l.open(i)
}

// window returns the window of the open segment.
func (l *linker) window() window {
	return window{ends: [2]xy{l.sides[ceiling].window, l.sides[floor].window}, passed: l.passed}
}

// open sets both limits from the first gate after a window.
func (l *linker) open(i int) {
	g := &l.gates[i]
	upper, lower := &l.sides[ceiling], &l.sides[floor]
	top, bottom := xy{g.x, g.bound[ceiling]}, xy{g.x, -g.bound[floor]}
	lower.tighten(lower.touch(top.mirrored()), top.mirrored(), i)
	upper.tighten(upper.touch(bottom), bottom, i)
	upper.push(top)
	lower.push(bottom.mirrored())
	l.next = i + 1
}

// advance passes gates until no line from the window gets through any more. Then
// it returns the vertex on that window, and moves on to the next. It returns
// false after the last gate.
func (l *linker) advance() (vertex xy, ok bool) {
	upper, lower := &l.sides[ceiling], &l.sides[floor]
	gates := l.gates
	for i := l.next; i < len(gates); i++ {
		// These four heights are all the right way up.
		x := gates[i].x
		hi, lo := gates[i].bound[ceiling], -gates[i].bound[floor]
		shallowest, steepest := upper.limit.at(x), -lower.limit.at(x)

		// The segment ends if the gate is wholly below or above the lines that fit.
		// Otherwise each side of the gate that is between those lines narrows them.
		top, bottom := xy{x, hi}, xy{x, lo}
		switch {
		case hi < steepest:
			if hi < shallowest-l.margin {
				return l.bend(ceiling, i), true
			}
			lower.tighten(lower.touch(top.mirrored()), top.mirrored(), i)
			if lo > shallowest {
				upper.tighten(upper.touch(bottom), bottom, i)
				lower.push(bottom.mirrored())
			}
			upper.push(top)
		case lo > steepest+l.margin:
			return l.bend(floor, i).mirrored(), true
		case lo > shallowest:
			upper.tighten(upper.touch(bottom), bottom, i)
			lower.push(bottom.mirrored())
		}
	}
	l.next = len(gates)
	return xy{}, false
}

// bend ends the segment because side n of gate i cuts across its own limit.
func (l *linker) bend(n, i int) xy {
	s, other := &l.sides[n], &l.sides[1-n]
	vertex := s.limit.cross(s.window, other.window.mirrored())
	// The next segment can meet any of the other side's points from the contact on.
	other.restart(s.limit.contact.mirrored())
	for k := s.contact + 1; k < i; k++ {
		other.push(xy{l.gates[k].x, l.gates[k].bound[1-n]})
	}
	before, g := &l.gates[i-1], &l.gates[i]
	s.restart(s.limit.cross(xy{before.x, before.bound[n]}, xy{g.x, g.bound[n]}))
	l.passed = before.x
	l.open(i)
	return vertex
}

// finish returns the last segment, which runs midway between the two limits and
// ends at the last gate.
func (l *linker) finish() (from, to xy) {
	upper, lower := &l.sides[ceiling], &l.sides[floor]
	x := l.gates[len(l.gates)-1].x
	to = xy{x, (upper.limit.at(x) - lower.limit.at(x)) / 2}
	middle := line{to, (upper.limit.slope - lower.limit.slope) / 2}
	return middle.cross(upper.window, lower.window.mirrored()), to
}
