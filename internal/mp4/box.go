package mp4

// This file splits a file into boxes, and a box into fields.

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// A box starts with its size and its kind, in four bytes each. Two sizes are special.
const (
	boxHeaderSize      = 8
	largeBoxHeaderSize = 16
	sizeToTheEnd       = 0
	sizeInEightBytes   = 1
)

// header is the start of a box.
type header struct {
	kind   string
	length int64 // of the header itself
	size   int64 // of the whole box
}

// parseHeader reads the header of a box that may take up so many bytes. It reports
// whether the box is well formed and fits. The kind may be known even if it is not.
func parseHeader(data []byte, room int64) (h header, fits bool) {
	f := fields{data: data}
	h.size = int64(f.uint32())
	h.kind = string(f.bytes(4))
	h.length = boxHeaderSize
	switch h.size {
	case sizeToTheEnd:
		h.size = room
	case sizeInEightBytes:
		h.size = int64(f.uint64())
		h.length = largeBoxHeaderSize
	}
	isUnwritten := h.kind == "\x00\x00\x00\x00"
	return h, !f.isShort && !isUnwritten && h.size >= h.length && h.size <= room
}

// parsedBox is a box that is in memory.
type parsedBox struct {
	kind    string
	content []byte
}

// boxes are the children of one box.
type boxes []parsedBox

// split returns the boxes in a box's content. If one is malformed, it returns those
// before it, and an error.
func split(content []byte) (boxes, error) {
	var children boxes
	for len(content) >= boxHeaderSize { // QuickTime may end a list with four zeros.
		h, fits := parseHeader(content, int64(len(content)))
		if !fits {
			return children, noIndex("its box %q is malformed", h.kind)
		}
		if len(children) == maxChildren {
			return children, noIndex("one of its boxes holds over %d others", maxChildren)
		}
		children = append(children, parsedBox{kind: h.kind, content: content[h.length:h.size]})
		content = content[h.size:]
	}
	return children, nil
}

// find returns the content of the first box at a path, or nil if there is none.
func (b boxes) find(path ...string) []byte {
	for _, child := range b {
		if child.kind != path[0] {
			continue
		}
		if len(path) == 1 {
			return child.content
		}
		children, _ := split(child.content) // What a malformed box hides is not found.
		return children.find(path[1:]...)
	}
	return nil
}

// fields reads big-endian numbers from a box's content. Past the end it gives zeros.
type fields struct {
	data []byte
	// isShort says that more was read than there is.
	isShort bool
}

func (f *fields) bytes(n int) []byte {
	if n > len(f.data) {
		f.data = nil
		f.isShort = true
		return make([]byte, n)
	}
	taken := f.data[:n]
	f.data = f.data[n:]
	return taken
}

func (f *fields) uint32() uint32 { return binary.BigEndian.Uint32(f.bytes(4)) }
func (f *fields) uint64() uint64 { return binary.BigEndian.Uint64(f.bytes(8)) }

// versionAndFlags reads the four bytes with which most boxes start.
func (f *fields) versionAndFlags() (version byte, flags uint32) {
	both := f.uint32()
	return byte(both >> 24), both & 0xffffff
}

// time reads a date or a duration. Version 1 of a box has eight bytes for one, and version 0 has four.
func (f *fields) time(version byte) uint64 {
	if version == 1 {
		return f.uint64()
	}
	return uint64(f.uint32())
}

// holds reports whether so many entries of a size are left to read.
func (f *fields) holds(count uint32, entrySize int) bool {
	return !f.isShort && int64(count)*int64(entrySize) <= int64(len(f.data))
}

// errBrokenOff says that the file ends within a box, or goes on with what is no box.
var errBrokenOff = errors.New("the file breaks off")

// walker goes through the boxes at the top level of a file, and reads only those that are asked for.
type walker struct {
	file     io.ReaderAt
	fileSize int64
	// header is that of the current box, and start is its offset.
	header
	start int64
	// These count towards maxBoxes and maxTableBytes.
	visited   int
	bytesRead int64
}

// next moves to the next box. Its error is io.EOF after the last.
func (w *walker) next() error {
	w.start += w.size
	room := w.fileSize - w.start
	if room == 0 {
		return io.EOF
	}
	if w.visited == maxBoxes {
		return noIndex("it has over %d boxes", maxBoxes)
	}
	w.visited++
	data, err := readAt(w.file, w.start, min(room, largeBoxHeaderSize))
	if err != nil {
		return err
	}
	var fits bool
	w.header, fits = parseHeader(data, room)
	if !fits {
		return errBrokenOff
	}
	return nil
}

// content reads the current box.
func (w *walker) content() ([]byte, error) {
	size := w.size - w.length
	w.bytesRead += size
	if w.bytesRead > maxTableBytes {
		return nil, noIndex("its tables are over %d MiB", maxTableBytes>>20)
	}
	return readAt(w.file, w.start+w.length, size)
}

// readAt reads bytes that the file is known to have.
func readAt(file io.ReaderAt, offset, size int64) ([]byte, error) {
	data := make([]byte, size)
	n, err := file.ReadAt(data, offset)
	if n == len(data) {
		return data, nil
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF // The file has shrunk.
	}
	return nil, fmt.Errorf("reading an MP4 at byte %d: %w", offset, err)
}
