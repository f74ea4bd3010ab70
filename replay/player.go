// Package replay plays a stored drive back, and indexes and records the WebM
// video that goes with it. Curves, events, marks and frames share one clock.
package replay

import (
	"cmp"
	"slices"
	"sort"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
)

// Drive is what a Player plays. Each list is in order of time.
type Drive struct {
	Curves []curves.Curve
	Events []tacho.Event
	Marks  []tacho.Mark
	// Frames holds the session times of a video's frames, if there is one.
	Frames []tacho.Micros
}

// State is a drive at one moment.
type State struct {
	T tacho.Micros
	// Values lacks the channels that have a gap there, or have not begun or
	// have ended.
	Values map[string]float64
	// States has the last value of each state that has had one.
	States map[string]string
}

// At returns the drive's state at any time.
func (d *Drive) At(t tacho.Micros) State {
	s := d.valuesAt(t)
	for _, e := range d.Events[:upTo(d.Events, t, eventTime)] {
		s.States[e.Channel] = e.Value
	}
	return s
}

// valuesAt returns the state at t without its States.
func (d *Drive) valuesAt(t tacho.Micros) State {
	s := State{T: t, Values: map[string]float64{}, States: map[string]string{}}
	for i := range d.Curves {
		if v, ok := d.Curves[i].At(t); ok {
			s.Values[d.Curves[i].Channel.Name] = v
		}
	}
	return s
}

func eventTime(e tacho.Event) tacho.Micros { return e.T }
func markTime(m tacho.Mark) tacho.Micros   { return m.T }
func ownTime(t tacho.Micros) tacho.Micros  { return t }

// upTo counts the items at or before t.
func upTo[T any](items []T, t tacho.Micros, at func(T) tacho.Micros) int {
	return sort.Search(len(items), func(i int) bool { return at(items[i]) > t })
}

// Update is what a listener hears after each move.
type Update struct {
	State
	// Events and Marks are those that Play passed. A seek passes none.
	Events []tacho.Event
	Marks  []tacho.Mark
}

// Player is a position in a drive. The state is a function of the position
// alone, so seeking to a time gives exactly what playing up to it gives. A
// Player is for one goroutine.
type Player struct {
	drive   *Drive
	moments []tacho.Micros // the times of the events and marks, in order
	now     tacho.Micros   // the position
	// passed is the time up to which events and marks have been played or sought past.
	// It differs from now only before the first move, so that Play passes those at 0.
	passed    tacho.Micros
	listeners []*func(Update) // pointers, because functions cannot be compared

	// byState has the index in indexed of each event of each state, so that finding the
	// state at a time does not read every event before it.
	byState map[string][]int
	indexed []tacho.Event // the drive's events when byState was made
}

// NewPlayer returns a player at time 0.
func NewPlayer(d *Drive) *Player {
	p := &Player{drive: d, passed: -1}
	for _, e := range d.Events {
		p.moments = append(p.moments, e.T)
	}
	for _, m := range d.Marks {
		p.moments = append(p.moments, m.T)
	}
	slices.SortFunc(p.moments, cmp.Compare)
	return p
}

// Listen calls f after each move, until stop is called.
func (p *Player) Listen(f func(Update)) (stop func()) {
	p.listeners = append(p.listeners, &f)
	return func() {
		// A listener may stop during a move, which is ranging over the old list.
		listeners := slices.Clone(p.listeners)
		p.listeners = slices.DeleteFunc(listeners, func(g *func(Update)) bool { return g == &f })
	}
}

// State returns the state at the player's position.
func (p *Player) State() State {
	p.indexEvents()
	s := p.drive.valuesAt(p.now)
	passed := upTo(p.indexed, p.now, eventTime)
	for state, indexes := range p.byState {
		if count, _ := slices.BinarySearch(indexes, passed); count > 0 {
			s.States[state] = p.indexed[indexes[count-1]].Value
		}
	}
	return s
}

// indexEvents makes byState, and makes it again if the drive has been given other events.
func (p *Player) indexEvents() {
	events := p.drive.Events
	if len(events) == len(p.indexed) && (len(events) == 0 || &events[0] == &p.indexed[0]) {
		return
	}
	p.indexed = events
	p.byState = map[string][]int{}
	for i, e := range events {
		p.byState[e.Channel] = append(p.byState[e.Channel], i)
	}
}

// Seek jumps to a time.
func (p *Player) Seek(t tacho.Micros) { p.move(t, Update{}) }

// Play moves forward by elapsed, as a game's tick does. Going back is a seek.
func (p *Player) Play(elapsed tacho.Micros) {
	d := p.drive
	to := p.now + elapsed
	from := min(p.passed, to)
	p.move(to, Update{
		Events: d.Events[upTo(d.Events, from, eventTime):upTo(d.Events, to, eventTime)],
		Marks:  d.Marks[upTo(d.Marks, from, markTime):upTo(d.Marks, to, markTime)],
	})
}

func (p *Player) move(to tacho.Micros, u Update) {
	p.now = to
	p.passed = to
	if len(p.listeners) == 0 {
		return
	}
	u.State = p.State()
	for _, f := range p.listeners {
		(*f)(u)
	}
}

// StepFrame seeks to the start of the frame n after the one that is showing, or
// before it if n is negative. It reports false, and stays, if there is none.
func (p *Player) StepFrame(n int) bool {
	showing := upTo(p.drive.Frames, p.now, ownTime) - 1
	return p.seekAmong(p.drive.Frames, showing+n)
}

// NextEvent seeks to the next event or mark, if there is one.
func (p *Player) NextEvent() bool {
	next := upTo(p.moments, p.now, ownTime)
	return p.seekAmong(p.moments, next)
}

// PreviousEvent seeks to the event or mark before, if there is one.
func (p *Player) PreviousEvent() bool {
	previous := upTo(p.moments, p.now-1, ownTime) - 1
	return p.seekAmong(p.moments, previous)
}

// seekAmong seeks to times[i], and reports whether there is such a time.
func (p *Player) seekAmong(times []tacho.Micros, i int) bool {
	if i < 0 || i >= len(times) {
		return false
	}
	p.Seek(times[i])
	return true
}
