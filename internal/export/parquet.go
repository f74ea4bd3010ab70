package export

import (
	"cmp"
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
)

type parquetSink struct {
	writer  *parquet.GenericWriter[any]
	columns []column
	rows    int // in the open row group
}

// ordered is a group whose columns keep their order; a Group sorts them.
type ordered struct {
	parquet.Group
	fields []parquet.Field
}

func (o ordered) Fields() []parquet.Field { return o.fields }

func (c column) node() parquet.Node {
	// Older Spark cannot read the library's default encoding of text.
	words := parquet.Encoded(parquet.String(), &parquet.RLEDictionary)
	if c.name == "unit" || c.name == "channel" { // so short that zstd does better than a dictionary
		words = parquet.Encoded(parquet.String(), &parquet.Plain)
	}
	node := map[kind]parquet.Node{
		text: words, document: words, list: parquet.List(words),
		number: parquet.Leaf(parquet.DoubleType), integer: parquet.Encoded(parquet.Int(64), &parquet.RLEDictionary),
		boolean: parquet.Leaf(parquet.BooleanType), instant: parquet.Timestamp(parquet.Microsecond),
	}[c.kind]
	if c.nullable {
		return parquet.Optional(node)
	}
	return node
}

func newParquetSink(w io.Writer, columns []column, metadata map[string]string) *parquetSink {
	root := ordered{Group: parquet.Group{}}
	for _, c := range columns {
		root.Group[c.name] = c.node()
		root.fields = append(root.fields, parquet.Group{c.name: c.node()}.Fields()...)
	}
	options := []parquet.WriterOption{parquet.NewSchema("tacho", root), parquet.Compression(&zstd.Codec{Level: zstd.SpeedFastest})}
	// Every row group has every channel, so their bounds would cost and never help.
	options = append(options, parquet.SkipPageBounds("channel"), parquet.SkipPageBounds("unit"), parquet.SkipPageStatistics("channel"), parquet.SkipPageStatistics("unit"))
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		options = append(options, parquet.KeyValueMetadata(key, metadata[key]))
	}
	return &parquetSink{writer: parquet.NewGenericWriter[any](w, options...), columns: columns}
}

func (s *parquetSink) write(b block) error {
	errs := make([]error, len(b))
	var writing sync.WaitGroup
	for i, w := range s.writer.ColumnWriters() {
		writing.Go(func() {
			cells := b[i]
			if s.columns[i].kind == list {
				cells = elements(cells, i)
			}
			_, errs[i] = w.WriteRowValues(cells)
		})
	}
	if writing.Wait(); cmp.Or(errs...) != nil {
		return cmp.Or(errs...)
	}
	if s.rows += len(b[0]); s.rows < groupRows && s.rows*len(b) < groupCells {
		return nil
	}
	s.rows = 0
	return s.writer.Flush()
}

// elements turns cells of JSON lists into a repeated column's values.
func elements(cells []parquet.Value, column int) (out []parquet.Value) {
	for _, cell := range cells {
		var texts []string
		if json.Unmarshal(cell.ByteArray(), &texts) != nil || len(texts) == 0 {
			out = append(out, parquet.NullValue().Level(0, 0, column))
		}
		for i, s := range texts {
			out = append(out, parquet.ByteArrayValue([]byte(s)).Level(min(i, 1), 1, column))
		}
	}
	return out
}

func (s *parquetSink) close() error { return s.writer.Close() }
