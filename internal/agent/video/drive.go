package video

// This file keeps the work that is to be done in the service's folder.
//
// What is in memory counts, and each change is then written. If that fails, as on a
// full disk, the work goes on, so that the session can still be told.

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/disk"
)

const (
	// format is the version of the files of drives and recordings.
	format = 1

	driveSuffix     = ".drive"
	recordingSuffix = ".recording"
	startSuffix     = ".start"
	videoSuffix     = ".webm"
	draftSuffix     = ".tmp"

	// keepFor is how long after it was saved a drive can still get a video.
	keepFor = 7 * 24 * time.Hour
)

// drive is a drive that the server has, with the videos that it has been given.
type drive struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	Token  string `json:"drive"`
	// Log is the name of its log, which is only ever compared.
	Log         string    `json:"log"`
	Saved       time.Time `json:"saved"`
	Stamps      timeline  `json:"stamps"`
	WantsScreen bool      `json:"wants_screen"`
	// Uploads are added and changed only by the goroutine that makes the passes.
	Uploads []*upload `json:"uploads"`
}

func (d *drive) key() string { return digest(d.ID, d.Token) }

// digest makes a file's name from any texts.
func digest(texts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", texts))
	return hex.EncodeToString(sum[:12])
}

// nameOf returns a file's name without its suffix.
func nameOf(file string) string { return strings.TrimSuffix(file, filepath.Ext(file)) }

func (d *drive) has(source string) bool {
	return slices.ContainsFunc(d.Uploads, func(u *upload) bool { return u.Source == source })
}

func (d *drive) hasCamera(name string) bool {
	return slices.ContainsFunc(d.Uploads, func(u *upload) bool { return u.Camera == name })
}

// freeCamera returns a name such as screen, or else screen-2, that the drive does not use yet.
func (d *drive) freeCamera(wanted string) string {
	name := wanted
	for n := 2; d.hasCamera(name); n++ {
		name = fmt.Sprintf("%s-%d", wanted, n)
	}
	return name
}

// stampsOf returns a drive's stamps, which are replaced and never changed.
func (s *Service) stampsOf(d *drive) timeline {
	s.mu.Lock()
	defer s.mu.Unlock()
	return d.Stamps
}

// add gives a drive more uploads in one step, each under a camera's name of its own.
func (s *Service) add(d *drive, uploads ...*upload) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, u := range uploads {
		u.Camera = d.freeCamera(u.Camera)
		d.Uploads = append(d.Uploads, u)
	}
	s.store(d)
}

// store writes a drive's file. The caller holds the lock.
func (s *Service) store(d *drive) {
	if err := s.writeJSON(d.key()+driveSuffix, d); err != nil {
		s.config.Log.Error("cannot note a drive's videos, so a restart would lose them", "session", d.ID, "error", err)
	}
}

func (s *Service) writeJSON(file string, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := disk.MakeDirs(disk.OS{}, s.config.Dir); err != nil {
		return err
	}
	return disk.Publish(disk.OS{}, s.config.path(file), disk.Bytes(content))
}

// readJSON reports whether it could read a file. It logs why not.
func (s *Service) readJSON(file string, value any) bool {
	content, err := disk.ReadFile(s.config.path(file))
	if err == nil {
		err = json.Unmarshal(content, value)
	}
	if err != nil {
		s.config.Log.Error("cannot read what was left to do for a video", "file", s.config.path(file), "error", err)
	}
	return err == nil
}

// load reads what an earlier run has left.
func (s *Service) load() {
	entries, _ := os.ReadDir(s.config.Dir) // With no folder, nothing is left.
	isAllRead := true
	for _, entry := range entries {
		switch file := entry.Name(); filepath.Ext(file) {
		case driveSuffix:
			d := new(drive)
			if s.readJSON(file, d) && d.Format == format {
				s.drives[d.key()] = d
			} else {
				isAllRead = false
			}
		case recordingSuffix:
			r := &recording{name: nameOf(file)}
			if s.readJSON(file, r) && r.Format == format {
				s.recordings[r.name] = r
			} else {
				isAllRead = false
			}
		}
	}

	// A crash may have come between noting that a file is done with, and removing it.
	inUse := s.filesInUse()
	for _, entry := range entries {
		suffix := filepath.Ext(entry.Name())
		isLeftOver := (suffix == videoSuffix || suffix == startSuffix) && !inUse[entry.Name()] && isAllRead
		if isLeftOver || suffix == draftSuffix {
			s.remove(entry.Name())
		}
	}
}

// filesInUse returns the names of the files that recordings and uploads need. The caller holds the lock.
func (s *Service) filesInUse() map[string]bool {
	files := map[string]bool{}
	for name := range s.recordings {
		files[name+videoSuffix] = true
		files[name+startSuffix] = true
	}
	for _, d := range s.drives {
		for _, u := range d.Uploads {
			if u.File != "" {
				files[u.File] = true
			}
		}
	}
	return files
}

// remove removes files of the service's own. One that stays is removed at the next start.
func (s *Service) remove(files ...string) {
	for _, file := range files {
		_ = os.Remove(s.config.path(file))
	}
}

// forgetIfOld forgets a drive that has nothing to upload, and is too old to get more.
func (s *Service) forgetIfOld(d *drive) {
	s.mu.Lock()
	defer s.mu.Unlock()
	isWaiting := slices.ContainsFunc(d.Uploads, func(u *upload) bool { return !u.IsDone })
	if !isWaiting && time.Since(d.Saved) > keepFor {
		delete(s.drives, d.key())
		s.remove(d.key() + driveSuffix)
	}
}
