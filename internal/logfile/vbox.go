package logfile

// This file reads Racelogic's .vbo: sections in square brackets, of which the last has the rows.

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"
)

// maxVBOXHead is the last line on which the rows may start.
const maxVBOXHead = 10_000

var (
	vboxStart = regexp.MustCompile(`(?im)^\[(header|column names)\]\s*$`)
	// vboxCreated matches the first line, which is in the logger's local time.
	vboxCreated = regexp.MustCompile(`(?i)^File created on (\S+) (?:at|@) (\d\d?:\d\d)`)
	// vboxTime matches a time of day in UTC, such as 101558.00. A logger may leave out leading zeros.
	vboxTime = regexp.MustCompile(`^\+?(\d{1,6})(\.\d+)?$`)
)

func isVBOX(start []byte) bool { return vboxStart.Match(start) }

// vboxReader reads the rows, and gives each its time in ISO 8601.
type vboxReader struct {
	rows       *delimitedReader
	timeColumn int
	created    time.Time // is zero if the file does not say
	date       string    // of the first row; is "" before it, or if it is not known
}

func openVBOX(t text, _ *Profile) (*table, error) {
	lines := t.lines()
	r := &vboxReader{rows: &delimitedReader{lines: lines, dialect: newDialect(anyBlanks)}}
	var section, speedUnit string
	for section != "[data]" {
		line, err := lines.next()
		if errors.Is(err, io.EOF) || lines.number > maxVBOXHead {
			return nil, fmt.Errorf("the VBOX file has no [data] in its first %d lines", maxVBOXHead)
		}
		if err != nil {
			return nil, err
		}
		words := strings.Fields(strings.ToLower(line))
		switch {
		case len(words) == 0:
		case strings.HasPrefix(words[0], "["):
			section = strings.Join(words, " ")
		case section == "":
			r.created = creationTime(line)
		case section == "[header]" && words[0] == "velocity" && len(words) == 2 && speedUnit == "":
			speedUnit = words[1]
		case section == "[column names]":
			r.rows.header = append(r.rows.header, strings.Fields(line)...)
		}
	}

	header := r.rows.header
	isTitled := func(name string) func(string) bool {
		return func(title string) bool { return strings.EqualFold(title, name) }
	}
	r.timeColumn = slices.IndexFunc(header, isTitled("time"))
	if r.timeColumn < 0 || len(header) > maxColumns {
		return nil, fmt.Errorf("the VBOX file must have [column names], with time among at most %d", maxColumns)
	}
	units := make([]string, len(header))
	if speed := slices.IndexFunc(header, isTitled("velocity")); speed >= 0 {
		units[speed] = speedUnit
	}
	return &table{header: header, units: units, records: r, profile: "vbox"}, nil
}

// creationTime returns the time in a file's first line, as if it were in UTC, or else the zero time.
func creationTime(line string) time.Time {
	match := vboxCreated.FindStringSubmatch(line)
	if match == nil {
		return time.Time{}
	}
	for _, layout := range []string{"2/1/2006 15:04", "2006-01-02 15:04", "20060102 15:04"} {
		if created, err := time.Parse(layout, match[1]+" "+match[2]); err == nil {
			return created
		}
	}
	return time.Time{}
}

func (r *vboxReader) next() (record, error) {
	row, err := r.rows.next()
	if err != nil {
		return row, err
	}
	match := vboxTime.FindStringSubmatch(row.cells[r.timeColumn])
	if match == nil {
		err := fmt.Errorf("%.40q is not a time of day such as 101558.00", row.cells[r.timeColumn])
		return row, &lineError{line: row.line, column: "time", err: err}
	}
	digits := fmt.Sprintf("%06s", match[1])
	timeOfDay := digits[:2] + ":" + digits[2:4] + ":" + digits[4:]
	if r.date == "" && !r.created.IsZero() {
		r.date = nearestDate(r.created, timeOfDay)
	}
	row.cells[r.timeColumn] = timeOfDay + match[2]
	if r.date != "" {
		row.cells[r.timeColumn] = r.date + " " + timeOfDay + match[2] + "Z"
	}
	return row, nil
}

// nearestDate returns the date on which a time of day is nearest to a moment.
func nearestDate(moment time.Time, timeOfDay string) string {
	sameDay, err := time.Parse(time.DateTime, moment.Format(time.DateOnly)+" "+timeOfDay)
	if err != nil {
		return moment.Format(time.DateOnly) // The clock refuses that time.
	}
	return sameDay.Add(moment.Sub(sameDay).Round(24 * time.Hour)).Format(time.DateOnly)
}
