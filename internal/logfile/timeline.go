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
	column string           // the title of the time's column, for errors
	emit   func(*Row) error // gets the rows in order

	waiting []*Row       // the rows that are not emitted yet, in order and on the file's clock
	newest  tacho.Micros // the latest time so far, on the file's clock
	moved   int          // how many rows came out of order

	rows     int          // how many rows were emitted
	origin   tacho.Micros // the time of the first of them, on the file's clock
	duration tacho.Micros // the time of the last of them, counted from origin
}

func (l *timeline) add(r *Row) error {
	switch {
	case len(l.waiting) == 0 || r.T >= l.newest:
		l.waiting = append(l.waiting, r)
		l.newest = r.T
	case l.isTooLate(r):
		back := l.newest - r.T
		err := fmt.Errorf("time goes back by %g s: if the clock was reset, split the file here", back.Seconds())
		return &lineError{line: r.line, column: l.column, err: err}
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

// isTooLate reports whether a row that is out of order can no longer be put in its place.
func (l *timeline) isTooLate(r *Row) bool {
	laterRowEmitted := l.rows > 0 && r.T-l.origin < l.duration
	return laterRowEmitted || l.newest-r.T >= reorderWithin
}

func (l *timeline) emitOldest() error {
	r := l.waiting[0]
	l.waiting = l.waiting[1:]
	if l.rows == 0 {
		l.origin = r.T
	}
	r.setTime(r.T - l.origin)
	if r.T > tacho.MaxDuration {
		return &lineError{line: r.line, column: l.column, err: errors.New("is more than 7 days after the first row")}
	}
	l.rows++
	l.duration = r.T
	return l.emit(r)
}

// finish emits the rows that still wait.
func (l *timeline) finish() error {
	for len(l.waiting) > 0 {
		if err := l.emitOldest(); err != nil {
			return err
		}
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

// setTime moves a row, with its mark.
func (r *Row) setTime(t tacho.Micros) {
	r.T = t
	r.Mark.T = t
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
	r.setTime(current.first + tacho.Micros(math.Round(offset)))

	s.placed++
	if s.placed == current.rows {
		s.stretches = s.stretches[1:]
		s.placed = 0
	}
}
