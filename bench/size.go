package main

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
)

// stored is the bytes that an ingester keeps of one drive.
type stored struct{ curves, batches int }

func (b *bench) size(ctx context.Context) error {
	curves := newTable("Drive", "`curves.bin`", "Parquet", "Smaller by", "Target", "Quantised, no times", "Tacho over it", "Quantised, with times", "Tacho over it")
	samples := newTable("Drive", "Batches, from float32", "Over Parquet", "Target", "Batches, from decimal text", "Over Parquet", "Parquet with exact times", "From float32 over it")
	err := b.withIngester(ctx, func(in *ingester) error {
		for i, d := range b.drives {
			narrow := d.asFloat32()
			floats, floatsErr := in.store(ctx, d.name+"-float32", narrow)
			text, textErr := in.store(ctx, d.name+"-decimal", d)
			peer, peerErr := parquetSize(narrow, false)
			exact, exactErr := parquetSize(narrow, true)
			values, times, err := quantisedSize(narrow)
			if err := errors.Join(floatsErr, textErr, peerErr, exactErr, err); err != nil {
				return err
			}
			target := "none"
			if i == 0 {
				target = verdict("at least 6×", peer >= 6*floats.curves)
			}
			curves.add(d.name, count(floats.curves), count(peer), ratio(peer, floats.curves), target,
				count(values), ratio(floats.curves, values), count(values+times), ratio(floats.curves, values+times))
			samples.add(d.name, count(floats.batches), ratio(floats.batches, peer), verdict("at most 1.5×", 2*floats.batches <= 3*peer),
				count(text.batches), ratio(text.batches, peer), count(exact), ratio(floats.batches, exact))
		}
		return nil
	})
	if err != nil {
		return err
	}
	b.say("Bytes that an ingester stores of each drive, sent through the sampler. The Parquet file has time, the channels and gear as float32, with byte-stream split and zstd at its best level, and was read back. Quantising keeps each value to its tolerance, as deltas under the same zstd.")
	b.show(curves)
	b.say("A simulator gives float32 values, widened to doubles. Decimal text, as in a CSV file, parses to doubles that use every bit. Float32 seconds lose microseconds, which Tacho keeps, so the last columns give Parquet delta-coded microseconds instead.")
	b.show(samples)
	return nil
}

func (in *ingester) store(ctx context.Context, id string, d *drive) (s stored, err error) {
	if _, err := in.send(ctx, id, d, len(d.times)); err != nil {
		return s, err
	} else if err := in.checkSession(id, len(d.times)); err != nil {
		return s, err
	}
	folder := filepath.Join(in.data(), "sessions", id)
	if s.curves, err = bytesUnder(filepath.Join(folder, "curves.bin")); err == nil {
		s.batches, err = bytesUnder(filepath.Join(folder, "batches"))
	}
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
