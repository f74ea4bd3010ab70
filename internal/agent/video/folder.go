package video

// This file watches the folder of --videos. Its files are the user's, so they are only ever read.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/disk"
)

// otherCamera is the name of a camera that has no better one.
const otherCamera = "camera"

// userFile is a file in the folder of videos, as it was when it was last looked at.
type userFile struct {
	Path     string    `json:"path"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
}

func (f *userFile) matches(info fs.FileInfo) bool {
	return info.Mode().IsRegular() && info.Size() == f.Size && info.ModTime().Equal(f.Modified)
}

// open fails with a lostError if the file is no longer what it was.
func (f *userFile) open() (*os.File, error) {
	info, err := os.Lstat(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Dir(f.Path)); err != nil {
			return nil, err // Its disk may come back.
		}
	} else if err != nil {
		return nil, err
	}
	if err != nil || !f.matches(info) {
		return nil, lostError{fmt.Errorf("%s was removed or changed before it could be sent", filepath.Base(f.Path))}
	}
	return disk.Open(f.Path)
}

// candidate is a file that may be a drive's video.
type candidate struct {
	userFile
	camera string
	// seen is when it was first seen as it now is.
	seen time.Time
	// content is nil until the file has been read.
	content *content
}

// source is the same for a file and the copy that OBS makes of it in another container.
func (c *candidate) source() string { return nameOf(c.Path) }

// videoFolder is the folder of videos, and each folder directly inside it.
type videoFolder struct {
	dir     string
	ownDir  string                // the service's own folder, which may lie inside
	files   map[string]*candidate // by path
	scanned time.Time
	problem string // the latest error, so that it is logged once
}

func newVideoFolder(config *Config) (*videoFolder, error) {
	dir, err := filepath.Abs(config.Videos)
	if err != nil {
		return nil, err
	}
	ownDir, err := filepath.Abs(config.Dir)
	if err != nil {
		return nil, err
	}
	if dir == ownDir {
		return nil, fmt.Errorf("%s is the agent's own", dir)
	}
	if _, err := os.ReadDir(dir); err != nil {
		return nil, err
	}
	return &videoFolder{dir: dir, ownDir: ownDir}, nil
}

// scan returns the videos, oldest first.
func (f *videoFolder) scan() ([]*candidate, error) {
	entries, err := os.ReadDir(f.dir)
	if err != nil {
		return nil, err
	}
	found := f.candidates(f.dir, entries)
	for _, entry := range entries {
		dir := filepath.Join(f.dir, entry.Name())
		if entry.IsDir() && dir != f.ownDir && !strings.HasPrefix(entry.Name(), ".") {
			inside, _ := os.ReadDir(dir) // One folder that cannot be read does not hold up the others.
			found = append(found, f.candidates(dir, inside)...)
		}
	}

	f.files = map[string]*candidate{}
	for _, file := range found {
		f.files[file.Path] = file
	}
	slices.SortStableFunc(found, func(a, b *candidate) int { return a.Modified.Compare(b.Modified) })
	return found, nil
}

func (f *videoFolder) candidates(dir string, entries []fs.DirEntry) (found []*candidate) {
	for _, entry := range entries {
		name := entry.Name()
		isVideo := slices.Contains([]string{".webm", ".mkv", ".mp4"}, strings.ToLower(filepath.Ext(name)))
		if !isVideo || strings.HasPrefix(name, ".") {
			continue
		}
		// A link is not followed, since it may lead out of the folder.
		path := filepath.Join(dir, name)
		info, err := os.Lstat(path)
		if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
			continue
		}
		file := f.files[path]
		if file == nil || !file.matches(info) {
			file = &candidate{
				userFile: userFile{Path: path, Size: info.Size(), Modified: info.ModTime()},
				camera:   cameraName(timeInName.ReplaceAllString(nameOf(name), " ")),
				seen:     time.Now(),
			}
			if dir != f.dir {
				file.camera = cameraName(filepath.Base(dir))
			}
		}
		found = append(found, file)
	}
	return found
}

var (
	notInID      = regexp.MustCompile(`[^a-z0-9_]+`)
	numberSuffix = regexp.MustCompile(`-\d+$`)
)

// cameraName makes a camera's name from any text. It leaves room for a number after it.
func cameraName(text string) string {
	const maxLength = 48
	name := notInID.ReplaceAllString(strings.ToLower(text), "-")
	name = strings.Trim(name[:min(len(name), maxLength)], "-_")
	if tacho.CheckID(name) != nil {
		return otherCamera
	}
	return name
}
