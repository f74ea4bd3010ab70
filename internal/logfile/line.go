package logfile

// This file takes apart one line of a drive log, which is also what a datagram
// holds. docs/drive-log.md describes the format.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tacho-telemetry/tacho"
)

// Line is one line of a drive log. [LineParser.Parse] fills in all but its values,
// states and ignored names, which depend on a [Dialect].
type Line struct {
	Entry
	// Session is the drive's header, or nil.
	Session *tacho.Session
	// T is the time on the writer's clock. Timed says whether the line has one.
	T     tacho.Micros
	Timed bool
	// Timestamp is the time of day at T, or the zero time.
	Timestamp time.Time
	// Counter is the sender's count of its datagrams, or nil.
	Counter *int64
	// End says that the drive is over, and Interrupted that it was given up.
	End         bool
	Interrupted bool

	frame string // is "" if the line names none
	// channels and states are the lists that declare those, or nil.
	channels jsontext.Value
	states   jsontext.Value
	cells    []cell // the members that may be channels or states
	members  int    // how many members the object has
}

// cell is a member's value as text. A null is "".
type cell struct{ name, text string }

// IsHeartbeat reports whether the line only says that its writer is alive.
func (l *Line) IsHeartbeat() bool { return l.members == 0 }

// LineParser parses lines. The zero value is ready, and is for one goroutine.
type LineParser struct {
	source  bytes.Buffer
	decoder jsontext.Decoder
}

var errNotObject = errors.New("it is not one JSON object")

// Parse takes a line apart. An error names the member that is wrong.
func (p *LineParser) Parse(text []byte) (*Line, error) {
	p.source.Reset()
	p.source.Write(nullForNaN(text))
	p.decoder.Reset(&p.source, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if p.decoder.PeekKind() != '{' {
		return nil, errNotObject
	}

	const usualCells = 16
	line := &Line{cells: make([]cell, 0, usualCells)}
	err := p.eachMember(func(name string) error {
		line.members++
		return p.readMember(line, name)
	})
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, fmt.Errorf("it is not JSON from column %d on", syntax.ByteOffset+1)
	}
	if err != nil {
		return nil, err
	}
	if _, err := p.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errNotObject
	}
	return line, nil
}

// eachMember reads an object. It calls read with each name, to read that member's value.
func (p *LineParser) eachMember(read func(name string) error) error {
	if _, err := p.decoder.ReadToken(); err != nil {
		return err
	}
	for {
		name, err := p.decoder.ReadToken()
		if err != nil || name.Kind() == '}' {
			return err
		}
		if err := read(name.String()); err != nil {
			return err
		}
	}
}

func (p *LineParser) readMember(line *Line, name string) error {
	var err error
	kind := p.decoder.PeekKind()
	switch key := strings.ToLower(name); {
	case name == timeName && kind != '{':
		err = p.readTime(line)
	case name == markName:
		err = p.readMarks(line)
	case name == roadUserName:
		err = p.readRoadUser(line)
	case key == "session":
		err = p.readSession(line)
	case key == "frame":
		err = p.decode(&line.frame, "text")
	case key == "tags":
		err = p.decode(&line.Tags, "a list of texts")
	case key == "n":
		err = p.decode(&line.Counter, "a whole number")
	case key == "end":
		err = p.decode(&line.End, "true or false")

	// A sender may use the next names for data of its own, so another kind of value is no error.
	case name == "timestamp" && kind == '0':
		err = p.readTimestamp(line)
	case name == "interrupted" && (kind == 't' || kind == 'f'):
		err = p.decode(&line.Interrupted, "true or false")
	case name == "channels" && kind == '[':
		line.channels, err = p.copyValue()
	case name == "states" && kind == '[':
		line.states, err = p.copyValue()
	default:
		err = p.readCells(line, name)
	}
	if err != nil {
		return fmt.Errorf("%.40s: %w", name, err)
	}
	return nil
}

// decode reads the next value into target. wanted says what it must be.
func (p *LineParser) decode(target any, wanted string) error {
	value, err := p.decoder.ReadValue()
	if err != nil {
		return err
	}
	return decodeValue(value, target, wanted)
}

func decodeValue(value []byte, target any, wanted string) error {
	err := json.Unmarshal(value, target)
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !ok:
		return err
	case mismatch.Field != "":
		return fmt.Errorf("%s: cannot be a JSON %s", mismatch.Field, mismatch.Value)
	}
	return fmt.Errorf("must be %s", wanted)
}

func (p *LineParser) copyValue() (jsontext.Value, error) {
	value, err := p.decoder.ReadValue()
	return value.Clone(), err
}

// readText returns the next value as a cell's text. A number stays as it is spelled.
func (p *LineParser) readText() (string, error) {
	switch p.decoder.PeekKind() {
	case '"':
		token, err := p.decoder.ReadToken()
		if err != nil {
			return "", err
		}
		return strings.TrimSpace(token.String()), nil
	case 'n':
		return "", p.decoder.SkipValue()
	}
	value, err := p.decoder.ReadValue()
	return string(value), err
}

// readCells adds a member to the line's cells. The member b of the member a has the name a_b.
func (p *LineParser) readCells(line *Line, name string) error {
	if p.decoder.PeekKind() == '{' && len(name) <= maxNameLength {
		return p.eachMember(func(inner string) error { return p.readCells(line, name+"_"+inner) })
	}
	text, err := p.readText()
	line.cells = append(line.cells, cell{name: name, text: text})
	return err
}

// maxNameLength is the length of the longest name of a channel or a state.
const maxNameLength = 64

func (p *LineParser) readTime(line *Line) error {
	text, err := p.readText()
	if err != nil || text == "" {
		return err
	}
	seconds, err := parseJSONNumber(text)
	if err != nil {
		return err
	}
	micros := seconds * float64(tacho.Second)
	if math.IsNaN(micros) || math.Abs(micros) >= maxMicros {
		return fmt.Errorf("%.40q is not a time in s", text)
	}
	line.T = tacho.Micros(math.Round(micros))
	line.Timed = true
	return nil
}

// readTimestamp leaves a number that cannot be Unix seconds among the cells, so that it is reported as ignored.
func (p *LineParser) readTimestamp(line *Line) error {
	text, err := p.readText()
	if err != nil {
		return err
	}
	seconds, err := parseJSONNumber(text)
	micros := seconds * float64(tacho.Second)
	if err == nil && micros >= float64(earliestUnixTime) && micros < maxMicros {
		line.Timestamp = time.UnixMicro(int64(math.Round(micros))).UTC()
	} else {
		line.cells = append(line.cells, cell{name: "timestamp", text: text})
	}
	return nil
}

// parseJSONNumber returns a cell's number, or NaN for a missing value.
func parseJSONNumber(text string) (float64, error) {
	v, mark, err := parseNumber(text)
	if err == nil && mark == ',' {
		return 0, fmt.Errorf("%.40q has a comma: numbers must be JSON numbers", text)
	}
	return v, err
}

func (p *LineParser) readMarks(line *Line) error {
	text, err := p.readText()
	if err != nil {
		return err
	}
	marks, err := readMarks(text)
	line.Marks = append(line.Marks, marks...)
	return err
}

// sessionMembers returns the names that a session has in JSON.
var sessionMembers = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for field := range reflect.TypeFor[tacho.Session]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names[name] = true
	}
	return names
})

func (p *LineParser) readSession(line *Line) error {
	value, err := p.decoder.ReadValue()
	if err != nil {
		return err
	}
	err = decodeValue(value, &line.Session, "an object")
	if _, isTime := errors.AsType[*time.ParseError](err); isTime {
		return errors.New(`started_at: must have a zone, as in "2026-01-05T09:00:00Z"`)
	}
	if err != nil || line.Session == nil {
		return err
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(value, &members); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if !sessionMembers()[strings.ToLower(name)] {
			line.Ignored = append(line.Ignored, "session."+name)
		}
	}
	line.Session.ID = plainID(line.Session.ID)
	if fork := line.Session.Fork; fork != nil {
		fork.ID = plainID(fork.ID)
	}
	return nil
}

func (p *LineParser) readRoadUser(line *Line) error {
	switch p.decoder.PeekKind() {
	case '{':
		return p.readDeclaration(line)
	case '[', 't', 'f':
		return errors.New("must be an id, or an object that declares a road user")
	}
	var err error
	line.RoadUser, err = p.readText()
	return err
}

func (p *LineParser) readDeclaration(line *Line) error {
	user := new(tacho.RoadUser)
	err := p.eachMember(func(name string) (err error) {
		switch name {
		case "id":
			user.ID, err = p.readText()
		case "parent":
			user.Parent, err = p.readText()
		case "name":
			user.Name, err = p.readText()
		case "metadata":
			err = p.decode(&user.Metadata, "JSON")
		default:
			line.Ignored = append(line.Ignored, roadUserName+"."+name)
			err = p.decoder.SkipValue()
		}
		return err
	})
	if err != nil {
		return err
	}
	if user.ID == "" {
		return errors.New("id: is missing")
	}
	line.Declares = user
	line.RoadUser = user.ID
	return nil
}
