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
	schema := parquetSchema(columns, exactTime)

	rows := make([]parquet.Row, len(d.times))
	for j, field := range schema.Fields() {
		for i, v := range columns[field.Name()] {
			value := parquet.FloatValue(float32(v))
			definitionLevel := 0
			switch {
			case exactTime && field.Name() == "time":
				value = parquet.Int64Value(int64(d.times[i]))
			case math.IsNaN(v):
				value = parquet.NullValue()
			case field.Optional():
				definitionLevel = 1
			}
			rows[i] = append(rows[i], value.Level(0, definitionLevel, j))
		}
	}

	var file bytes.Buffer
	w := parquet.NewWriter(&file, schema, parquet.Compression(&zstd.Codec{Level: zstd.SpeedBestCompression}))
	if _, err := w.WriteRows(rows); err != nil {
		return 0, err
	}
	if err := w.Close(); err != nil {
		return 0, err
	}
	return file.Len(), checkParquet(file.Bytes(), rows)
}

// parquetSchema makes a column optional only if it lacks some value.
func parquetSchema(columns map[string][]float64, exactTime bool) *parquet.Schema {
	group := parquet.Group{}
	for name, values := range columns {
		node := parquet.Encoded(parquet.Leaf(parquet.FloatType), &parquet.ByteStreamSplit)
		if slices.ContainsFunc(values, math.IsNaN) {
			node = parquet.Optional(node)
		}
		group[name] = node
	}
	if exactTime {
		group["time"] = parquet.Encoded(parquet.Leaf(parquet.Int64Type), &parquet.DeltaBinaryPacked)
	}
	return parquet.NewSchema("drive", group)
}

func checkParquet(file []byte, want []parquet.Row) error {
	r := parquet.NewReader(bytes.NewReader(file))
	got := make([]parquet.Row, 1)
	for i, row := range want {
		n, err := r.ReadRows(got)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if n != 1 || !got[0].Equal(row) {
			return fmt.Errorf("row %d of the Parquet file does not read back", i)
		}
	}
	return r.Close()
}
