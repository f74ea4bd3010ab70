package wire

// This file holds what the two decoders share: the order of their steps, the
// limits, and the paths in their errors.

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// NewerFormatError says that a batch is for a later release to read.
type NewerFormatError struct{ Format int64 }

func (e *NewerFormatError) Error() string {
	return fmt.Sprintf("the batch has format %d, and this Tacho reads format %d: upgrade Tacho", e.Format, Format)
}

// Decode returns the valid batch in the message, or an error that names the
// field. With an error, the batch holds as much of the session as could be
// read, so that the sender can be told.
func (m Message) Decode() (*tacho.Batch, error) {
	return m.decode(decodeOptions{withScene: true})
}

// DecodeWithoutScene takes the children, the attachments and the fork for
// unknown fields, as Tacho did before it had them.
func (m Message) DecodeWithoutScene() (*tacho.Batch, error) {
	return m.decode(decodeOptions{withScene: false})
}

// DecodeChannels is DecodeWithoutScene for a reader that needs only some of the trainee's
// channels. It may pass over the others, so it is for a batch that has been checked before.
func (m Message) DecodeChannels(wanted func(name string) bool) (*tacho.Batch, error) {
	return m.decode(decodeOptions{wantsChannel: wanted})
}

type decodeOptions struct {
	withScene bool // read the children, the attachments and the fork
	// wantsChannel is nil if every channel is wanted.
	wantsChannel func(name string) bool
}

// decoder reads one encoding of a batch. Each method is a pass over the whole
// body, since the fields may stand in any order.
type decoder interface {
	// format returns the batch's format, or 0 if it has none.
	format(body []byte) (int64, error)
	// session reads every field of the session that it can, and returns the first error.
	session(body []byte, s *tacho.Session) error
	// content reads the trainee's samples into trainee, and the rest into b. It
	// is called only if the other two succeeded.
	content(body []byte, b *tacho.Batch, trainee *tacho.Track) error
}

func (m Message) decode(options decodeOptions) (*tacho.Batch, error) {
	b := new(tacho.Batch)
	s := new(scratch)
	if m.Protobuf { // This decoder copies all that it keeps, so the body's memory can be used again.
		s = takeScratch()
		defer s.release()
	}
	body, err := m.decompressedBody(s)
	if err != nil {
		return b, err
	}
	var d decoder = protoDecoder(options)
	if !m.Protobuf {
		body, err = jsonText(body)
		if err != nil {
			return b, err
		}
		d = jsonDecoder{decodeOptions: options, syntaxErr: checkSyntax(body)}
	}
	if err := decodeHeader(d, body, &b.Session); err != nil {
		return b, err
	}
	if err := decodeContent(d, body, b); err != nil {
		return b, err
	}
	err = b.Validate()
	return b, err
}

// decodeHeader checks the format and reads the session. The format comes first,
// since a newer one may mean anything by the rest. The session is read even if
// the format cannot be, so that the sender can be told.
func decodeHeader(d decoder, body []byte, s *tacho.Session) error {
	format, formatErr := d.format(body)
	if formatErr == nil && format > Format {
		return &NewerFormatError{Format: format}
	}
	sessionErr := d.session(body, s)
	if s.Drive == "" && !s.StartedAt.IsZero() {
		s.Drive = strconv.FormatInt(s.StartedAt.UnixMicro(), 10)
	}
	if formatErr != nil {
		return formatErr
	}
	if format != Format {
		return fmt.Errorf("format: must be %d", Format)
	}
	return sessionErr
}

func decodeContent(d decoder, body []byte, b *tacho.Batch) error {
	var trainee tacho.Track
	if err := d.content(body, b, &trainee); err != nil {
		return err
	}
	b.Times = trainee.Times
	b.Columns = trainee.Columns
	b.Events = trainee.Events
	b.Marks = trainee.Marks
	// A sender may name the root of the tree by the session's id.
	for i := range b.Children {
		if b.Children[i].Parent == b.Session.ID {
			b.Children[i].Parent = ""
		}
	}
	return nil
}

// declaration is a channel as it was sent. Each part that was absent is nil.
type declaration struct {
	name                string
	unit                *string
	tolerance, min, max *float64
	angle, rest         *bool
}

// channel fills in the absent parts with the channel's defaults.
func (d declaration) channel() tacho.Channel {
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

// allocate points an optional field at a new zero value, and returns that for a decoder to fill.
func allocate[T any](optional **T) *T {
	*optional = new(T)
	return *optional
}

// fieldError is an error with the path of the field that it is about, such as channels[2].name.
type fieldError struct {
	path string
	err  error
}

func (e *fieldError) Error() string { return e.path + ": " + e.err.Error() }

// inField puts a field's name, or an index in brackets, before the path of err.
// It returns nil if err is nil.
func inField(name string, err error) error {
	if err == nil {
		return nil
	}
	inner, ok := errors.AsType[*fieldError](err)
	if !ok {
		return &fieldError{path: name, err: err}
	}
	if !strings.HasPrefix(inner.path, "[") {
		name += "."
	}
	return &fieldError{path: name + inner.path, err: inner.err}
}

// firstError keeps the first error of steps that all have to run.
type firstError struct{ err error }

func (f *firstError) keep(err error) {
	if f.err == nil {
		f.err = err
	}
}

// appendDecoded decodes one more element onto a list, unless the list is at its limit.
func appendDecoded[T any](list *[]T, limit int, decode func(*T) error) error {
	index := len(*list)
	if index == limit {
		return overLimit(limit)
	}
	var zero T
	*list = append(*list, zero)
	if err := decode(&(*list)[index]); err != nil {
		return inField("["+strconv.Itoa(index)+"]", err)
	}
	return nil
}

func overLimit(limit int) error { return fmt.Errorf("is over the limit of %d", limit) }

// maxListed is the limit of the lists that describe a session: its videos,
// warnings, attachments and tags.
const maxListed = tacho.MaxChannels

// doubleSize is the size of a float64 in bytes, in memory and in Protocol Buffers.
const doubleSize = 8

// maxNumbers is as many times and values as MaxDecoded holds in memory.
const maxNumbers = MaxDecoded / doubleSize

// childTotals counts what a batch's children hold together. Each has the limits
// of a batch, so without it a small message could decode to a thousand batches.
type childTotals struct {
	numbers int // times and values
	events  int
	marks   int
}

// add counts a child, and returns an error if the children are now over a limit.
func (t *childTotals) add(child *tacho.Track) error {
	t.numbers += len(child.Times)
	for _, column := range child.Columns {
		t.numbers += len(column.Values)
	}
	t.events += len(child.Events)
	t.marks += len(child.Marks)
	if t.numbers > maxNumbers {
		return fmt.Errorf("the children together are over the limit of %d times and values", maxNumbers)
	}
	if max(t.events, t.marks) > tacho.MaxBatchEvents {
		return fmt.Errorf("the children together are over the limit of %d events, or as many marks", tacho.MaxBatchEvents)
	}
	return nil
}
