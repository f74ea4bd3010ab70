package video

// This file gives a saved drive the recordings that were made of it, and removes the others.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/replay"
)

const (
	screenCamera = "screen"
	// margin is how much of a recording may lie before or after its drive. More is cut off.
	margin = 3 * tacho.Second
	// keptAfterEnd is how much after its drive a recording keeps when it is cut.
	keptAfterEnd = tacho.Second / 2
)

var (
	errNoTimestamps = errors.New("the drive's log has no timestamps, so no video can be lined up with it")
	errNotRecorded  = errors.New("the agent was not recording the screen at the time of the log's timestamps")
	errGaveWay      = errors.New("it was removed from the rig before it could be sent, to stay within --disk-mib")
)

// claimRecordings turns the recordings of a drive into its uploads.
func (s *Service) claimRecordings(ctx context.Context, d *drive) {
	s.mu.Lock()
	stamps, wantsScreen := d.Stamps, d.WantsScreen
	finished, isRecording := s.recordingsOf(d)
	s.mu.Unlock()

	for _, r := range finished {
		if len(stamps) == 0 {
			break
		}
		if !d.has(r.name) {
			uploads := s.uploadsOf(ctx, r, stamps.forCapture())
			if len(uploads) == 0 || ctx.Err() != nil {
				continue // It may be of another drive with a log of the same name.
			}
			s.add(d, uploads...)
		}
		s.dropRecording(r)
	}

	switch {
	case len(stamps) == 0 && len(d.Uploads) == 0 && !wantsScreen:
		s.add(d, missing("", otherCamera, errNoTimestamps))
	case !wantsScreen || isRecording || d.hasCamera(screenCamera) || ctx.Err() != nil:
	case len(stamps) == 0:
		s.add(d, missing("", screenCamera, errNoTimestamps))
	default:
		s.add(d, missing("", screenCamera, errNotRecorded))
	}
}

// recordingsOf returns the finished recordings that may be of a drive, oldest first, and
// whether another is still running. The caller holds the lock.
func (s *Service) recordingsOf(d *drive) (finished []*recording, isRecording bool) {
	for _, r := range s.recordings {
		switch {
		case r.Log != d.Log || r.Launched.After(d.Saved):
		case r.isRunning:
			isRecording = true
		default:
			finished = append(finished, r)
		}
	}
	slices.SortFunc(finished, func(a, b *recording) int { return a.Launched.Compare(b.Launched) })
	return finished, isRecording
}

// uploadsOf returns what a recording has for a drive: its video, the reason why it has
// none or not all, or nothing if it is not of that drive.
func (s *Service) uploadsOf(ctx context.Context, r *recording, drive timeline) []*upload {
	filmed, err := s.readRecording(r)
	if err != nil {
		// A failure may come before the log's first timestamp, while the simulator is still loading.
		isTooEarly := r.Failure == "" && !r.Stopped.IsZero() && wallOf(r.Stopped) < drive.span().Start
		if isTooEarly || wallOf(r.Launched) > drive.span().End+margin {
			return nil
		}
		if r.Failure != "" {
			err = errors.New(r.Failure)
		}
		return []*upload{missing(r.name, screenCamera, err)}
	}

	var uploads []*upload
	if filmed.overlaps(drive.span()) {
		uploads = append(uploads, s.cutRecording(ctx, r, filmed, drive))
	}
	if r.Failure != "" && filmed.End < drive.span().End {
		uploads = append(uploads, missing(r.name, screenCamera, fmt.Errorf("the recording stopped early: %s", r.Failure)))
	}
	return uploads
}

// footage is what a finished recording holds.
type footage struct {
	span
	keyframes []tacho.Micros // their wall times
}

// readRecording reads a recording's files once, however many drives are compared with it.
func (s *Service) readRecording(r *recording) (*footage, error) {
	if r.footage != nil {
		return r.footage, nil
	}
	file, err := disk.Open(s.config.path(r.name + videoSuffix))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errGaveWay
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	index, err := replay.ReadIndex(file)
	if err != nil {
		return nil, fmt.Errorf("the recording ended before its first frame was written: %w", err)
	}
	start, err := readStart(s.config.path(r.name + startSuffix))
	if err != nil {
		return nil, err
	}

	r.footage = &footage{span: span{Start: start, End: start + index.End}}
	for _, frame := range index.Frames {
		if frame.Key {
			r.footage.keyframes = append(r.footage.keyframes, start+frame.T)
		}
	}
	return r.footage, nil
}

// cutRecording returns the upload of a recording, without what the screen showed well before
// or after the drive. After a simulator has crashed, that may be the desktop or the next drive.
func (s *Service) cutRecording(ctx context.Context, r *recording, filmed *footage, drive timeline) *upload {
	u := &upload{Source: r.name, Camera: screenCamera, File: r.name + videoSuffix}
	kept := filmed.span
	if kept != kept.within(drive.span().widened(margin)) {
		for _, keyframe := range filmed.keyframes {
			if keyframe <= drive.span().Start {
				kept.Start = keyframe
			}
		}
		kept.End = min(kept.End, drive.span().End+keptAfterEnd)
		whole := u.File
		u.File = digest(r.name) + videoSuffix
		if _, err := os.Stat(s.config.path(whole)); err != nil {
			return missing(r.name, screenCamera, errGaveWay)
		}
		if err := s.config.writeVideo(ctx, u.File, copyArgs(whole, kept.Start-filmed.Start, kept.length())); err != nil {
			return missing(r.name, screenCamera, fmt.Errorf("the recording could not be cut to the drive: %w", err))
		}
	}
	u.Sync = drive.sync(kept)
	return u
}

// dropRecording forgets a recording, and removes its video unless an upload needs that.
func (s *Service) dropRecording(r *recording) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.recordings, r.name)
	s.remove(r.name+recordingSuffix, r.name+startSuffix)
	if !s.filesInUse()[r.name+videoSuffix] {
		s.remove(r.name + videoSuffix)
	}
}

// orphans returns the finished recordings whose logs are gone. A log is removed only after
// Saved, so such a recording is of no drive unless one that is known by now claims it.
func (s *Service) orphans() []*recording {
	s.mu.Lock()
	defer s.mu.Unlock()
	var orphans []*recording
	for _, r := range s.recordings {
		_, err := os.Lstat(filepath.Join(s.config.Logs, r.Log+logSuffix))
		if !r.isRunning && errors.Is(err, fs.ErrNotExist) {
			orphans = append(orphans, r)
		}
	}
	return orphans
}
