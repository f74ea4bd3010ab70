package sampler

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
)

// Every spool file is the magic, a version byte and frames. A frame is a length
// in 4 bytes, a CRC-32C in 4, and that many bytes of content.
const (
	spoolMagic   = "TSPL"
	spoolVersion = 2 // version 1 is the same with no road users

	frameChecksumOffset = 4
	frameHeadSize       = 8
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// These errors are worded to follow the name of a file.
var (
	errDamaged = errors.New("is damaged")
	errNewer   = errors.New("is from a newer Tacho")
)

// fileStart returns what comes before a file's first frame.
func fileStart() []byte { return append([]byte(spoolMagic), spoolVersion) }

func appendFrame(buf, content []byte) []byte {
	buf = binary.LittleEndian.AppendUint32(buf, uint32(len(content)))
	buf = binary.LittleEndian.AppendUint32(buf, crc32.Checksum(content, castagnoli))
	return append(buf, content...)
}

// parseFrames returns the content of a file's frames, up to the first that is
// torn, and whether that was all of the file. Only a newer version is an error.
func parseFrames(file []byte) (content []byte, whole bool, err error) {
	rest, hasMagic := bytes.CutPrefix(file, []byte(spoolMagic))
	if !hasMagic || len(rest) == 0 {
		return nil, false, nil
	}
	if version := rest[0]; version > spoolVersion {
		return nil, false, fmt.Errorf("%w: it has the format %s/%d", errNewer, spoolMagic, version)
	}
	rest = rest[1:]

	for len(rest) > 0 {
		frame, intact := firstFrame(rest)
		if !intact {
			return content, false, nil
		}
		if content == nil {
			content = slices.Clip(frame) // Most files have one frame, which then needs no copy.
		} else {
			content = append(content, frame...)
		}
		rest = rest[frameHeadSize+len(frame):]
	}
	return content, true, nil
}

// firstFrame returns the content of the frame at the start of data.
func firstFrame(data []byte) (content []byte, intact bool) {
	if len(data) < frameHeadSize {
		return nil, false
	}
	size := uint64(binary.LittleEndian.Uint32(data))
	checksum := binary.LittleEndian.Uint32(data[frameChecksumOffset:])
	content = data[frameHeadSize:]
	// No frame is empty. Zeros that a crash left would pass for one, checksum and all.
	if size == 0 || size > uint64(len(content)) {
		return nil, false
	}
	content = content[:size]
	return content, crc32.Checksum(content, castagnoli) == checksum
}

// readSpoolFile returns the content of a header or a batch. Unlike a log, such a
// file is published whole, so any torn frame in it is damage.
func readSpoolFile(path string) ([]byte, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	content, whole, err := parseFrames(file)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	if !whole || len(content) == 0 {
		return nil, fmt.Errorf("%s %w", path, errDamaged)
	}
	return content, nil
}
