package logfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// maxLine is the size in bytes of the longest line, and of the part of a file
// that its header is looked for in.
const maxLine = 1 << 20

var errLongLine = errors.New("is over the limit of 1 MiB (is a quote left open?)")

// newLineReader takes text that has been decoded.
func newLineReader(text io.Reader) *lineReader {
	return &lineReader{r: bufio.NewReaderSize(&newlineReader{r: text}, maxLine)}
}

// toUTF8 takes a line that is not UTF-8 for Windows-1252.
func toUTF8(line string) string {
	if utf8.ValidString(line) {
		return line
	}
	decoded, _ := charmap.Windows1252.NewDecoder().String(line) // Every byte has a meaning there.
	return decoded
}

// newlineReader turns \r\n and a lone \r into \n.
type newlineReader struct {
	r       io.Reader
	afterCR bool // the last byte read was \r, so a \n that follows is dropped
}

func (n *newlineReader) Read(p []byte) (int, error) {
	size, err := n.r.Read(p)
	if !n.afterCR && bytes.IndexByte(p[:size], '\r') < 0 {
		return size, err
	}
	out := p[:0]
	for _, c := range p[:size] {
		switch {
		case c == '\r':
			out = append(out, '\n')
		case c == '\n' && n.afterCR:
			// The \r has ended this line already.
		default:
			out = append(out, c)
		}
		n.afterCR = c == '\r'
	}
	return len(out), err
}

// lineReader reads a text line by line.
type lineReader struct {
	r            *bufio.Reader
	number       int  // the number of the last line read, counted from 1
	unterminated bool // that line had no line end, so it is the last and may be cut short
}

// peek returns up to size bytes of what is unread. They are valid until the next read.
func (l *lineReader) peek(size int) ([]byte, error) {
	start, err := l.r.Peek(size)
	if errors.Is(err, io.EOF) || errors.Is(err, bufio.ErrBufferFull) {
		return start, nil
	}
	return start, err
}

// next returns a line in UTF-8 without its line end, or io.EOF.
func (l *lineReader) next() (string, error) {
	line, err := l.r.ReadSlice('\n')
	if len(line) == 0 {
		return "", err
	}
	l.number++
	if errors.Is(err, bufio.ErrBufferFull) {
		return "", &lineError{line: l.number, err: errLongLine}
	}
	l.unterminated = errors.Is(err, io.EOF)
	if err != nil && !l.unterminated {
		return "", err
	}
	// A crash can leave zeros at the end of a file, and DOS ends one with ^Z.
	line = bytes.TrimRight(line, "\n\x00\x1a")
	return toUTF8(string(line)), nil
}

// skipRestOfLine reads past the end of a line that was too long.
func (l *lineReader) skipRestOfLine() error {
	for {
		if _, err := l.r.ReadSlice('\n'); !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}
