package mp4

// This file reads the tables in which the movie box lists a track's samples.

import "math"

var errTooManySamples = noIndex("it has over %d frames", maxSamples)

func badTable(kind string) error {
	return noIndex("its table %s is missing, or does not agree with the others", kind)
}

// readSamples joins the tables, each of which has one fact about every sample.
func (t *track) readSamples(tables boxes) error {
	if err := t.readSizes(tables.find("stsz")); err != nil {
		return err
	}
	if len(t.samples) == 0 {
		return nil
	}
	if err := t.readDurations(tables.find("stts")); err != nil {
		return err
	}
	if err := t.readShowDelays(tables.find("ctts")); err != nil {
		return err
	}
	if err := t.readKeys(tables.find("stss")); err != nil {
		return err
	}
	chunks, err := readChunkOffsets(tables)
	if err != nil {
		return err
	}
	return t.placeInChunks(tables.find("stsc"), chunks)
}

// openTable returns a table's entries and their count. It reports whether they are all there.
func openTable(content []byte, entrySize int) (entries *fields, count uint32, isWhole bool) {
	entries = &fields{data: content}
	entries.versionAndFlags()
	count = entries.uint32()
	return entries, count, entries.holds(count, entrySize)
}

func (t *track) readSizes(content []byte) error {
	f := fields{data: content}
	f.versionAndFlags()
	commonSize := f.uint32()
	count := f.uint32()
	if count > maxSamples {
		return errTooManySamples
	}
	if f.isShort || (commonSize == 0 && !f.holds(count, 4)) {
		return badTable("stsz")
	}
	t.samples = make([]sample, count)
	for i := range t.samples {
		t.samples[i].size = commonSize
		if commonSize == 0 {
			t.samples[i].size = f.uint32()
		}
	}
	return nil
}

// readRuns reads a table whose entries each give one value to a run of samples. It returns how
// many samples got one.
func (t *track) readRuns(content []byte, set func(s *sample, value uint32)) int {
	entries, count, isWhole := openTable(content, 8)
	if !isWhole {
		return 0
	}
	done := 0
	for range count {
		length := min(int64(entries.uint32()), int64(len(t.samples)-done))
		value := entries.uint32()
		for range length {
			set(&t.samples[done], value)
			done++
		}
	}
	return done
}

func (t *track) readDurations(content []byte) error {
	done := t.readRuns(content, func(s *sample, duration uint32) { s.duration = duration })
	if done < len(t.samples)-1 { // No time depends on the last duration, and some writers leave it out.
		return badTable("stts")
	}
	for i := range t.samples {
		t.samples[i].decodeTime = t.endTime
		t.endTime += int64(t.samples[i].duration)
	}
	return nil
}

// readShowDelays reads a table that only a video with reordered frames has. Writers put
// negative delays in both versions of it.
func (t *track) readShowDelays(content []byte) error {
	if _, count, isWhole := openTable(content, 8); content == nil || (isWhole && count == 0) {
		return nil
	}
	done := t.readRuns(content, func(s *sample, delay uint32) { s.showDelay = int32(delay) })
	if done < len(t.samples) {
		return badTable("ctts")
	}
	return nil
}

// readKeys reads the numbers of the keyframes. Without that table, every sample is one.
func (t *track) readKeys(content []byte) error {
	if content == nil {
		for i := range t.samples {
			t.samples[i].isKey = true
		}
		return nil
	}
	entries, count, isWhole := openTable(content, 4)
	if !isWhole {
		return badTable("stss")
	}
	for range count {
		number := int64(entries.uint32())
		if number < 1 || number > int64(len(t.samples)) {
			return badTable("stss")
		}
		t.samples[number-1].isKey = true
	}
	return nil
}

// readChunkOffsets returns where each chunk starts. A chunk is samples that follow each other in the file.
func readChunkOffsets(tables boxes) ([]int64, error) {
	kind, entrySize := "stco", 4
	if tables.find("co64") != nil {
		kind, entrySize = "co64", 8
	}
	entries, count, isWhole := openTable(tables.find(kind), entrySize)
	if !isWhole || count > maxSamples {
		return nil, badTable(kind)
	}
	offsets := make([]int64, count)
	for i := range offsets {
		if kind == "co64" {
			offsets[i] = clampOffset(entries.uint64())
		} else {
			offsets[i] = int64(entries.uint32())
		}
	}
	return offsets, nil
}

// clampOffset keeps an absurd offset beyond the end of any file, with room to add to it.
func clampOffset(offset uint64) int64 { return int64(min(offset, 1<<60)) }

// placeInChunks gives each sample its offset. An entry of the table says how many samples each
// chunk has, from one chunk on to the first of the next entry.
func (t *track) placeInChunks(content []byte, chunks []int64) error {
	entries, count, isWhole := openTable(content, 12)
	if !isWhole || entries.uint32() != 1 {
		return badTable("stsc")
	}
	unplaced := t.samples
	from := int64(0)
	for n := range count {
		perChunk := int64(entries.uint32())
		description := entries.uint32()
		to := int64(len(chunks))
		if n < count-1 {
			to = min(int64(entries.uint32())-1, to)
		}
		if to < from || description > math.MaxUint16 {
			return badTable("stsc")
		}
		for _, offset := range chunks[from:to] {
			inChunk := min(perChunk, int64(len(unplaced)))
			for i := range inChunk {
				unplaced[i].offset = offset
				unplaced[i].description = uint16(description)
				offset += int64(unplaced[i].size)
			}
			unplaced = unplaced[inChunk:]
		}
		from = to
	}
	if len(unplaced) > 0 {
		return badTable("stsc")
	}
	return nil
}
