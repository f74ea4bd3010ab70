package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/replay"
)

// The media types of stored videos.
const (
	WebM = "video/webm"
	MP4  = "video/mp4"
)

// ErrNoVideo says that a session has no link with some name.
var ErrNoVideo = errors.New("the session has no video")

// Probe reads a video file, and fills in what v says of its content. A WebM
// also gives its index.
func Probe(path string, v *journal.Video) (*replay.Index, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.Size() > MaxUpload:
		return nil, fmt.Errorf("%w: it is over the limit of 16 GiB", replay.ErrNotVideo)
	case isMP4(f):
		seconds, rate, err := probeMP4(io.NewSectionReader(f, 0, info.Size()))
		if v.MediaType, v.Duration, v.FrameRate = MP4, seconds, cmp.Or(v.FrameRate, rate); err == nil && v.FrameRate == 0 {
			err = fmt.Errorf("%w: it is a fragmented MP4, so state its frame rate", replay.ErrNotVideo)
		}
		return nil, err
	}
	index, err := replay.ReadIndex(f)
	if err != nil {
		return nil, err
	}
	v.MediaType, v.Duration, v.Frames, v.FrameRate = WebM, index.End.Seconds(), len(index.Frames), 0
	if index.CutShort {
		v.Warning = fmt.Sprintf("The video %s was cut short. It is kept up to its last whole frame, at %.2f s.", v.Name, index.Frames[v.Frames-1].T.Seconds())
	}
	return index, nil
}

// AttachVideo stores a video and links it as v describes. If it fails, any
// earlier link with that name stays.
func (s *Service) AttachVideo(ctx context.Context, id, author string, v journal.Video, content io.Reader) (journal.Video, error) {
	if err := v.Validate(); err != nil {
		return v, invalid{err}
	}
	err := s.upload(ctx, id, "the video "+v.Name, content, func(u blob.Upload) error {
		v.Size, v.SHA256 = u.Size, u.SHA256
		index, err := Probe(u.Path, &v)
		if errors.Is(err, replay.ErrNotVideo) {
			return invalid{fmt.Errorf("the file for the video %s is %w", v.Name, err)}
		}
		if err == nil && index != nil {
			err = s.store.SaveIndex(id, v, index)
		}
		if err == nil {
			err = s.store.Blobs().Keep(store.VideoPath(id, v), u)
		}
		if err == nil {
			err = s.LinkVideo(ctx, id, author, v)
		}
		return err
	})
	return v, err
}

// LinkVideo sets a link, unless the session has just that one.
func (s *Service) LinkVideo(ctx context.Context, id, author string, v journal.Video) error {
	if has, err := s.Video(id, v.Name); err == nil && reflect.DeepEqual(has, v) {
		return nil
	} else if err := checkReplacing(ctx, !errors.Is(err, ErrNoVideo)); err != nil {
		return err
	}
	return s.Edit(ctx, id, journal.Edit{Author: author, Video: &v})
}

// Video returns one of a session's links without reading its samples.
func (a *Archive) Video(id, name string) (journal.Video, error) {
	state, err := a.state(id)
	videos := state.Videos
	if i := slices.IndexFunc(videos, func(v journal.Video) bool { return v.Name == name }); err == nil && i >= 0 {
		return videos[i], nil
	}
	return journal.Video{}, cmp.Or(err, fmt.Errorf("%w %.80q", ErrNoVideo, name))
}

// cachedIndexes covers the cameras of a few replays, each of whose range
// requests needs its index.
const cachedIndexes = 16

// VideoIndex returns the index of a stored WebM, and builds it again if it is lost.
func (a *Archive) VideoIndex(id string, v journal.Video) (*replay.Index, error) {
	a.mu.Lock()
	index := a.indexes[v.SHA256]
	a.mu.Unlock()
	if index != nil {
		return index, nil
	}
	index, err := a.store.ReadIndex(id, v)
	if blob.IsLost(err) {
		index, err = a.reindex(id, v)
	}
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.indexes) == cachedIndexes {
		clear(a.indexes)
	}
	a.indexes[v.SHA256] = index
	return index, nil
}

func (a *Archive) reindex(id string, v journal.Video) (*replay.Index, error) {
	f, err := a.store.Blobs().OpenFile(store.VideoPath(id, v))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	index, err := replay.ReadIndex(f)
	if err == nil && a.store.Blobs().Writable() {
		if err := a.store.SaveIndex(id, v, index); err != nil {
			a.log.Warn("cannot keep a video's index", "session", id, "error", err)
		}
	}
	return index, err
}
