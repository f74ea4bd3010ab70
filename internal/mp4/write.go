package mp4

// This file writes a new head. The whole of the old file follows it, as the content of its box
// of data, so that no sample has to be copied.

import (
	"encoding/binary"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

const (
	// version1 starts a box whose times take eight bytes.
	version1 = 1 << 24
	// one is 1.0 in fixed point.
	one = 1 << 16
)

// unitMatrix neither turns nor scales a picture. Its last number is 1.0 with 30 bits of fraction.
var unitMatrix = words(one, 0, 0, 0, one, 0, 0, 0, 1<<30)

// encodeHead returns all that comes before the old file.
func encodeHead(tracks []*track, fileSize int64) []byte {
	fileType := encodeBox("ftyp", []byte("isom"), words(0), []byte("isommp41"))
	dataHeader := slices.Concat(words(sizeInEightBytes), []byte("mdat"), long(largeBoxHeaderSize+fileSize))
	// The offsets point past the head, so it is encoded once only to find its size.
	size := len(fileType) + len(encodeMovie(tracks, 0)) + len(dataHeader)
	return slices.Concat(fileType, encodeMovie(tracks, int64(size)), dataHeader)
}

// encodeMovie returns the movie box for a file that starts so far into the new one. Its tick is a microsecond.
func encodeMovie(tracks []*track, fileStart int64) []byte {
	const fullVolume = 1 << 24
	var duration tacho.Micros
	var encoded [][]byte
	for i, t := range tracks {
		editList, end := t.encodeEdits()
		duration = max(duration, end)
		encoded = append(encoded, t.encode(uint32(i+1), editList, end, fileStart))
	}
	nextTrack := uint32(len(tracks) + 1)
	movieHeader := encodeBox("mvhd", encodeClock(uint32(tacho.Second), int64(duration)),
		words(one, fullVolume, 0, 0), unitMatrix, words(0, 0, 0, 0, 0, 0, nextTrack))
	return encodeBox("moov", slices.Insert(encoded, 0, movieHeader)...)
}

// encodeClock returns the start of a movie's header box or a medium's, with no dates.
func encodeClock(ticksPerSecond uint32, ticks int64) []byte {
	return slices.Concat(words(version1), long(0), long(0), words(ticksPerSecond), long(ticks))
}

// encodeEdits returns the track's edit list, and when that ends.
func (t *track) encodeEdits() (editList []byte, end tacho.Micros) {
	var entries table
	for _, e := range t.edits {
		if e.start > end {
			entries.add(long(int64(e.start-end)), long(-1), words(one))
			end = e.start
		}
		length := t.micros(e.to - e.from)
		entries.add(long(int64(length)), long(e.from), words(one))
		end += length
	}
	return encodeBox("edts", encodeBox("elst", words(version1, entries.count), entries.data)), end
}

func (t *track) encode(id uint32, editList []byte, end tacho.Micros, fileStart int64) []byte {
	const (
		enabledAndInMovie = 3
		noLanguage        = 0x55c4 << 16 // "und", in letters of five bits
		inThisFile        = 1
	)
	mediumHeader := encodeBox("vmhd", words(1, 0, 0))
	if t.handler == soundHandler {
		mediumHeader = encodeBox("smhd", words(0, 0))
	}
	dataLocation := encodeBox("dinf", encodeBox("dref", words(0, 1), encodeBox("url ", words(inThisFile))))
	medium := encodeBox("mdia",
		encodeBox("mdhd", encodeClock(t.ticksPerSecond, t.endTime), words(noLanguage)),
		encodeBox("hdlr", words(0, 0), []byte(t.handler), words(0, 0, 0), []byte{0}),
		encodeBox("minf", mediumHeader, dataLocation, t.encodeTables(fileStart)),
	)
	trackHeader := encodeBox("tkhd",
		words(version1|enabledAndInMovie), long(0), long(0), words(id, 0), long(int64(end)), t.appearance)
	return encodeBox("trak", trackHeader, editList, medium)
}

func (t *track) encodeTables(fileStart int64) []byte {
	var sizes, keys table
	for i, s := range t.samples {
		sizes.addWords(s.size)
		if s.isKey {
			keys.addWords(uint32(i + 1))
		}
	}
	chunkShapes, chunkOffsets := t.chunkTables(fileStart)
	tables := [][]byte{
		encodeBox("stsd", t.descriptions),
		t.runTable(func(s sample) uint32 { return s.duration }).encode("stts"),
		chunkShapes.encode("stsc"),
		encodeBox("stsz", words(0, 0, sizes.count), sizes.data),
		chunkOffsets.encode("co64"),
	}
	if t.handler == videoHandler {
		showDelays := t.runTable(func(s sample) uint32 { return uint32(s.showDelay) })
		tables = append(tables, showDelays.encode("ctts"), keys.encode("stss"))
	}
	return encodeBox("stbl", tables...)
}

// runTable has an entry for each run of samples with one value.
func (t *track) runTable(valueOf func(sample) uint32) table {
	var runs table
	start := 0
	for i, s := range t.samples {
		if i+1 == len(t.samples) || valueOf(t.samples[i+1]) != valueOf(s) {
			runs.addWords(uint32(i+1-start), valueOf(s))
			start = i + 1
		}
	}
	return runs
}

// chunkTables makes a chunk of each run of samples that follow each other in the file.
func (t *track) chunkTables(fileStart int64) (shapes, offsets table) {
	type shape struct{ samples, description uint32 }
	var previous shape
	start := 0
	for i, s := range t.samples {
		if i+1 < len(t.samples) {
			next := t.samples[i+1]
			if next.offset == s.offset+int64(s.size) && next.description == s.description {
				continue
			}
		}
		offsets.add(long(fileStart + t.samples[start].offset))
		current := shape{samples: uint32(i + 1 - start), description: uint32(s.description)}
		if current != previous {
			shapes.addWords(offsets.count, current.samples, current.description)
		}
		previous = current
		start = i + 1
	}
	return shapes, offsets
}

// table is entries that are being written.
type table struct {
	count uint32
	data  []byte
}

// add appends an entry, given in parts.
func (t *table) add(parts ...[]byte) {
	t.count++
	for _, part := range parts {
		t.data = append(t.data, part...)
	}
}

func (t *table) addWords(values ...uint32) { t.add(words(values...)) }

func (t table) encode(kind string) []byte { return encodeBox(kind, words(0, t.count), t.data) }

func encodeBox(kind string, content ...[]byte) []byte {
	size := boxHeaderSize
	for _, part := range content {
		size += len(part)
	}
	return slices.Concat(slices.Insert(content, 0, words(uint32(size)), []byte(kind))...)
}

// words encodes numbers in four bytes each.
func words(values ...uint32) []byte {
	data := make([]byte, 0, 4*len(values))
	for _, v := range values {
		data = binary.BigEndian.AppendUint32(data, v)
	}
	return data
}

// long encodes a number in eight bytes.
func long(v int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(v)) }
