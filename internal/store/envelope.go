package store

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"strconv"
	"strings"
)

// This file is what every stored file has: a format version and a checksum.

var (
	// ErrDamaged marks a file whose content is wrong.
	ErrDamaged = errors.New("is damaged")
	// ErrNewer marks a file that a later release wrote. It is never replaced.
	ErrNewer = errors.New("is from a newer Tacho")
	// ErrUnreachable marks a request to a bucket that failed. It says nothing of
	// the file, so nothing may be concluded from it.
	ErrUnreachable = errors.New("the request to the bucket failed")
)

// FileError is a fault in one stored file.
type FileError struct {
	// Path is within the store.
	Path string
	Err  error
}

func (e *FileError) Unwrap() error { return e.Err }

func (e *FileError) Error() string {
	if errors.Is(e.Err, fs.ErrNotExist) {
		return e.Path + " is missing"
	}
	return e.Path + " " + e.Err.Error()
}

// Lost reports whether err says that a file is damaged or missing, as opposed
// to newer or out of reach for the moment.
func Lost(err error) bool { return errors.Is(err, ErrDamaged) || errors.Is(err, fs.ErrNotExist) }

func damaged(path string, why any) error {
	return &FileError{path, fmt.Errorf("%w: %v", ErrDamaged, why)}
}

func newer(path, has, reads string) error {
	return &FileError{path, fmt.Errorf("%w: it has the format %s, and this one reads %s", ErrNewer, has, reads)}
}

const badChecksum = "it does not match its checksum"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) string { return fmt.Sprintf("%08x", crc32.Checksum(data, castagnoli)) }

func (s *Store) read(rel string) ([]byte, error) {
	data, err := s.files.read(rel, whole)
	if err != nil {
		return nil, &FileError{rel, fmt.Errorf("cannot be read: %w", err)}
	}
	return data, nil
}

// binaryFormat is a file of magic, version byte, body and CRC-32C.
type binaryFormat struct {
	magic   string
	version byte
}

func (f binaryFormat) start() []byte { return append([]byte(f.magic), f.version) }

func finish(b []byte) []byte {
	return binary.LittleEndian.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

// open returns the body. The version comes before the checksum, which a newer
// format may keep elsewhere.
func (f binaryFormat) open(rel string, data []byte) ([]byte, error) {
	start, end := len(f.magic)+1, len(data)-4
	switch {
	case end < start || !bytes.HasPrefix(data, []byte(f.magic)):
		return nil, damaged(rel, "it does not start with "+f.magic)
	case data[start-1] > f.version:
		return nil, newer(rel, fmt.Sprintf("%s/%d", f.magic, data[start-1]), fmt.Sprintf("%s/%d", f.magic, f.version))
	case crc32.Checksum(data[:end], castagnoli) != binary.LittleEndian.Uint32(data[end:]):
		return nil, damaged(rel, badChecksum)
	}
	return data[start:end], nil
}

// encodeJSON writes v, which must have a "format" member, for people to read.
func encodeJSON(v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	err := enc.Encode(v)
	return buf.Bytes(), err
}

func decodeJSON(rel, format string, data []byte, v any) error {
	if err := checkFormat(rel, format, data); err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return damaged(rel, err)
	}
	return nil
}

func checkFormat(rel, format string, data []byte) error {
	if bytes.HasPrefix(data, []byte("{\n  \"format\": \""+format+`",`)) {
		return nil // as it was written, so it need not be parsed twice
	}
	var has struct{ Format string }
	if err := json.Unmarshal(data, &has); err != nil {
		return damaged(rel, err)
	} else if has.Format == format {
		return nil
	}
	kind, reads, _ := strings.Cut(format, "/")
	ours, _ := strconv.Atoi(reads)
	if version, _ := strconv.Atoi(strings.TrimPrefix(has.Format, kind+"/")); version > ours {
		return newer(rel, has.Format, format)
	} else if version > 0 {
		return nil // each version so far only adds to the one before
	}
	return damaged(rel, fmt.Sprintf("its format is %.40q, not %s", has.Format, format))
}

// A JSON file that stands alone ends in a member that sums the bytes before it.
func sumMember(before []byte) string { return ",\n  \"crc32c\": \"" + checksum(before) + "\"\n}\n" }

func (s *Store) saveJSON(rel string, v any, mode Mode) error {
	data, err := encodeJSON(v)
	if err != nil {
		return err
	}
	data = bytes.TrimSuffix(data, []byte("\n}\n"))
	return s.saveNow(rel, append(data, sumMember(data)...), mode)
}

func (s *Store) readJSON(rel, format string, v any) error {
	data, err := s.read(rel)
	if err != nil {
		return err
	}
	end := max(len(data)-len(sumMember(nil)), 0)
	if err := decodeJSON(rel, format, data, v); err != nil {
		return err
	} else if string(data[end:]) != sumMember(data[:end]) {
		return damaged(rel, badChecksum)
	}
	return nil
}
