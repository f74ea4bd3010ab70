package ingest

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/tacho-telemetry/tacho/replay"
)

// An MP4 is stored and played as it is. Of its boxes (ISO/IEC 14496-12), only
// enough is read to know that it has a video track, and that track's length.

func isMP4(file io.ReaderAt) bool {
	kind := make([]byte, 4)
	_, _ = file.ReadAt(kind, 4) // a short file is no MP4
	return string(kind) == "ftyp"
}

// boxes returns the children of one kind.
func boxes(parent *io.SectionReader, kind string) (found []*io.SectionReader) {
	head := make([]byte, 16)
	for at := int64(0); len(found) < 100; {
		n, _ := parent.ReadAt(head, at)
		size, body := int64(binary.BigEndian.Uint32(head)), int64(8)
		switch size {
		case 0:
			size = parent.Size() - at
		case 1:
			size, body = int64(binary.BigEndian.Uint64(head[8:])), 16
		}
		if int64(n) < body || size < body || size > parent.Size()-at {
			break
		}
		if string(head[4:8]) == kind {
			found = append(found, io.NewSectionReader(parent, at+body, size-body))
		}
		at += size
	}
	return found
}

// boxStart returns the first bytes of the box at a path, or zeros.
func boxStart(box *io.SectionReader, path ...string) []byte {
	start := make([]byte, 32)
	for _, kind := range path {
		children := boxes(box, kind)
		if len(children) == 0 {
			return start
		}
		box = children[0]
	}
	_, _ = box.ReadAt(start, 0) // a short box leaves zeros
	return start
}

// probeMP4 returns the video track's length in seconds and its mean frame rate.
// Both are 0 for a fragmented file, whose header does not have them.
func probeMP4(file *io.SectionReader) (seconds, rate float64, err error) {
	be := binary.BigEndian
	movies := boxes(file, "moov")
	if len(movies) == 0 {
		return 0, 0, fmt.Errorf("%w: it is an MP4 that was never finished", replay.ErrNotVideo)
	}
	for _, track := range boxes(movies[0], "trak") {
		if string(boxStart(track, "mdia", "hdlr")[8:12]) != "vide" {
			continue
		}
		header := boxStart(track, "mdia", "mdhd")
		scale, ticks := be.Uint32(header[12:]), uint64(be.Uint32(header[16:]))
		if header[0] == 1 {
			scale, ticks = be.Uint32(header[20:]), be.Uint64(header[24:])
		}
		frames := be.Uint32(boxStart(track, "mdia", "minf", "stbl", "stsz")[8:])
		if scale == 0 || ticks == 0 || frames == 0 || len(boxes(movies[0], "mvex")) > 0 {
			return 0, 0, nil
		}
		return float64(ticks) / float64(scale), float64(frames) * float64(scale) / float64(ticks), nil
	}
	return 0, 0, fmt.Errorf("%w: it has no video track", replay.ErrNotVideo)
}
