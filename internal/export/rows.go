package export

import (
	"context"
	"math"
	"time"
	"unsafe"

	"github.com/parquet-go/parquet-go"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// rowWriter takes a table cell by cell, from left to right. The sink writes each
// block in the background while the next is filled.
type rowWriter struct {
	ctx       context.Context
	columns   []column
	sink      sink
	blockRows int  // how many rows fill a block
	windowed  bool // each time is followed by its place in a window

	filling block      // takes the cells
	spare   block      // was filled before, and is the sink's while writing is true
	writing bool       // a write has started, and its result has not been taken from written
	written chan error // gets the result of each write
	next    int        // the column of the next cell
	err     error      // the first failure, after which cells are dropped

	// These say whose rows are being written.
	sessionID string
	roadUser  string // empty for the trainee
	started   int64  // the session's start, in microseconds since 1970
}

func newRowWriter(ctx context.Context, columns []column, s sink, r Request) *rowWriter {
	return &rowWriter{
		ctx:       ctx,
		columns:   columns,
		sink:      s,
		blockRows: blockRows(len(columns)),
		windowed:  r.Around != "",
		filling:   make(block, len(columns)),
		spare:     make(block, len(columns)),
		written:   make(chan error, 1),
	}
}

// startSession makes the rows that follow those of a session's trainee.
func (r *rowWriter) startSession(s *session.Info) {
	r.sessionID = s.ID
	r.roadUser = ""
	r.started = s.StartedAt.UnixMicro()
}

// fail keeps err if it is the first failure. It may be nil.
func (r *rowWriter) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// cell adds the next cell of the row. A row ends with its last column.
func (r *rowWriter) cell(v parquet.Value) {
	if r.columns[r.next].nullable && !v.IsNull() {
		v = v.Level(startsRow, present, r.next)
	}
	r.filling[r.next] = append(r.filling[r.next], v)
	r.next++
	if r.next < len(r.columns) {
		return
	}
	r.next = 0
	if r.filling.rows() == r.blockRows {
		r.flush()
	}
}

// flush hands the block to the sink, and starts an empty one.
func (r *rowWriter) flush() {
	r.wait()
	r.fail(r.ctx.Err())
	r.filling, r.spare = r.spare, r.filling
	for i := range r.filling {
		r.filling[i] = r.filling[i][:0]
	}
	full := r.spare
	if r.err != nil || full.rows() == 0 {
		return
	}
	r.writing = true
	go func() { r.written <- r.sink.write(full) }()
}

// wait returns when the sink is idle.
func (r *rowWriter) wait() {
	if r.writing {
		r.fail(<-r.written)
		r.writing = false
	}
}

// close writes the last rows and ends the file.
func (r *rowWriter) close() error {
	r.flush()
	r.wait()
	if r.err != nil {
		return r.err
	}
	return r.sink.close()
}

func (r *rowWriter) null()               { r.cell(parquet.NullValue()) }
func (r *rowWriter) integer(v int)       { r.cell(parquet.Int64Value(int64(v))) }
func (r *rowWriter) boolean(v bool)      { r.cell(parquet.BooleanValue(v)) }
func (r *rowWriter) instant(t time.Time) { r.cell(parquet.Int64Value(t.UnixMicro())) }

// text does not copy s, which is safe because no sink changes a cell.
func (r *rowWriter) text(s string) {
	r.cell(parquet.ByteArrayValue(unsafe.Slice(unsafe.StringData(s), len(s))))
}

func (r *rowWriter) textOrNull(s string) {
	if s == "" {
		r.null()
		return
	}
	r.text(s)
}

// number writes NaN as null.
func (r *rowWriter) number(v float64) {
	if math.IsNaN(v) {
		r.null()
		return
	}
	r.cell(parquet.DoubleValue(v))
}

func (r *rowWriter) numberOrNull(v *float64) {
	if v == nil {
		r.null()
		return
	}
	r.number(*v)
}

// json writes a cell of a document or a list.
func (r *rowWriter) json(v any) {
	data, err := marshal(v)
	r.fail(err)
	r.cell(parquet.ByteArrayValue(data))
}

// startTimedRow writes session_id and road_user, with which a row of a timed table starts.
func (r *rowWriter) startTimedRow() {
	r.text(r.sessionID)
	r.textOrNull(r.roadUser)
}

// time writes t and timestamp, and then window and t_relative if there are windows.
func (r *rowWriter) time(t tacho.Micros, w window) {
	r.number(t.Seconds())
	r.cell(r.timestamp(t))
	if r.windowed {
		r.integer(w.number)
		r.number((t - w.anchor).Seconds())
	}
}

func (r *rowWriter) timestamp(t tacho.Micros) parquet.Value {
	return parquet.Int64Value(r.started + int64(t))
}
