package wire

// This file reads the fields of Protocol Buffers, and knows nothing of the batch's schema.

import (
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
	errNotTexts    = errors.New("is not a list of texts")
)

// protoField is one field of a message. Each method that takes a pointer decodes
// the field into it, and fails if the field has another wire type.
type protoField struct {
	number   protowire.Number
	wireType protowire.Type
	bits     uint64 // the value of a varint or a fixed64
	data     []byte // the value of a field that has a length, as a part of the message
}

// eachField visits a message's fields in the order that they were written.
func eachField(message []byte, visit func(protoField) error) error {
	for len(message) > 0 {
		number, wireType, tagSize := protowire.ConsumeTag(message)
		if tagSize < 0 {
			return errBrokenProto
		}
		message = message[tagSize:]

		f := protoField{number: number, wireType: wireType}
		var size int
		switch wireType {
		case protowire.VarintType:
			f.bits, size = protowire.ConsumeVarint(message)
		case protowire.Fixed64Type:
			f.bits, size = protowire.ConsumeFixed64(message)
		case protowire.BytesType:
			f.data, size = protowire.ConsumeBytes(message)
		default:
			size = protowire.ConsumeFieldValue(number, wireType, message)
		}
		if size < 0 {
			return errBrokenProto
		}
		message = message[size:]

		if err := visit(f); err != nil {
			return err
		}
	}
	return nil
}

func (f protoField) checkType(want protowire.Type) error {
	if f.wireType != want {
		return errWireType
	}
	return nil
}

// eachField visits the fields of the message that this field holds.
func (f protoField) eachField(visit func(protoField) error) error {
	if err := f.checkType(protowire.BytesType); err != nil {
		return err
	}
	return eachField(f.data, visit)
}

func (f protoField) text(to *string) error {
	if len(f.data) > tacho.MaxText {
		return overLimit(tacho.MaxText)
	}
	*to = string(f.data)
	return f.checkType(protowire.BytesType)
}

func (f protoField) int(to *int64) error {
	*to = int64(f.bits)
	return f.checkType(protowire.VarintType)
}

func (f protoField) micros(to *tacho.Micros) error { return f.int((*int64)(to)) }

func (f protoField) bool(to *bool) error {
	*to = f.bits != 0
	return f.checkType(protowire.VarintType)
}

func (f protoField) double(to *float64) error {
	*to = math.Float64frombits(f.bits)
	return f.checkType(protowire.Fixed64Type)
}

// times appends to a repeated field, which may come as one element or as many.
func (f protoField) times(to *[]tacho.Micros) error {
	if f.wireType != protowire.BytesType {
		return appendDecoded(to, tacho.MaxBatchSamples, f.micros)
	}
	data := f.data
	for len(data) > 0 {
		t, size := protowire.ConsumeVarint(data)
		if size < 0 {
			return errBrokenProto
		}
		if len(*to) == tacho.MaxBatchSamples {
			return overLimit(tacho.MaxBatchSamples)
		}
		*to = append(*to, tacho.Micros(t))
		data = data[size:]
	}
	return nil
}

// values appends to a repeated field, which may come as one element or as many.
func (f protoField) values(to *[]float64) error {
	if f.wireType != protowire.BytesType {
		return appendDecoded(to, tacho.MaxBatchSamples, f.double)
	}
	if len(f.data)%doubleSize != 0 {
		return errBrokenProto
	}
	count := len(f.data) / doubleSize
	if len(*to)+count > tacho.MaxBatchSamples {
		return overLimit(tacho.MaxBatchSamples)
	}
	values := slices.Grow(*to, count)
	for data := f.data; len(data) >= doubleSize; data = data[doubleSize:] {
		values = append(values, math.Float64frombits(binary.LittleEndian.Uint64(data)))
	}
	*to = values
	return nil
}

// timestamp reads a google.protobuf.Timestamp.
func (f protoField) timestamp(to *time.Time) error {
	var seconds, nanos int64
	err := f.eachField(func(f protoField) error {
		switch f.number {
		case timestampSeconds:
			return inField("seconds", f.int(&seconds))
		case timestampNanos:
			return inField("nanos", f.int(&nanos))
		}
		return nil
	})
	*to = time.Unix(seconds, nanos).UTC().Truncate(time.Microsecond)
	return err
}

// metadata reads a google.protobuf.Value as JSON.
func (f protoField) metadata(to *json.RawMessage) error {
	if err := f.checkType(protowire.BytesType); err != nil {
		return err
	}
	if len(f.data) > maxEncodedMetadata {
		return errMetadataSize
	}
	var value structpb.Value
	if err := proto.Unmarshal(f.data, &value); err != nil {
		return err
	}
	canonical, err := canonicalMetadata(value.AsInterface())
	if err != nil {
		return err
	}
	*to = canonical
	return nil
}

// texts reads a google.protobuf.ListValue of strings.
func (f protoField) texts(to *[]string) error {
	return f.eachField(func(element protoField) error {
		if element.number != listValues {
			return errNotTexts
		}
		return appendDecoded(to, maxListed, element.stringValue)
	})
}

// stringValue reads a google.protobuf.Value that holds a string.
func (f protoField) stringValue(to *string) error {
	return f.eachField(func(f protoField) error {
		if f.number != valueString {
			return errNotTexts
		}
		return f.text(to)
	})
}
