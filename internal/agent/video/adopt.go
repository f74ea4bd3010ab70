package video

// This file decides which of the user's files belong to which drive, and how much of each.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/logfile"
)

const (
	logSuffix = ".jsonl"
	// scansPerSilence is how often the folder is listed in the time that a file must stand still.
	scansPerSilence = 6
	// unfinishedSilences is how many silences a file must stand still if its writer has not closed it.
	unfinishedSilences = 10
	// slack is how wrong a file's start may be. An overlap that is no longer may not be real.
	slack = 2 * tacho.Second
	// maxOverhang is how much a file may have before or after its drive, and still be sent whole.
	maxOverhang = 120 * tacho.Second
)

var errAtOnce = errors.New("another drive was driven on the rig at the same time, and it may show that one")

// knownDrive is when a drive was driven, whether or not it is saved.
type knownDrive struct {
	key string
	span
	// written is when its log was last written, if it still has one.
	written time.Time
}

// adoptFiles gives each saved drive the finished files that show it.
func (s *Service) adoptFiles(ctx context.Context) {
	if time.Since(s.folder.scanned) < s.config.Silence/scansPerSilence {
		return
	}
	s.folder.scanned = time.Now()
	files, err := s.folder.scan()
	if err != nil && err.Error() != s.folder.problem {
		s.config.Log.Error("cannot read the folder of videos", "error", err)
	}
	s.folder.problem = fmt.Sprint(err)

	var known []knownDrive
	for _, d := range s.oldestFirst() {
		stamps := s.stampsOf(d)
		if len(stamps) == 0 {
			continue
		}
		stamps = stamps.forFiles()
		for _, file := range files {
			if ctx.Err() != nil || d.has(file.source()) || !s.shows(file, stamps) {
				continue
			}
			if known == nil {
				known = s.knownDrives()
			}
			if s.hasGoneOn(d, known) {
				break
			}
			if u := s.adopt(ctx, d, stamps, file, known); ctx.Err() == nil {
				s.add(d, u)
			}
		}
	}
}

// shows reports whether a file is ready, and shows enough of a drive to be its video.
func (s *Service) shows(file *candidate, drive timeline) bool {
	still := time.Since(file.seen)
	if still < s.config.Silence || wallOf(file.Modified) < drive.span().Start {
		return false
	}
	if file.content == nil {
		var err error
		if file.content, err = file.read(); err != nil {
			s.config.Log.Warn("cannot read a video, and will try again", "file", file.Path, "error", err)
			file.seen = time.Now()
			return false
		}
		if file.content.flaw != nil {
			s.config.Log.Warn("a file cannot be used as it is", "file", file.Path, "error", file.content.flaw)
		}
	}
	if !file.content.isFinished && still < unfinishedSilences*s.config.Silence {
		return false
	}
	// A short drive, or a short file, cannot overlap by the whole slack.
	enough := min(slack, drive.driven(drive.span())/2, file.content.length()/2)
	return drive.driven(file.content.span) > max(enough, 0)
}

// adopt returns a drive's upload of a file: all of it, the drive's part of it, or why neither can be sent.
func (s *Service) adopt(ctx context.Context, d *drive, stamps timeline, file *candidate, known []knownDrive) *upload {
	refuse := func(reason error) *upload {
		return missing(file.source(), file.camera, fmt.Errorf("%s was not sent: %w", filepath.Base(file.Path), reason))
	}
	showsAnother := func(part span) bool {
		return slices.ContainsFunc(known, func(other knownDrive) bool {
			return other.key != d.key() && other.within(part).length() > slack
		})
	}
	whole := file.content.span
	part := whole.within(stamps.span())
	u := &upload{Source: file.source(), Camera: file.camera}
	switch {
	case file.content.flaw != nil:
		return refuse(file.content.flaw)
	case !showsAnother(whole) && whole == whole.within(stamps.span().widened(maxOverhang)):
		u.Adopted = &file.userFile
		u.Sync = stamps.sync(whole)
		return u
	case showsAnother(part):
		return refuse(errAtOnce)
	}

	u.File = digest(d.key(), file.source()) + videoSuffix
	u.Sync = stamps.sync(part)
	args := s.config.excerptArgs(file.Path, file.content.format, part.Start-whole.Start, part.length())
	if err := s.config.writeVideo(ctx, u.File, args); err != nil {
		return refuse(fmt.Errorf("it holds more than this drive, and could not be cut: %w", err))
	}
	return u
}

// hasGoneOn reports whether a drive's log has grown since it was saved, so that its end is not known yet.
func (s *Service) hasGoneOn(d *drive, known []knownDrive) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(known, func(k knownDrive) bool { return k.key == d.key() && k.written.After(d.Saved) })
}

// knownDrives returns the rig's drives of the last days. It looks at the logs first, so
// that a drive which is saved meanwhile is not missed.
func (s *Service) knownDrives() []knownDrive {
	known := []knownDrive{}
	entries, _ := os.ReadDir(s.config.Logs) // The agent reports a folder that cannot be read.
	for _, entry := range entries {
		name, isLog := strings.CutSuffix(entry.Name(), logSuffix)
		if !isLog || !entry.Type().IsRegular() {
			continue
		}
		if k, err := readLogSpan(filepath.Join(s.config.Logs, entry.Name()), name); err == nil {
			known = append(known, k)
		}
	}
	for _, d := range s.oldestFirst() {
		if stamps := s.stampsOf(d); len(stamps) > 0 {
			known = append(known, knownDrive{key: d.key(), span: stamps.forFiles().span()})
		}
	}
	return known
}

// readLogSpan returns when the drive in a log was driven. A log with no timestamps is
// taken to have run at full speed until it was last written.
func readLogSpan(path, name string) (knownDrive, error) {
	file, err := disk.Open(path)
	if err != nil {
		return knownDrive{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return knownDrive{}, err
	}
	log := logfile.NewLog(file, name)
	if err := log.ReadHead(); err != nil {
		return knownDrive{}, err
	}
	var clock Clock
	log.OnLine = clock.Add
	_ = log.Play(nil) // A log that has no end yet counts as far as it goes.

	d := drive{ID: log.Session.ID, Token: log.Session.Drive}
	k := knownDrive{key: d.key(), written: info.ModTime()}
	k.span = span{Start: wallOf(k.written) - (clock.latest - clock.first), End: wallOf(k.written)}
	if stamps := clock.stamps(); len(stamps) > 0 {
		k.span = stamps.forFiles().span()
	}
	return k, nil
}
