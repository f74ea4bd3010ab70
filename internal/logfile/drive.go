// Package logfile reads drives from the files that people bring.
//
// A file is read twice, in bounded memory: Check goes to its end, so that a
// refusal leaves no half session, and Drive.Each then gives its rows.
package logfile

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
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
	// Values has one for each of the drive's Channels, or NaN.
	Values []float64
	// States has one for each of the drive's States, or "".
	States []string
	// Mark has no kind if there is none.
	Mark tacho.Mark
	line int
}

// Drive is a file that has been checked.
type Drive struct {
	Channels []tacho.Channel
	States   []string
	// Mapped says where each thing is read from, and Ignored names the other columns.
	Mapped, Ignored []string
	// Starter is a profile that reads the file in this way, with its ranges.
	Starter string
	// Title is the block above the header, by the first cell of each pair.
	Title map[string]string
	// Uneven says that the rows come in bursts.
	Uneven   bool
	Rows     int
	Duration tacho.Micros
	// Start is the time of the first row, if the file's times are absolute.
	Start time.Time
	// Hash is of the samples, so it is the same however they were written.
	Hash     string
	Warnings []string

	file    *io.SectionReader
	options Options
	runs    []run // to space the rows by, if the clock is to be steady
}

// Check reads a file to its end. An error names the line and the column. If the
// file could be read but not believed, the drive still has its Starter.
func Check(ctx context.Context, file *io.SectionReader, o Options) (*Drive, error) {
	d, skip := &Drive{file: file, options: o}, func(*Row) error { return nil }
	j, err := d.scan(ctx, skip)
	if err == nil && o.Steady {
		d = &Drive{file: file, options: o, runs: j.runs, Warnings: []string{"The samples were spaced evenly, in place of the file's own clock."}}
		j, err = d.scan(ctx, skip)
	}
	if err != nil {
		return d, err
	}
	j.describe(d)
	return d, j.verdict(d)
}

// Each calls visit with every row, in order of time.
func (d *Drive) Each(ctx context.Context, visit func(*Row) error) error {
	again := &Drive{file: d.file, options: d.options, runs: d.runs}
	_, err := again.scan(ctx, visit)
	if err == nil && again.Hash != d.Hash {
		return errors.New("the file changed while it was being sent")
	}
	return err
}

// table is a file as rows of cells.
type table interface {
	next() (cells []string, line int, err error)
}

// jsonStart looks past comments, so that they are refused by their line and the
// objects are not taken for delimited text.
var jsonStart = regexp.MustCompile("^\\s*((#|//|```).*\\n\\s*)*\\{")

func (d *Drive) open(p *Profile) (t table, header, units []string, err error) {
	text := func() *bufio.Reader { return decodeText(io.NewSectionReader(d.file, 0, d.file.Size())) }
	if start, _ := text().Peek(1024); jsonStart.Match(start) {
		j, err := openJSONLines(text)
		if err != nil {
			return nil, nil, nil, err
		}
		return j, j.header, nil, nil
	} else if bytes.HasPrefix(bytes.Join(bytes.Fields(start), nil), []byte("[{")) {
		return nil, nil, nil, errors.New("this is one JSON array: write it as JSON Lines, with an object on each line")
	}
	rows, err := openDelimited(text(), p.rate)
	if errors.Is(err, errNoHeader) {
		return nil, nil, nil, fmt.Errorf("no line is a header with the column %q: a profile can name another, as time: {column: NAME}", fmt.Sprint(p.Time.Column[0]))
	} else if err != nil {
		return nil, nil, nil, err
	}
	d.Title = rows.titlePairs()
	return rows, rows.header, rows.readUnits(), nil
}

func (d *Drive) scan(ctx context.Context, visit func(*Row) error) (*judge, error) {
	profile := cmp.Or(d.options.Profile, guess(d.options.Tolerances))
	t, header, units, err := d.open(profile)
	if err != nil {
		return nil, err
	}
	guessed := d.options.Profile == nil
	if name := recognise(header); guessed && name != "" {
		if profile, err = LoadProfile(name); err != nil {
			return nil, err
		}
		guessed, d.Warnings = false, append(d.Warnings, "The file was recognised, and read with the profile "+name+".")
	}
	l, err := newLayout(profile, header, units, d)
	if err != nil {
		return nil, err
	}
	sum, j, steady := newHasher(d), newJudge(l, guessed), spacer{runs: d.runs}
	order := timeline{drive: d, column: l.time.title, emit: func(r *Row) error {
		steady.place(r)
		l.deriver.apply(r)
		j.add(r)
		sum.add(r)
		return visit(r)
	}}
	for err == nil {
		var row *Row
		cells, line, readErr := t.next()
		if err = readErr; err == nil {
			row, err = l.read(cells, line)
			if text, ok := t.(*delimited); ok && err != nil && text.open && cutNumber(cells) {
				err = errCutShort
			}
		}
		if errors.Is(err, errCutShort) {
			d.Warnings, err = append(d.Warnings, fmt.Sprintf("The file's last line (%d) was cut short, and is left out.", line)), io.EOF
		} else if row != nil {
			err = cmp.Or(order.add(row), ctx.Err())
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	err = cmp.Or(l.numbers.finish(), order.finish())
	d.Hash = sum.finish()
	return j, err
}

// spacer spreads the rows of each run evenly from its first to its last.
type spacer struct {
	runs []run
	done int // rows of runs[0]
}

func (s *spacer) place(r *Row) {
	if len(s.runs) == 0 {
		return
	}
	run := s.runs[0]
	r.T = run.first + tacho.Micros(math.Round(float64(run.last-run.first)*float64(s.done)/float64(max(run.rows-1, 1))))
	if r.Mark.T, s.done = r.T, s.done+1; s.done == run.rows {
		s.runs, s.done = s.runs[1:], 0
	}
}

// cutNumber reports whether a row ends in the first part of a number.
func cutNumber(cells []string) bool {
	last := cells[len(cells)-1]
	_, whole := strconv.ParseFloat(last, 64)
	_, mended := strconv.ParseFloat(last+"0", 64)
	return last != "" && whole != nil && mended == nil
}

// hasher sums a drive's samples, whatever the order of its columns.
type hasher struct {
	hash     hash.Hash
	channels []int
	states   []int
	current  []string
	buf      []byte
}

func newHasher(d *Drive) *hasher {
	h := &hasher{hash: sha256.New(), current: make([]string, len(d.States))}
	var names []string
	for _, c := range d.Channels {
		names = append(names, c.Name+" "+c.Unit)
	}
	byName := func(names []string) (order []int) {
		for _, name := range slices.Sorted(slices.Values(names)) {
			order = append(order, slices.Index(names, name))
			h.buf = fmt.Appendf(h.buf, "%q", name)
		}
		return order
	}
	h.channels, h.states = byName(names), byName(d.States)
	return h
}

func (h *hasher) add(r *Row) {
	h.buf = binary.LittleEndian.AppendUint64(h.buf, uint64(r.T))
	for _, i := range h.channels {
		h.buf = binary.LittleEndian.AppendUint64(h.buf, bitsOf(r.Values[i]))
	}
	for _, i := range h.states {
		h.current[i] = cmp.Or(r.States[i], h.current[i])
		h.buf = strconv.AppendQuote(h.buf, h.current[i])
	}
	h.hash.Write(strconv.AppendQuote(strconv.AppendQuote(h.buf, r.Mark.Kind), r.Mark.Label))
	h.buf = h.buf[:0]
}

func (h *hasher) finish() string { return fmt.Sprintf("%x", h.hash.Sum(nil)[:16]) }

// bitsOf gives one form to -0 and 0, and to every NaN.
func bitsOf(v float64) uint64 {
	if math.IsNaN(v) {
		v = math.NaN()
	}
	return math.Float64bits(v + 0)
}
