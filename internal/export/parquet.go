package export

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"
)

// A row group holds at most so many rows, and fewer in a wide table, which
// bounds the memory of the writer and of readers.
const (
	groupRows  = 122_880
	groupCells = 4 << 20
	// The table regions has few rows for each drive. With larger groups, its memory would grow
	// over thousands of drives.
	regionsGroupRows = 4096
)

// parquetSink writes blocks as one Parquet file.
type parquetSink struct {
	writer  *parquet.GenericWriter[any]
	columns []column
	rows    int // in the open row group
	maxRows int
}

// orderedGroup is a group whose columns keep their order. A parquet.Group sorts them.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

// labelColumns hold a few short names that every row group has all of. On them
// zstd does better than a dictionary, and bounds would cost and never help.
var labelColumns = []string{"channel", "unit"}

// parquetNode returns the column's type and encoding.
func (c column) parquetNode() parquet.Node {
	var node parquet.Node
	switch c.kind {
	case text, document:
		node = c.textNode()
	case list:
		node = parquet.List(c.textNode())
	case number:
		node = parquet.Leaf(parquet.DoubleType)
	case integer:
		node = parquet.Encoded(parquet.Int(64), &parquet.RLEDictionary)
	case boolean:
		node = parquet.Leaf(parquet.BooleanType)
	case instant:
		node = parquet.Timestamp(parquet.Microsecond)
	}
	if c.nullable {
		return parquet.Optional(node)
	}
	return node
}

// textNode always names an encoding, because older Spark cannot read the library's default one for text.
func (c column) textNode() parquet.Node {
	if slices.Contains(labelColumns, c.name) {
		return parquet.Encoded(parquet.String(), &parquet.Plain)
	}
	return parquet.Encoded(parquet.String(), &parquet.RLEDictionary)
}

func newParquetSink(w io.Writer, columns []column, metadata map[string]string, maxRows int) *parquetSink {
	root := orderedGroup{Group: parquet.Group{}}
	for _, c := range columns {
		node := c.parquetNode()
		root.Group[c.name] = node
		// The library makes a field only as a part of a group.
		root.fields = append(root.fields, parquet.Group{c.name: node}.Fields()...)
	}
	options := []parquet.WriterOption{
		parquet.NewSchema("tacho", root),
		parquet.Compression(&zstd.Codec{Level: zstd.SpeedFastest}),
	}
	for _, name := range labelColumns {
		options = append(options, parquet.SkipPageBounds(name), parquet.SkipPageStatistics(name))
	}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		options = append(options, parquet.KeyValueMetadata(key, metadata[key]))
	}
	return &parquetSink{writer: parquet.NewGenericWriter[any](w, options...), columns: columns, maxRows: maxRows}
}

// write encodes the columns side by side, and ends the row group once it is full.
func (s *parquetSink) write(b block) error {
	errs := make([]error, len(b))
	var writing sync.WaitGroup
	for i, w := range s.writer.ColumnWriters() {
		writing.Go(func() {
			cells := b[i]
			if s.columns[i].kind == list {
				cells = listElements(cells, i)
			}
			_, errs[i] = w.WriteRowValues(cells)
		})
	}
	writing.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}

	s.rows += b.rows()
	if s.rows < s.maxRows && s.rows*len(s.columns) < groupCells {
		return nil
	}
	s.rows = 0
	return s.writer.Flush()
}

// Parquet marks each value with a repetition level and a definition level. No column here nests, so each is 0 or 1.
const (
	startsRow    = 0
	continuesRow = 1

	absent  = 0
	present = 1
)

// listElements turns cells of JSON lists into a repeated column's values.
func listElements(cells []parquet.Value, column int) []parquet.Value {
	var values []parquet.Value
	for _, cell := range cells {
		var elements []string
		err := json.Unmarshal(cell.ByteArray(), &elements)
		if err != nil || len(elements) == 0 {
			values = append(values, parquet.NullValue().Level(startsRow, absent, column))
			continue
		}
		repetition := startsRow
		for _, element := range elements {
			values = append(values, parquet.ByteArrayValue([]byte(element)).Level(repetition, present, column))
			repetition = continuesRow
		}
	}
	return values
}

func (s *parquetSink) close() error { return s.writer.Close() }
