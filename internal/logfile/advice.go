package logfile

// A refusal comes with a profile to start from. So that this works at the first try,
// each error that a profile can mend has a fix, and the file is read again with one
// fix after another until it is taken.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

const (
	// maxFixes is how many times a refused file is read again.
	maxFixes = 16
	// sampleRows is how many of a file's first rows a fix may look at.
	sampleRows = 200
	// usualRate is what is offered, in rows a second, for a file with no clock.
	usualRate = 60
)

// fix changes a profile so that it gets past an error.
type fix func(*Profile, *sample)

// fixable is an error that a profile can mend.
type fixable struct {
	error
	fix fix
}

func (f *fixable) Unwrap() error { return f.error }

func withFix(err error, mend fix) error { return &fixable{err, mend} }

// advise fills in the Starter of a drive that was refused, and what else it mends.
func (d *Drive) advise(ctx context.Context, refusal error) {
	trial := d
	seen := []string{refusal.Error()}
	for range maxFixes {
		mendable, ok := errors.AsType[*fixable](refusal)
		if !ok {
			break
		}
		profile := trial.profile.clone()
		mendable.fix(profile, trial.sample())
		trial = &Drive{text: d.text, options: d.options, profile: profile, guessed: d.guessed, isTrial: true}
		refusal = trial.checkTable(ctx)
		d.Starter = cmp.Or(trial.Starter, d.Starter)
		if refusal == nil || slices.Contains(seen, refusal.Error()) {
			break
		}
		seen = append(seen, refusal.Error())
	}
	d.Further = seen[1:]
	d.StarterWorks = refusal == nil
}

// sample is the start of a table.
type sample struct {
	header      []string
	hasNoHeader bool
	records     []record
}

// sample returns as much of the start of the file as can be read.
func (d *Drive) sample() *sample {
	t, err := openTable(d.text, d.profile)
	// The file may have changed since it was read, or the reading may have been stopped.
	if t == nil || (d.titles != nil && !slices.Equal(t.header, d.titles)) {
		return &sample{header: d.titles}
	}
	s := &sample{header: t.header, hasNoHeader: t.hasNoHeader}
	for err == nil && len(s.records) < sampleRows {
		var r record
		if r, err = t.records.next(); err == nil {
			s.records = append(s.records, r)
		}
	}
	return s
}

func (s *sample) cells(column int) []string {
	var cells []string
	for _, r := range s.records {
		if !isMissing(r.cells[column]) {
			cells = append(cells, r.cells[column])
		}
	}
	return cells
}

// numbers reports false if a column has anything else, or nothing.
func (s *sample) numbers(column int) (numbers []float64, ok bool) {
	for _, cell := range s.cells(column) {
		v, _, err := parseNumber(cell)
		if err != nil {
			return nil, false
		}
		numbers = append(numbers, v)
	}
	return numbers, len(numbers) > 0
}

// namesOf returns what a profile calls a column: its title, or its position if that is not enough.
func namesOf(header []string, column int) columnNames {
	byTitle := columnName{text: header[column]}
	if slices.Equal(byTitle.indexesIn(header), []int{column}) && hasLetter(header[column]) {
		return columnNames{byTitle}
	}
	return columnNames{{text: strconv.Itoa(column + 1), position: column + 1}}
}

var titleOfClock = regexp.MustCompile(`(?i)time|clock|stamp|sec|millis|\b(ms|s)\b|zeit|temps|tiempo`)

// fixClock takes a column that looks like a clock, or else offers a rate.
// It also finds any signals, without which the file might be taken for its other columns alone.
func fixClock(p *Profile, s *sample) {
	if p.Signals == nil {
		p.Signals = s.guessSignals()
	}
	p.Time = Column{Rate: usualRate, Assumed: true}
	if s.hasNoHeader {
		p.Header = new(false)
	}
	for column, title := range s.header {
		numbers, isNumbers := s.numbers(column)
		rises := isNumbers && slices.IsSorted(numbers) && numbers[0] < numbers[len(numbers)-1]
		isClock := rises && (titleOfClock.MatchString(title) || (s.hasNoHeader && column == 0))
		if cells := s.cells(column); isClock || (len(cells) > 0 && !isNumbers && isTimeInText(cells)) {
			p.Time = Column{Names: namesOf(s.header, column)}
			return
		}
	}
}

func isTimeInText(cells []string) bool {
	if !strings.ContainsAny(cells[0], "0123456789") {
		return false
	}
	if usualPatternFor(cells[0]).MatchString(cells[0]) {
		return true
	}
	_, found := guessFormat(cells)
	return found
}

// guessSignals returns nil unless the table looks as if it has one signal a row.
func (s *sample) guessSignals() *Signals {
	find := func(titles ...string) columnNames {
		for column, title := range s.header {
			if slices.Contains(titles, titleKey(title)) {
				return namesOf(s.header, column)
			}
		}
		return nil
	}
	name := find("pid", "signal", "signalname", "parameter", "channel", "sensor", "variable", "name", "key")
	value := find("value", "val", "reading")
	if name == nil || value == nil {
		return nil
	}
	return &Signals{Name: name, Value: value}
}

// fixNoColumns is for a file with no column that is known. It keeps each column of
// numbers under a name of its own, for the user to rename.
func (l *layout) fixNoColumns(p *Profile, s *sample) {
	if signals := s.guessSignals(); signals != nil && p.Signals == nil {
		p.Signals = signals
		return
	}
	for column, title := range s.header {
		_, isNumbers := s.numbers(column)
		if isNumbers && column != l.time.index && len(p.Channels) < tacho.MaxChannels {
			p.Channels[p.freeName(title, column)] = Column{Names: namesOf(s.header, column)}
		}
	}
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// freeName returns a name for a channel or a state of the user's own, from a column's title.
func (p *Profile) freeName(title string, column int) string {
	name := fmt.Sprintf("%.50s", strings.Trim(notInName.ReplaceAllString(strings.ToLower(title), "_"), "_"))
	if tacho.IsStandard(name) || name == tacho.Gear || name == tacho.TurnSignal {
		name += "_as_logged"
	}
	_, isChannel := p.Channels[name]
	_, isState := p.States[name]
	if isChannel || isState || tacho.CheckName(name) != nil {
		return fmt.Sprint("column_", column+1)
	}
	return name
}

// edit returns the fix that changes a field's column in the profile.
func (f *field) edit(change func(*Column)) fix {
	return func(p *Profile, _ *sample) {
		part := p.partOf(f.owner)
		c := part.column(f.kind, f.name)
		change(&c)
		part.setColumn(f.kind, f.name, c)
	}
}

// assumeUnit returns the fix that gives a field a unit, which is checked in its turn.
// A field that has that unit already is taken at its word from then on.
func (f *field) assumeUnit(unit string) fix {
	return func(p *Profile, s *sample) {
		f.edit(func(c *Column) {
			c.Unit = unit
			c.Assumed = unit != f.unit
			c.isFixed = true
		})(p, s)
		if f.name == tacho.Steering && unit == "normalized" {
			p.SteeringLock = cmp.Or(p.SteeringLock, usualLock)
		}
	}
}

// suggestUnit returns a refusal with the line of a profile that would state the unit.
func (f *field) suggestUnit(unit, why string) error {
	subject := fmt.Sprintf("the column %q", f.title)
	if f.Value != nil {
		subject = "the value of " + f.fullName()
	}
	err := fmt.Errorf("%s %s. If so, add to a profile: %s", subject, why, f.lineWithUnit(unit))
	return withFix(err, f.assumeUnit(unit))
}

// lineWithUnit returns the line of a profile that gives the field a unit.
func (f *field) lineWithUnit(unit string) string {
	if unit == "%" {
		unit = `"%"`
	}
	source := fmt.Sprintf("column: %q", f.title)
	if f.Part != 0 {
		source += fmt.Sprint(", part: ", f.Part)
	}
	if f.Value != nil {
		source = "value: " + *f.Value
	}
	line := fmt.Sprintf("%s: {%s, unit: %s}", f.name, source, unit)
	if f.owner != "" {
		line += fmt.Sprintf(" (under the road user %s)", f.owner)
	}
	return line
}

// keepAsItIs returns the fix that reads a column as a channel or a state of the user's own.
func (f *field) keepAsItIs() fix {
	return func(p *Profile, s *sample) {
		p = p.partOf(f.owner)
		p.setColumn(f.kind, f.name, Column{})
		if f.index == noColumn {
			return // A constant has no column to keep.
		}
		own := Column{Names: namesOf(s.header, f.index)}
		switch f.kind {
		case channelKind, stateKind:
			p.setColumn(f.kind, p.freeName(f.title, f.index), own)
		}
	}
}

// fixCell returns err with a fix if it is about a word where a number belongs.
func (f *field) fixCell(cell string, err error) error {
	if strings.ContainsAny(cell, "0123456789") && !strings.HasPrefix(cell, "#") {
		return err
	}
	return withFix(err, f.edit(func(c *Column) {
		if c.Map == nil {
			c.Map = map[string]string{}
		}
		switch strings.ToLower(cell) {
		case "true", "false":
			c.Map["true"] = "1"
			c.Map["false"] = "0"
		default:
			c.Map[cell] = ""
		}
	}))
}
