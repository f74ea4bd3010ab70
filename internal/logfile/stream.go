package logfile

// This file checks a stream, such as an eye tracker's file, and whether it goes with a
// drive. merge.go puts its rows among the drive's.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
)

// Stream is a file with more of the trainee's channels, at its own rate and on an absolute
// clock. It may be of any length, and may be merged into any number of drives.
type Stream struct {
	// Drive says how the file is read. Its Start and Duration are those of the whole file.
	*Drive
	// Name is the file's, without its folder.
	Name string
}

// CheckStream reads a stream to its end. As with Check, the result is never nil.
func CheckStream(ctx context.Context, file *io.SectionReader, name string, p *Profile) (*Stream, error) {
	d, err := Check(ctx, file, Options{Profile: p, isStream: true})
	s := &Stream{Drive: d, Name: strings.ToValidUTF8(name, "?")}
	if err != nil {
		return s, err
	}
	d.Starter = "" // No change that Tacho could offer mends what follows.
	switch {
	case p.Path != "":
		return s, errors.New("its profile has a path, which only the drive's profile can have")
	case d.hasOthers:
		return s, errors.New("it has other road users, and a second stream can only add to the trainee's channels")
	case d.Start.IsZero():
		return s, errors.New("its clock is not absolute, so it cannot be lined up with a drive. Its profile's time needs " +
			"a column with Unix time or a date, or else a date, a start or an offset that makes it so")
	}
	return s, nil
}

// AbsentError says that a stream is sound, but recorded nothing during a drive.
type AbsentError struct {
	Stream *Stream
	reason string
}

func (e *AbsentError) Error() string { return e.reason }

// span is a stretch of absolute time, with both its ends.
type span struct{ from, to time.Time }

func (s span) overlaps(other span) bool { return !s.from.After(other.to) && !other.from.After(s.to) }

func (s span) String() string {
	const layout = "2006-01-02 15:04:05.999"
	return fmt.Sprintf("from %s to %s UTC", s.from.UTC().Format(layout), s.to.UTC().Format(layout))
}

func (s *Stream) span() span { return span{s.Start, s.Start.Add(s.Duration.Duration())} }

// spanFrom returns when the drive was. The start is for one whose own clock is not absolute, and may be zero.
func (d *Drive) spanFrom(start time.Time) (span, error) {
	switch {
	case d.header != nil:
		return span{}, errors.New("a drive log takes no second stream, since its clock may pause")
	case !d.Start.IsZero():
		start = d.Start
	case start.IsZero():
		return span{}, errors.New("the drive's clock is not absolute, so no second stream can be lined up with it: " +
			"give its profile a time with a date, or give the moment of its first row as --started-at")
	}
	return span{start, start.Add(d.Duration.Duration())}, nil
}

// ChooseStream returns the one of some streams that was recorded during the drive.
// The start is as for Merge.
func (d *Drive) ChooseStream(start time.Time, candidates []*Stream) (*Stream, error) {
	drive, err := d.spanFrom(start)
	if err != nil {
		return nil, err
	}
	chosen := slices.DeleteFunc(slices.Clone(candidates), func(s *Stream) bool { return !s.span().overlaps(drive) })
	if len(chosen) == 1 {
		return chosen[0], nil
	}
	if len(chosen) > 1 {
		return nil, fmt.Errorf("both %s and %s were recorded during the drive: name one, or join them into one file",
			chosen[0].Name, chosen[1].Name)
	}
	nearest := slices.MinFunc(candidates, func(a, b *Stream) int { return int(a.span().distance(drive) - b.span().distance(drive)) })
	reason := fmt.Sprintf("%s does not overlap the drive: it runs %s, and the drive %s. "+
		"If it is the right file, check the zone of each profile's time", nearest.Name, nearest.span(), drive)
	return nil, &AbsentError{nearest, reason}
}

// distance returns the seconds between two spans that do not overlap.
func (s span) distance(other span) int64 {
	return max(s.from.Unix()-other.to.Unix(), other.from.Unix()-s.to.Unix())
}

// coverage counts what a stream gives to a drive.
type coverage struct {
	losses
	// channels has the losses of each of the stream's, whose cells may be blank in rows that are there.
	channels []channelLosses
	rows     int
	seen     map[string]bool // the channels and states that have had a value
}

func (s *Stream) newCoverage(d *Drive) coverage {
	l := s.newLosses(d)
	return coverage{losses: l, channels: slices.Repeat([]channelLosses{{losses: l}}, len(s.Channels)), seen: map[string]bool{}}
}

// begin and end take the times of the drive's first row and its last.
func (c *coverage) begin(t tacho.Micros) {
	c.reached = t
	for i := range c.channels {
		c.channels[i].reached = t
	}
}

func (c *coverage) end(t tacho.Micros) {
	c.advance(t)
	for i := range c.channels {
		c.channels[i].advance(t)
	}
}

// add takes a stream's row that is on the drive's clock.
func (c *coverage) add(s *Stream, row *Row) {
	if slices.Contains(row.States, Cleared) {
		return // The file has no such row.
	}
	c.rows++
	c.advance(row.T)
	for i, v := range row.Values {
		c.see(s.Channels[i].Name, !math.IsNaN(v))
		if !math.IsNaN(v) {
			c.channels[i].add(row.T)
		}
	}
	for i, state := range row.States {
		c.see(s.States[i], state != "")
	}
}

func (c *coverage) see(name string, hasValue bool) {
	if hasValue {
		c.seen[name] = true
	}
}

// notes returns what the session is told of a stream that has been merged into a drive.
func (s *Stream) notes(c coverage, d *Drive) (mapped, warnings []string) {
	for _, phrase := range s.Mapped {
		mapped = append(mapped, fmt.Sprintf("%s (%s)", phrase, s.Name))
	}
	mapped = append(mapped, fmt.Sprintf("%d of the %d rows of %s", c.rows, s.Rows, s.Name))
	if len(s.States) > 0 && !s.isSampled() {
		mapped = append(mapped, s.Name+" as a log of changes, whose states are held between its rows and after them")
	}

	warnings = slices.Concat(s.Warnings, s.lossWarnings(c.losses, d), s.blankWarnings(c))
	if unseen := slices.DeleteFunc(slices.Clone(s.traineeNames), func(name string) bool { return c.seen[name] }); len(unseen) > 0 {
		warnings = append(warnings, fmt.Sprintf("It has no %.800s during the drive.", strings.Join(unseen, ", ")))
	}
	for i, warning := range warnings {
		warnings[i] = fmt.Sprintf("%.80s: %.900s", s.Name, warning)
	}
	return mapped, warnings
}
