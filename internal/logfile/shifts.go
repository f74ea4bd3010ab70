package logfile

import (
	"slices"

	"github.com/tacho-telemetry/tacho"
)

const neutralGear = "0"

// shiftFilter takes out a neutral that the gearbox only passes through, between two
// gears. Rows wait in it until that is known.
type shiftFilter struct {
	longest tacho.Micros // is how long such a neutral lasts at most, or 0 to keep every neutral
	place   int          // of the gear in a row's states
	emit    func(*Row) error

	waiting  []*Row
	gearings map[string]*gearing // by road user
}

// gearing is what is known of one road user's gearbox.
type gearing struct {
	wasInGear bool
	neutral   []*Row // the rows of a neutral that may yet prove to be a shift
}

func newShiftFilter(l *layout, emit func(*Row) error) *shiftFilter {
	f := &shiftFilter{emit: emit, gearings: map[string]*gearing{}}
	f.place = slices.IndexFunc(l.states, func(f *field) bool { return f.name == tacho.Gear })
	if f.place >= 0 {
		f.longest = tacho.FromSeconds(l.states[f.place].Shift)
	}
	return f
}

// add takes the rows in order of time.
func (f *shiftFilter) add(r *Row) error {
	if f.longest == 0 {
		return f.emit(r)
	}
	f.follow(r)
	f.waiting = append(f.waiting, r)
	for r.T-f.waiting[0].T > f.longest || len(f.waiting) > reorderRows {
		if err := f.emitOldest(); err != nil {
			return err
		}
	}
	return nil
}

func (f *shiftFilter) follow(r *Row) {
	g := f.gearings[r.RoadUser]
	if g == nil {
		g = new(gearing)
		f.gearings[r.RoadUser] = g
	}
	if len(g.neutral) > 0 && (r.T-g.neutral[0].T > f.longest || len(g.neutral) > reorderRows) {
		*g = gearing{} // The neutral has lasted, so it is real.
	}
	switch gear := r.States[f.place]; {
	case gear == "":
	case gear != neutralGear:
		for _, passed := range g.neutral {
			passed.States[f.place] = ""
		}
		*g = gearing{wasInGear: true}
	case g.wasInGear:
		g.neutral = append(g.neutral, r)
	}
}

func (f *shiftFilter) emitOldest() error {
	r := f.waiting[0]
	f.waiting = f.waiting[1:]
	return f.emit(r)
}

// finish emits the rows that still wait.
func (f *shiftFilter) finish() error {
	for len(f.waiting) > 0 {
		if err := f.emitOldest(); err != nil {
			return err
		}
	}
	return nil
}
