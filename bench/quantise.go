package main

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/tacho-telemetry/tacho"
)

// quantisedSize rounds each value to steps of twice its tolerance, and returns
// the size of their deltas as varints under zstd, a frame for each column. Apart
// from that, it returns the size of what dates them: the times, coded likewise,
// and which rows a channel skips.
func quantisedSize(d *drive) (values, times int, err error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return 0, 0, err
	}
	for _, c := range d.columns {
		var deltas []byte
		var last int64
		skips := make([]byte, len(c.values))
		for i, v := range c.values {
			if math.IsNaN(v) {
				skips[i] = 1
				continue
			}
			level := int64(math.Round(v / (2 * c.Tolerance)))
			deltas = binary.AppendVarint(deltas, level-last)
			last = level
		}
		values += len(encoder.EncodeAll(deltas, nil))
		if slices.Contains(skips, 1) {
			times += len(encoder.EncodeAll(skips, nil))
		}
	}
	var deltas []byte
	var last tacho.Micros
	for _, t := range d.times {
		deltas = binary.AppendUvarint(deltas, uint64(t-last))
		last = t
	}
	times += len(encoder.EncodeAll(deltas, nil))
	return values, times, encoder.Close()
}
