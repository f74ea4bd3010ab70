package logfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLine is the longest line of input, and the most that a header may be
// looked for in.
const maxLine = 1 << 20

var errLongLine = errors.New("is over the limit of 1 MiB (is a quote left open?)")

// decodeText returns the file with no byte order mark, out of UTF-16 if it is
// in that, and with \n for every kind of line end.
func decodeText(r io.Reader) *bufio.Reader {
	raw := bufio.NewReader(r)
	start, _ := raw.Peek(4) // an error comes again when it is read
	var text io.Reader = raw
	utf16 := func(order unicode.Endianness) {
		text = transform.NewReader(raw, unicode.UTF16(order, unicode.UseBOM).NewDecoder())
	}
	switch {
	case bytes.HasPrefix(start, []byte("\xef\xbb\xbf")):
		_, _ = raw.Discard(3)
	case bytes.HasPrefix(start, []byte("\xff\xfe")), len(start) == 4 && start[0] != 0 && start[1] == 0 && start[3] == 0:
		utf16(unicode.LittleEndian)
	case bytes.HasPrefix(start, []byte("\xfe\xff")), len(start) == 4 && start[0] == 0 && start[1] != 0 && start[2] == 0:
		utf16(unicode.BigEndian)
	}
	return bufio.NewReaderSize(&newlines{r: text}, maxLine)
}

// newlines turns \r\n and a lone \r into \n.
type newlines struct {
	r       io.Reader
	afterCR bool
}

func (n *newlines) Read(p []byte) (int, error) {
	size, err := n.r.Read(p)
	if !n.afterCR && bytes.IndexByte(p[:size], '\r') < 0 {
		return size, err
	}
	out := p[:0]
	for _, c := range p[:size] {
		if c == '\r' {
			out = append(out, '\n')
		} else if c != '\n' || !n.afterCR {
			out = append(out, c)
		}
		n.afterCR = c == '\r'
	}
	return len(out), err
}

// toUTF8 takes text that is not UTF-8 for Windows-1252.
func toUTF8(s string) string {
	if !utf8.ValidString(s) {
		s, _ = charmap.Windows1252.NewDecoder().String(s) // every byte has a meaning there
	}
	return s
}

// lines reads a text line by line.
type lines struct {
	r      *bufio.Reader
	number int  // of the last line read
	open   bool // that line had no line end
}

func (l *lines) next() (string, error) {
	line, err := l.r.ReadSlice('\n')
	if len(line) == 0 {
		return "", err
	}
	l.number++
	if errors.Is(err, bufio.ErrBufferFull) {
		return "", &lineError{line: l.number, err: errLongLine}
	} else if l.open = errors.Is(err, io.EOF); err != nil && !l.open {
		return "", err
	}
	// A crash can leave zeros at the end of a file, and DOS ends one with ^Z.
	return toUTF8(string(bytes.TrimRight(line, "\n\x00\x1a"))), nil
}
