package sampler

import (
	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// This file bounds the encoded size of a batch without encoding it. The bounds
// decide where batches are cut, and a file that is sent again must be cut in the
// same places, so they cannot be changed lightly.

// These sizes are in bytes.
const (
	// maxMessageSize leaves room under the 1 MiB that a NATS server takes by default.
	// It also keeps a batch under tacho.MaxBatchEvents, at over 20 bytes an event.
	maxMessageSize = 900 << 10
	// usualHeaderSize is what any smaller session header counts as, so that a name
	// or an id of another length does not move the cuts.
	usualHeaderSize = 16 << 10
	// minRoomForSamples must be left of a batch after its header and its channels.
	minRoomForSamples = maxMessageSize / 4

	bytesPerTime    = 6
	bytesPerValue   = 8
	textsOverhead   = 8  // of an event, a mark or a tag, beyond the size of its record
	channelOverhead = 48 // of a channel's declaration, beyond its texts
	userOverhead    = 32 // of a road user's declaration, beyond its texts and metadata
)

// trackSize is enough to bound the size of one road user's part of a batch.
type trackSize struct {
	fields  fieldSet // the fields that any of its samples has
	columns int      // the number of those fields
	samples int
	other   int // the bytes of its channels' declarations, events, marks and tags
}

// bytes returns the bound. A column has a place for every sample, set or not.
func (s *trackSize) bytes() int {
	return s.samples*(bytesPerTime+bytesPerValue*s.columns) + s.other
}

// with returns the size after one more sample, event, mark or tag.
func (s *trackSize) with(r record, channels []tacho.Channel) trackSize {
	grown := *s
	if r.kind() != sampleRecord {
		grown.other += len(r) + textsOverhead
		return grown
	}
	grown.samples++
	for values := r.body(); len(values) >= valueSize; values = values[valueSize:] {
		field, _ := firstValue(values)
		if !grown.fields.contains(field) {
			grown.fields.add(field)
			grown.columns++
			grown.other += channelSize(channels[field])
		}
	}
	return grown
}

// channelSize bounds what it takes to declare a channel in a batch.
func channelSize(c tacho.Channel) int { return channelOverhead + len(c.Name) + len(c.Unit) }

// userSize bounds what it takes to declare a road user in a batch. It fails only
// for metadata that cannot be encoded.
func userSize(user tacho.RoadUser) (int, error) {
	size := userOverhead + len(user.ID) + len(user.Parent) + len(user.Name)
	if len(user.Metadata) == 0 {
		return size, nil
	}
	onlyMetadata := tacho.Track{RoadUser: tacho.RoadUser{Metadata: user.Metadata}}
	message, err := wire.Encode(&tacho.Batch{Children: []tacho.Track{onlyMetadata}})
	if err != nil {
		return 0, err
	}
	return size + len(message.Body), nil
}
