package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tacho-telemetry/tacho"
)

type jsonCodec struct{ scene bool }

// document drops what may stand around the value. .NET writes a byte order
// mark.
func document(body []byte) value {
	return bytes.Trim(bytes.TrimPrefix(body, []byte("\xef\xbb\xbf")), " \t\r\n")
}

func (jsonCodec) format(body []byte) (format int64, err error) {
	doc := document(body)
	if !json.Valid(doc) {
		err := json.Unmarshal(doc, new(struct{}))
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("at byte %d: %w", syntax.Offset, err)
		}
		return 0, fmt.Errorf("the batch is not JSON (Protocol Buffers need a Content-Type): %w", err)
	}
	err = doc.members(func(key string, v value) error {
		if key == "format" {
			return v.int(&format)
		}
		return nil
	})
	return format, err
}

// session also finds a whole session object in a text that is otherwise not
// JSON, as when a sender writes a bare NaN.
func (c jsonCodec) session(body []byte, s *tacho.Session) error {
	doc := document(body)
	if len(doc) == 0 {
		return nil
	}
	var failed error
	for key, rest := next(doc[1:]); key != nil; key, rest = next(rest) {
		var v value
		if v, rest = next(rest); string(key) == `"session"` && json.Valid(v) {
			err := v.members(func(key string, v value) error {
				failed = cmp.Or(failed, in(key, c.sessionField(key, v, s)))
				return nil
			})
			failed = cmp.Or(failed, err)
		}
	}
	return in("session", failed)
}

func (c jsonCodec) sessionField(key string, v value, s *tacho.Session) error {
	switch key {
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
		return v.time(&s.MaxGap)
	case "videos":
		return list(v, &s.Videos, tacho.MaxChannels, value.video)
	case "warnings":
		return list(v, &s.Warnings, tacho.MaxChannels, value.text)
	case "attachments":
		if c.scene {
			return list(v, &s.Attachments, tacho.MaxChannels, value.attachment)
		}
	case "fork":
		if c.scene {
			fork := present(&s.Fork)
			return v.moment(&fork.T, "id", &fork.ID, "", new(string))
		}
	}
	return nil
}

func (v value) attachment(to *tacho.Attachment) error {
	return v.members(func(key string, v value) error {
		switch key {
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

func (v value) timestamp(to *time.Time) error {
	var text string
	if v.text(&text) == nil {
		if t, err := time.Parse(time.RFC3339, text); err == nil {
			*to = t.UTC().Truncate(time.Microsecond)
			return nil
		}
	}
	return v.isNot("a time with its zone, such as 2026-01-05T09:00:00Z")
}

func (v value) metadata(to *json.RawMessage) (err error) {
	*to, err = Metadata(v)
	return err
}

func (v value) video(to *tacho.VideoLink) error {
	return v.members(func(key string, v value) error {
		switch key {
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

func (c jsonCodec) content(body []byte, b *tacho.Batch, own *tacho.Track) error {
	return document(body).members(func(key string, v value) error {
		switch key {
		case "seq":
			var seq int64
			err := v.int(&seq)
			b.Seq = int(min(max(seq, -1), tacho.MaxSeq+1))
			return err
		case "last":
			return v.bool(&b.Last)
		case "interrupted":
			return v.bool(&b.Interrupted)
		case "tags":
			return list(v, &b.Tags, tacho.MaxChannels, value.text)
		case "children":
			if c.scene {
				var total tally
				return list(v, &b.Children, tacho.MaxRoadUsers, func(v value, c *tacho.Track) error { return total.add(c, v.child(c)) })
			}
		}
		return v.trackField(key, own)
	})
}

func (v value) child(c *tacho.Track) error {
	return v.members(func(key string, v value) error {
		switch key {
		case "id":
			return v.scalar(&c.ID)
		case "parent":
			return v.scalar(&c.Parent)
		case "name":
			return v.scalar(&c.Name)
		case "metadata":
			return v.metadata(&c.Metadata)
		case "children":
			return errors.New("cannot be nested: list them beside their parent, and name it in \"parent\"")
		}
		return v.trackField(key, c)
	})
}

func (v value) trackField(key string, t *tacho.Track) error {
	switch key {
	case "t_us":
		return list(v, &t.Times, tacho.MaxBatchSamples, value.time)
	case "channels":
		return list(v, &t.Columns, tacho.MaxChannels, value.column)
	case "events":
		return list(v, &t.Events, tacho.MaxBatchEvents, func(v value, e *tacho.Event) error {
			return v.moment(&e.T, "channel", &e.Channel, "value", &e.Value)
		})
	case "marks":
		return list(v, &t.Marks, tacho.MaxBatchEvents, func(v value, m *tacho.Mark) error {
			return v.moment(&m.T, "kind", &m.Kind, "label", &m.Label)
		})
	}
	return nil
}

func (v value) column(c *tacho.Column) error {
	var d declaration
	err := v.members(func(key string, v value) error {
		switch key {
		case "name":
			return v.text(&d.name)
		case "unit":
			return v.text(present(&d.unit))
		case "tolerance":
			return v.number(present(&d.tolerance))
		case "angle":
			return v.bool(present(&d.angle))
		case "rest":
			return v.bool(present(&d.rest))
		case "min":
			return v.number(present(&d.min))
		case "max":
			return v.number(present(&d.max))
		case "values":
			return list(v, &c.Values, tacho.MaxBatchSamples, value.sample)
		}
		return nil
	})
	c.Channel = d.resolve()
	return err
}

// moment reads an event, a mark or a fork: each is a time and up to two texts.
func (v value) moment(t *tacho.Micros, firstName string, first *string, secondName string, second *string) error {
	timed := false
	err := v.members(func(key string, v value) error {
		switch key {
		case "t_us":
			timed = true
			return v.time(t)
		case firstName:
			return v.text(first)
		case secondName:
			return v.scalar(second)
		}
		return nil
	})
	if err == nil && !timed {
		return in("t_us", errors.New("is missing"))
	}
	return err
}
