package logfile

// This file reads fields of a session's header from the end of a file's path.

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

// The fields that a path can give. Any key of the metadata may follow metaPrefix.
const (
	driverField   = "driver"
	scenarioField = "scenario"
	nameField     = "name"
	rigField      = "rig"
	metaPrefix    = "meta."
)

var headerFields = []string{driverField, scenarioField, nameField, rigField}

// maxPathPattern is the most bytes that a pattern may have.
const maxPathPattern = 1024

// pathPattern matches the last names of a path, whatever their case. In it, {field}
// stands for one or more characters of a name, and * for any that are not wanted.
type pathPattern []namePattern

// namePattern matches the name of one folder or file.
type namePattern struct {
	fields []string
	// shortest gives each field as little as it can take, and longest as much.
	shortest, longest *regexp.Regexp
}

// patternPart matches a field, a star, a brace with no partner, or plain text.
var patternPart = regexp.MustCompile(`\{[^{}]*\}|[*{}]|[^*{}]+`)

// splitPath takes the separators of every system, so that a profile works on all of them.
// A Mac may spell an accent as a character of its own, which is joined to its letter.
func splitPath(path string) []string {
	path = norm.NFC.String(strings.ToValidUTF8(path, "?"))
	names := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' })
	return slices.DeleteFunc(names, func(name string) bool { return name == "." })
}

func compilePath(text string) (pathPattern, error) {
	if len(text) > maxPathPattern {
		return nil, fmt.Errorf("is over the limit of %d bytes", maxPathPattern)
	}
	var pattern pathPattern
	for _, name := range splitPath(text) {
		compiled, err := compileName(name)
		if err != nil {
			return nil, err
		}
		pattern = append(pattern, compiled)
	}
	return pattern, nil
}

func compileName(text string) (namePattern, error) {
	var p namePattern
	var shortest, longest string
	afterField := false
	for _, part := range patternPart.FindAllString(text, -1) {
		isField := len(part) > 1 && part[0] == '{'
		switch {
		case part == "{", part == "}":
			return p, fmt.Errorf("%.80q has a brace with no partner", text)
		case afterField && (isField || part == "*"):
			return p, fmt.Errorf("%.80q needs some text before %.80s, to tell where the field before it ends", text, part)
		case isField:
			name := strings.Trim(part, "{}")
			if err := checkPathField(name); err != nil {
				return p, err
			}
			p.fields = append(p.fields, name)
			shortest += "(.+?)"
			longest += "(.+)"
		case part == "*":
			shortest += ".*?"
			longest += ".*"
		default:
			shortest += regexp.QuoteMeta(part)
			longest += regexp.QuoteMeta(part)
		}
		afterField = isField
	}
	// The expressions are short, and all their text is quoted.
	p.shortest = regexp.MustCompile(`(?is)^` + shortest + `(?:\.gz)?$`)
	p.longest = regexp.MustCompile(`(?is)^` + longest + `(?:\.gz)?$`)
	return p, nil
}

func checkPathField(name string) error {
	isMetadata := strings.HasPrefix(name, metaPrefix) && name != metaPrefix
	if isMetadata || slices.Contains(headerFields, name) {
		return nil
	}
	key := cmp.Or(name[strings.LastIndex(name, ".")+1:], "KEY")
	return fmt.Errorf("there is no field {%.40s}%s; metadata is written {meta.%.40s}", name, hint.Nearest(name, headerFields), key)
}

// PathFields is what a file's path says of its drive. The zero value says nothing.
type PathFields struct {
	values   map[string]string // by the field's name
	warnings []string
}

// Value returns a field's text, by its name in the pattern.
func (f PathFields) Value(name string) string { return f.values[name] }

// PathFieldNames returns the fields that the profile's path has. A nil profile has none.
func (p *Profile) PathFieldNames() []string {
	var names []string
	for _, name := range p.pathPattern() {
		names = append(names, name.fields...)
	}
	return names
}

// pathPattern returns nil for no profile, or for one with no path.
func (p *Profile) pathPattern() pathPattern {
	if p == nil {
		return nil
	}
	pattern, _ := compilePath(p.Path) // The profile has been validated.
	return pattern
}

// FitsPath returns a test of whether a path has the form of the profile's. It is nil if the profile has no path.
func (p *Profile) FitsPath() func(path string) bool {
	pattern := p.pathPattern()
	if len(pattern) == 0 {
		return nil
	}
	return func(path string) bool {
		names := splitPath(path)
		if len(names) < len(pattern) {
			return false
		}
		return slices.EqualFunc(pattern, names[len(names)-len(pattern):], func(p namePattern, name string) bool {
			return p.shortest.MatchString(name)
		})
	}
}

// ReadPath returns the fields in a file's whole path. Without a profile, or a path in it, there are none.
func (p *Profile) ReadPath(path string) (PathFields, error) {
	pattern, names := p.pathPattern(), splitPath(path)
	if len(pattern) == 0 {
		return PathFields{}, nil
	}
	if len(names) < len(pattern) {
		return PathFields{}, p.pathMismatch(names)
	}
	return p.readNames(pattern, names[len(names)-len(pattern):])
}

// ReadUploadName is ReadPath for a name that may lack some of its folders. The fields
// that those would give are left out with a warning, unless the header that is given has them.
func (p *Profile) ReadUploadName(name string, given tacho.Session) (PathFields, error) {
	pattern, names := p.pathPattern(), splitPath(name)
	lacking := len(pattern) - len(names)
	if lacking <= 0 {
		return p.ReadPath(name)
	}
	fields, err := p.readNames(pattern[lacking:], names)
	if err != nil {
		return PathFields{}, err
	}
	var unknown []string
	for _, folder := range pattern[:lacking] {
		for _, field := range folder.fields {
			if fields.values[field] == "" && !headerHas(given, field) {
				unknown = append(unknown, "{"+field+"}")
			}
		}
	}
	if len(unknown) > 0 {
		const warning = "The file came without its folders, so the profile's path does not give %.400s."
		fields.warnings = append(fields.warnings, fmt.Sprintf(warning, strings.Join(unknown, ", ")))
	}
	return fields, nil
}

func headerHas(s tacho.Session, field string) bool {
	if key, ok := strings.CutPrefix(field, metaPrefix); ok {
		var metadata map[string]json.RawMessage
		_ = json.Unmarshal(s.Metadata, &metadata) // Metadata that is no object has no keys.
		return metadata[key] != nil
	}
	texts := map[string]string{driverField: s.Driver, scenarioField: s.Scenario, nameField: s.Name, rigField: s.Rig}
	return texts[field] != ""
}

// readNames takes as many names as there are patterns.
func (p *Profile) readNames(patterns pathPattern, names []string) (PathFields, error) {
	f := PathFields{values: map[string]string{}}
	for i, pattern := range patterns {
		match := pattern.shortest.FindStringSubmatch(names[i])
		if match == nil {
			return PathFields{}, p.pathMismatch(names)
		}
		for j, field := range pattern.fields {
			value := match[j+1]
			if before, has := f.values[field]; has && before != value {
				return PathFields{}, fmt.Errorf("the path gives {%s} as both %.80q and %.80q", field, before, value)
			}
			f.values[field] = value
		}
		if !slices.Equal(match, pattern.longest.FindStringSubmatch(names[i])) {
			const warning = "The name %.200q fits the profile's path in more than one way, and was read as %.600q."
			f.warnings = append(f.warnings, fmt.Sprintf(warning, names[i], match[1:]))
		}
	}
	return f, nil
}

func (p *Profile) pathMismatch(names []string) error {
	if len(names) == 0 {
		return errors.New("the profile has a path, and this has none")
	}
	return fmt.Errorf("the path ends in %.200q, which does not fit the profile's path, %s", strings.Join(names, "/"), p.Path)
}

// metadata gives a number or a truth value the type that --meta would. So 0.10 is a number,
// and 007, which is not JSON, stays text.
func (f PathFields) metadata() map[string]any {
	metadata := map[string]any{}
	for field, text := range f.values {
		key, ok := strings.CutPrefix(field, metaPrefix)
		if !ok {
			continue
		}
		switch value := metadataValue(text).(type) {
		case float64, bool:
			metadata[key] = value
		default:
			metadata[key] = text
		}
	}
	return metadata
}

// describe returns a phrase for each field, as describeMapping does.
func (f PathFields) describe() []string {
	var phrases []string
	for _, field := range sortedKeys(f.values) {
		phrases = append(phrases, fmt.Sprintf("%s as %q from the path", field, f.values[field]))
	}
	return phrases
}
