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
//     worked out from other columns (derive.go, speedometer.go).
//  5. What had to be assumed is checked against the values (evidence.go, plausible.go).
//
// Road users that have columns in the trainee's rows get rows of their own (roadusers.go,
// scene.go), and other files may be merged into a drive by their clocks (stream.go).
//
// A refusal that a profile can mend comes with a fix (advice.go).
package logfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/tacho-telemetry/tacho"
)

// Options says how to read a file.
type Options struct {
	// Name is the file's, without its folder and extension. Modified is when it was last written.
	Name     string
	Modified time.Time
	// FromPath is what the file's path says of the drive. See Profile.ReadPath.
	FromPath PathFields
	// Profile is nil to recognise the usual columns.
	Profile *Profile
	// Encoding names that of the file, and wins over the profile's.
	Encoding string
	// Zone is for a time that has none. It is nil for this machine's.
	Zone *time.Location
	// Steady spaces the rows evenly between gaps.
	Steady bool
	// Tolerances also makes a channel of any other column that it names, if there
	// is no profile.
	Tolerances map[string]float64

	isStream bool // the file is no drive, but is to be merged into some
}

// Row is one sample.
type Row struct {
	T tacho.Micros
	// Values has a value for each of the drive's Channels, or NaN.
	Values []float64
	// States has a value for each of the drive's States, or "" to leave it as it is, or Cleared.
	States []string
	// Marks have no times of their own.
	Marks []tacho.Mark
	// RoadUser is whose row this is, or "" for the trainee.
	RoadUser string

	line     int     // where the row starts in the file
	distance float64 // what the file's own count of the distance reads, or NaN
	// others has a row for each road user with columns of its own, until the scene splits them off.
	others []*Row
}

// Drive is a file that has been checked.
type Drive struct {
	Channels []tacho.Channel
	States   []string
	// Mapped says where each quantity is read from.
	Mapped []string
	// Ignored names the columns that are not read.
	Ignored []string
	// Columns describes each column that was found.
	Columns []ColumnReport
	// Starter is a profile that reads the file in this way, with each column's range.
	// For a file that is refused, it has the likeliest fixes.
	Starter string
	// StarterWorks says that the Starter of a refused file has been tried, and reads it.
	// Further has the other refusals that were met on the way.
	StarterWorks bool
	Further      []string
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
	header  *tacho.Session // is set only for a drive log

	profile *Profile  // is that which a table is read by
	guessed bool      // that profile was neither given nor recognised
	spacing []stretch // the stretches to space the rows in, if the clock is to be steady
	trainee string    // the name of the file's only road user, if every row has that

	roadUsers    map[string]*tacho.RoadUser // declares those that have columns of their own, by id
	hasOthers    bool                       // the file has road users other than the trainee, in rows or in columns
	traineeNames []string                   // of the trainee's own channels and states
	ticks        bool                       // the states are written even while they do not change
	isFast       bool                       // most of its rows come at 20 Hz or more
	merged       *merger                    // is set only for a drive that Merge returned

	titles []string // of the columns, as the latest reading found them

	isTrial   bool // the reading only tries a fix, so its Columns are not shown
	isChecked bool // the reading only gives the rows again
}

// Check reads a file to its end. An error names the line and the column.
//
// The drive is never nil. With an error, it has the Columns that were found and a
// Starter, as far as the file could be read.
func Check(ctx context.Context, file *io.SectionReader, o Options) (*Drive, error) {
	o.Zone = cmp.Or(o.Zone, time.Local)
	d := &Drive{text: text{ctx: ctx, file: file}, options: o, profile: o.Profile, guessed: o.Profile == nil}
	if d.guessed {
		d.profile = guessProfile(o.Tolerances)
	}
	encoding := cmp.Or(o.Encoding, d.profile.Encoding)
	var err error
	if d.text.encoding, err = encodingNamed(encoding); err != nil {
		return d, err
	}
	if d.guessed && isDriveLog(d.text) {
		return d, d.checkLog(ctx)
	}

	if d.guessed {
		d.recognise()
	}
	d.profile = d.profile.clone()
	d.profile.Encoding = encoding
	err = d.checkTable(ctx)
	if err != nil && ctx.Err() == nil {
		d.advise(ctx, err)
		err = d.withEncodingAdvice(err)
	}
	return d, err
}

// recognise takes the built-in profile of the program that wrote the file, if that shows.
func (d *Drive) recognise() {
	t, err := openTable(d.text, d.profile)
	if err != nil {
		return // The error comes again.
	}
	if profile, found := BuiltInProfile(t.profile); found {
		d.profile = profile
		d.guessed = false
		d.Warnings = []string{fmt.Sprintf("The file was recognised, and read with the profile %s.", t.profile)}
	}
}

// withEncodingAdvice adds to the refusal of a file whose start is not in UTF-8.
func (d *Drive) withEncodingAdvice(refusal error) error {
	start, _ := d.text.lines().peek(startSize) // An error is the refusal's.
	firstLines := start[:bytes.LastIndexByte(start, '\n')+1]
	if d.text.encoding != nil || len(d.Columns) == 0 || utf8.Valid(firstLines) {
		return refusal
	}
	return fmt.Errorf("%w (the file is not UTF-8, and was read as Windows-1252: name any other encoding)", refusal)
}

// checkTable reads a table with the drive's profile, and describes what it finds.
func (d *Drive) checkTable(ctx context.Context) error {
	s, err := d.scanToCheck(ctx)
	d.describe(s)
	if err != nil {
		return err
	}
	if err := s.checker.refusal(); err != nil {
		return err
	}
	if err := s.scene.refusal(); err != nil {
		return err
	}
	d.Warnings = slices.Concat(d.Warnings, s.checker.warnings(), s.scene.warnings(), d.options.FromPath.warnings)
	return nil
}

// scanToCheck reads the table, and again if the first reading changes how.
func (d *Drive) scanToCheck(ctx context.Context) (*scanner, error) {
	discard := func(*Row) error { return nil }
	s, err := d.scan(ctx, discard)
	if users := s.timeline.roadUsers(); err == nil && len(users) == 1 && !s.timeline.hasTrainee() {
		d.trainee = users[0]
		s, err = d.scan(ctx, discard)
	}
	if err == nil && d.replaceDeadSpeed(s) {
		s, err = d.scan(ctx, discard)
	}
	if err != nil {
		return s, err
	}
	if err := d.checkRoadUsers(s); err != nil || !d.options.Steady {
		return s, err
	}
	// The first reading found the gaps, and a second spaces the rows between them.
	d.spacing = s.checker.stretches
	d.Warnings = append(d.Warnings, "The samples were spaced evenly, in place of the file's own clock.")
	return d.scan(ctx, discard)
}

// replaceDeadSpeed changes the profile if the speed is never more than 0, and another
// column that the profile names for it is. It reports whether it did.
func (d *Drive) replaceDeadSpeed(s *scanner) bool {
	speed := s.checker.channel(tacho.Speed)
	if speed.largest() > 0 {
		return false
	}
	header := s.table.header
	for _, name := range speed.Names {
		for _, index := range name.indexesIn(header) {
			if index == speed.index || !s.ranges.columns[index].hasMoreThanZero() {
				continue
			}
			column := d.profile.Channels[tacho.Speed]
			column.Names = namesOf(header, index)
			d.profile.Channels[tacho.Speed] = column
			warning := fmt.Sprintf("The column %.80q is always 0 or empty, so the speed is from %.80q.", speed.title, header[index])
			d.Warnings = append(d.Warnings, warning)
			return true
		}
	}
	return false
}

// checkRoadUsers refuses a file whose other road users cannot be sent.
func (d *Drive) checkRoadUsers(s *scanner) error {
	users := s.timeline.roadUsers()
	switch {
	case len(users) == 0:
		return nil
	case !s.timeline.hasTrainee():
		column, first := s.layout.roadUser, s.timeline.firstRoadUser
		err := fmt.Errorf("every row has a road user in the column %q, so none is the trainee's. Leave the trainee's cells "+
			"empty, or name the trainee in a profile: road_user: {column: %q, values: [%q]}", column.title, column.title, first)
		return withFix(err, column.edit(func(c *Column) { c.Values = []string{first} }))
	case d.options.Steady:
		return errors.New("the clock of a file with other road users cannot be made steady")
	}
	return nil
}

// describe fills in what a reading found, even one that failed.
func (d *Drive) describe(s *scanner) {
	if s.table == nil {
		return
	}
	d.titles = s.table.header
	if !d.isTrial {
		d.Columns = reportColumns(d.sample(), s.ranges.finish(), s.layout)
	}
	if s.layout == nil {
		return
	}
	d.Channels = s.scene.channels
	d.States = s.scene.states
	d.roadUsers = s.scene.declarations
	d.hasOthers = len(d.roadUsers) > 0 || len(s.timeline.roadUsers()) > 0
	d.traineeNames = append(sortedKeys(s.layout.deriver.outputs), s.layout.stateNames()...)
	d.Mapped = append(s.layout.describeMapping(), d.options.FromPath.describe()...)
	d.Ignored = s.layout.ignoredColumns()
	d.Starter = s.layout.starterProfile()
	d.Title = s.table.title
	d.Uneven = s.checker.uneven() && !d.options.Steady
	d.Rows = s.checker.rows
	d.ticks = s.checker.states.ticks()
	d.isFast = s.checker.steps.mostlyFast()
	d.Duration = s.timeline.duration
	d.Start = s.timeline.start()
	d.Hash = s.hasher.sum()
	d.Warnings = append(d.Warnings, s.warnings...)
}

var errFileChanged = errors.New("the file changed while it was being sent")

// Each calls visit with every row of a table, in order of time.
func (d *Drive) Each(ctx context.Context, visit func(*Row) error) error {
	if d.merged != nil {
		return d.merged.each(ctx, d.Hash, visit)
	}
	again := *d
	again.isChecked = true
	again.text = d.text.until(ctx)
	s, err := again.scan(ctx, visit)
	if err != nil {
		return err
	}
	if s.hasher.sum() != d.Hash {
		return errFileChanged
	}
	return nil
}
