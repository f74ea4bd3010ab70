package main

import (
	"context"
	"io/fs"
	"path/filepath"
)

// stored is the bytes that an ingester keeps of one drive.
type stored struct{ curves, batches int }

// sizes is the bytes that one drive takes in each form.
type sizes struct {
	fromFloats stored // when its values were float32
	fromText   stored // when they were decimal text

	parquet         int
	exactParquet    int // with times in whole microseconds
	quantisedValues int
	quantisedTimes  int
}

func (b *bench) size(ctx context.Context) error {
	curves := newTable("Drive", "`curves.bin`", "Parquet", "Smaller by", "Target",
		"Quantised, no times", "Tacho over it", "Quantised, with times", "Tacho over it")
	samples := newTable("Drive", "Batches, from float32", "Over Parquet", "Target",
		"Batches, from decimal text", "Over Parquet", "Parquet with exact times", "From float32 over it")
	err := b.withIngester(ctx, func(in *ingester) error {
		for i, d := range b.drives {
			s, err := in.sizesOf(ctx, d)
			if err != nil {
				return err
			}
			ours := s.fromFloats
			target := "none"
			if i == 0 {
				target = verdict("at least 6×", s.parquet >= 6*ours.curves)
			}
			quantised := s.quantisedValues + s.quantisedTimes
			curves.add(d.name, count(ours.curves), count(s.parquet), ratio(s.parquet, ours.curves), target,
				count(s.quantisedValues), ratio(ours.curves, s.quantisedValues),
				count(quantised), ratio(ours.curves, quantised))
			samples.add(d.name, count(ours.batches), ratio(ours.batches, s.parquet),
				verdict("at most 1.5×", 2*ours.batches <= 3*s.parquet),
				count(s.fromText.batches), ratio(s.fromText.batches, s.parquet),
				count(s.exactParquet), ratio(ours.batches, s.exactParquet))
		}
		return nil
	})
	if err != nil {
		return err
	}
	b.say("Bytes that an ingester stores of each drive, sent through the sampler. " +
		"The Parquet file has time, the channels and gear as float32, with byte-stream split and zstd at its best level, " +
		"and was read back. Quantising keeps each value to its tolerance, as deltas under the same zstd.")
	b.show(curves)
	b.say("A simulator gives float32 values, widened to doubles. " +
		"Decimal text, as in a CSV file, parses to doubles that use every bit. " +
		"Float32 seconds lose microseconds, which Tacho keeps, " +
		"so the last columns give Parquet delta-coded microseconds instead.")
	b.show(samples)
	return nil
}

func (in *ingester) sizesOf(ctx context.Context, d *drive) (s sizes, err error) {
	floats := d.asFloat32()
	s.fromFloats, err = in.store(ctx, d.name+"-float32", floats)
	if err != nil {
		return s, err
	}
	s.fromText, err = in.store(ctx, d.name+"-decimal", d)
	if err != nil {
		return s, err
	}
	s.parquet, err = parquetSize(floats, false)
	if err != nil {
		return s, err
	}
	s.exactParquet, err = parquetSize(floats, true)
	if err != nil {
		return s, err
	}
	s.quantisedValues, s.quantisedTimes, err = quantisedSize(floats)
	return s, err
}

func (in *ingester) store(ctx context.Context, id string, d *drive) (s stored, err error) {
	if _, err := in.send(ctx, id, d, len(d.times)); err != nil {
		return s, err
	}
	if err := in.checkSession(id, len(d.times)); err != nil {
		return s, err
	}
	folder := filepath.Join(in.data(), "sessions", id)
	s.curves, err = bytesUnder(filepath.Join(folder, "curves.bin"))
	if err != nil {
		return s, err
	}
	s.batches, err = bytesUnder(filepath.Join(folder, "batches"))
	return s, err
}

func bytesUnder(path string) (size int, err error) {
	err = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			size += int(info.Size())
		}
		return err
	})
	return size, err
}
