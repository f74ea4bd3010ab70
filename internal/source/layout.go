package source

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// layout says which column of Tacho's own CSV holds what.
type layout struct {
	header     []string
	time, mark int // -1 for none
	channels   []int
	states     []int
	numbers    numbers
}

// key is a column's name as it is compared.
func key(name string) string {
	return strings.NewReplacer(" ", "_", "-", "_").Replace(strings.ToLower(strings.TrimSpace(name)))
}

func isState(name string) bool { return name == tacho.Gear || name == tacho.TurnSignal }

func rateHeader(names []string) (score int) {
	timed := false
	for _, name := range names {
		if name = key(name); name == "time" || name == "mark" || isState(name) || tacho.IsStandard(name) {
			score, timed = score+1, timed || name == "time"
		}
	}
	if !timed {
		return 0
	}
	return score
}

// newLayout fills in what d has: the standard channels, and any that has a
// tolerance.
func newLayout(header []string, d *Drive) (*layout, error) {
	l := &layout{header: header, time: -1, mark: -1}
	d.Channels, d.States, d.Ignored = nil, nil, nil
	for i, title := range header {
		name := key(title)
		_, declared := d.options.Tolerances[name]
		switch {
		case name == "time":
			l.time = i
		case name == "mark":
			l.mark = i
		case isState(name):
			l.states, d.States = append(l.states, i), append(d.States, name)
		case tacho.IsStandard(name) || declared:
			l.channels, d.Channels = append(l.channels, i), append(d.Channels, tacho.DefaultChannel(name))
		default:
			d.Ignored = append(d.Ignored, title)
			continue
		}
		if first := slices.IndexFunc(header[:i], func(other string) bool { return key(other) == name }); first >= 0 {
			return nil, fmt.Errorf("the column %q appears twice, at positions %d and %d", title, first+1, i+1)
		}
	}
	if len(l.channels)+len(l.states) == 0 && l.mark < 0 {
		return nil, errors.New("no column is a channel, a state or a mark")
	}
	return l, nil
}

// read turns a row's cells into a Row whose time is the file's own.
func (l *layout) read(cells []string, line int, d *Drive) (*Row, error) {
	fail := func(i int, err error) (*Row, error) { return nil, &lineError{line, l.header[i], err} }
	seconds, err := l.numbers.read(cells[l.time], line)
	if err == nil && !(math.Abs(seconds) < 1e11) {
		err = fmt.Errorf("%.40q is not a time in seconds", cells[l.time])
	}
	if err != nil {
		return fail(l.time, err)
	}
	row := &Row{T: tacho.FromSeconds(seconds), line: line, Values: make([]float64, len(l.channels)), States: make([]string, len(l.states))}
	for n, i := range l.channels {
		if row.Values[n], err = l.numbers.read(cells[i], line); err != nil {
			return fail(i, err)
		}
	}
	for n, i := range l.states {
		if row.States[n], err = readState(d.States[n], cells[i]); err != nil {
			return fail(i, err)
		}
	}
	if l.mark >= 0 {
		if row.Mark, err = readMark(cells[l.mark]); err != nil {
			return fail(l.mark, err)
		}
	}
	return row, nil
}
