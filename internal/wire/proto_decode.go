package wire

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tacho-telemetry/tacho"
)

// protoDecoder reads a batch from Protocol Buffers.
type protoDecoder decodeOptions

func (protoDecoder) format(body []byte) (int64, error) {
	var format int64
	err := eachField(body, func(f protoField) error {
		if f.number == batchFormat {
			return inField("format", f.int(&format))
		}
		return nil
	})
	return format, err
}

func (d protoDecoder) session(body []byte, s *tacho.Session) error {
	var first firstError
	err := eachField(body, func(f protoField) error {
		if f.number != batchSession {
			return nil
		}
		return f.eachField(func(f protoField) error {
			first.keep(d.sessionField(f, s))
			return nil
		})
	})
	first.keep(err)
	return inField("session", first.err)
}

func (d protoDecoder) sessionField(f protoField, s *tacho.Session) error {
	switch f.number {
	case sessionID:
		return inField("id", f.text(&s.ID))
	case sessionDrive:
		return inField("drive", f.text(&s.Drive))
	case sessionName:
		return inField("name", f.text(&s.Name))
	case sessionDriver:
		return inField("driver", f.text(&s.Driver))
	case sessionScenario:
		return inField("scenario", f.text(&s.Scenario))
	case sessionStartedAt:
		return inField("started_at", f.timestamp(&s.StartedAt))
	case sessionMetadata:
		return inField("metadata", f.metadata(&s.Metadata))
	case sessionMaxGap:
		return inField("max_gap_us", f.micros(&s.MaxGap))
	case sessionVideos:
		return inField("videos", appendDecoded(&s.Videos, maxListed, f.video))
	case sessionWarnings:
		return inField("warnings", appendDecoded(&s.Warnings, maxListed, f.text))
	case sessionAttachments:
		if d.withScene {
			return inField("attachments", appendDecoded(&s.Attachments, maxListed, f.attachment))
		}
	case sessionFork:
		if d.withScene {
			return inField("fork", f.fork(allocate(&s.Fork)))
		}
	case sessionRig:
		readRig(s, f.text)
	case sessionReports:
		readReports(s, f.texts)
	}
	return nil
}

func (f protoField) video(to *tacho.VideoLink) error {
	return f.eachField(func(f protoField) error {
		switch f.number {
		case videoName:
			return inField("name", f.text(&to.Name))
		case videoURI:
			return inField("uri", f.text(&to.URI))
		case videoOffset:
			return inField("offset_s", f.double(&to.Offset))
		}
		return nil
	})
}

func (f protoField) attachment(to *tacho.Attachment) error {
	return f.eachField(func(f protoField) error {
		switch f.number {
		case attachmentName:
			return inField("name", f.text(&to.Name))
		case attachmentURI:
			return inField("uri", f.text(&to.URI))
		case attachmentSize:
			return inField("size", f.int(&to.Size))
		case attachmentSHA256:
			return inField("sha256", f.text(&to.SHA256))
		case attachmentMetadata:
			return inField("metadata", f.metadata(&to.Metadata))
		case attachmentReplay:
			return inField("replay", f.bool(&to.Replay))
		case attachmentOffset:
			return inField("offset_s", f.double(&to.Offset))
		}
		return nil
	})
}

func (f protoField) fork(to *tacho.Fork) error {
	return f.eachField(func(f protoField) error {
		switch f.number {
		case forkID:
			return inField("id", f.text(&to.ID))
		case forkTime:
			return inField("t_us", f.micros(&to.T))
		}
		return nil
	})
}

func (d protoDecoder) content(body []byte, b *tacho.Batch, trainee *tacho.Track) error {
	var totals childTotals
	return eachField(body, func(f protoField) error {
		switch f.number {
		case batchSeq:
			return inField("seq", f.seq(&b.Seq))
		case batchLast:
			return inField("last", f.bool(&b.Last))
		case batchInterrupted:
			return inField("interrupted", f.bool(&b.Interrupted))
		case batchTags:
			return inField("tags", appendDecoded(&b.Tags, maxListed, f.text))
		case batchChildren:
			if d.withScene {
				return inField("children", f.appendChild(&b.Children, &totals))
			}
		case trackChannels:
			if d.wantsChannel != nil && !d.wantsChannel(f.channelName()) {
				return nil
			}
		}
		return f.trackField(trainee)
	})
}

// seq keeps a number that is out of range just outside it, where it fits any int
// and the batch's validation refuses it.
func (f protoField) seq(to *int) error {
	*to = int(min(f.bits, tacho.MaxSeq+1))
	return f.checkType(protowire.VarintType)
}

func (f protoField) appendChild(children *[]tacho.Track, totals *childTotals) error {
	return appendDecoded(children, tacho.MaxRoadUsers, func(child *tacho.Track) error {
		if err := f.child(child); err != nil {
			return err
		}
		return totals.add(child)
	})
}

func (f protoField) child(to *tacho.Track) error {
	return f.eachField(func(f protoField) error {
		switch f.number {
		case childID:
			return inField("id", f.text(&to.ID))
		case childParent:
			return inField("parent", f.text(&to.Parent))
		case childName:
			return inField("name", f.text(&to.Name))
		case childMetadata:
			return inField("metadata", f.metadata(&to.Metadata))
		}
		return f.trackField(to)
	})
}

// trackField reads the fields that a batch and a child have in common.
func (f protoField) trackField(to *tacho.Track) error {
	switch f.number {
	case trackTimes:
		return inField("t_us", f.times(&to.Times))
	case trackPackedTimes:
		return inField("packed_t_us", f.packedTimes(&to.Times))
	case trackChannels:
		return inField("channels", appendDecoded(&to.Columns, tacho.MaxChannels, f.column))
	case trackEvents:
		return inField("events", appendDecoded(&to.Events, tacho.MaxBatchEvents, f.event))
	case trackMarks:
		return inField("marks", appendDecoded(&to.Marks, tacho.MaxBatchEvents, f.mark))
	}
	return nil
}

// channelName returns a column's name without reading its values, or "" if it cannot be read.
func (f protoField) channelName() (name string) {
	_ = f.eachField(func(f protoField) error {
		if f.number == channelName {
			return f.text(&name)
		}
		return nil
	})
	return name
}

func (f protoField) column(to *tacho.Column) error {
	var d declaration
	err := f.eachField(func(f protoField) error {
		switch f.number {
		case channelName:
			return inField("name", f.text(&d.name))
		case channelUnit:
			return inField("unit", f.text(allocate(&d.unit)))
		case channelTolerance:
			return inField("tolerance", f.double(allocate(&d.tolerance)))
		case channelAngle:
			return inField("angle", f.bool(allocate(&d.angle)))
		case channelRest:
			return inField("rest", f.bool(allocate(&d.rest)))
		case channelMin:
			return inField("min", f.double(allocate(&d.min)))
		case channelMax:
			return inField("max", f.double(allocate(&d.max)))
		case channelValues:
			return inField("values", f.values(&to.Values))
		case channelPackedValues:
			return inField("packed_values", f.packedValues(&to.Values))
		}
		return nil
	})
	if err != nil {
		return err
	}
	to.Channel = d.channel()
	return nil
}

func (f protoField) event(to *tacho.Event) error {
	return f.eachField(func(f protoField) error {
		switch f.number {
		case eventTime:
			return inField("t_us", f.micros(&to.T))
		case eventChannel:
			return inField("channel", f.text(&to.Channel))
		case eventValue:
			return inField("value", f.text(&to.Value))
		}
		return nil
	})
}

func (f protoField) mark(to *tacho.Mark) error {
	return f.eachField(func(f protoField) error {
		switch f.number {
		case markTime:
			return inField("t_us", f.micros(&to.T))
		case markKind:
			return inField("kind", f.text(&to.Kind))
		case markLabel:
			return inField("label", f.text(&to.Label))
		}
		return nil
	})
}
