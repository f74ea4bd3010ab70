// Package logfile reads drives from the log files that people bring.
//
// A file is read twice, in bounded memory: [Check] goes to its end, so that a
// refusal leaves no half session, and [Drive.Each] then gives its rows.
//
// Each reading takes the same steps, which scan.go joins:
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
	"io"
	"time"

	"github.com/tacho-telemetry/tacho"
)

// Options says how to read a file.
type Options struct {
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
	// Mark has no kind if there is none.
	Mark tacho.Mark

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
	Uneven   bool
	Rows     int
	Duration tacho.Micros
	// Start is the time of the first row, if the file's times are absolute.
	Start time.Time
	// Hash is a digest of the samples, so it is the same however they were written.
	Hash     string
	Warnings []string

	text    text
	options Options
	spacing []stretch // the stretches to space the rows in, if the clock is to be steady
}

// Check reads a file to its end. An error names the line and the column.
//
// The drive is never nil. If the file could be read, but what had to be assumed
// of it cannot be true, the drive comes with the error and has its Starter.
func Check(ctx context.Context, file *io.SectionReader, o Options) (*Drive, error) {
	discard := func(*Row) error { return nil }
	d := &Drive{text: text{file}, options: o}
	s, err := d.scan(ctx, discard)
	if err != nil {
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

// describe fills in what a finished reading found.
func (d *Drive) describe(s *scanner) {
	d.Channels = s.layout.deriver.channels
	d.States = s.layout.stateNames()
	d.Mapped = s.layout.describeMapping()
	d.Ignored = s.layout.ignoredColumns()
	d.Starter = s.layout.starterProfile()
	d.Title = s.table.title
	d.Uneven = s.checker.uneven()
	d.Rows = s.timeline.rows
	d.Duration = s.timeline.duration
	d.Start = s.timeline.start()
	d.Hash = s.hasher.sum()
	d.Warnings = append(d.Warnings, s.warnings...)
}

// Each calls visit with every row, in order of time.
func (d *Drive) Each(ctx context.Context, visit func(*Row) error) error {
	s, err := d.scan(ctx, visit)
	if err != nil {
		return err
	}
	if s.hasher.sum() != d.Hash {
		return errors.New("the file changed while it was being sent")
	}
	return nil
}
