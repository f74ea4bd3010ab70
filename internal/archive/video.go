package archive

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/mp4"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/replay"
)

// maxCachedIndexes covers the cameras of a few replays. Each range request for a
// video needs its index.
const maxCachedIndexes = 16

// AttachVideo stores a video and links it as video describes. It returns the link
// as it was stored. If it fails, any earlier link with that name stays.
func (a *Archive) AttachVideo(
	ctx context.Context, id string, by Editor, video journal.Video, content io.Reader,
) (journal.Video, error) {
	if err := video.Validate(); err != nil {
		return video, invalid("%v", err)
	}
	err := a.receive(id, by, "the video "+video.Name, content, func(upload blob.Upload) error {
		if err := a.keepVideo(id, &video, upload); err != nil {
			return err
		}
		return a.LinkVideo(ctx, id, by, video)
	})
	return video, err
}

// keepVideo stores an upload with its index, and fills in what video says of its content.
func (a *Archive) keepVideo(id string, video *journal.Video, upload blob.Upload) error {
	video.Size = upload.Size
	video.SHA256 = upload.SHA256
	index, err := Probe(upload.Path, video)
	if errors.Is(err, replay.ErrNotVideo) {
		return invalid("the file for the video %s is %v", video.Name, err)
	}
	if err != nil {
		return err
	}
	if index != nil {
		if err := a.store.SaveIndex(id, *video, index); err != nil {
			return err
		}
	}
	return a.blobs.Keep(store.VideoPath(id, *video), upload)
}

// LinkVideo adds a link to the journal, unless the session has just that one.
func (a *Archive) LinkVideo(ctx context.Context, id string, by Editor, video journal.Video) error {
	return a.link(ctx, id, by, journal.Edit{Video: &video})
}

// NoteMissingVideo says why a camera has no recording, unless the session has one
// with that name or says so already.
func (a *Archive) NoteMissingVideo(ctx context.Context, id string, by Editor, missing journal.MissingVideo) error {
	return a.link(ctx, id, by, journal.Edit{MissingVideo: &missing})
}

// Video returns one of a session's links without reading its samples.
func (a *Archive) Video(id, name string) (journal.Video, error) {
	state, err := a.state(id)
	if err != nil {
		return journal.Video{}, err
	}
	if video, found := state.Video(name); found {
		return video, nil
	}
	return journal.Video{}, fmt.Errorf("%w %.80q", ErrNoVideo, name)
}

// OpenVideo opens the content of a stored video.
func (a *Archive) OpenVideo(id string, video journal.Video) (blob.File, error) {
	return a.blobs.OpenFile(store.VideoPath(id, video))
}

// VideoIndex returns the index of a stored video. It builds one that is lost, or that an earlier
// release did not make as well. The index is nil for an MP4 whose tables cannot be used.
func (a *Archive) VideoIndex(id string, video journal.Video) (*replay.Index, error) {
	a.mu.Lock()
	index, isCached := a.indexes[video.SHA256]
	a.mu.Unlock()
	if isCached {
		return index, nil
	}

	index, err := a.store.ReadIndex(id, video)
	if blob.IsLost(err) || (err == nil && index.Outdated()) {
		index, err = a.rebuildIndex(id, video)
	}
	if err != nil {
		return nil, err
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.indexes) >= maxCachedIndexes {
		clear(a.indexes)
	}
	a.indexes[video.SHA256] = index
	return index, nil
}

func (a *Archive) rebuildIndex(id string, video journal.Video) (*replay.Index, error) {
	file, err := a.OpenVideo(id, video)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	index, err := readIndex(file, video)
	if err != nil {
		return nil, err
	}
	if index != nil && a.blobs.Writable() {
		if err := a.store.SaveIndex(id, video, index); err != nil {
			a.log.Warn("cannot keep a video's index", "session", id, "error", err)
		}
	}
	return index, nil
}

func readIndex(file blob.File, video journal.Video) (*replay.Index, error) {
	if video.MediaType != MP4 {
		return indexWebM(file, video.Size)
	}
	index, err := mp4.ReadIndex(file, video.Size)
	// The first release stored an MP4 without reading its tables, so they may have any fault.
	_, hasNoIndex := errors.AsType[*mp4.NoIndexError](err)
	if hasNoIndex || errors.Is(err, replay.ErrNotVideo) {
		return nil, nil
	}
	return index, err
}
