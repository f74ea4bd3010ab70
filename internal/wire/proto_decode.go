package wire

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/tacho-telemetry/tacho"
)

var (
	errBrokenProto = errors.New("the message is cut short or is not Protocol Buffers")
	errWireType    = errors.New("has the wrong wire type")
)

// field is one field of a message: a number in word, or bytes in data.
type field struct {
	n    protowire.Number
	typ  protowire.Type
	word uint64
	data []byte
}

func fields(msg []byte, visit func(field) error) error {
	for len(msg) > 0 {
		var f field
		var size int
		if f.n, f.typ, size = protowire.ConsumeTag(msg); size < 0 {
			return errBrokenProto
		}
		switch msg = msg[size:]; f.typ {
		case protowire.VarintType:
			f.word, size = protowire.ConsumeVarint(msg)
		case protowire.Fixed64Type:
			f.word, size = protowire.ConsumeFixed64(msg)
		case protowire.BytesType:
			f.data, size = protowire.ConsumeBytes(msg)
		default:
			size = protowire.ConsumeFieldValue(f.n, f.typ, msg)
		}
		if size < 0 {
			return errBrokenProto
		}
		if err := visit(f); err != nil {
			return err
		}
		msg = msg[size:]
	}
	return nil
}

func (f field) is(typ protowire.Type) error {
	if f.typ != typ {
		return errWireType
	}
	return nil
}

func (f field) message(visit func(field) error) error {
	if err := f.is(protowire.BytesType); err != nil {
		return err
	}
	return fields(f.data, visit)
}

func (f field) text(to *string) error {
	if len(f.data) > tacho.MaxText {
		return overLimit(tacho.MaxText)
	}
	*to = string(f.data)
	return f.is(protowire.BytesType)
}

func (f field) int(to *int64) error {
	*to = int64(f.word)
	return f.is(protowire.VarintType)
}

func (f field) time(to *tacho.Micros) error { return f.int((*int64)(to)) }

func (f field) bool(to *bool) error {
	*to = f.word != 0
	return f.is(protowire.VarintType)
}

func (f field) double(to *float64) error {
	*to = math.Float64frombits(f.word)
	return f.is(protowire.Fixed64Type)
}

// present makes room for an optional field.
func present[T any](p **T) *T {
	*p = new(T)
	return *p
}

type protoCodec struct{ scene bool }

func (protoCodec) format(body []byte) (format int64, err error) {
	err = fields(body, func(f field) error {
		if f.n == 1 {
			return in("format", f.int(&format))
		}
		return nil
	})
	return format, err
}

func (c protoCodec) session(body []byte, s *tacho.Session) error {
	var failed error
	err := fields(body, func(f field) error {
		if f.n != 2 {
			return nil
		}
		return f.message(func(f field) error {
			failed = cmp.Or(failed, c.sessionField(f, s))
			return nil
		})
	})
	return in("session", cmp.Or(failed, err))
}

func (c protoCodec) sessionField(f field, s *tacho.Session) error {
	switch f.n {
	case 1:
		return in("id", f.text(&s.ID))
	case 2:
		return in("drive", f.text(&s.Drive))
	case 3:
		return in("name", f.text(&s.Name))
	case 4:
		return in("driver", f.text(&s.Driver))
	case 5:
		return in("scenario", f.text(&s.Scenario))
	case 6:
		return in("started_at", f.timestamp(&s.StartedAt))
	case 7:
		return in("metadata", f.metadata(&s.Metadata))
	case 8:
		return in("max_gap_us", f.time(&s.MaxGap))
	case 9:
		return in("videos", add(&s.Videos, tacho.MaxChannels, f.video))
	case 10:
		return in("warnings", add(&s.Warnings, tacho.MaxChannels, f.text))
	case 11:
		if c.scene {
			return in("attachments", add(&s.Attachments, tacho.MaxChannels, f.attachment))
		}
	case 12:
		if c.scene {
			return in("fork", f.fork(present(&s.Fork)))
		}
	}
	return nil
}

func (f field) attachment(a *tacho.Attachment) error {
	return f.message(func(f field) error {
		switch f.n {
		case 1:
			return in("name", f.text(&a.Name))
		case 2:
			return in("uri", f.text(&a.URI))
		case 3:
			return in("size", f.int(&a.Size))
		case 4:
			return in("sha256", f.text(&a.SHA256))
		case 5:
			return in("metadata", f.metadata(&a.Metadata))
		case 6:
			return in("replay", f.bool(&a.Replay))
		case 7:
			return in("offset_s", f.double(&a.Offset))
		}
		return nil
	})
}

func (f field) fork(to *tacho.Fork) error {
	return f.message(func(f field) error {
		switch f.n {
		case 1:
			return in("id", f.text(&to.ID))
		case 2:
			return in("t_us", f.time(&to.T))
		}
		return nil
	})
}

func (f field) timestamp(to *time.Time) error {
	var seconds, nanos int64
	err := f.message(func(f field) error {
		switch f.n {
		case 1:
			return in("seconds", f.int(&seconds))
		case 2:
			return in("nanos", f.int(&nanos))
		}
		return nil
	})
	*to = time.Unix(seconds, nanos).UTC().Truncate(time.Microsecond)
	return err
}

func (f field) metadata(to *json.RawMessage) (err error) {
	// A small number takes up to six times the room here that it does in JSON.
	if len(f.data) > 6*tacho.MaxMetadata {
		return errMetadataSize
	}
	var v structpb.Value
	if err := cmp.Or(f.is(protowire.BytesType), proto.Unmarshal(f.data, &v)); err != nil {
		return err
	}
	*to, err = canonical(v.AsInterface())
	return err
}

func (f field) video(v *tacho.VideoLink) error {
	return f.message(func(f field) error {
		switch f.n {
		case 1:
			return in("name", f.text(&v.Name))
		case 2:
			return in("uri", f.text(&v.URI))
		case 3:
			return in("offset_s", f.double(&v.Offset))
		}
		return nil
	})
}

func (c protoCodec) content(body []byte, b *tacho.Batch, own *tacho.Track) error {
	var total tally
	return fields(body, func(f field) error {
		switch f.n {
		case 3:
			b.Seq = int(min(f.word, tacho.MaxSeq+1))
			return in("seq", f.is(protowire.VarintType))
		case 4:
			return in("last", f.bool(&b.Last))
		case 5:
			return in("interrupted", f.bool(&b.Interrupted))
		case 10:
			return in("tags", add(&b.Tags, tacho.MaxChannels, f.text))
		case 11:
			if c.scene {
				return in("children", add(&b.Children, tacho.MaxRoadUsers, func(c *tacho.Track) error { return total.add(c, f.child(c)) }))
			}
		}
		return f.trackField(own)
	})
}

func (f field) child(c *tacho.Track) error {
	return f.message(func(f field) error {
		switch f.n {
		case 1:
			return in("id", f.text(&c.ID))
		case 2:
			return in("parent", f.text(&c.Parent))
		case 3:
			return in("name", f.text(&c.Name))
		case 4:
			return in("metadata", f.metadata(&c.Metadata))
		}
		return f.trackField(c)
	})
}

func (f field) trackField(t *tacho.Track) error {
	switch f.n {
	case 6:
		return in("t_us", f.times(&t.Times))
	case 12:
		return in("packed_t_us", f.packedTimes(&t.Times))
	case 7:
		return in("channels", add(&t.Columns, tacho.MaxChannels, f.column))
	case 8:
		return in("events", add(&t.Events, tacho.MaxBatchEvents, func(e *tacho.Event) error {
			return f.moment(&e.T, "channel", &e.Channel, "value", &e.Value)
		}))
	case 9:
		return in("marks", add(&t.Marks, tacho.MaxBatchEvents, func(m *tacho.Mark) error {
			return f.moment(&m.T, "kind", &m.Kind, "label", &m.Label)
		}))
	}
	return nil
}

// times and values read a repeated field, which may come packed or not.
func (f field) times(to *[]tacho.Micros) error {
	if f.typ != protowire.BytesType {
		return add(to, tacho.MaxBatchSamples, f.time)
	}
	for data := f.data; len(data) > 0; {
		word, size := protowire.ConsumeVarint(data)
		if size < 0 {
			return errBrokenProto
		} else if len(*to) == tacho.MaxBatchSamples {
			return overLimit(tacho.MaxBatchSamples)
		}
		*to, data = append(*to, tacho.Micros(word)), data[size:]
	}
	return nil
}

func (f field) values(to *[]float64) error {
	switch {
	case f.typ != protowire.BytesType:
		return add(to, tacho.MaxBatchSamples, f.double)
	case len(f.data)%8 != 0:
		return errBrokenProto
	case len(*to)+len(f.data)/8 > tacho.MaxBatchSamples:
		return overLimit(tacho.MaxBatchSamples)
	}
	values := slices.Grow(*to, len(f.data)/8)
	for data := f.data; len(data) >= 8; data = data[8:] {
		values = append(values, math.Float64frombits(binary.LittleEndian.Uint64(data)))
	}
	*to = values
	return nil
}

func (f field) column(c *tacho.Column) error {
	var d declaration
	err := f.message(func(f field) error {
		switch f.n {
		case 1:
			return in("name", f.text(&d.name))
		case 2:
			return in("unit", f.text(present(&d.unit)))
		case 3:
			return in("tolerance", f.double(present(&d.tolerance)))
		case 4:
			return in("angle", f.bool(present(&d.angle)))
		case 5:
			return in("rest", f.bool(present(&d.rest)))
		case 6:
			return in("min", f.double(present(&d.min)))
		case 7:
			return in("max", f.double(present(&d.max)))
		case 8:
			return in("values", f.values(&c.Values))
		case 9:
			return in("packed_values", f.packedValues(&c.Values))
		}
		return nil
	})
	c.Channel = d.resolve()
	return err
}

// moment reads an event or a mark: each is a time and two texts.
func (f field) moment(t *tacho.Micros, firstName string, first *string, secondName string, second *string) error {
	return f.message(func(f field) error {
		switch f.n {
		case 1:
			return in("t_us", f.time(t))
		case 2:
			return in(firstName, f.text(first))
		case 3:
			return in(secondName, f.text(second))
		}
		return nil
	})
}
