package export

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"
	"unsafe"

	"github.com/parquet-go/parquet-go"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/session"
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

// blockRows gives a narrow table blocks that are long enough to keep the sink
// busy while the next session is read. Both sizes divide groupRows.
func blockRows(columns int) int {
	if columns <= 8 {
		return 30_720
	}
	return 2048
}

// sink writes blocks in one format.
type sink interface {
	write(block) error
	close() error
}

// rows takes a table cell by cell, from left to right. The sink writes each
// block in the background while the next is filled.
type rows struct {
	ctx     context.Context
	columns []column
	sink    sink
	block   block
	spare   block      // the one before
	written chan error // has a value once the sink is done with spare
	next    int
	err     error

	windowed bool
	id, user string
	started  int64
}

func newRows(ctx context.Context, columns []column, s sink, r Request) *rows {
	out := &rows{
		ctx: ctx, columns: columns, sink: s, windowed: r.Around != "",
		block: make(block, len(columns)), spare: make(block, len(columns)), written: make(chan error, 1),
	}
	out.written <- nil
	return out
}

func (r *rows) session(s *session.Info) { r.id, r.user, r.started = s.ID, "", s.StartedAt.UnixMicro() }

func (r *rows) cell(v parquet.Value) *rows {
	if r.columns[r.next].nullable && !v.IsNull() {
		v = v.Level(0, 1, r.next)
	}
	r.block[r.next] = append(r.block[r.next], v)
	if r.next++; r.next == len(r.columns) {
		if r.next = 0; len(r.block[0]) == blockRows(len(r.columns)) {
			r.flush()
		}
	}
	return r
}

func (r *rows) flush() {
	r.wait()
	full := r.block
	r.block, r.spare = r.spare, full
	for i := range r.block {
		r.block[i] = r.block[i][:0]
	}
	if r.err = cmp.Or(r.err, r.ctx.Err()); r.err == nil && len(full[0]) > 0 {
		<-r.written
		go func() { r.written <- r.sink.write(full) }()
	}
}

// wait returns when the sink is idle.
func (r *rows) wait() {
	r.err = cmp.Or(r.err, <-r.written)
	r.written <- nil
}

func (r *rows) close() error {
	r.flush()
	if r.wait(); r.err != nil {
		return r.err
	}
	return r.sink.close()
}

// points writes a row of the table curves for each point, column by column,
// which is several times as fast as cell by cell. It is for no window.
func (r *rows) points(ch tacho.Channel, number int, run curves.Run) {
	for len(run) > 0 {
		// One row goes the usual way, and the cells that do not change are copied from it.
		r.begin().text(ch.Name).text(ch.Unit).int(number).time(run[0].T, window{}).number(run[0].V)
		last := len(r.block[0]) - 1
		if run = run[1:]; last < 0 {
			continue // it filled the block
		}
		part := run[:min(len(run), blockRows(len(r.columns))-last-2)]
		for i := range r.block {
			r.block[i] = slices.Grow(r.block[i], len(part))[:last+1+len(part)]
		}
		for _, cells := range r.block[:5] {
			for n := last + 1; n < len(cells); {
				n += copy(cells[n:], cells[last:n])
			}
		}
		times, stamps, values := r.block[5][last+1:], r.block[6][last+1:], r.block[7][last+1:]
		for i, p := range part {
			times[i], stamps[i], values[i] = parquet.DoubleValue(p.T.Seconds()), parquet.Int64Value(r.started+int64(p.T)), parquet.DoubleValue(p.V)
		}
		run = run[len(part):]
	}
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

// begin starts a row of a table with times.
func (r *rows) begin() *rows { return r.text(r.id).textOrNull(r.user) }

// time gives t and timestamp, and the place in a window if there are windows.
func (r *rows) time(t tacho.Micros, w window) *rows {
	r.number(t.Seconds()).cell(parquet.Int64Value(r.started + int64(t)))
	if r.windowed {
		r.int(w.number).number((t - w.anchor).Seconds())
	}
	return r
}
