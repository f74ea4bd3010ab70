package journal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// ConflictError says that an edit would overwrite changes that its author has not seen.
type ConflictError struct {
	changes []unseenChange
}

// unseenChange is the value that someone else has given to a setting.
type unseenChange struct {
	author  string
	setting string
	value   any
}

func (e *ConflictError) Error() string { return e.Describe(time.UTC) }

// Describe says who has changed what, and to which value, with dates in zone.
func (e *ConflictError) Describe(zone *time.Location) string {
	var sentences []string
	for _, change := range e.changes {
		value := change.value
		if date, ok := value.(time.Time); ok {
			value = date.In(zone).Format("2 Jan 2006, 15:04:05")
		}
		author := cmp.Or(change.author, "Someone else")
		sentences = append(sentences, fmt.Sprintf("%s has changed %s, which is now %v.", author, change.setting, value))
	}
	return strings.Join(sentences, " ")
}

// setting is one thing about a session that an edit can overwrite.
type setting struct {
	// name is what people call it.
	name string
	// valueIn returns a time, or a text for people that differs whenever the value does.
	valueIn func(*State) any
	// isPremise says that the edit relies on the setting, even if it leaves it as it is.
	isPremise bool
}

// CheckUnseen returns a *ConflictError if an edit changes a setting that has also changed
// since the journal's entry number seen. Two edits that agree on a value do not conflict.
func (s *State) CheckUnseen(e Edit, seen int) error {
	firstUnseen := slices.IndexFunc(s.entries, func(entry Entry) bool { return entry.N > seen })
	if firstUnseen < 0 {
		return nil
	}
	before := s.replay(s.entries[:firstUnseen])
	after := s.replay(append(slices.Clip(s.entries), Entry{N: s.entries[len(s.entries)-1].N + 1, Edit: e}))

	var conflict ConflictError
	for _, setting := range s.settingsOf(e) {
		now := setting.valueIn(s)
		matters := setting.isPremise || setting.valueIn(after) != now
		if matters && setting.valueIn(before) != now {
			conflict.changes = append(conflict.changes, unseenChange{s.lastAuthorOf(setting), setting.name, now})
		}
	}
	if len(conflict.changes) == 0 {
		return nil
	}
	return &conflict
}

// replay returns the state that some entries give the session as it was sent.
func (s *State) replay(entries []Entry) *State {
	return new(Replay(s.sent, nil, entries))
}

// lastAuthorOf returns who gave a setting the value that it has.
func (s *State) lastAuthorOf(setting setting) string {
	now := setting.valueIn(s)
	for i, entry := range slices.Backward(s.entries) {
		if setting.valueIn(s.replay(s.entries[:i])) != now {
			return entry.Author
		}
	}
	return ""
}

// settingsOf returns the settings that an edit may change or rely on.
func (s *State) settingsOf(e Edit) []setting {
	settings := []setting{
		{name: "the name", valueIn: func(s *State) any { return quoteOrEmpty(s.Session.Name) }},
		{name: "the driver", valueIn: func(s *State) any { return quoteOrEmpty(s.Session.Driver) }},
		{name: "the scenario", valueIn: func(s *State) any { return quoteOrEmpty(s.Session.Scenario) }},
		{name: "the start", valueIn: func(s *State) any { return s.Session.StartedAt }},
		{name: "the start of the trim", valueIn: func(s *State) any { return trimSide(s.Trim().Start) }},
		{name: "the end of the trim", valueIn: func(s *State) any { return trimSide(s.Trim().End) }},
	}
	for _, tag := range e.RemoveTags {
		settings = append(settings, tagSetting(tag))
	}
	for _, key := range e.metadataKeys() {
		settings = append(settings, metadataSetting(key))
	}
	if name := e.camera(); name != "" {
		current, isLinked := s.Video(name)
		onlyLinesUp := isLinked && e.Video != nil && current.isSameRecording(*e.Video)
		settings = append(settings, videoSettings(name, onlyLinesUp && !current.hasTimingOf(*e.Video))...)
	}
	return append(settings, attachmentSettings(e)...)
}

func quoteOrEmpty(text string) string {
	if text == "" {
		return "empty"
	}
	return "“" + text + "”"
}

func trimSide(seconds float64) string {
	if seconds == 0 {
		return "as driven"
	}
	return fmt.Sprintf("%g s", seconds)
}

func tagSetting(tag string) setting {
	return setting{name: "the tag " + quoteOrEmpty(tag), valueIn: func(s *State) any {
		if s.tags[tag] {
			return "added"
		}
		return "not added"
	}}
}

func (v *Video) hasTimingOf(other Video) bool {
	return v.Offset == other.Offset && v.FrameRate == other.FrameRate && slices.Equal(v.Points, other.Points)
}

// videoSettings returns a camera's recording and its timing. An edit that lines a
// recording up relies on its being the one that its author saw.
func videoSettings(name string, linesUp bool) []setting {
	of := func(describe func(Video) string) func(*State) any {
		return func(s *State) any {
			video, _ := s.Video(name)
			return describe(video)
		}
	}
	recording := func(v Video) string { return describeContent(v.URI, v.SHA256, v.Size) }
	offset := func(v Video) string { return fmt.Sprintf("%g s", v.Offset) }
	rate := func(v Video) string { return fmt.Sprintf("%g frames a second", v.FrameRate) }
	return []setting{
		{name: "the video " + name, valueIn: of(recording), isPremise: linesUp},
		{name: "the offset of the video " + name, valueIn: of(offset)},
		{name: "the list of sync points of the video " + name, valueIn: of(describePoints)},
		{name: "the frame rate of the video " + name, valueIn: of(rate)},
	}
}

func describePoints(v Video) string {
	var pairs []string
	for _, point := range v.Points {
		pairs = append(pairs, fmt.Sprintf("%g=%g", point.Video, point.Session))
	}
	return quoteOrEmpty(strings.Join(pairs, " "))
}

func describeContent(uri, sha256 string, size int64) string {
	switch {
	case uri != "":
		return "a link to " + uri
	case sha256 != "":
		return fmt.Sprintf("a file of %d bytes (SHA-256 %.12s…)", size, sha256)
	}
	return "removed"
}

// attachmentSettings returns the settings of the attachment that an edit is about, if any.
func attachmentSettings(e Edit) []setting {
	change := e.ChangeAttachment
	name := e.RemoveAttachment
	switch {
	case e.Attachment != nil:
		name = e.Attachment.Name
	case change != nil:
		name = change.Of
	case name == "":
		return nil
	}
	find := func(s *State) Attachment {
		if i := s.attachmentIndex(name); i >= 0 {
			return s.Attachments[i]
		}
		return Attachment{}
	}
	content := setting{name: "the attachment " + name, isPremise: change != nil, valueIn: func(s *State) any {
		a := find(s)
		return describeContent(a.URI, a.SHA256, a.Size)
	}}
	if change != nil && change.Offset == nil {
		return []setting{content} // A renamed attachment keeps whatever offset it has.
	}
	offset := setting{name: "the offset of the attachment " + name, valueIn: func(s *State) any {
		return fmt.Sprintf("%g s", find(s).Offset)
	}}
	// A change that also renames leaves no offset under this name to compare with.
	offset.isPremise = change != nil && change.Name != nil
	return []setting{content, offset}
}
