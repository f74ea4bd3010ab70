// Package source reads drives from the files that people bring.
//
// A file is read twice, in bounded memory: Check goes to its end, so that a
// refusal leaves no half session, and Drive.Each then gives its rows.
package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/tacho-telemetry/tacho"
)

// Options says how to read a file.
type Options struct {
	// Tolerances also makes a channel of any other column that it names.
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
	// Ignored names the columns that are not read.
	Ignored  []string
	Rows     int
	Duration tacho.Micros
	// Start is the time of the first row, if the file's times are absolute.
	Start time.Time
	// Hash is of the samples, so it is the same however they were written.
	Hash     string
	Warnings []string

	file    *io.SectionReader
	options Options
}

// Check reads a file to its end. An error names the line and the column.
func Check(ctx context.Context, file *io.SectionReader, o Options) (*Drive, error) {
	d := &Drive{file: file, options: o}
	return d, d.scan(ctx, func(*Row) error { return nil })
}

// Each calls visit with every row, in order of time.
func (d *Drive) Each(ctx context.Context, visit func(*Row) error) error {
	again := &Drive{file: d.file, options: d.options}
	err := again.scan(ctx, visit)
	if err == nil && again.Hash != d.Hash {
		return errors.New("the file changed while it was being sent")
	}
	return err
}

func (d *Drive) scan(ctx context.Context, visit func(*Row) error) error {
	table, err := openDelimited(decodeText(io.NewSectionReader(d.file, 0, d.file.Size())), rateHeader)
	if errors.Is(err, errNoHeader) {
		return errors.New(`no line is a header with a "time" column`)
	} else if err != nil {
		return err
	}
	l, err := newLayout(table.header, d)
	if err != nil {
		return err
	}
	sum := newHasher(d)
	order := timeline{drive: d, column: table.header[l.time], emit: func(r *Row) error { sum.add(r); return visit(r) }}
	for err == nil {
		var row *Row
		cells, line, readErr := table.next()
		if err = readErr; err == nil {
			if row, err = l.read(cells, line, d); err != nil && table.open && cutNumber(cells) {
				err = errCutShort
			}
		}
		if errors.Is(err, errCutShort) {
			d.Warnings, err = append(d.Warnings, fmt.Sprintf("The file's last line (%d) was cut short, and is left out.", line)), io.EOF
		} else if err == nil {
			err = cmp.Or(order.add(row), ctx.Err())
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	err = cmp.Or(l.numbers.finish(), order.finish())
	d.Hash = sum.finish()
	return err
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
		h.buf = binary.LittleEndian.AppendUint64(h.buf, math.Float64bits(r.Values[i]+0)) // +0 turns -0 into 0
	}
	for _, i := range h.states {
		h.current[i] = cmp.Or(r.States[i], h.current[i])
		h.buf = strconv.AppendQuote(h.buf, h.current[i])
	}
	h.hash.Write(strconv.AppendQuote(strconv.AppendQuote(h.buf, r.Mark.Kind), r.Mark.Label))
	h.buf = h.buf[:0]
}

func (h *hasher) finish() string { return fmt.Sprintf("%x", h.hash.Sum(nil)[:16]) }
