package cli

// This file finds the drives in a study's folder, by the path of a profile.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/sampler"
)

// readPath returns what a file's path says of its drive. That does not depend on the working folder.
func readPath(profile *logfile.Profile, name string) (logfile.PathFields, error) {
	if profile == nil || profile.Path == "" {
		return logfile.PathFields{}, nil
	}
	if name == "-" {
		return logfile.PathFields{}, errors.New("the profile has a path, and standard input has none: name the file")
	}
	path, err := filepath.Abs(name)
	if err != nil {
		return logfile.PathFields{}, err
	}
	return profile.ReadPath(path)
}

// findFiles returns the command's files. If the profile has a path, a folder stands for the drives in it.
func (c *sendCommand) findFiles(e *env, profile *logfile.Profile, streams streamFlags) ([]string, error) {
	if profile == nil || profile.Path == "" {
		return c.Files, nil
	}
	var files []string
	for _, name := range c.Files {
		if info, err := os.Stat(name); err != nil || !info.IsDir() {
			files = append(files, name) // An error comes again when it is opened.
			continue
		}
		drives, err := drivesIn(e, name, profile, streams)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		files = append(files, drives...)
	}
	if len(files) > 1 && (c.ID != "" || c.Video != "") {
		return nil, usage("--id and --video are for one file")
	}
	return files, nil
}

// drivesIn returns the files under a folder that fit the profile's path and are no drive's
// second stream. It names the others, since one of them may be a drive with a mistyped name.
func drivesIn(e *env, folder string, profile *logfile.Profile, streams streamFlags) ([]string, error) {
	drives, others, err := walkFolder(e, folder, profile.FitsPath())
	if err != nil {
		return nil, err
	}
	streamFiles := map[string]bool{}
	for _, name := range drives {
		fields, _ := readPath(profile, name) // An error comes again when the drive is sent.
		for _, path := range streams.filesOf(driveFile{name, fields}) {
			streamFiles[absolute(path)] = true
		}
	}
	isStream := func(name string) bool { return streamFiles[absolute(name)] }
	drives = slices.DeleteFunc(drives, isStream)
	others = slices.DeleteFunc(others, isStream)

	if len(others) > 0 {
		e.note("left out, for not fitting the profile's path: %s", someOf(others))
	}
	if len(drives) == 0 {
		return nil, fmt.Errorf("no file in it fits the profile's path, %s", profile.Path)
	}
	e.note("%s has %s", folder, hint.Count(len(drives), "drive", "drives"))
	return drives, nil
}

// walkFolder sorts all under a folder that is not hidden by whether it fits. It follows no link to a folder within.
func walkFolder(e *env, folder string, fits func(path string) bool) (fitting, others []string, err error) {
	err = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		name := filepath.Join(folder, path)
		isHidden := path != "." && strings.HasPrefix(filepath.Base(path), ".")
		switch {
		case isHidden && entry.IsDir():
			return fs.SkipDir
		case err != nil:
			return err
		case isHidden, entry.IsDir():
		case fits(absolute(name)):
			fitting = append(fitting, name)
		default:
			others = append(others, name)
		}
		return e.ctx.Err()
	})
	return fitting, others, err
}

// absolute returns a name as it is if the working folder is not known.
func absolute(name string) string {
	if path, err := filepath.Abs(name); err == nil {
		return path
	}
	return name
}

// someOf lists the first names, and counts the rest.
func someOf(names []string) string {
	const shown = 10
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// sendFolder sends a folder that no profile's path has turned into files, which can only be a drive that was set aside.
func (c *sendCommand) sendFolder(e *env, folder string, config sampler.Config) error {
	const advice = "for a folder of files, give a profile whose path says which to send"
	if c.DryRun || c.hasStreams() {
		return fmt.Errorf("%w: %s", errFolder, advice)
	}
	err := c.resend(e, folder, config)
	if err != nil && c.Profile != "" {
		return fmt.Errorf("%w (%s)", err, advice)
	}
	return err
}
