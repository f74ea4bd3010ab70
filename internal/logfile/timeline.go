package logfile

import (
	"errors"
	"fmt"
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

// epochFrom is the year 2001 in Unix time. No simulator's own clock gets there.
const epochFrom = 1e9 * tacho.Second

// timeline puts rows in order, and counts their time from the first.
type timeline struct {
	drive  *Drive
	column string
	emit   func(*Row) error

	waiting        []*Row
	newest, origin tacho.Micros
	moved          int
}

func (l *timeline) add(r *Row) error {
	switch {
	case len(l.waiting) == 0 || r.T >= l.newest:
		l.waiting, l.newest = append(l.waiting, r), r.T
	case l.newest-r.T >= reorderWithin || l.drive.Rows > 0 && r.T-l.origin < l.drive.Duration:
		return &lineError{r.line, l.column, fmt.Errorf("time goes back by %g s: if the clock was reset, split the file here", (l.newest - r.T).Seconds())}
	default:
		at := sort.Search(len(l.waiting), func(i int) bool { return l.waiting[i].T > r.T })
		l.waiting, l.moved = slices.Insert(l.waiting, at, r), l.moved+1
	}
	for l.newest-l.waiting[0].T >= reorderWithin || len(l.waiting) > reorderRows {
		if err := l.release(); err != nil {
			return err
		}
	}
	return nil
}

func (l *timeline) release() error {
	r, d := l.waiting[0], l.drive
	l.waiting = l.waiting[1:]
	if d.Rows == 0 {
		if l.origin = r.T; r.T >= epochFrom {
			d.Start = time.UnixMicro(int64(r.T)).UTC()
		}
	}
	if r.T -= l.origin; r.T > tacho.MaxDuration {
		return &lineError{r.line, l.column, errors.New("is more than 7 days after the first row")}
	}
	d.Rows, d.Duration, r.Mark.T = d.Rows+1, r.T, r.T
	return l.emit(r)
}

func (l *timeline) finish() error {
	for len(l.waiting) > 0 {
		if err := l.release(); err != nil {
			return err
		}
	}
	if l.drive.Rows == 0 {
		return errors.New("the file has a header and no rows")
	} else if l.moved > 0 {
		l.drive.Warnings = append(l.drive.Warnings, fmt.Sprintf("The file had rows out of order by less than a second (%d), which were sorted.", l.moved))
	}
	return nil
}
