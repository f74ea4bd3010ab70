package sampler

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
)

// Every spool file is a magic, a version byte and frames. A frame is a length,
// a CRC-32C and that many bytes.
const (
	spoolMagic   = "TSPL"
	spoolVersion = 2 // 1 is the same with no road users
	frameHead    = 8
)

var (
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
	errSpoolFile = errors.New("is damaged")
	errNewer     = errors.New("is from a newer Tacho")
)

func fileStart() []byte { return append([]byte(spoolMagic), spoolVersion) }

func appendFrame(b, data []byte) []byte {
	return append(le.AppendUint32(le.AppendUint32(b, uint32(len(data))), crc32.Checksum(data, castagnoli)), data...)
}

// parseFrames returns the content of the frames before the first that is torn,
// and whether that is all of them.
func parseFrames(file []byte) (content []byte, whole bool, err error) {
	rest, ok := bytes.CutPrefix(file, []byte(spoolMagic))
	if !ok || len(rest) == 0 {
		return nil, false, nil
	} else if rest[0] > spoolVersion {
		return nil, false, fmt.Errorf("%w: it has the format %s/%d", errNewer, spoolMagic, rest[0])
	}
	for rest = rest[1:]; len(rest) >= frameHead; {
		size, body := uint64(le.Uint32(rest)), rest[frameHead:]
		if size == 0 || size > uint64(len(body)) || crc32.Checksum(body[:size], castagnoli) != le.Uint32(rest[4:]) {
			break
		}
		content, rest = append(content, body[:size]...), body[size:]
	}
	return content, len(rest) == 0, nil
}

// readFile returns the content of a file that was published whole.
func readFile(path string) ([]byte, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	content, whole, err := parseFrames(file)
	if err == nil && (!whole || len(content) == 0) {
		err = errSpoolFile
	}
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return content, nil
}
