package pages

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// This file shows a session's metadata, and reads it back from the form that edits it.

// metadataLink is a scalar of the metadata, with the results that have the same.
type metadataLink struct {
	Key, Value, URL string
}

// canFilterBy reports whether KEY=VALUE can name a key.
func canFilterBy(key string) bool { return key != "" && !strings.Contains(key, "=") }

func metadataLinks(metadata json.RawMessage) []metadataLink {
	scalars := session.Scalars(metadata)
	var links []metadataLink
	for _, key := range slices.Sorted(maps.Keys(scalars)) {
		link := metadataLink{Key: key, Value: scalars[key].Text}
		if canFilterBy(key) {
			link.URL = "/?meta=" + url.QueryEscape(key+"="+link.Value)
		}
		links = append(links, link)
	}
	return links
}

// metadataLines writes metadata as KEY=VALUE, a key on each line. It leaves out a key
// that would not read back as it is, and the form then leaves that key alone.
func metadataLines(metadata json.RawMessage) string {
	members, _ := journal.MetadataMembers(metadata)
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if isOneTrimLine(key) && canFilterBy(key) {
			lines = append(lines, key+"="+asTyped(members[key]))
		}
	}
	return strings.Join(lines, "\n")
}

func isOneTrimLine(text string) bool {
	return text == strings.TrimSpace(text) && !strings.ContainsAny(text, "\r\n\x00")
}

// asTyped returns a JSON value without its quotes, if it is text that needs none.
func asTyped(value string) string {
	var text string
	isText := strings.HasPrefix(value, `"`) && json.Unmarshal([]byte(value), &text) == nil
	if isText && isOneTrimLine(text) && !json.Valid([]byte(text)) {
		return text
	}
	return value
}

// typedMetadata returns the text of each key in some lines of KEY=VALUE.
func typedMetadata(text string) (map[string]string, error) {
	typed := map[string]string{}
	for _, line := range nonBlankLines(text) {
		key, value, ok := strings.Cut(line, "=")
		key = strings.TrimSpace(key)
		if !ok || key == "" {
			return nil, fmt.Errorf("%.40q is not KEY=VALUE", line)
		}
		if _, repeated := typed[key]; repeated {
			return nil, fmt.Errorf("%.40q is on two lines", key)
		}
		typed[key] = strings.TrimSpace(value)
	}
	return typed, nil
}

// patchMetadata adds to a patch the keys whose lines the user has changed, added or removed.
func patchMetadata(patch *api.Patch, form url.Values) error {
	if !form.Has("metadata") {
		return nil
	}
	before, err := typedMetadata(form.Get("was_metadata"))
	if err != nil {
		return err
	}
	after, err := typedMetadata(form.Get("metadata"))
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if _, kept := after[key]; !kept {
			patch.RemoveMetadata = append(patch.RemoveMetadata, key)
		}
	}
	var changed []string
	for key, value := range after {
		if old, had := before[key]; !had || old != value {
			changed = append(changed, key+"="+value)
		}
	}
	set, err := logfile.ParseMetadata(changed)
	if err != nil || set == nil {
		return err
	}
	return json.Unmarshal(set, &patch.SetMetadata)
}

// retypeMetadata returns the lines of the stored metadata with a user's changes made
// again, so that a form which was refused keeps a colleague's changes too. Lines
// that cannot be read stay as the user typed them.
func retypeMetadata(stored string, form url.Values) string {
	var patch api.Patch
	if err := patchMetadata(&patch, form); err != nil {
		return form.Get("metadata")
	}
	values, _ := typedMetadata(stored) // metadataLines wrote it.
	for _, key := range patch.RemoveMetadata {
		delete(values, key)
	}
	for key, value := range patch.SetMetadata {
		values[key] = asTyped(journal.CompactJSON(value))
	}
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, key+"="+values[key])
	}
	return strings.Join(lines, "\n")
}
