package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"github.com/tacho-telemetry/tacho"
)

// parquetSize returns the size of a drive as float32 with byte-stream split and
// zstd at its best level, after reading it back. Time is float32 seconds like any
// other column, or with exactTime, delta-coded microseconds.
func parquetSize(d *drive, exactTime bool) (int, error) {
	columns := map[string][]float64{"time": nil}
	for _, t := range d.times {
		columns["time"] = append(columns["time"], t.Seconds())
	}
	for _, c := range d.columns {
		columns[c.Name] = c.values
	}
	if d.gears != nil {
		columns[tacho.Gear] = d.gears
	}
	group := parquet.Group{}
	for name, values := range columns {
		if group[name] = parquet.Encoded(parquet.Leaf(parquet.FloatType), &parquet.ByteStreamSplit); slices.ContainsFunc(values, math.IsNaN) {
			group[name] = parquet.Optional(group[name])
		}
	}
	if exactTime {
		group["time"] = parquet.Encoded(parquet.Leaf(parquet.Int64Type), &parquet.DeltaBinaryPacked)
	}
	schema, table := parquet.NewSchema("drive", group), make([]parquet.Row, len(d.times))
	for j, field := range schema.Fields() {
		for i, v := range columns[field.Name()] {
			value, defined := parquet.FloatValue(float32(v)), 0
			switch {
			case exactTime && field.Name() == "time":
				value = parquet.Int64Value(int64(d.times[i]))
			case math.IsNaN(v):
				value = parquet.NullValue()
			case field.Optional():
				defined = 1
			}
			table[i] = append(table[i], value.Level(0, defined, j))
		}
	}
	var file bytes.Buffer
	w := parquet.NewWriter(&file, schema, parquet.Compression(&zstd.Codec{Level: zstd.SpeedBestCompression}))
	_, err := w.WriteRows(table)
	if err := errors.Join(err, w.Close()); err != nil {
		return 0, err
	}
	return file.Len(), checkParquet(file.Bytes(), table)
}

func checkParquet(file []byte, want []parquet.Row) error {
	r := parquet.NewReader(bytes.NewReader(file))
	got := make([]parquet.Row, 1)
	for i, row := range want {
		if n, err := r.ReadRows(got); err != nil && !errors.Is(err, io.EOF) {
			return err
		} else if n != 1 || !got[0].Equal(row) {
			return fmt.Errorf("row %d of the Parquet file does not read back", i)
		}
	}
	return r.Close()
}
