package logfile

// This file turns a file's bytes into text.

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A file in gzip may inflate to maxInflation times its size, or to minInflatedLimit
// bytes if that is more. Logs shrink to about a tenth.
const (
	maxInflation     = 200
	minInflatedLimit = 64 << 20
)

var errInflates = fmt.Errorf("the file inflates to over %d times its size: unpack it first, if that is right", maxInflation)

// text is a file that can be read from its start any number of times.
type text struct {
	ctx  context.Context // stops a reading
	file *io.SectionReader
	// encoding is the one that the user named, or nil.
	encoding encoding.Encoding
}

// until returns the same text, for a reading that stops when ctx ends.
func (t text) until(ctx context.Context) text {
	t.ctx = ctx
	return t
}

// encodingNamed returns nil for no name.
func encodingNamed(name string) (encoding.Encoding, error) {
	if name == "" {
		return nil, nil
	}
	named, err := htmlindex.Get(name)
	if err != nil {
		return nil, fmt.Errorf("encoding: %.40q is not a name such as utf-8, windows-1251, shift_jis or gbk", name)
	}
	return named, nil
}

// bytes starts a reading of the file, out of gzip if it is in that.
func (t text) bytes() io.Reader {
	raw := readerUntil{t.ctx, io.NewSectionReader(t.file, 0, t.file.Size())}
	var magic [2]byte
	_, _ = t.file.ReadAt(magic[:], 0) // An error comes again when the file is read.
	if !isGzip(magic[:]) {
		return raw
	}
	return &inflater{compressed: raw, room: max(minInflatedLimit, maxInflation*t.file.Size())}
}

// decoded starts a reading of the text with no byte order mark. It is UTF-8, unless
// the file is in an encoding that nobody has named.
func (t text) decoded() io.Reader {
	return transform.NewReader(t.bytes(), unicode.BOMOverride(t.decoderWithoutMark()))
}

// lines starts a reading of the text, with \n for every kind of line end.
func (t text) lines() *lineReader { return newLineReader(t.decoded()) }

// decoderWithoutMark returns the decoder for a file that has no byte order mark.
// UTF-16 shows itself by a zero byte in each of its first two characters.
func (t text) decoderWithoutMark() transform.Transformer {
	if t.encoding != nil {
		return t.encoding.NewDecoder()
	}
	var start [4]byte
	n, _ := io.ReadFull(t.bytes(), start[:]) // An error comes again when the text is read.
	switch {
	case n < len(start):
		return transform.Nop
	case start[0] != 0 && start[1] == 0 && start[3] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case start[0] == 0 && start[1] != 0 && start[2] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return transform.Nop
}

// readerUntil fails once its context has ended.
type readerUntil struct {
	ctx context.Context
	r   io.Reader
}

func (r readerUntil) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.r.Read(p)
}

// inflater reads gzip, up to a limit. After an error it gives that again.
type inflater struct {
	compressed io.Reader
	room       int64
	gzip       *gzip.Reader // is nil before the first read
	err        error
}

func (r *inflater) Read(p []byte) (n int, err error) {
	if r.err != nil {
		return 0, r.err
	}
	if r.gzip == nil {
		r.gzip, err = gzip.NewReader(r.compressed)
	}
	if err == nil {
		n, err = r.gzip.Read(p)
	}
	r.room -= int64(n)
	switch {
	case r.room < 0:
		r.err = errInflates
	case err == nil || err == io.EOF: //nolint:errorlint // A reader gives io.EOF itself.
		r.err = err
	default:
		r.err = fmt.Errorf("the file's gzip is damaged or cut short: %w", err)
	}
	return n, r.err
}
