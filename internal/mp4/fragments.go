package mp4

// This file reads the samples of a fragmented file. Each fragment has a head with a part for each
// track, and each part has runs of samples.

import (
	"errors"
	"io"
	"math"
	"math/bits"
)

// These flags of a part's header say which fields it has.
const (
	hasBaseOffset      = 0x01
	hasDescription     = 0x02
	hasDefaultDuration = 0x08
	hasDefaultSize     = 0x10
	hasDefaultFlags    = 0x20
	baseIsFragment     = 0x020000
)

// These flags of a run say which fields it has. The last four are for each of its samples.
const (
	hasDataOffset = 0x001
	hasFirstFlags = 0x004
	hasDurations  = 0x100
	hasSizes      = 0x200
	hasFlags      = 0x400
	hasShowDelays = 0x800
)

// A sample with either of these flags is no keyframe.
const (
	sampleIsNotSync       = 0x00010000
	sampleDependsOnOthers = 0x01000000
)

// defaults are for the samples whose run does not say otherwise.
type defaults struct {
	description, duration, size, flags uint32
}

// fragmentReader adds the samples of fragments to a movie's tracks.
type fragmentReader struct {
	movie    *parsedMovie
	defaults map[uint32]defaults // by the id of their track
	// start is the offset of the current fragment, and dataEnd is where the data of its last run ends.
	start, dataEnd int64
}

// readFragments reads all that follows the movie box. A fragment that is malformed ends the
// movie, as the end of the file would.
func (m *parsedMovie) readFragments(w *walker, extends []byte) error {
	r := fragmentReader{movie: m, defaults: readDefaults(extends)}
	for {
		err := w.next()
		if err == nil && w.kind == "moof" {
			err = r.readFragment(w)
		}
		isBrokenOff := errors.Is(err, errBrokenOff)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !isBrokenOff:
			return err
		case w.kind == "mfra": // This list of the fragments comes after the last of them.
			return nil
		case isBrokenOff, w.kind == "moov": // With another movie box, a second recording follows.
			m.isCutShort = true
			return nil
		}
	}
}

func readDefaults(extends []byte) map[uint32]defaults {
	byTrack := map[uint32]defaults{}
	children, _ := split(extends) // A part whose track has no defaults is noticed later.
	for _, child := range children {
		f := fields{data: child.content}
		f.versionAndFlags()
		id := f.uint32()
		d := defaults{description: f.uint32(), duration: f.uint32(), size: f.uint32(), flags: f.uint32()}
		if child.kind == "trex" && !f.isShort {
			byTrack[id] = d
		}
	}
	return byTrack
}

func (r *fragmentReader) readFragment(w *walker) error {
	content, err := w.content()
	if err != nil {
		return err
	}
	children, err := split(content)
	if err != nil {
		return errBrokenOff
	}
	r.start = w.start
	r.dataEnd = w.start
	for _, child := range children {
		if child.kind != "traf" {
			continue
		}
		if err := r.readPart(child.content); err != nil {
			return err
		}
	}
	return nil
}

// part is what a fragment has of one track.
type part struct {
	defaults
	// track is nil for a track that is not kept.
	track *track
	// base is the offset from which its runs count theirs.
	base int64
}

func (r *fragmentReader) readPart(content []byte) error {
	children, err := split(content)
	if err != nil {
		return errBrokenOff
	}
	p, err := r.readPartHeader(children.find("tfhd"))
	if err != nil {
		return err
	}
	if stated := children.find("tfdt"); stated != nil && p.track != nil {
		f := fields{data: stated}
		version, _ := f.versionAndFlags()
		start := f.time(version)
		if f.isShort || start >= openEnd {
			return errBrokenOff
		}
		p.track.endTime = int64(start)
	}
	r.dataEnd = p.base
	for _, child := range children {
		if child.kind != "trun" {
			continue
		}
		if err := r.readRun(p, child.content); err != nil {
			return err
		}
	}
	return nil
}

func (r *fragmentReader) readPartHeader(content []byte) (part, error) {
	f := fields{data: content}
	_, flags := f.versionAndFlags()
	id := f.uint32()
	d, isDeclared := r.defaults[id]
	p := part{defaults: d, track: r.movie.trackWith(id), base: r.dataEnd}
	if flags&hasBaseOffset != 0 {
		p.base = clampOffset(f.uint64())
	} else if flags&baseIsFragment != 0 {
		p.base = r.start
	}
	p.description = f.optional(flags&hasDescription, p.description)
	p.duration = f.optional(flags&hasDefaultDuration, p.duration)
	p.size = f.optional(flags&hasDefaultSize, p.size)
	p.flags = f.optional(flags&hasDefaultFlags, p.flags)
	if f.isShort || !isDeclared || p.description > math.MaxUint16 {
		return part{}, errBrokenOff
	}
	return p, nil
}

// optional reads a field that is there only if its flag is set.
func (f *fields) optional(flag, otherwise uint32) uint32 {
	if flag == 0 {
		return otherwise
	}
	return f.uint32()
}

func (r *fragmentReader) readRun(p part, content []byte) error {
	f := fields{data: content}
	_, flags := f.versionAndFlags()
	count := f.uint32()
	if flags&hasDataOffset != 0 {
		r.dataEnd = p.base + int64(int32(f.uint32()))
	}
	sampleFlags := f.optional(flags&hasFirstFlags, p.flags)
	fieldsPerSample := bits.OnesCount32(flags & (hasDurations | hasSizes | hasFlags | hasShowDelays))
	if !f.holds(count, 4*fieldsPerSample) || r.dataEnd < 0 {
		return errBrokenOff
	}

	if p.track != nil && int64(len(p.track.samples))+int64(count) > maxSamples {
		if p.track == r.movie.video {
			return errTooManySamples
		}
		r.movie.sound = nil
	}
	isKept := p.track != nil && r.movie.trackWith(p.track.id) != nil
	if !isKept && flags&hasSizes == 0 { // Only where its data ends matters, and that takes no loop.
		r.dataEnd = clampOffset(uint64(r.dataEnd) + uint64(clampOffset(uint64(count)*uint64(p.size))))
		return nil
	}
	for range count {
		s := sample{offset: r.dataEnd, description: uint16(p.description)}
		s.duration = f.optional(flags&hasDurations, p.duration)
		s.size = f.optional(flags&hasSizes, p.size)
		s.isKey = f.optional(flags&hasFlags, sampleFlags)&(sampleIsNotSync|sampleDependsOnOthers) == 0
		s.showDelay = int32(f.optional(flags&hasShowDelays, 0))
		sampleFlags = p.flags
		r.dataEnd += int64(s.size)
		if isKept {
			s.decodeTime = p.track.endTime
			p.track.endTime += int64(s.duration)
			p.track.samples = append(p.track.samples, s)
		}
	}
	return nil
}
