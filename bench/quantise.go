package main

import (
	"encoding/binary"
	"math"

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
		skips, skipped := make([]byte, len(c.values)), false
		for i, v := range c.values {
			if math.IsNaN(v) {
				skips[i], skipped = 1, true
				continue
			}
			level := int64(math.Round(v / (2 * c.Tolerance)))
			deltas, last = binary.AppendVarint(deltas, level-last), level
		}
		if values += len(encoder.EncodeAll(deltas, nil)); skipped {
			times += len(encoder.EncodeAll(skips, nil))
		}
	}
	var deltas []byte
	var last tacho.Micros
	for _, t := range d.times {
		deltas, last = binary.AppendUvarint(deltas, uint64(t-last)), t
	}
	return values, times + len(encoder.EncodeAll(deltas, nil)), encoder.Close()
}
