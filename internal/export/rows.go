package export

import (
	"cmp"
	"context"
	"math"
	"time"
	"unsafe"

	"github.com/parquet-go/parquet-go"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/store"
)

type kind uint8

const (
	text kind = iota
	number
	integer
	boolean
	instant  // microseconds, in UTC
	document // JSON
	list     // of text; held as JSON
)

type column struct {
	name     string
	kind     kind
	nullable bool
}

// block is some rows, column by column. Its cells are Parquet's own, which
// spares the main format a conversion.
type block [][]parquet.Value

const blockRows = 2048

// sink writes blocks in one format.
type sink interface {
	write(block) error
	close() error
}

// rows takes a table cell by cell, from left to right.
type rows struct {
	ctx     context.Context
	columns []column
	sink    sink
	block   block
	next    int
	err     error

	windowed bool
	id       string
	started  int64
}

func newRows(ctx context.Context, columns []column, s sink, r Request) *rows {
	return &rows{ctx: ctx, columns: columns, sink: s, block: make(block, len(columns)), windowed: r.Around != ""}
}

func (r *rows) session(s *store.Session) { r.id, r.started = s.ID, s.StartedAt.UnixMicro() }

func (r *rows) cell(v parquet.Value) *rows {
	defined := 0
	if r.columns[r.next].nullable && !v.IsNull() {
		defined = 1
	}
	r.block[r.next] = append(r.block[r.next], v.Level(0, defined, r.next))
	if r.next++; r.next == len(r.columns) {
		if r.next = 0; len(r.block[0]) == blockRows {
			r.flush()
		}
	}
	return r
}

func (r *rows) flush() {
	if r.err = cmp.Or(r.err, r.ctx.Err()); r.err == nil && len(r.block[0]) > 0 {
		r.err = r.sink.write(r.block)
	}
	for i := range r.block {
		r.block[i] = r.block[i][:0]
	}
}

func (r *rows) close() error {
	if r.flush(); r.err != nil {
		return r.err
	}
	return r.sink.close()
}

func (r *rows) null() *rows            { return r.cell(parquet.NullValue()) }
func (r *rows) int(v int) *rows        { return r.cell(parquet.Int64Value(int64(v))) }
func (r *rows) bool(v bool) *rows      { return r.cell(parquet.BooleanValue(v)) }
func (r *rows) date(t time.Time) *rows { return r.cell(parquet.Int64Value(t.UnixMicro())) }

// text does not copy s: no sink changes a cell.
func (r *rows) text(s string) *rows {
	return r.cell(parquet.ByteArrayValue(unsafe.Slice(unsafe.StringData(s), len(s))))
}

func (r *rows) textOrNull(s string) *rows {
	if s == "" {
		return r.null()
	}
	return r.text(s)
}

func (r *rows) number(v float64) *rows {
	if math.IsNaN(v) {
		return r.null()
	}
	return r.cell(parquet.DoubleValue(v))
}

func (r *rows) numberOrNull(v *float64) *rows {
	if v == nil {
		return r.null()
	}
	return r.number(*v)
}

func (r *rows) json(v any) *rows {
	data, err := marshal(v)
	r.err = cmp.Or(r.err, err)
	return r.cell(parquet.ByteArrayValue(data))
}

// begin starts a row of a table with times, whose road user is the trainee.
func (r *rows) begin() *rows { return r.text(r.id).null() }

// time gives t and timestamp, and the place in a window if there are windows.
func (r *rows) time(t tacho.Micros, w window) *rows {
	r.number(t.Seconds()).cell(parquet.Int64Value(r.started + int64(t)))
	if r.windowed {
		r.int(w.number).number((t - w.anchor).Seconds())
	}
	return r
}
