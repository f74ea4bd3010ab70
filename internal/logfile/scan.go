package logfile

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// scanner is one reading of a file, from its start to its end.
type scanner struct {
	table    *table
	layout   *layout
	timeline timeline
	spacer   spacer
	checker  *checker
	hasher   *hasher
	visit    func(*Row) error // gets each finished row
	warnings []string         // say what the reading recognised or mended
}

// scan reads the whole file, and calls visit with each row in order of time.
func (d *Drive) scan(ctx context.Context, visit func(*Row) error) (*scanner, error) {
	s := &scanner{spacer: spacer{stretches: d.spacing}, visit: visit}
	if err := s.open(d.text, d.options); err != nil {
		return nil, err
	}
	if d.trainee != "" {
		s.layout.roadUser.Values = []string{d.trainee}
	}
	if err := s.readRows(ctx); err != nil {
		return nil, err
	}
	if err := s.layout.numbers.finish(); err != nil {
		return nil, err
	}
	if err := s.timeline.finish(); err != nil {
		return nil, err
	}
	if moved := s.timeline.moved; moved > 0 {
		s.warn("The file had rows out of order by less than a second (%d), which were sorted.", moved)
	}
	return s, nil
}

// open finds the file's header, and binds a profile to it.
func (s *scanner) open(t text, o Options) error {
	profile := o.Profile
	guessed := profile == nil
	if guessed {
		profile = guessProfile(o.Tolerances)
	}
	var err error
	s.table, err = openTable(t, profile)
	if err != nil {
		return err
	}

	if name := recogniseProfile(s.table.header); guessed && name != "" {
		profile, err = LoadProfile(name)
		if err != nil {
			return err
		}
		guessed = false
		s.warn("The file was recognised, and read with the profile %s.", name)
	}

	s.layout, err = newLayout(profile, s.table.header, s.table.units)
	if err != nil {
		return err
	}
	s.timeline = timeline{column: s.layout.time.title, emit: s.finishRow}
	s.checker = newChecker(s.layout, guessed)
	s.hasher = newHasher(s.layout.deriver.channels, s.layout.stateNames())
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
		row, err := s.layout.convert(r)
		if err != nil && r.mayBeCut {
			return nil, &cutShortError{line: r.line}
		}
		return row, err
	}
}

// finishRow takes the steps that need the rows in order of time.
func (s *scanner) finishRow(row *Row) error {
	s.spacer.place(row)
	s.layout.deriver.apply(row)
	if row.RoadUser == "" {
		s.checker.add(row)
	}
	s.hasher.add(row)
	return s.visit(row)
}

func (s *scanner) warn(format string, args ...any) {
	s.warnings = append(s.warnings, fmt.Sprintf(format, args...))
}

func cutShortWarning(line int) string {
	return fmt.Sprintf("The file's last line (%d) was cut short, and is left out.", line)
}
