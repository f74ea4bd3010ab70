package cli

// This file finds and checks the second streams that --with names for each drive.

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/logfile"
)

// OTHER may have these two fields, beside those of the profile's path.
const (
	folderField = "dir"
	fileField   = "file"
)

// maxStreamFiles is how many files one --with may fit for a drive. All of them are open at once.
const maxStreamFiles = 100

var fieldInBraces = regexp.MustCompile(`\{[^{}]*\}`)

var errNoStreamFile = errors.New("there is no file")

// streamFlag is one --with or --with-optional.
type streamFlag struct {
	pattern    string
	profile    *logfile.Profile
	isOptional bool
	// lacking has the drives that have gone without the stream.
	lacking []string
	// checked has the files that it gave for the latest drive, by path. The next drive often has the same.
	checked map[string]checkedStream
}

type checkedStream struct {
	file   *input
	stream *logfile.Stream
	err    error
}

type streamFlags []*streamFlag

// driveFile is a drive's file, and what its path says.
type driveFile struct {
	name   string
	fields logfile.PathFields
}

func (c *sendCommand) hasStreams() bool { return len(c.With)+len(c.WithOptional) > 0 }

// parseStreamFlags takes the drives' profile, which may be nil.
func (c *sendCommand) parseStreamFlags(driveProfile *logfile.Profile) (streamFlags, error) {
	fields := append([]string{folderField, fileField}, driveProfile.PathFieldNames()...)
	var flags streamFlags
	for i, text := range slices.Concat(c.With, c.WithOptional) {
		f := &streamFlag{isOptional: i >= len(c.With), checked: map[string]checkedStream{}}
		if err := f.parse(text, fields); err != nil {
			return nil, err
		}
		flags = append(flags, f)
	}
	return flags, nil
}

// parse takes the fields that the pattern may have.
func (f *streamFlag) parse(text string, fields []string) error {
	// A folder's name may have an equals sign, as in subject=7.
	split := strings.LastIndexByte(text, '=')
	if split < 1 || split == len(text)-1 {
		return usage("%s: %q is not a file and its profile, such as gaze.csv=gaze.yaml", f.name(), text)
	}
	f.pattern = text[:split]
	for _, field := range fieldInBraces.FindAllString(f.pattern, -1) {
		name := strings.Trim(field, "{}")
		if _, err := os.Stat(f.pattern); err != nil && !slices.Contains(fields, name) {
			return usage("%s: %s is not {dir}, {file} or a field of the profile's path%s", f.name(), field, hint.Nearest(name, fields))
		}
	}
	var err error
	if f.profile, err = logfile.LoadProfile(text[split+1:]); err != nil {
		return fmt.Errorf("%s: %w", f.name(), err)
	}
	return nil
}

func (f *streamFlag) name() string {
	if f.isOptional {
		return "--with-optional"
	}
	return "--with"
}

// expand returns the flag's path for a drive, with each field's text passed through quote.
func expand(pattern string, drive driveFile, quote func(string) string) string {
	return fieldInBraces.ReplaceAllStringFunc(pattern, func(field string) string {
		name := strings.Trim(field, "{}")
		switch {
		case name == folderField:
			return quote(filepath.Dir(drive.name))
		case name == fileField:
			return quote(logfile.Stem(drive.name))
		case drive.fields.Value(name) != "":
			return quote(drive.fields.Value(name))
		}
		return field // It is part of a file's name, as a GUID may be.
	})
}

// These keep the signs that filepath.Glob knows as text, on every system. The first leaves the star.
var (
	quoteAllButStar = strings.NewReplacer("[", "[[]", "?", "[?]").Replace
	quoteAll        = strings.NewReplacer("[", "[[]", "?", "[?]", "*", "[*]").Replace
)

func unquoted(text string) string { return text }

// find returns the files that the flag names for a drive. There is at least one.
func (f *streamFlag) find(drive driveFile) ([]string, error) {
	plain := filepath.Clean(expand(f.pattern, drive, unquoted))
	paths, err := filepath.Glob(filepath.Clean(expand(quoteAllButStar(f.pattern), drive, quoteAll)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", plain, err)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool {
		isHidden := strings.HasPrefix(filepath.Base(path), ".") && !strings.HasPrefix(filepath.Base(plain), ".")
		return isHidden || absolute(path) == absolute(drive.name) && path != plain
	})
	switch {
	case len(paths) > maxStreamFiles:
		return nil, fmt.Errorf("%s fits more than %d files", plain, maxStreamFiles)
	case len(paths) > 0:
		return paths, nil
	}
	if _, err := os.Stat(filepath.Join(filepath.Dir(drive.name), plain)); err == nil {
		return nil, fmt.Errorf("there is no file %s: for the one beside the drive, write {dir}/%s", plain, f.pattern)
	}
	return nil, fmt.Errorf("%w %s", errNoStreamFile, plain)
}

// filesOf returns every file that the flags name for a drive.
func (flags streamFlags) filesOf(drive driveFile) []string {
	var all []string
	for _, f := range flags {
		paths, _ := f.find(drive) // An error comes again when the drive is sent.
		all = append(all, paths...)
	}
	return all
}

// mergeInto returns a drive with its streams. The start is that which the flags give, or zero.
func (flags streamFlags) mergeInto(e *env, drive *logfile.Drive, file driveFile, start time.Time) (*logfile.Drive, error) {
	var streams []*logfile.Stream
	flagOf := map[*logfile.Stream]*streamFlag{}
	for _, f := range flags {
		stream, err := f.choose(e, drive, file, start)
		if err == nil {
			streams = append(streams, stream)
			flagOf[stream] = f
		} else if err := f.goWithout(drive, file, err); err != nil {
			return nil, err
		}
	}
	// Only merging shows that a drive falls within a gap of a stream.
	for len(streams) > 0 {
		merged, err := drive.Merge(e.ctx, start, streams)
		if err == nil {
			return merged, nil
		}
		absent, isAbsent := errors.AsType[*logfile.AbsentError](err)
		if !isAbsent {
			return nil, fmt.Errorf("%s: %w", flagOf[streams[0]].name(), err)
		}
		if err := flagOf[absent.Stream].goWithout(drive, file, err); err != nil {
			return nil, err
		}
		streams = slices.DeleteFunc(streams, func(s *logfile.Stream) bool { return s == absent.Stream })
	}
	return drive, nil
}

// choose returns the flag's stream for a drive.
func (f *streamFlag) choose(e *env, drive *logfile.Drive, file driveFile, start time.Time) (*logfile.Stream, error) {
	candidates, err := f.checkFiles(e, file)
	if err != nil {
		return nil, err
	}
	stream, err := drive.ChooseStream(start, candidates)
	if err != nil {
		return nil, err
	}
	if len(stream.Ignored) > 0 {
		e.note("ignored in %s: %s", stream.Name, strings.Join(stream.Ignored, ", "))
	}
	return stream, nil
}

// goWithout takes the reason why the flag gives a drive no stream. If the drive may go
// without, it gets a warning. Otherwise the reason is returned as an error.
func (f *streamFlag) goWithout(drive *logfile.Drive, file driveFile, reason error) error {
	_, isAbsent := errors.AsType[*logfile.AbsentError](reason)
	switch {
	case !isAbsent && !errors.Is(reason, errNoStreamFile):
		return fmt.Errorf("%s: %w", f.name(), reason)
	case !f.isOptional:
		return fmt.Errorf("--with: %w. To send the drives that lack it too, run this again with --with-optional in place of --with", reason)
	}
	why := reason.Error()
	if !isAbsent {
		// The session's warning stays the same wherever the folder is.
		why = fmt.Sprintf("%v %s", errNoStreamFile, filepath.Base(expand(f.pattern, file, unquoted)))
	}
	drive.Warnings = append(drive.Warnings, fmt.Sprintf("The drive lacks a second stream: %.800s.", strings.ToValidUTF8(why, "?")))
	f.lacking = append(f.lacking, file.name)
	return nil
}

// noteLacking lists the drives that lack an optional stream, whose warnings may have scrolled away.
func (flags streamFlags) noteLacking(e *env, drives int) {
	for _, f := range flags {
		if len(f.lacking) > 0 {
			e.note("warning: %s is lacking for %d of the %d drives: %s", f.pattern, len(f.lacking), drives, someOf(f.lacking))
		}
	}
}

// checkFiles returns the streams that the flag names for a drive. It reads only those that are new.
func (f *streamFlag) checkFiles(e *env, drive driveFile) ([]*logfile.Stream, error) {
	paths, err := f.find(drive)
	if err != nil {
		return nil, err
	}
	f.closeAllBut(paths)
	var streams []*logfile.Stream
	for _, path := range paths {
		if _, known := f.checked[path]; !known {
			f.checked[path] = f.check(e, path)
		}
		checked := f.checked[path]
		if checked.err != nil {
			return nil, fmt.Errorf("%s: %w", path, checked.err)
		}
		streams = append(streams, checked.stream)
	}
	return streams, nil
}

func (f *streamFlag) check(e *env, path string) checkedStream {
	file, err := openInput(e, path)
	if err != nil {
		return checkedStream{err: err}
	}
	stream, err := logfile.CheckStream(e.ctx, file.content, filepath.Base(path), f.profile)
	if err != nil && !errors.Is(err, e.ctx.Err()) {
		noteRefusal(e, path, stream.Drive)
		noteStarter(e, stream.Drive, f.name())
	}
	return checkedStream{file: file, stream: stream, err: err}
}

func (f *streamFlag) closeAllBut(paths []string) {
	for path, checked := range f.checked {
		if slices.Contains(paths, path) {
			continue
		}
		if checked.file != nil {
			checked.file.close()
		}
		delete(f.checked, path)
	}
}

func (flags streamFlags) close() {
	for _, f := range flags {
		f.closeAllBut(nil)
	}
}
