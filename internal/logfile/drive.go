// Package logfile reads drives from the log files that people bring.
//
// A file is read twice, in bounded memory: [Check] goes to its end, so that a
// refusal leaves no half session, and [Drive.Play] then gives it to a sampler.
//
// A drive log has a format of its own, which line.go and drivelog.go read. Any other
// file is a table, and each reading of that takes these steps, which scan.go joins:
//
//  1. A format turns the file into a table of text cells. To add a file format,
//     see formats.go.
//  2. A [Profile], which is given or guessed, is bound to the table's header
//     (layout.go), and turns each record into a row in Tacho's units (convert.go).
//  3. The rows are put in order of time (timeline.go).
//  4. Positions and directions are turned into Tacho's frame, and channels are
//     worked out from other columns (derive.go).
//  5. What had to be assumed is checked against the values (plausible.go).
package logfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tacho-telemetry/tacho"
)

// Options says how to read a file.
type Options struct {
	// Name is the file's, without its folder and extension. Modified is when it was last written.
	Name     string
	Modified time.Time
	// Profile is nil to recognise the usual columns.
	Profile *Profile
	// Steady spaces the rows evenly between gaps.
	Steady bool
	// Tolerances also makes a channel of any other column that it names, if there
	// is no profile.
	Tolerances map[string]float64
}

// Row is one sample.
type Row struct {
	T tacho.Micros
	// Values has a value for each of the drive's Channels, or NaN.
	Values []float64
	// States has a value for each of the drive's States, or "".
	States []string
	// Marks have no times of their own.
	Marks []tacho.Mark
	// RoadUser is whose row this is, or "" for the trainee.
	RoadUser string

	line int // where the row starts in the file
}

// Drive is a file that has been checked.
type Drive struct {
	Channels []tacho.Channel
	States   []string
	// Mapped says where each quantity is read from.
	Mapped []string
	// Ignored names the columns that are not read.
	Ignored []string
	// Starter is a profile that reads the file in this way, with each column's range.
	Starter string
	// Title holds the pairs of name and value above the header.
	Title map[string]string
	// Uneven says that the rows come in bursts.
	Uneven bool
	// Rows counts the trainee's samples.
	Rows     int
	Duration tacho.Micros
	// Start is the time of the first row, if the file's times are absolute.
	Start time.Time
	// Hash is a digest of the samples, so it is the same however they were written.
	Hash     string
	Warnings []string

	text    text
	options Options
	spacing []stretch      // the stretches to space the rows in, if the clock is to be steady
	trainee string         // the name of the file's only road user, if every row has that
	header  *tacho.Session // is set only for a drive log
}

// Check reads a file to its end. An error names the line and the column.
//
// The drive is never nil. If the file could be read, but what had to be assumed
// of it cannot be true, the drive comes with the error and has its Starter.
func Check(ctx context.Context, file *io.SectionReader, o Options) (*Drive, error) {
	discard := func(*Row) error { return nil }
	d := &Drive{text: text{file}, options: o}
	if o.Profile == nil && isDriveLog(d.text) {
		return d, d.checkLog(ctx)
	}
	s, err := d.scan(ctx, discard)
	if err != nil {
		return d, err
	}
	if users := s.timeline.roadUsers(); len(users) == 1 && !s.timeline.hasTrainee() {
		d.trainee = users[0]
		s, err = d.scan(ctx, discard)
		if err != nil {
			return d, err
		}
	}
	if err := d.checkRoadUsers(s); err != nil {
		d.describe(s)
		return d, err
	}
	if o.Steady {
		// The first reading found the gaps, and a second spaces the rows between them.
		d.spacing = s.checker.stretches
		d.Warnings = []string{"The samples were spaced evenly, in place of the file's own clock."}
		s, err = d.scan(ctx, discard)
		if err != nil {
			return d, err
		}
	}
	d.describe(s)

	if err := s.checker.refusal(); err != nil {
		return d, err
	}
	d.Warnings = append(d.Warnings, s.checker.warnings()...)
	return d, nil
}

// checkRoadUsers refuses a file whose other road users cannot be sent.
func (d *Drive) checkRoadUsers(s *scanner) error {
	users := s.timeline.roadUsers()
	switch {
	case len(users) == 0:
		return nil
	case !s.timeline.hasTrainee():
		column := s.layout.roadUser.title
		return fmt.Errorf("every row has a road user in the column %q, so none is the trainee's. Leave the trainee's "+
			"cells empty, or name the trainee in a profile: road_user: {column: %q, values: [%q]}", column, column, users[0])
	case d.options.Steady:
		return errors.New("the clock of a file with other road users cannot be made steady")
	}
	return nil
}

// describe fills in what a finished reading found.
func (d *Drive) describe(s *scanner) {
	d.Channels = s.layout.deriver.channels
	d.States = s.layout.stateNames()
	d.Mapped = s.layout.describeMapping()
	d.Ignored = s.layout.ignoredColumns()
	d.Starter = s.layout.starterProfile()
	d.Title = s.table.title
	d.Uneven = s.checker.uneven()
	d.Rows = s.checker.rows
	d.Duration = s.timeline.duration
	d.Start = s.timeline.start()
	d.Hash = s.hasher.sum()
	d.Warnings = append(d.Warnings, s.warnings...)
}

var errFileChanged = errors.New("the file changed while it was being sent")

// Each calls visit with every row of a table, in order of time.
func (d *Drive) Each(ctx context.Context, visit func(*Row) error) error {
	s, err := d.scan(ctx, visit)
	if err != nil {
		return err
	}
	if s.hasher.sum() != d.Hash {
		return errFileChanged
	}
	return nil
}
