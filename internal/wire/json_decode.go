package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tacho-telemetry/tacho"
)

const jsonSpace = " \t\r\n"

// jsonText returns a body in UTF-8, without the space around it and the byte
// order mark that .NET writes. The result is at most MaxDecoded bytes long.
func jsonText(body []byte) ([]byte, error) {
	// No mark starts with an ASCII byte, so the usual batch is not copied.
	if len(body) == 0 || body[0] < utf8.RuneSelf {
		return bytes.Trim(body, jsonSpace), nil
	}
	// Two bytes of UTF-16 become at most three of UTF-8.
	text := make([]byte, min(len(body)/2*3+utf8.UTFMax, MaxDecoded))
	size, _, err := unicode.BOMOverride(transform.Nop).Transform(text, body, true)
	if errors.Is(err, transform.ErrShortDst) {
		return nil, errTooLarge
	}
	if err != nil {
		return nil, fmt.Errorf("decode the batch's text: %w", err)
	}
	return bytes.Trim(text[:size], jsonSpace), nil
}

// checkSyntax says where a text stops being JSON. It asks encoding/json, which
// allocates nothing for that. An error of jsontext holds several copies of the
// names around the fault, and those may be as long as the text.
func checkSyntax(text []byte) error {
	if json.Valid(text) {
		return nil
	}
	err := json.Unmarshal(text, new(struct{}))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("at byte %d: %w", syntax.Offset, err)
	}
	return fmt.Errorf("the batch is not JSON (Protocol Buffers need a Content-Type): %w", err)
}

// jsonDecoder reads a batch from what jsonText returned.
type jsonDecoder struct {
	decodeOptions
	syntaxErr error // is what checkSyntax said of the body
}

func (d jsonDecoder) format(body []byte) (int64, error) {
	if d.syntaxErr != nil {
		return 0, d.syntaxErr
	}
	var format int64
	err := jsonValue(body).eachMember(func(name string, v jsonValue) error {
		if name == "format" {
			return v.int(&format)
		}
		return nil
	})
	return format, err
}

// quotedSession is compared as it is written: with an escape in it, it is an unknown member.
const quotedSession = `"session"`

func (d jsonDecoder) session(body []byte, s *tacho.Session) error {
	if d.syntaxErr != nil {
		d.salvageSession(body, s)
		return d.syntaxErr
	}
	return d.findSessions(body, s)
}

// findSessions reads each of a batch's members that is named session.
func (d jsonDecoder) findSessions(batch jsonValue, s *tacho.Session) error {
	var first firstError
	err := batch.eachRawMember(func(name, v jsonValue) error {
		if string(name) == quotedSession {
			first.keep(inField("session", d.sessionObject(v, s)))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return first.err
}

// These bound the time and memory that salvageSession spends.
const (
	salvageWindow = 256 << 10 // the bytes that are parsed in one try
	salvageTries  = 8
)

// salvageSession looks for the session in a body that is not JSON, as when a
// sender writes a bare NaN. The batch is refused, and this only lets its sender be told.
func (d jsonDecoder) salvageSession(body []byte, s *tacho.Session) {
	err := d.findSessions(firstWindow(body), s)
	fault, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok || identifiesDrive(s) {
		return
	}
	// Past the fault the structure is unknown, so the session is found by its name.
	rest := body[fault.ByteOffset:]
	if errors.Is(err, io.ErrUnexpectedEOF) {
		rest = body // The end of the window may have cut the session itself.
	}
	for range salvageTries {
		var found bool
		_, rest, found = bytes.Cut(rest, []byte(quotedSession))
		if !found {
			return
		}
		var candidate tacho.Session
		r := newJSONReader(firstWindow(bytes.TrimLeft(rest, jsonSpace+":")))
		if object, err := r.ReadValue(); err == nil {
			_ = d.sessionObject(jsonValue(object), &candidate) // The fault in the JSON is the error to report.
		}
		r.release()
		if identifiesDrive(&candidate) {
			*s = candidate
			return
		}
	}
}

func firstWindow(text []byte) jsonValue { return text[:min(len(text), salvageWindow)] }

func identifiesDrive(s *tacho.Session) bool { return s.Drive != "" || !s.StartedAt.IsZero() }

// sessionObject reads every member that it can, and returns the first error.
func (d jsonDecoder) sessionObject(object jsonValue, s *tacho.Session) error {
	var first firstError
	err := object.eachMember(func(name string, v jsonValue) error {
		first.keep(inField(name, d.sessionMember(name, v, s)))
		return nil
	})
	first.keep(err)
	return first.err
}

func (d jsonDecoder) sessionMember(name string, v jsonValue, s *tacho.Session) error {
	switch name {
	case "id":
		return v.text(&s.ID)
	case "drive":
		return v.scalar(&s.Drive)
	case "name":
		return v.scalar(&s.Name)
	case "driver":
		return v.scalar(&s.Driver)
	case "scenario":
		return v.scalar(&s.Scenario)
	case "started_at":
		return v.timestamp(&s.StartedAt)
	case "metadata":
		return v.metadata(&s.Metadata)
	case "max_gap_us":
		return v.micros(&s.MaxGap)
	case "videos":
		return decodeList(v, &s.Videos, maxListed, jsonValue.video)
	case "warnings":
		return decodeList(v, &s.Warnings, maxListed, jsonValue.text)
	case "attachments":
		if d.withScene {
			return decodeList(v, &s.Attachments, maxListed, jsonValue.attachment)
		}
	case "fork":
		if d.withScene {
			return v.fork(allocate(&s.Fork))
		}
	case "rig":
		readRig(s, v.scalar)
	case "reports":
		readReports(s, v.texts)
	}
	return nil
}

func (v jsonValue) texts(to *[]string) error {
	return decodeList(v, to, maxListed, jsonValue.text)
}

func (v jsonValue) video(to *tacho.VideoLink) error {
	return v.eachMember(func(name string, v jsonValue) error {
		switch name {
		case "name":
			return v.text(&to.Name)
		case "uri":
			return v.text(&to.URI)
		case "offset_s":
			return v.number(&to.Offset)
		}
		return nil
	})
}

func (v jsonValue) attachment(to *tacho.Attachment) error {
	return v.eachMember(func(name string, v jsonValue) error {
		switch name {
		case "name":
			return v.text(&to.Name)
		case "uri":
			return v.text(&to.URI)
		case "size":
			return v.int(&to.Size)
		case "sha256":
			return v.text(&to.SHA256)
		case "metadata":
			return v.metadata(&to.Metadata)
		case "replay":
			return v.bool(&to.Replay)
		case "offset_s":
			return v.number(&to.Offset)
		}
		return nil
	})
}

func (v jsonValue) fork(to *tacho.Fork) error {
	return v.timedObject(&to.T, func(name string, v jsonValue) error {
		if name == "id" {
			return v.text(&to.ID)
		}
		return nil
	})
}

func (d jsonDecoder) content(body []byte, b *tacho.Batch, trainee *tacho.Track) error {
	return jsonValue(body).eachMember(func(name string, v jsonValue) error {
		switch name {
		case "seq":
			return v.seq(&b.Seq)
		case "last":
			return v.bool(&b.Last)
		case "interrupted":
			return v.bool(&b.Interrupted)
		case "tags":
			return decodeList(v, &b.Tags, maxListed, jsonValue.text)
		case "children":
			if d.withScene {
				return v.children(&b.Children)
			}
		}
		return v.trackMember(name, trainee)
	})
}

// seq keeps a number that is out of range just outside it, where it fits any int
// and the batch's validation refuses it.
func (v jsonValue) seq(to *int) error {
	var seq int64
	if err := v.int(&seq); err != nil {
		return err
	}
	*to = int(min(max(seq, -1), tacho.MaxSeq+1))
	return nil
}

func (v jsonValue) children(to *[]tacho.Track) error {
	var totals childTotals
	return decodeList(v, to, tacho.MaxRoadUsers, func(v jsonValue, child *tacho.Track) error {
		if err := v.child(child); err != nil {
			return err
		}
		return totals.add(child)
	})
}

func (v jsonValue) child(to *tacho.Track) error {
	return v.eachMember(func(name string, v jsonValue) error {
		switch name {
		case "id":
			return v.scalar(&to.ID)
		case "parent":
			return v.scalar(&to.Parent)
		case "name":
			return v.scalar(&to.Name)
		case "metadata":
			return v.metadata(&to.Metadata)
		case "children":
			return errors.New(`cannot be nested: list them beside their parent, and name it in "parent"`)
		}
		return v.trackMember(name, to)
	})
}

// trackMember reads the members that a batch and a child have in common.
func (v jsonValue) trackMember(name string, to *tacho.Track) error {
	switch name {
	case "t_us":
		return decodeList(v, &to.Times, tacho.MaxBatchSamples, jsonValue.micros)
	case "channels":
		return decodeList(v, &to.Columns, tacho.MaxChannels, jsonValue.column)
	case "events":
		return decodeList(v, &to.Events, tacho.MaxBatchEvents, jsonValue.event)
	case "marks":
		return decodeList(v, &to.Marks, tacho.MaxBatchEvents, jsonValue.mark)
	}
	return nil
}

func (v jsonValue) column(to *tacho.Column) error {
	var d declaration
	err := v.eachMember(func(name string, v jsonValue) error {
		switch name {
		case "name":
			return v.text(&d.name)
		case "unit":
			return v.text(allocate(&d.unit))
		case "tolerance":
			return v.number(allocate(&d.tolerance))
		case "angle":
			return v.bool(allocate(&d.angle))
		case "rest":
			return v.bool(allocate(&d.rest))
		case "min":
			return v.number(allocate(&d.min))
		case "max":
			return v.number(allocate(&d.max))
		case "values":
			return decodeList(v, &to.Values, tacho.MaxBatchSamples, jsonValue.sample)
		}
		return nil
	})
	if err != nil {
		return err
	}
	to.Channel = d.channel()
	return nil
}

func (v jsonValue) event(to *tacho.Event) error {
	return v.timedObject(&to.T, func(name string, v jsonValue) error {
		switch name {
		case "channel":
			return v.text(&to.Channel)
		case "value":
			return v.scalar(&to.Value)
		}
		return nil
	})
}

func (v jsonValue) mark(to *tacho.Mark) error {
	return v.timedObject(&to.T, func(name string, v jsonValue) error {
		switch name {
		case "kind":
			return v.text(&to.Kind)
		case "label":
			return v.scalar(&to.Label)
		}
		return nil
	})
}

// timedObject reads an object that must have t_us, and visits its other members.
func (v jsonValue) timedObject(t *tacho.Micros, visit func(name string, v jsonValue) error) error {
	hasTime := false
	err := v.eachMember(func(name string, v jsonValue) error {
		if name != "t_us" {
			return visit(name, v)
		}
		hasTime = true
		return v.micros(t)
	})
	if err != nil {
		return err
	}
	if !hasTime {
		return inField("t_us", errors.New("is missing"))
	}
	return nil
}
