package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// maxMetadataKeys is the most keys that one edit may set and remove.
const maxMetadataKeys = 256

// vehicleSizeKeys are the keys of the metadata that the measures read, in any letter case.
var vehicleSizeKeys = []string{"length_m", "width_m"}

func isVehicleSize(key string) bool {
	return slices.ContainsFunc(vehicleSizeKeys, func(name string) bool { return strings.EqualFold(name, key) })
}

// SameVehicleSize reports whether two sessions' metadata say the same of the car's length and width.
func SameVehicleSize(a, b json.RawMessage) bool {
	sizeIn := func(metadata json.RawMessage) map[string]string {
		members, _ := MetadataMembers(metadata)
		maps.DeleteFunc(members, func(key, _ string) bool { return !isVehicleSize(key) })
		return members
	}
	return maps.Equal(sizeIn(a), sizeIn(b))
}

// MetadataMembers returns each value at the top level of some metadata, as CompactJSON
// writes it. It returns false if there is metadata that is not an object.
func MetadataMembers(metadata json.RawMessage) (members map[string]string, isObject bool) {
	var values map[string]json.RawMessage
	if len(metadata) > 0 && json.Unmarshal(metadata, &values) != nil {
		return nil, false
	}
	members = make(map[string]string, len(values))
	for key, value := range values {
		members[key] = CompactJSON(value)
	}
	return members, true
}

// CompactJSON writes a value in one way, however it was laid out and escaped. Numbers
// keep their digits. Text that is not JSON stays as it is.
func CompactJSON(value json.RawMessage) string {
	var decoded any
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	if err := decoder.Decode(&decoded); err != nil {
		return string(value)
	}
	return encodeCompactly(decoded)
}

// encodeCompactly is for what was decoded from JSON, which cannot fail to encode.
func encodeCompactly(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n")
}

// ChangesMetadata reports whether the edit sets or removes a key of the metadata.
func (e *Edit) ChangesMetadata() bool { return len(e.SetMetadata)+len(e.RemoveMetadata) > 0 }

// metadataKeys returns the keys that the edit sets, in order, and then those that it removes.
func (e *Edit) metadataKeys() []string {
	return append(slices.Sorted(maps.Keys(e.SetMetadata)), e.RemoveMetadata...)
}

// CheckMetadataChange returns an error if no edit could set and remove these keys.
func CheckMetadataChange(set map[string]json.RawMessage, remove []string) error {
	if count := len(set) + len(remove); count > maxMetadataKeys {
		return fmt.Errorf("metadata: %d keys are over the limit of %d in one edit", count, maxMetadataKeys)
	}
	for _, key := range slices.Sorted(maps.Keys(set)) {
		if slices.Contains(remove, key) {
			return fmt.Errorf("metadata: %.40q is both set and removed", key)
		}
		if err := tacho.CheckTag(key); err != nil {
			return fmt.Errorf("metadata: a key %w", err)
		}
		var metres *float64
		if isVehicleSize(key) && (json.Unmarshal(set[key], &metres) != nil || metres == nil || *metres < 0) {
			return fmt.Errorf("metadata: %s must be a number of metres, such as 4.5", key)
		}
	}
	if len(set) == 0 {
		return nil
	}
	values := make(map[string]json.RawMessage, len(set))
	for key, value := range set {
		if !json.Valid(value) {
			return fmt.Errorf("metadata: the value of %.40q is not JSON", key)
		}
		values[key] = json.RawMessage(CompactJSON(value))
	}
	// A road user's metadata has the same limits as a session's, and needs no other field.
	holder := tacho.RoadUser{ID: "x", Metadata: json.RawMessage(encodeCompactly(values))}
	return holder.Validate()
}

// editedMetadata is a session's metadata while edits are applied to it. An edit
// costs what it changes, and not the size of the whole.
type editedMetadata struct {
	members map[string]string
	// size is the bytes that the members take in JSON, each with a comma.
	size int
}

func memberSize(key, value string) int { return len(encodeCompactly(key)) + len(":,") + len(value) }

// sizeOf returns what a key adds to the size, which is 0 if it is not there.
func (m *editedMetadata) sizeOf(key string) int {
	value, ok := m.members[key]
	if !ok {
		return 0
	}
	return memberSize(key, value)
}

// applyMetadata changes nothing if it returns an error.
func (s *State) applyMetadata(e Edit) error {
	if !e.ChangesMetadata() {
		return nil
	}
	if s.metadata == nil {
		members, isObject := MetadataMembers(s.sent.Metadata)
		if !isObject {
			return errors.New("metadata: it was not sent as a JSON object, so it has no keys to edit")
		}
		s.metadata = &editedMetadata{members: members}
		for key, value := range members {
			s.metadata.size += memberSize(key, value)
		}
	}
	return s.metadata.apply(e)
}

func (m *editedMetadata) apply(e Edit) error {
	size := m.size
	for _, key := range slices.Compact(slices.Sorted(slices.Values(e.metadataKeys()))) {
		size -= m.sizeOf(key)
	}
	set := make(map[string]string, len(e.SetMetadata))
	for key, value := range e.SetMetadata {
		set[key] = CompactJSON(value)
		size += memberSize(key, set[key])
	}
	if whole := size + len("{}") - len(","); whole > tacho.MaxMetadata {
		return fmt.Errorf("metadata: it would have %d bytes, which is over the limit of 64 KiB", whole)
	}
	for _, key := range e.RemoveMetadata {
		delete(m.members, key)
	}
	maps.Copy(m.members, set)
	m.size = size
	return nil
}

func (m *editedMetadata) encode() json.RawMessage {
	values := make(map[string]json.RawMessage, len(m.members))
	for key, value := range m.members {
		values[key] = json.RawMessage(value)
	}
	return json.RawMessage(encodeCompactly(values))
}

// metadataSetting is one key of the metadata as something that two people may both change.
func metadataSetting(key string) setting {
	return setting{name: "the metadata " + quoteOrEmpty(key), valueIn: func(s *State) any {
		if s.metadata == nil {
			members, _ := MetadataMembers(s.sent.Metadata)
			return describeMember(members, key)
		}
		return describeMember(s.metadata.members, key)
	}}
}

func describeMember(members map[string]string, key string) string {
	if value, ok := members[key]; ok {
		return value
	}
	return "removed"
}

func (e *Edit) describeMetadata(said *clauses) {
	const mostShown = 80 // characters of a value
	for _, key := range slices.Sorted(maps.Keys(e.SetMetadata)) {
		value := []rune(CompactJSON(e.SetMetadata[key]))
		if len(value) > mostShown {
			value = append(value[:mostShown], '…')
		}
		said.addf("metadata %s set to %s", key, string(value))
	}
	if len(e.RemoveMetadata) > 0 {
		said.addf("metadata %s removed", strings.Join(e.RemoveMetadata, ", "))
	}
}
