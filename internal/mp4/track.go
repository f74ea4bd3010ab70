package mp4

// This file reads what a track's boxes say of the track as a whole.

import (
	"math"

	"github.com/tacho-telemetry/tacho"
)

// A handler says what kind of medium a track has.
const (
	videoHandler = "vide"
	soundHandler = "soun"
)

// sample is one frame of a video, or one packet of sound. Its times are in its track's ticks.
type sample struct {
	offset int64 // of its data in the file
	// decodeTime rises through a track. The sample is shown showDelay later, which may be negative.
	decodeTime int64
	showDelay  int32
	duration   uint32
	size       uint32
	// description is the number of its entry among the track's descriptions, from 1.
	description uint16
	isKey       bool
}

func (s sample) showTime() int64 { return s.decodeTime + int64(s.showDelay) }

// track is a video or a sound.
type track struct {
	id             uint32
	handler        string
	ticksPerSecond uint32
	// appearance is the end of its header box: the volume, the rotation and the size.
	appearance []byte
	// descriptions is the content of the box that has the settings of its codec.
	descriptions []byte
	edits        []edit
	hasEditList  bool
	// samples is in the order of decoding.
	samples []sample
	// endTime is the decode time at which the last sample ends.
	endTime int64
}

// edit is a stretch of a track that is shown. Without an edit list, a track is one open edit.
type edit struct {
	// start is when it begins in the movie.
	start tacho.Micros
	// from and to are show times. An open edit goes on to the track's end.
	from, to int64
}

const (
	// openEnd is the end of an open edit. No time in ticks is larger, so sums of them cannot overflow.
	openEnd = 1 << 60
	// appearanceSize is the length of a track's appearance.
	appearanceSize = 60
	// maxDescriptions bounds a track's descriptions, in bytes.
	maxDescriptions = 1 << 20
)

// findTrack returns the content of the first track with a handler, or nil.
func findTrack(movie boxes, handler string) []byte {
	for _, child := range movie {
		if child.kind != "trak" {
			continue
		}
		f := fields{data: boxes{child}.find("trak", "mdia", "hdlr")}
		f.bytes(8) // the version, the flags and a field that is not used
		if string(f.bytes(4)) == handler {
			return child.content
		}
	}
	return nil
}

// readTrack reads the first track with a handler, and those of its samples that are not in fragments.
func readTrack(movie boxes, handler string) (*track, error) {
	children, err := split(findTrack(movie, handler))
	if err != nil {
		return nil, err
	}
	tables, err := split(children.find("mdia", "minf", "stbl"))
	if err != nil {
		return nil, err
	}
	t := &track{
		handler:        handler,
		ticksPerSecond: readClock(children.find("mdia", "mdhd")).ticksPerSecond,
		descriptions:   tables.find("stsd"),
	}
	if !t.readHeader(children.find("tkhd")) || t.ticksPerSecond == 0 {
		return nil, noIndex("its track has no header or no clock")
	}
	if t.codec() == "" || len(t.descriptions) > maxDescriptions {
		return nil, noIndex("the description of its codec is missing, or over %d MiB", maxDescriptions>>20)
	}
	if err := t.readEdits(children.find("edts"), movie); err != nil {
		return nil, err
	}
	if err := t.readSamples(tables); err != nil {
		return nil, err
	}
	return t, nil
}

// readHeader reports whether the track's header box is whole.
func (t *track) readHeader(content []byte) bool {
	f := fields{data: content}
	version, _ := f.versionAndFlags()
	f.time(version) // when it was created
	f.time(version) // when it was last changed
	t.id = f.uint32()
	f.uint32()      // reserved
	f.time(version) // the duration
	t.appearance = f.bytes(appearanceSize)
	return !f.isShort
}

// codec returns the kind of the track's first description, such as avc1, or "".
func (t *track) codec() string {
	f := fields{data: t.descriptions}
	f.bytes(12) // the version, the flags, the count and the size of the first
	kind := string(f.bytes(4))
	if f.isShort {
		return ""
	}
	return kind
}

// pictureSize returns the size at which a video is shown, in pixels.
func (t *track) pictureSize() (width, height int) {
	const fractionBits = 16
	f := fields{data: t.appearance[appearanceSize-8:]}
	width = int(f.uint32() >> fractionBits)
	height = int(f.uint32() >> fractionBits)
	return width, height
}

// readEdits reads the content of the box that holds the edit list, which may be nil.
func (t *track) readEdits(content []byte, movie boxes) error {
	const emptyEdit = -1 // As a show time, this says that nothing is shown.
	children, err := split(content)
	if err != nil {
		return err
	}
	f := fields{data: children.find("elst")}
	version, _ := f.versionAndFlags()
	count := f.uint32()
	if count == 0 {
		t.edits = []edit{{to: openEnd}}
		return nil
	}
	if count > maxEdits {
		return noIndex("its edit list has over %d entries", maxEdits)
	}

	t.hasEditList = true
	movieTicksPerSecond := float64(readClock(movie.find("mvhd")).ticksPerSecond)
	isFragmented := movie.find("mvex") != nil
	start := 0.0 // in seconds
	for n := range count {
		seconds := float64(f.time(version)) / movieTicksPerSecond
		from := int64(f.time(version))
		if version == 0 {
			from = int64(int32(from))
		}
		rate := f.uint32()
		// The writer of a fragmented file does not know yet how long the last edit will be.
		isOpen := n == count-1 && (isFragmented || seconds == 0)
		switch {
		case f.isShort || movieTicksPerSecond == 0 || from < emptyEdit || from >= openEnd:
			return noIndex("its edit list is malformed")
		case start > tacho.MaxDuration.Seconds():
			return errTooLong
		case from == emptyEdit:
		case rate != one:
			return noIndex("its edit list changes the speed")
		case isOpen:
			t.edits = append(t.edits, edit{start: tacho.FromSeconds(start), from: from, to: openEnd})
		default:
			ticks := min(math.Round(seconds*float64(t.ticksPerSecond)), openEnd)
			t.edits = append(t.edits, edit{start: tacho.FromSeconds(start), from: from, to: from + int64(ticks)})
		}
		start += seconds
	}
	return nil
}

var errTooLong = noIndex("its times are not within 7 days")

// micros converts ticks. A time beyond any session's gives one that is still beyond, but cannot overflow.
func (t *track) micros(ticks int64) tacho.Micros {
	const limit = 4 * float64(tacho.MaxDuration)
	exact := float64(ticks) * float64(tacho.Second) / float64(t.ticksPerSecond)
	return tacho.Micros(math.Round(max(-limit, min(exact, limit))))
}
