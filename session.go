package tacho

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"time"
	"unicode/utf8"
)

// Session is the header of one drive. Every batch repeats it.
type Session struct {
	// ID names the session. See CheckID.
	ID string `json:"id"`
	// Drive tells this drive from another sent under the same ID.
	Drive     string    `json:"drive"`
	Name      string    `json:"name"`
	Driver    string    `json:"driver"`
	Scenario  string    `json:"scenario"`
	StartedAt time.Time `json:"started_at"`
	// Metadata is any JSON value, or empty.
	Metadata json.RawMessage `json:"metadata,omitempty"`
	// MaxGap replaces DefaultMaxGap when it is above zero.
	MaxGap Micros `json:"max_gap_us,omitempty"`
	// Videos links recordings that the simulator makes and keeps itself.
	Videos []VideoLink `json:"videos,omitempty"`
	// Warnings is what the sender wants readers to know about the data, such
	// as a unit that it had to assume.
	Warnings []string `json:"warnings,omitempty"`
	// Attachments refers to files that the simulator keeps, such as its own replay.
	Attachments []Attachment `json:"attachments,omitempty"`
	// Fork, if set, makes this drive continue another session.
	Fork *Fork `json:"fork,omitempty"`
	// Rig is the name of the simulator that was driven.
	Rig string `json:"rig,omitempty"`
	// Reports lists the kinds of mark that the simulator sends when they happen, such
	// as "collision". Only those count as checked. An empty list says that it sends
	// none, and nil says that it is not known.
	Reports []string `json:"reports,omitzero"`
}

// VideoLink refers to a recording that is kept outside Tacho.
type VideoLink struct {
	Name string `json:"name"`
	URI  string `json:"uri"`
	// Offset is the session time of the video's time zero, in seconds.
	Offset float64 `json:"offset_s"`
}

// Status says how far a session has come.
type Status string

// The states of a session.
const (
	Recording   Status = "recording"   // more batches are expected
	Complete    Status = "complete"    // the whole drive is stored
	Interrupted Status = "interrupted" // the drive was cut off; what arrived is stored
	Refused     Status = "refused"     // the ingester will not take this drive
	Deleted     Status = "deleted"     // someone removed the session
)

var (
	idPattern     = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)
	devicePattern = regexp.MustCompile(`^(con|prn|aux|nul|com[0-9]|lpt[0-9])$`)
	drivePattern  = regexp.MustCompile(`^[A-Za-z0-9_-]{1,128}$`)
	sha256Pattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// CheckID reports whether id can name a session, a video, an attachment or a
// road user. Such a name is safe as a file name on every system, and as one
// token of a NATS subject.
func CheckID(id string) error {
	if !idPattern.MatchString(id) {
		return fmt.Errorf("%.80q must be 1 to 64 of a-z, 0-9, _ and -, and start with a letter or digit", id)
	}
	if devicePattern.MatchString(id) {
		return fmt.Errorf("%q is the name of a Windows device", id)
	}
	return nil
}

// CheckDrive reports whether token can be a session's drive token.
func CheckDrive(token string) error {
	if !drivePattern.MatchString(token) {
		return fmt.Errorf("%.80q must be 1 to 128 of A-Z, a-z, 0-9, _ and -", token)
	}
	return nil
}

// CheckText reports whether s can be a name, label, tag or state value.
func CheckText(s string) error {
	if len(s) > MaxText {
		return fmt.Errorf("%d bytes is over the limit of %d", len(s), MaxText)
	}
	if !utf8.ValidString(s) {
		return errors.New("is not valid UTF-8")
	}
	return nil
}

// CheckTime reports whether t lies within the longest session.
func CheckTime(t Micros) error {
	if t < 0 || t > MaxDuration {
		return fmt.Errorf("%d µs is not between 0 and the limit of 7 days", t)
	}
	return nil
}

// CheckStart reports whether t can be the start of a session.
func CheckStart(t time.Time) error {
	if t.IsZero() {
		return errors.New("is missing")
	}
	if y := t.UTC().Year(); y < 1900 || y > 9000 {
		return fmt.Errorf("the year %d is not between 1900 and 9000", y)
	}
	return nil
}

// Gap returns the longest time between two samples that is not a gap.
func (s *Session) Gap() Micros {
	if s.MaxGap > 0 {
		return s.MaxGap
	}
	return DefaultMaxGap
}

// Validate returns an error that names the first field that is wrong.
func (s *Session) Validate() error {
	return firstError(
		inField("id", CheckID(s.ID)),
		inField("started_at", CheckStart(s.StartedAt)),
		inField("drive", CheckDrive(s.Drive)),
		inField("name", CheckText(s.Name)),
		inField("driver", CheckText(s.Driver)),
		inField("scenario", CheckText(s.Scenario)),
		inField("metadata", checkMetadata(s.Metadata)),
		inField("max_gap_us", CheckTime(s.MaxGap)),
		checkVideos(s.Videos),
		checkTexts("warnings", s.Warnings),
		checkAttachments(s.Attachments),
		s.checkFork(),
		inField("rig", CheckText(s.Rig)),
		checkTexts("reports", s.Reports),
	)
}

// maxMetadataDepth leaves room for the documents that metadata is stored in,
// well inside the nesting that JSON readers accept.
const maxMetadataDepth = 64

func checkMetadata(m json.RawMessage) error {
	if len(m) == 0 {
		return nil
	}
	if len(m) > MaxMetadata {
		return fmt.Errorf("%d bytes is over the limit of 64 KiB", len(m))
	}
	var v any
	if err := json.Unmarshal(m, &v); err != nil || !utf8.Valid(m) {
		return errors.New("is not JSON in UTF-8 with numbers that fit a double")
	}
	if depth(v) > maxMetadataDepth {
		return fmt.Errorf("is nested deeper than %d levels", maxMetadataDepth)
	}
	return nil
}

// depth returns how many levels of arrays and objects a decoded JSON value has.
func depth(v any) int {
	deepest := 0
	switch v := v.(type) {
	case []any:
		for _, e := range v {
			deepest = max(deepest, depth(e))
		}
	case map[string]any:
		for _, e := range v {
			deepest = max(deepest, depth(e))
		}
	default:
		return 0
	}
	return deepest + 1
}

func checkVideos(videos []VideoLink) error {
	seen := map[string]bool{}
	return checkEach("videos", videos, MaxChannels, func(v VideoLink) error {
		switch {
		case seen[v.Name]:
			return fmt.Errorf("name: %q appears twice", v.Name)
		case v.URI == "":
			return errors.New("uri: is missing")
		case !isValidOffset(v.Offset):
			return fmt.Errorf("offset_s: %v is not within 7 days", v.Offset)
		}
		seen[v.Name] = true
		return firstError(inField("name", CheckID(v.Name)), inField("uri", CheckText(v.URI)))
	})
}

// isValidOffset reports whether so many seconds, of either sign, fit in a session.
// NaN does not.
func isValidOffset(seconds float64) bool { return math.Abs(seconds) <= MaxDuration.Seconds() }

// checkTexts checks a list of tags or warnings.
func checkTexts(field string, texts []string) error {
	if len(texts) > MaxChannels {
		return fmt.Errorf("%s: %d is over the limit of %d", field, len(texts), MaxChannels)
	}
	for i, text := range texts {
		if err := CheckTag(text); err != nil {
			return fmt.Errorf("%s[%d]: %w", field, i, err)
		}
	}
	return nil
}

// inField names the field that err is about, if there is an error.
func inField(field string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", field, err)
}

// firstError returns the first error that is not nil. Every check has run by then, so it
// is for checks that have no effects and do not depend on each other.
func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// checkEach checks the length of a list and then its elements, whose errors start
// with the name of a field of theirs.
func checkEach[T any](field string, list []T, limit int, check func(T) error) error {
	if len(list) > limit {
		return fmt.Errorf("%s: %d is over the limit of %d", field, len(list), limit)
	}
	for i, e := range list {
		if err := check(e); err != nil {
			return fmt.Errorf("%s[%d].%w", field, i, err)
		}
	}
	return nil
}
