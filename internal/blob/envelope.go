package blob

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
)

// Every stored file has a format version and a checksum. This file adds and
// checks them, for binary files and for JSON.

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// BinaryFormat is a kind of file that holds a magic, a version byte, a body, and
// the CRC-32C of all that.
type BinaryFormat struct {
	Magic   string
	Version byte
}

// Header returns the bytes that a file starts with.
func (f BinaryFormat) Header() []byte {
	return append([]byte(f.Magic), f.Version)
}

// Wrap returns the file whose body is the parts, one after another.
func (f BinaryFormat) Wrap(parts ...[]byte) []byte {
	header := f.Header()
	size := len(header) + crc32.Size
	for _, part := range parts {
		size += len(part)
	}
	data := append(make([]byte, 0, size), header...)
	for _, part := range parts {
		data = append(data, part...)
	}
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

// Unwrap returns the body of the file at rel. It checks the version before the
// checksum, which a newer format may keep elsewhere.
func (f BinaryFormat) Unwrap(rel string, data []byte) ([]byte, error) {
	bodyStart := len(f.Magic) + 1
	bodyEnd := len(data) - crc32.Size
	if bodyEnd < bodyStart || !bytes.HasPrefix(data, []byte(f.Magic)) {
		return nil, Damaged(rel, "it does not start with %s", f.Magic)
	}
	version := data[len(f.Magic)]
	if version > f.Version {
		return nil, Newer(rel, f.name(version), f.name(f.Version))
	}
	if crc32.Checksum(data[:bodyEnd], castagnoli) != binary.LittleEndian.Uint32(data[bodyEnd:]) {
		return nil, badChecksum(rel)
	}
	return data[bodyStart:bodyEnd], nil
}

// IsCurrent reports whether a file's first bytes show that it is not from a newer release.
func (f BinaryFormat) IsCurrent(start []byte) bool {
	version, isOurs := bytes.CutPrefix(start, []byte(f.Magic))
	return isOurs && len(version) > 0 && version[0] <= f.Version
}

// Checksum returns the checksum that a binary file ends with.
func Checksum(file []byte) uint32 {
	return binary.LittleEndian.Uint32(file[len(file)-crc32.Size:])
}

func (f BinaryFormat) name(version byte) string {
	return fmt.Sprintf("%s/%d", f.Magic, version)
}

// EncodeJSON lays v out for people to read. v must have a member "format", such
// as "tacho.session/1". The caller keeps a checksum of the result elsewhere.
func EncodeJSON(v any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	return buffer.Bytes(), nil
}

// DecodeJSON reads the file at rel into v, if it has the format or an earlier
// version of it.
func DecodeJSON(rel, format string, data []byte, v any) error {
	if err := checkFormat(rel, format, data); err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return Damaged(rel, "%v", err)
	}
	return nil
}

// IsCurrentJSON reports whether a file starts as this release writes one of a format.
func IsCurrentJSON(start []byte, format string) bool {
	return bytes.HasPrefix(start, []byte("{\n  \"format\": \""+format+`",`))
}

func checkFormat(rel, format string, data []byte) error {
	// A file that starts as this release writes it need not be parsed twice.
	if IsCurrentJSON(data, format) {
		return nil
	}
	var file struct{ Format string }
	if err := json.Unmarshal(data, &file); err != nil {
		return Damaged(rel, "%v", err)
	}
	kind, _, _ := strings.Cut(format, "/")
	version := formatVersion(file.Format, kind)
	if version > formatVersion(format, kind) {
		return Newer(rel, file.Format, format)
	}
	if version <= 0 {
		return Damaged(rel, "its format is %.40q, not %s", file.Format, format)
	}
	// Each version so far only adds to the one before, so an older file is read as it is.
	return nil
}

// formatVersion returns the N of "kind/N", or 0 if the format is of another kind.
func formatVersion(format, kind string) int {
	version, _ := strconv.Atoi(strings.TrimPrefix(format, kind+"/"))
	return version
}

// objectEnd is how EncodeJSON ends an object.
const objectEnd = "\n}\n"

// checksumMember returns the end of a JSON file that carries its own checksum:
// a last member that sums all the bytes before it.
func checksumMember(before []byte) string {
	return fmt.Sprintf(",\n  \"crc32c\": \"%08x\"%s", crc32.Checksum(before, castagnoli), objectEnd)
}

// SaveJSON writes v as a file that carries its own checksum, and waits until it
// is durable. v must have a member "format".
func (s *Store) SaveJSON(rel string, v any, mode Mode) error {
	data, err := EncodeJSON(v)
	if err != nil {
		return fmt.Errorf("encoding %s: %w", rel, err)
	}
	data = bytes.TrimSuffix(data, []byte(objectEnd))
	data = append(data, checksumMember(data)...)
	return s.SaveAndWait(rel, data, mode)
}

// ReadJSON reads what SaveJSON wrote into v.
func (s *Store) ReadJSON(rel, format string, v any) error {
	data, err := s.Read(rel)
	if err != nil {
		return err
	}
	// The format comes before the checksum, which a newer format may keep elsewhere.
	if err := DecodeJSON(rel, format, data, v); err != nil {
		return err
	}
	contentEnd := max(len(data)-len(checksumMember(nil)), 0)
	if string(data[contentEnd:]) != checksumMember(data[:contentEnd]) {
		return badChecksum(rel)
	}
	return nil
}
