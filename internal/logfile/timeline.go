package logfile

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/tacho-telemetry/tacho"
)

// Rows may be out of order by less than a second, and by at most so many rows.
const (
	reorderWithin = tacho.Second
	reorderRows   = 20_000
)

// earliestUnixTime is in the year 2001. No simulator's own clock gets that far,
// so a later time is an absolute one.
const earliestUnixTime = 1e9 * tacho.Second

// timeline puts rows in order, and counts their time from the first. A row waits
// until no earlier one can still come, and is then emitted.
type timeline struct {
	time *field           // is for errors
	emit func(*Row) error // gets the rows in order
	// isEndless lifts the limit on a drive's length, for a stream that may span many drives.
	isEndless bool

	waiting []*Row       // the rows that are not emitted yet, in order and on the file's clock
	newest  tacho.Micros // the latest time so far, on the file's clock
	moved   int          // how many rows came out of order

	rows     int          // how many rows were emitted
	origin   tacho.Micros // the time of the first of them, on the file's clock
	duration tacho.Micros // the time of the latest of them, counted from origin
	// reached has the time of each road user's last emitted row, counted from origin.
	// One whose rows all still wait has 0.
	reached       map[string]tacho.Micros
	firstRoadUser string // is that of the file's first row
}

func (l *timeline) add(r *Row) error {
	if _, known := l.reached[r.RoadUser]; !known {
		if err := l.addRoadUser(r); err != nil {
			return err
		}
	}
	switch {
	case len(l.waiting) == 0 || r.T >= l.newest:
		l.waiting = append(l.waiting, r)
		l.newest = r.T
	case l.isTooLate(r):
		back := l.newest - r.T
		err := fmt.Errorf("time goes back by %g s: if the clock was reset, split the file here", back.Seconds())
		return &lineError{line: r.line, column: l.time.title, err: err}
	default:
		place := sort.Search(len(l.waiting), func(i int) bool { return l.waiting[i].T > r.T })
		l.waiting = slices.Insert(l.waiting, place, r)
		l.moved++
	}
	for l.newest-l.waiting[0].T >= reorderWithin || len(l.waiting) > reorderRows {
		if err := l.emitOldest(); err != nil {
			return err
		}
	}
	return nil
}

// addRoadUser takes note of a road user's first row. A file may have all the rows
// of one road user and then those of the next, so time may start again there.
func (l *timeline) addRoadUser(first *Row) error {
	if l.reached == nil {
		l.reached = map[string]tacho.Micros{}
		l.firstRoadUser = first.RoadUser
	}
	l.reached[first.RoadUser] = 0
	if len(l.roadUsers()) > tacho.MaxRoadUsers {
		return &lineError{line: first.line, err: fmt.Errorf("the file has more than %d road users", tacho.MaxRoadUsers)}
	}
	if len(l.waiting) == 0 || l.newest-first.T < reorderWithin {
		return nil
	}
	return l.emitAll()
}

// markEnd adds a mark to the trainee's latest row. It does nothing if the file has gone on
// to the rows of other road users alone.
func (l *timeline) markEnd(mark tacho.Mark) {
	for _, r := range slices.Backward(l.waiting) {
		if r.RoadUser == "" {
			r.Marks = append(r.Marks, mark)
			return
		}
	}
}

// roadUsers returns the names of the road users other than the trainee, in order.
func (l *timeline) roadUsers() []string {
	return slices.DeleteFunc(sortedKeys(l.reached), func(name string) bool { return name == "" })
}

// hasTrainee reports whether any row was the trainee's.
func (l *timeline) hasTrainee() bool {
	_, has := l.reached[""]
	return has
}

// isTooLate reports whether a row that is out of order can no longer be put in its place.
func (l *timeline) isTooLate(r *Row) bool {
	laterRowEmitted := l.rows > 0 && r.T-l.origin < l.reached[r.RoadUser]
	return laterRowEmitted || l.newest-r.T >= reorderWithin
}

func (l *timeline) emitOldest() error {
	r := l.waiting[0]
	l.waiting = l.waiting[1:]
	if l.rows == 0 {
		l.origin = r.T
	}
	r.T -= l.origin
	if r.T < l.reached[r.RoadUser] {
		err := errors.New("is before the file's first row, or an earlier row of this road user: sort the rows by time")
		return &lineError{line: r.line, column: l.time.title, err: err}
	}
	if r.T > tacho.MaxDuration && !l.isEndless {
		return l.tooLong(r)
	}
	l.rows++
	l.duration = max(l.duration, r.T)
	l.reached[r.RoadUser] = r.T
	return l.emit(r)
}

func (l *timeline) tooLong(r *Row) error {
	err := &lineError{line: r.line, column: l.time.title, err: errors.New("is more than 7 days after the first row")}
	if smaller := smallerTimeUnit[l.time.unit]; l.time.inDoubt() && smaller != "" {
		return withFix(fmt.Errorf("%w, if it is in %s", err, l.time.unit), l.time.assumeUnit(smaller))
	}
	return err
}

func (l *timeline) emitAll() error {
	for len(l.waiting) > 0 {
		if err := l.emitOldest(); err != nil {
			return err
		}
	}
	return nil
}

// finish emits the rows that still wait.
func (l *timeline) finish() error {
	if err := l.emitAll(); err != nil {
		return err
	}
	if l.rows == 0 {
		return errors.New("the file has a header and no rows")
	}
	return nil
}

// start returns when the first row was, or the zero time if the file's clock is not absolute.
func (l *timeline) start() time.Time {
	if l.origin < earliestUnixTime {
		return time.Time{}
	}
	return time.UnixMicro(int64(l.origin)).UTC()
}

// stretch is a sequence of rows with no gap between them.
type stretch struct {
	first, last tacho.Micros
	rows        int
}

// spacer spreads the rows of each stretch evenly from its first time to its last.
// With no stretches it leaves the rows alone.
type spacer struct {
	stretches []stretch // those that still have rows to come
	placed    int       // how many rows of stretches[0] have been placed
}

func (s *spacer) place(r *Row) {
	if len(s.stretches) == 0 {
		return
	}
	current := s.stretches[0]
	steps := max(current.rows-1, 1)
	offset := float64(current.last-current.first) * float64(s.placed) / float64(steps)
	r.T = current.first + tacho.Micros(math.Round(offset))

	s.placed++
	if s.placed == current.rows {
		s.stretches = s.stretches[1:]
		s.placed = 0
	}
}
