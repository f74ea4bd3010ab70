// Package wire holds what samplers and ingesters agree on: the batch schema
// and its codecs, the subject names and the notice.
//
// The decoders walk a message field by field instead of filling a generated
// type, so that each limit is enforced before memory is spent on it.
package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/tacho-telemetry/tacho"
)

// Format is the version of the batch that this program writes and reads.
const Format = 1

// MaxDecoded is the largest that a message may be once it is decompressed.
const MaxDecoded = 32 << 20

// Message is a batch as it travels.
type Message struct {
	Body     []byte
	Protobuf bool // else JSON
	Zstd     bool
}

// NewerFormatError says that a batch is for a later release to read.
type NewerFormatError struct{ Format int64 }

func (e *NewerFormatError) Error() string {
	return fmt.Sprintf("the batch has format %d, and this Tacho reads format %d: upgrade Tacho", e.Format, Format)
}

var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		return must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithLowerEncoderMem(true)))
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		return must(zstd.NewReader(nil, zstd.WithDecoderMaxMemory(MaxDecoded)))
	})
)

// must is for constructors that fail only on wrong options.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Parse reads how a body is encoded from its NATS headers.
func Parse(header map[string][]string, body []byte) (m Message, err error) {
	m.Body = body
	for key, values := range header {
		value, _, _ := strings.Cut(strings.Join(values, ","), ";")
		switch value = strings.ToLower(strings.TrimSpace(value)); strings.ToLower(key) {
		case "content-type":
			if m.Protobuf = value == "application/protobuf" || value == "application/x-protobuf"; !m.Protobuf && value != "application/json" && value != "" {
				err = fmt.Errorf("the Content-Type %.80q is neither application/protobuf nor application/json", value)
			}
		case "content-encoding":
			if m.Zstd = value == "zstd"; !m.Zstd && value != "identity" && value != "" {
				err = fmt.Errorf("the Content-Encoding %.80q is not zstd", value)
			}
		}
	}
	return m, err
}

// Header returns the NATS headers that describe the body.
func (m Message) Header() map[string][]string {
	h := map[string][]string{}
	if m.Protobuf {
		h["Content-Type"] = []string{"application/protobuf"}
	}
	if m.Zstd {
		h["Content-Encoding"] = []string{"zstd"}
	}
	return h
}

// Decode returns the valid batch in the message, or an error that names the
// field. With an error, the batch holds as much of the session as could be
// read, so that the sender can be told.
func (m Message) Decode() (*tacho.Batch, error) { return m.decode(true) }

// DecodeWithoutScene takes the children, the attachments and the fork for
// unknown fields, as Tacho did before it had them.
func (m Message) DecodeWithoutScene() (*tacho.Batch, error) { return m.decode(false) }

func (m Message) decode(scene bool) (*tacho.Batch, error) {
	b := new(tacho.Batch)
	body, err := m.inflate()
	if err != nil {
		return b, err
	}
	// The format comes first, since a newer one may mean anything by the rest,
	// and the session second, wherever they stand in the message.
	var c codec = jsonCodec{scene}
	if m.Protobuf {
		c = protoCodec{scene}
	}
	format, formatErr := c.format(body)
	if formatErr == nil && format > Format {
		return b, &NewerFormatError{format}
	}
	sessionErr := c.session(body, &b.Session)
	if s := &b.Session; s.Drive == "" && !s.StartedAt.IsZero() {
		s.Drive = strconv.FormatInt(s.StartedAt.UnixMicro(), 10)
	}
	switch {
	case formatErr != nil:
		return b, formatErr
	case format != Format:
		return b, fmt.Errorf("format: must be %d", Format)
	case sessionErr != nil:
		return b, sessionErr
	}
	var own tacho.Track
	if err := c.content(body, b, &own); err != nil {
		return b, err
	}
	b.Times, b.Columns, b.Events, b.Marks = own.Times, own.Columns, own.Events, own.Marks
	for i := range b.Children {
		if b.Children[i].Parent == b.Session.ID { // which names the root of the tree too
			b.Children[i].Parent = ""
		}
	}
	return b, b.Validate()
}

type codec interface {
	format(body []byte) (int64, error)
	// session reads every field that it can, and returns the first error.
	session(body []byte, s *tacho.Session) error
	// content reads the trainee's samples into own, and the rest into b.
	content(body []byte, b *tacho.Batch, own *tacho.Track) error
}

var errTooLarge = errors.New("the batch is over the limit of 32 MiB decoded")

func (m Message) inflate() ([]byte, error) {
	if !m.Zstd {
		if len(m.Body) > MaxDecoded {
			return nil, errTooLarge
		}
		return m.Body, nil
	}
	body, err := decoder().DecodeAll(m.Body, nil)
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) || errors.Is(err, zstd.ErrWindowSizeExceeded) {
		return nil, errTooLarge
	} else if err != nil {
		return nil, fmt.Errorf("the body is not zstd: %w", err)
	}
	return body, nil
}

// declaration is a channel as it was sent, where any part may be absent.
type declaration struct {
	name                string
	unit                *string
	tolerance, min, max *float64
	angle, rest         *bool
}

func (d declaration) resolve() tacho.Channel {
	c := tacho.DefaultChannel(d.name)
	if d.unit != nil && *d.unit != "" {
		c.Unit = *d.unit
	}
	if d.tolerance != nil {
		c.Tolerance = *d.tolerance
	}
	if d.angle != nil {
		c.Angle = *d.angle
	}
	if d.rest != nil {
		c.Rest = *d.rest
	}
	if d.min != nil {
		c.Min = d.min
	}
	if d.max != nil {
		c.Max = d.max
	}
	return c
}

// fieldError is an error with the path of the field that it is about.
type fieldError struct {
	path string
	err  error
}

func (e *fieldError) Error() string { return e.path + ": " + e.err.Error() }

// in puts a field's name, or an index in brackets, before the path of err.
func in(field string, err error) error {
	if err == nil {
		return nil
	}
	inner, ok := errors.AsType[*fieldError](err)
	if !ok {
		return &fieldError{field, err}
	}
	if !strings.HasPrefix(inner.path, "[") {
		field += "."
	}
	return &fieldError{field + inner.path, inner.err}
}

// add decodes one more element onto a list that has room for it.
func add[T any](list *[]T, limit int, decode func(*T) error) error {
	n := len(*list)
	if n == limit {
		return overLimit(limit)
	}
	*list = append(*list, *new(T))
	if err := decode(&(*list)[n]); err != nil {
		return in("["+strconv.Itoa(n)+"]", err)
	}
	return nil
}

func overLimit(limit int) error { return fmt.Errorf("is over the limit of %d", limit) }

// maxNumbers is as many times and values as MaxDecoded holds in memory.
const maxNumbers = MaxDecoded / 8

// tally counts what a batch's children hold together. Each has the limits of a
// batch, so without it a small message could decode to a thousand batches.
type tally struct{ numbers, events, marks int }

// add counts a child, unless err says that it could not be read.
func (t *tally) add(c *tacho.Track, err error) error {
	t.numbers, t.events, t.marks = t.numbers+len(c.Times), t.events+len(c.Events), t.marks+len(c.Marks)
	for _, column := range c.Columns {
		t.numbers += len(column.Values)
	}
	switch {
	case err != nil:
		return err
	case t.numbers > maxNumbers:
		return fmt.Errorf("the children together are over the limit of %d times and values", maxNumbers)
	case max(t.events, t.marks) > tacho.MaxBatchEvents:
		return fmt.Errorf("the children together are over the limit of %d events, or as many marks", tacho.MaxBatchEvents)
	}
	return nil
}

var errMetadataSize = errors.New("is over the limit of 64 KiB")

// Metadata returns JSON text as it is after a trip in a batch.
func Metadata(text []byte) (json.RawMessage, error) {
	// The limit is on the compact form, which canonical makes.
	if len(text) > 6*tacho.MaxMetadata {
		return nil, errMetadataSize
	}
	var parsed any
	if err := json.Unmarshal(text, &parsed); err != nil {
		return nil, err
	}
	return canonical(parsed)
}

// canonical writes metadata in the one form that both codecs give.
func canonical(v any) (json.RawMessage, error) {
	if v == nil {
		return nil, nil
	}
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	text := bytes.TrimSpace(buf.Bytes())
	if len(text) > tacho.MaxMetadata {
		return nil, errMetadataSize
	}
	return text, err
}
