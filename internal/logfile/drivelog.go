package logfile

// This file reads a whole drive log, which may still be growing.

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/sampler"
)

var (
	// ErrNotALog says that a file has no valid first line for a drive log.
	ErrNotALog = errors.New("it is not a drive log")
	// ErrSecondDrive says that a log goes on after its drive has ended.
	ErrSecondDrive = errors.New("the log goes on after its drive has ended: give each drive a file of its own")
)

// A log's head is its lines up to the first that has a time, which are kept in memory.
// A head that is longer than maxHeadBytes ends there. Each line counts for at least minLineBytes.
const (
	maxHeadBytes = 16 << 20
	minLineBytes = 1 << 10
)

// Log reads the lines of a drive log in order. Whatever it gives depends only on
// the lines so far, so a log that is read again gives the same drive.
type Log struct {
	// Session is the drive's header. Its StartedAt is zero if the log does not say.
	// Until ReadHead has succeeded, it lacks that and may lack its Drive.
	Session tacho.Session
	// Ended says that the drive's end has been read.
	Ended bool

	// OnLine, if set, is called before each line is recorded, with its session time.
	OnLine func(t tacho.Micros, line *Line)
	// OnLoss, if set, is told of each line that cannot be read.
	OnLoss func(error)

	name    string
	lines   *lineReader
	parser  LineParser
	dialect Dialect
	header  *tacho.Session // as the first line has it; nil until that is read
	head    []readLine     // the lines that ReadHead has read and Play has not
	cutLine int            // the number of a last line that was cut short, or 0

	hasOrigin bool
	origin    tacho.Micros // the session's time zero, on the writer's clock
	latest    tacho.Micros // the session time of the trainee's latest line
}

// readLine is a line, or else the reason why it cannot be read.
type readLine struct {
	number int
	text   string
	line   *Line
	err    error
}

// NewLog returns a reader of a log whose file has a name, without its extension.
// To follow a log that grows, content waits for more instead of returning io.EOF.
func NewLog(content io.Reader, name string) *Log {
	return &Log{name: name, lines: newLineReader(transform.NewReader(content, unicode.BOMOverride(transform.Nop)))}
}

// Channels returns the declarations that the drive's sampler needs.
func (l *Log) Channels() []tacho.Channel { return l.dialect.Channels() }

// ReadHead reads as far as is needed to know the session's header.
func (l *Log) ReadHead() error {
	digest := sha256.New()
	for size := 0; size < maxHeadBytes; {
		read, err := l.next()
		if errors.Is(err, io.EOF) && l.header != nil {
			break
		}
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("%w: it has no whole line", ErrNotALog)
		}
		if err != nil {
			return err
		}
		if l.header == nil {
			if err := l.readHeader(read); err != nil {
				return fmt.Errorf("%w: line %d: %w", ErrNotALog, read.number, err)
			}
		}
		l.head = append(l.head, read)
		size += max(len(read.text), minLineBytes)
		digest.Write([]byte(read.text))
		if read.err == nil && (read.line.Timed || read.line.End) {
			l.setStart(read.line)
			break
		}
	}
	l.Session.Drive = cmp.Or(l.Session.Drive, hex.EncodeToString(digest.Sum(nil)[:hashSize]))
	return nil
}

// readHeader takes the first line.
func (l *Log) readHeader(first readLine) error {
	if strings.TrimSpace(first.text) == "{" {
		return errors.New("each JSON object must be on one line, with no line breaks in it")
	}
	if first.err != nil {
		return first.err
	}
	if first.line.Session == nil {
		return errors.New(`the first line must have "session"`)
	}
	dialect, err := l.dialect.With(first.line)
	if err != nil {
		return err
	}
	session := *first.line.Session
	session.ID = cmp.Or(session.ID, idFromName(l.name))
	if err := CheckHeader(session); err != nil {
		return err
	}
	l.header = first.line.Session
	l.dialect = dialect
	l.Session = session
	l.latest = l.start()
	return nil
}

// CheckHeader reports whether a drive could start with a header, once the sampler
// has filled in what it lacks.
func CheckHeader(s tacho.Session) error {
	s.ID = cmp.Or(s.ID, "an-id-that-the-sampler-makes-up")
	s.Drive = cmp.Or(s.Drive, "a")
	if s.StartedAt.IsZero() {
		s.StartedAt = time.Now()
	}
	if err := s.Validate(); err != nil {
		return fmt.Errorf("session.%w", err)
	}
	return nil
}

// start returns the session time of the log's first time.
func (l *Log) start() tacho.Micros {
	if l.Session.Fork == nil {
		return 0
	}
	return l.Session.Fork.T
}

// setStart takes the session's start from the first line that has a time, unless the header gave it.
func (l *Log) setStart(first *Line) {
	at := first.Timestamp
	if at.IsZero() && first.T >= earliestUnixTime {
		at = time.UnixMicro(int64(first.T)).UTC()
	}
	if l.Session.StartedAt.IsZero() && !at.IsZero() {
		l.Session.StartedAt = at.Add(-l.start().Duration())
	}
}

// next returns the next line that says anything. Its error is the content's.
func (l *Log) next() (readLine, error) {
	for {
		text, err := l.lines.next()
		number := l.lines.number
		if errors.Is(err, errLongLine) {
			if err := l.lines.skipRestOfLine(); err != nil {
				return readLine{}, err
			}
			return readLine{number: number, err: errors.New("it is over the limit of 1 MiB")}, nil
		}
		if err != nil {
			return readLine{}, err
		}
		trimmed := bytes.TrimSpace([]byte(text))
		if len(trimmed) == 0 {
			continue
		}

		line, err := l.parser.Parse(trimmed)
		if err != nil && l.lines.unterminated {
			l.cutLine = number
			return readLine{}, io.EOF
		}
		if err == nil && line.IsHeartbeat() {
			continue
		}
		return readLine{number: number, text: text, line: line, err: err}, nil
	}
}

// Play records the lines up to the drive's end, and ends the drive. If the content
// ends or fails before that, it returns the content's error and leaves the drive open.
// With no recorder, it only reads.
func (l *Log) Play(r *Recorder) error {
	for first := true; !l.Ended; first = false {
		read, err := l.nextToPlay()
		if err != nil {
			return err
		}
		if read.err == nil && !first && l.beginsAnotherDrive(read.line) {
			return &lineError{line: read.number, err: ErrSecondDrive}
		}
		err = read.err
		if err == nil {
			err = l.record(r, read.line)
		}
		if errors.Is(err, sampler.ErrEnded) {
			return err
		}
		if err != nil {
			l.lose(r, &lineError{line: read.number, err: err})
		}

		l.Ended = read.err == nil && read.line.End
		if l.Ended && r != nil {
			r.End(read.line.Interrupted)
		}
	}
	return nil
}

func (l *Log) nextToPlay() (readLine, error) {
	if len(l.head) == 0 {
		return l.next()
	}
	read := l.head[0]
	l.head = l.head[1:]
	return read, nil
}

// beginsAnotherDrive reports whether a later line is a header, as it is if a simulator
// appends to the log of a drive that crashed. A line with a time or the end may
// repeat the header, as datagrams do.
func (l *Log) beginsAnotherDrive(line *Line) bool {
	if line.Session == nil {
		return false
	}
	isRepeat := line.Session.ID == l.header.ID && line.Session.Drive == l.header.Drive
	return !isRepeat || (!line.Timed && !line.End && line.Counter == nil)
}

// record keeps as much of a line as it can, and returns one reason if any part was wrong.
func (l *Log) record(r *Recorder, line *Line) error {
	convertErr := l.dialect.Convert(line)
	t, err := l.timeOf(line)
	if err != nil {
		return cmp.Or(convertErr, err)
	}
	if l.OnLine != nil {
		l.OnLine(t, line)
	}
	if r == nil {
		return convertErr
	}
	return cmp.Or(convertErr, r.Record(t, &line.Entry))
}

// timeOf returns a line's session time, and moves the trainee's clock on.
func (l *Log) timeOf(line *Line) (tacho.Micros, error) {
	if !line.Timed {
		if line.HasSample() && !l.hasOrigin {
			return 0, errors.New(`it has no "time"`)
		}
		return l.latest, nil
	}
	if !l.hasOrigin {
		l.hasOrigin = true
		l.origin = line.T - l.start()
	}
	t := line.T - l.origin
	if t < l.start() {
		return 0, errors.New("its time is before the log's first")
	}
	if t > tacho.MaxDuration {
		return 0, errors.New("its time is more than 7 days after the log's first")
	}
	if line.RoadUser == "" {
		l.latest = max(l.latest, t)
	}
	return t, nil
}

func (l *Log) lose(r *Recorder, reason error) {
	if l.OnLoss != nil {
		l.OnLoss(reason)
	}
	if r != nil {
		r.Lose(l.latest, 1, "line", reason.Error())
	}
}

// CheckRest reads what follows the drive's end, and returns ErrSecondDrive if that
// is more than the same end again.
func (l *Log) CheckRest() error {
	for {
		read, err := l.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if read.err != nil || !read.line.End {
			return &lineError{line: read.number, err: ErrSecondDrive}
		}
	}
}

// EndsDrive reports whether the last whole line of some text, which may start in
// the middle of a line, is the end of a drive.
func EndsDrive(tail []byte) bool {
	whole := bytes.TrimSpace(tail[:bytes.LastIndexByte(tail, '\n')+1])
	last := whole[bytes.LastIndexByte(whole, '\n')+1:]
	line, err := new(LineParser).Parse(last)
	return err == nil && line.End
}
