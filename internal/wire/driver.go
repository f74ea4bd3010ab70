package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// WithoutDriver returns a batch's message, uncompressed, with no driver in its session.
// Fields that this release does not know stay as they are.
func (m Message) WithoutDriver() (Message, error) {
	body, err := m.decompressedBody(new(scratch))
	if err != nil {
		return Message{}, err
	}
	if m.Protobuf {
		body, err = withoutField(body, batchSession, sessionDriver)
	} else {
		body, err = jsonWithoutDriver(body)
	}
	return Message{Body: body, Protobuf: m.Protobuf}, err
}

// withoutField drops a field of a message. Any numbers before the last lead to an inner message that has it.
func withoutField(message []byte, numbers ...protowire.Number) ([]byte, error) {
	var kept []byte
	for len(message) > 0 {
		number, wireType, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		field := message[:size]
		message = message[size:]
		switch {
		case number != numbers[0] || wireType != protowire.BytesType:
			kept = append(kept, field...)
		case len(numbers) > 1:
			_, _, tagSize := protowire.ConsumeTag(field)
			inner, _ := protowire.ConsumeBytes(field[tagSize:])
			inner, err := withoutField(inner, numbers[1:]...)
			if err != nil {
				return nil, err
			}
			kept = protowire.AppendBytes(append(kept, field[:tagSize]...), inner)
		}
	}
	return kept, nil
}

func jsonWithoutDriver(body []byte) ([]byte, error) {
	text, err := jsonText(body)
	if err != nil {
		return nil, err
	}
	var batch, session map[string]json.RawMessage
	if err := json.Unmarshal(text, &batch); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(batch["session"], &session); err != nil {
		return nil, fmt.Errorf("session: %w", err)
	}
	delete(session, "driver")
	batch["session"] = joinMembers(session)
	return joinMembers(batch), nil
}

// joinMembers writes an object whose values keep their very bytes, which json.Marshal would not.
func joinMembers(members map[string]json.RawMessage) []byte {
	var written [][]byte
	for _, name := range slices.Sorted(maps.Keys(members)) {
		quoted, _ := json.Marshal(name) // Any text can be written.
		written = append(written, slices.Concat(quoted, []byte(":"), members[name]))
	}
	return slices.Concat([]byte("{"), bytes.Join(written, []byte(",")), []byte("}"))
}
