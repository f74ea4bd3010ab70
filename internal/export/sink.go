package export

import (
	"io"

	"github.com/parquet-go/parquet-go"
)

// kind is the type of a column.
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

func required(name string, k kind) column { return column{name: name, kind: k} }
func optional(name string, k kind) column { return column{name: name, kind: k, nullable: true} }

// block is some rows, column by column. Its cells are Parquet's own, which
// spares the main format a conversion.
type block [][]parquet.Value

func (b block) rows() int { return len(b[0]) }

// blockRows returns how many rows fill a block. A narrow table has blocks that are
// long enough to keep the sink busy while the next session is read.
func blockRows(columns int) int {
	const (
		narrowColumns = 8
		// Both sizes divide groupRows.
		narrowRows = 30_720
		wideRows   = 2048
	)
	if columns <= narrowColumns {
		return narrowRows
	}
	return wideRows
}

// sink writes blocks in one format.
type sink interface {
	write(block) error
	close() error
}

// newSink returns the sink of the request's format. Only Parquet has a place for the metadata.
func newSink(w io.Writer, r Request, columns []column, metadata map[string]string) sink {
	switch r.Format {
	case CSV:
		return newCSVSink(w, columns)
	case JSON:
		return newJSONSink(w, columns)
	}
	if r.Table == Regions {
		return newParquetSink(w, columns, metadata, regionsGroupRows)
	}
	return newParquetSink(w, columns, metadata, groupRows)
}
