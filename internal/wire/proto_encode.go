package wire

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/tacho-telemetry/tacho"
)

// These are guesses, in bytes, that let most batches be encoded without growing the buffer.
const (
	roomForBatch  = 1024 // for all but the columns
	roomForColumn = 64   // for a column's declaration
)

// Encode returns a batch as uncompressed Protocol Buffers. The same batch always
// gives the same bytes.
func Encode(b *tacho.Batch) (Message, error) {
	columns := len(b.Columns) + 1 // The times are one more.
	columnSize := roomForColumn + doubleSize*len(b.Times)
	var plain encoder
	body, err := plain.batch(make(builder, 0, roomForBatch+columns*columnSize), b)
	if err != nil {
		return Message{}, err
	}
	return Message{Body: body, Protobuf: true}, nil
}

// EncodeCompressed returns the same bytes as Encode and then Compressed. It packs
// the lists straight from the batch, and allocates little but its result.
func EncodeCompressed(b *tacho.Batch) (Message, error) {
	s := takeScratch()
	defer s.release()
	packing := encoder{scratch: s}
	body, err := packing.batch(s.packed[:0], b)
	if err == nil && packing.saved > 0 {
		s.packed = body
		return Message{Body: s.compress(body), Protobuf: true, Zstd: true}, nil
	}
	// It is a close call, or a batch that cannot be packed, so Compressed decides.
	plain, err := Encode(b)
	if err != nil {
		return Message{}, err
	}
	return plain.Compressed(), nil
}

// encoder writes one batch. The zero value packs nothing.
type encoder struct {
	// scratch is set to have the long lists packed.
	scratch *scratch
	// saved is at most the number of bytes that packing has saved so far.
	saved int
}

func (e *encoder) batch(out builder, b *tacho.Batch) (builder, error) {
	session, err := encodeSession(&b.Session)
	if err != nil {
		return nil, err
	}
	out = out.int(batchFormat, Format)
	out = out.bytes(batchSession, session)
	out = out.int(batchSeq, int64(b.Seq))
	out = out.bool(batchLast, b.Last)
	out = out.bool(batchInterrupted, b.Interrupted)
	out, err = e.track(out, tacho.Track{Times: b.Times, Columns: b.Columns, Events: b.Events, Marks: b.Marks})
	if err != nil {
		return nil, err
	}
	for _, tag := range b.Tags {
		out = out.text(batchTags, tag)
	}
	for i, c := range b.Children {
		start := len(out)
		out = out.text(childID, c.ID)
		out = out.text(childParent, c.Parent)
		out = out.text(childName, c.Name)
		out, err = out.metadata(childMetadata, c.Metadata)
		if err != nil {
			return nil, fmt.Errorf("children[%d].metadata: %w", i, err)
		}
		out, err = e.track(out, c)
		if err != nil {
			return nil, err
		}
		out = out.enclose(batchChildren, start)
	}
	return out, nil
}

// track appends the fields that a batch and a child have in common.
func (e *encoder) track(out builder, track tacho.Track) (builder, error) {
	out, err := e.times(out, track.Times)
	if err != nil {
		return nil, err
	}
	for _, c := range track.Columns {
		out, err = e.column(out, &c)
		if err != nil {
			return nil, err
		}
	}
	return out.eventsAndMarks(track), nil
}

func (e *encoder) times(out builder, times []tacho.Micros) (builder, error) {
	plainSize := 0
	for _, t := range times {
		plainSize += protowire.SizeVarint(uint64(t))
	}
	if e.scratch == nil || plainSize < minPackedSize {
		out = out.length(trackTimes, plainSize)
		for _, t := range times {
			out = protowire.AppendVarint(out, uint64(t))
		}
		return out, nil
	}
	if len(times) > tacho.MaxBatchSamples {
		return nil, overLimit(tacho.MaxBatchSamples)
	}
	packed, err := e.scratch.packTimes(times)
	if err != nil {
		return nil, err
	}
	e.countSaving(plainSize, len(packed))
	return out.bytes(trackPackedTimes, packed), nil
}

func (e *encoder) column(out builder, c *tacho.Column) (builder, error) {
	var room [roomForColumn]byte
	head := builder(room[:0]).declaration(&c.Channel)
	plainSize := doubleSize * len(c.Values)
	if e.scratch == nil || plainSize < minPackedSize {
		head = head.length(channelValues, plainSize)
		out = out.length(trackChannels, len(head)+plainSize)
		out = append(out, head...)
		for _, v := range c.Values {
			out = binary.LittleEndian.AppendUint64(out, math.Float64bits(v))
		}
		return out, nil
	}
	if len(c.Values) > tacho.MaxBatchSamples {
		return nil, overLimit(tacho.MaxBatchSamples)
	}
	packed := e.scratch.packValues(c.Values)
	e.countSaving(plainSize, len(packed))
	head = head.length(channelPackedValues, len(packed))
	out = out.length(trackChannels, len(head)+len(packed))
	out = append(out, head...)
	return append(out, packed...), nil
}

// countSaving notes that a list was packed. If it grew, then so may the three
// lengths around it: its own, its channel's and its road user's.
func (e *encoder) countSaving(plainSize, packedSize int) {
	e.saved += plainSize - packedSize - 3*binary.MaxVarintLen32
}

func (b builder) eventsAndMarks(track tacho.Track) builder {
	var part builder // is reused for the content of each field
	for _, e := range track.Events {
		part = part[:0]
		part = part.int(eventTime, int64(e.T))
		part = part.text(eventChannel, e.Channel)
		part = part.text(eventValue, e.Value)
		b = b.bytes(trackEvents, part)
	}
	for _, m := range track.Marks {
		part = part[:0]
		part = part.int(markTime, int64(m.T))
		part = part.text(markKind, m.Kind)
		part = part.text(markLabel, m.Label)
		b = b.bytes(trackMarks, part)
	}
	return b
}

// declaration appends a channel's fields, other than its values.
func (b builder) declaration(c *tacho.Channel) builder {
	b = b.text(channelName, c.Name)
	b = b.text(channelUnit, c.Unit)
	b = b.double(channelTolerance, c.Tolerance)
	b = b.bool(channelAngle, c.Angle)
	b = b.bool(channelRest, c.Rest)
	if c.Min != nil {
		b = b.double(channelMin, *c.Min)
	}
	if c.Max != nil {
		b = b.double(channelMax, *c.Max)
	}
	return b
}

func encodeSession(s *tacho.Session) (builder, error) {
	var out builder
	out = out.text(sessionID, s.ID)
	out = out.text(sessionDrive, s.Drive)
	out = out.text(sessionName, s.Name)
	out = out.text(sessionDriver, s.Driver)
	out = out.text(sessionScenario, s.Scenario)
	out = out.bytes(sessionStartedAt, encodeTimestamp(s.StartedAt))
	out, err := out.metadata(sessionMetadata, s.Metadata)
	if err != nil {
		return nil, fmt.Errorf("session.metadata: %w", err)
	}
	out = out.int(sessionMaxGap, int64(s.MaxGap))
	for _, video := range s.Videos {
		out = out.bytes(sessionVideos, encodeVideo(video))
	}
	for _, warning := range s.Warnings {
		out = out.text(sessionWarnings, warning)
	}
	for i, a := range s.Attachments {
		attachment, err := encodeAttachment(a)
		if err != nil {
			return nil, fmt.Errorf("session.attachments[%d].%w", i, err)
		}
		out = out.bytes(sessionAttachments, attachment)
	}
	if s.Fork != nil {
		out = out.bytes(sessionFork, encodeFork(s.Fork))
	}
	if s.Rig != "" {
		out = out.text(sessionRig, s.Rig)
	}
	if s.Reports != nil {
		out = out.bytes(sessionReports, encodeTexts(s.Reports))
	}
	return out, nil
}

// encodeTexts returns a google.protobuf.ListValue.
func encodeTexts(texts []string) builder {
	var out builder
	for _, text := range texts {
		out = out.bytes(listValues, builder(nil).text(valueString, text))
	}
	return out
}

func encodeTimestamp(t time.Time) builder {
	var out builder
	out = out.int(timestampSeconds, t.Unix())
	return out.int(timestampNanos, int64(t.Nanosecond()))
}

func encodeVideo(v tacho.VideoLink) builder {
	var out builder
	out = out.text(videoName, v.Name)
	out = out.text(videoURI, v.URI)
	return out.double(videoOffset, v.Offset)
}

func encodeAttachment(a tacho.Attachment) (builder, error) {
	var out builder
	out = out.text(attachmentName, a.Name)
	out = out.text(attachmentURI, a.URI)
	out = out.int(attachmentSize, a.Size)
	out = out.text(attachmentSHA256, a.SHA256)
	out, err := out.metadata(attachmentMetadata, a.Metadata)
	if err != nil {
		return nil, fmt.Errorf("metadata: %w", err)
	}
	out = out.bool(attachmentReplay, a.Replay)
	out = out.double(attachmentOffset, a.Offset)
	return out, nil
}

func encodeFork(f *tacho.Fork) builder {
	var out builder
	out = out.text(forkID, f.ID)
	return out.int(forkTime, int64(f.T))
}

// builder is a message that is being written. As with append, each method returns
// the message with one more field. A field is written even if its value is zero.
type builder []byte

func (b builder) int(number protowire.Number, v int64) builder {
	b = protowire.AppendTag(b, number, protowire.VarintType)
	return protowire.AppendVarint(b, uint64(v))
}

func (b builder) bool(number protowire.Number, v bool) builder {
	return b.int(number, int64(protowire.EncodeBool(v)))
}

func (b builder) double(number protowire.Number, v float64) builder {
	b = protowire.AppendTag(b, number, protowire.Fixed64Type)
	return protowire.AppendFixed64(b, math.Float64bits(v))
}

// length starts a field whose size bytes the caller then appends.
func (b builder) length(number protowire.Number, size int) builder {
	b = protowire.AppendTag(b, number, protowire.BytesType)
	return protowire.AppendVarint(b, uint64(size))
}

// enclose makes all that follows start into the content of one field.
func (b builder) enclose(number protowire.Number, start int) builder {
	var room [2 * binary.MaxVarintLen64]byte
	head := builder(room[:0]).length(number, len(b)-start)
	return slices.Insert(b, start, head...)
}

func (b builder) bytes(number protowire.Number, v []byte) builder {
	return append(b.length(number, len(v)), v...)
}

func (b builder) text(number protowire.Number, v string) builder {
	return append(b.length(number, len(v)), v...)
}

// metadata appends JSON as a google.protobuf.Value, or nothing if there is none.
func (b builder) metadata(number protowire.Number, text json.RawMessage) (builder, error) {
	if len(text) == 0 {
		return b, nil
	}
	var parsed any
	if err := json.Unmarshal(text, &parsed); err != nil {
		return nil, err
	}
	value, err := structpb.NewValue(parsed)
	if err != nil {
		return nil, err
	}
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(value)
	if err != nil {
		return nil, err
	}
	return b.bytes(number, data), nil
}
