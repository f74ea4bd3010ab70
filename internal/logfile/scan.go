package logfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// scanner is one reading of a table, from its start to its end.
type scanner struct {
	table    *table
	ranges   *rangeReader // is nil unless the reading is a check, and the table could be opened
	layout   *layout      // is nil if the profile does not fit the table
	timeline timeline
	shifts   *shiftFilter
	spacer   spacer
	speeds   *speedometer
	checker  *checker
	scene    *scene
	hasher   *hasher
	visit    func(*Row) error // gets each finished row
	warnings []string         // say what the reading mended

	history map[int]*cellHistory // of each column that has ended a line
}

// scan reads the whole table, and calls visit with each row in order of time. With
// an error, the scanner has what was found until then.
func (d *Drive) scan(ctx context.Context, visit func(*Row) error) (*scanner, error) {
	s := &scanner{spacer: spacer{stretches: d.spacing}, visit: visit, history: map[int]*cellHistory{}}
	if err := s.open(d); err != nil {
		return s, err
	}
	if err := s.readRows(ctx); err != nil {
		return s, err
	}
	for _, finish := range []func() error{s.layout.numbers.finish, s.timeline.finish, s.shifts.finish, s.scene.finish, s.speeds.finish} {
		if err := finish(); err != nil {
			return s, err
		}
	}
	if moved := s.timeline.moved; moved > 0 {
		s.warn("The file had rows out of order by less than a second (%d), which were sorted.", moved)
	}
	if wild := s.speeds.wild + s.scene.wildPositions(); wild > 0 {
		s.warn("The file had lone positions far off the way (%d), which are left out.", wild)
	}
	return s, nil
}

// open finds the file's header, and binds the drive's profile to it.
func (s *scanner) open(d *Drive) error {
	var err error
	s.table, err = openTable(d.text, d.profile)
	if err != nil {
		return err
	}
	if !d.isChecked {
		s.ranges = newRangeReader(s.table)
		s.table.records = s.ranges
	}
	s.layout, err = newLayout(d.profile, s.table.header, s.table.units, d.options.Zone)
	if err != nil {
		return err
	}
	if d.trainee != "" {
		s.layout.roadUser.Values = []string{d.trainee}
	}
	if s.scene, err = newScene(s.layout); err != nil {
		s.layout = nil
		return err
	}
	s.speeds = newSpeedometer(s.layout, s.finishRow)
	s.speeds.holdsRows = s.scene.measuresSpeeds()
	s.shifts = newShiftFilter(s.layout, s.deriveRow)
	s.timeline = timeline{time: s.layout.time, emit: s.shifts.add, isEndless: d.options.isStream}
	s.checker = newChecker(s.layout, d.guessed)
	s.checker.keepsStretches = d.options.Steady
	s.checker.isStream = d.options.isStream
	s.hasher = newHasher(s.scene.channels, s.scene.states)
	s.hasher.addRoadUsers(s.scene.declarations)
	return nil
}

// readRows puts every row on the timeline.
func (s *scanner) readRows(ctx context.Context) error {
	for {
		row, err := s.nextRow()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if cut, ok := errors.AsType[*cutShortError](err); ok {
			s.warnings = append(s.warnings, cutShortWarning(cut.line))
			if s.layout.mark != nil || cut.namesMark {
				s.timeline.markEnd(tacho.Mark{Kind: tacho.MarkLost, Label: "1 line (the last was cut short, and may have had a mark)"})
			}
			return nil
		}
		if err != nil {
			return err
		}
		if err := s.timeline.add(row); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// nextRow returns the next row that the profile does not skip.
func (s *scanner) nextRow() (*Row, error) {
	for {
		r, err := s.table.records.next()
		if err != nil {
			return nil, err
		}
		if s.layout.skips(r) {
			continue
		}
		doubtful, err := s.checkLastCell(r)
		if err != nil {
			return nil, err
		}
		row, err := s.layout.convert(r)
		if err != nil && r.isUnterminated && isStartOfNumber(r.cells[r.lastCell]) {
			return nil, &cutShortError{line: r.line}
		}
		if err == nil && doubtful != "" {
			row.Marks = append(row.Marks, tacho.Mark{Kind: tacho.MarkDoubtful, Label: doubtful})
		}
		return row, err
	}
}

// checkLastCell deals with a file that seems to stop within a cell. It returns the name
// of a channel that keeps its number, although it is not to be measured. For any other
// use of the cell, the row is cut short.
func (s *scanner) checkLastCell(r record) (doubtful string, err error) {
	if s.history[r.lastCell] == nil {
		s.history[r.lastCell] = new(cellHistory)
	}
	history := s.history[r.lastCell]
	cell := r.cells[r.lastCell]
	isMark := s.layout.mark != nil && s.layout.mark.index == r.lastCell
	if r.isUnterminated && isMark && isStartOfFault(cell) {
		return "", &cutShortError{line: r.line}
	}
	isVector := func(f *field) bool { return f.index == r.lastCell && f.Part != 0 }
	lostItsBracket := r.isUnterminated && !isMissing(cell) && endsInBracket(history.last) && !endsInBracket(cell)
	if lostItsBracket && slices.ContainsFunc(s.layout.allFields(), isVector) {
		return "", &cutShortError{line: r.line}
	}
	if !r.isUnterminated || !history.looksCut(cell) {
		history.add(cell)
		return "", nil
	}

	isRead := func(f *field) bool { return f.index == r.lastCell }
	if place := slices.IndexFunc(s.layout.channels, isRead); place >= 0 {
		s.warn("The file has no last line end, and %q after %q in its last cell looks cut short.", cell, history.last)
		return s.layout.deriver.channels[place].Name, nil
	}
	if slices.ContainsFunc(s.layout.allFields(), isRead) {
		return "", &cutShortError{line: r.line}
	}
	return "", nil
}

// deriveRow takes the steps that need the rows in order of time.
func (s *scanner) deriveRow(row *Row) error {
	s.spacer.place(row)
	s.layout.deriver.apply(row)
	if err := s.scene.derive(row); err != nil {
		return err
	}
	return s.speeds.add(row)
}

// finishRow takes a row that will not change again.
func (s *scanner) finishRow(row *Row) error {
	if row.RoadUser == "" {
		s.checker.add(row)
	}
	return s.scene.split(row, s.emit)
}

// emit takes a row of one road user, with all the drive's channels and states.
func (s *scanner) emit(row *Row) error {
	s.hasher.add(row)
	return s.visit(row)
}

func (s *scanner) warn(format string, args ...any) {
	s.warnings = append(s.warnings, fmt.Sprintf(format, args...))
}

func cutShortWarning(line int) string {
	return fmt.Sprintf("The file's last line (%d) was cut short, and is left out.", line)
}
