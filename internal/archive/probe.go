package archive

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/mp4"
	"github.com/tacho-telemetry/tacho/replay"
)

// These are the media types of stored videos.
const (
	WebM = "video/webm"
	MP4  = "video/mp4"
)

// Probe reads a video file, and fills in what video says of its content. It
// returns the video's index, which is nil for an MP4 whose tables cannot be used.
func Probe(path string, video *journal.Video) (*replay.Index, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > MaxUpload {
		return nil, fmt.Errorf("%w: it is over the limit of 16 GiB", replay.ErrNotVideo)
	}
	if mp4.Detect(file) {
		return probeMP4(file, info.Size(), video)
	}
	return probeWebM(file, info.Size(), video)
}

// probeMP4 keeps any frame rate that the user has stated, and otherwise gives the mean.
func probeMP4(file io.ReaderAt, size int64, video *journal.Video) (*replay.Index, error) {
	video.MediaType = MP4
	index, err := mp4.ReadIndex(file, size)
	if noIndex, is := errors.AsType[*mp4.NoIndexError](err); is {
		return nil, probeWithoutIndex(file, size, video, noIndex.Reason)
	}
	if err != nil {
		return nil, err
	}
	describeFrames(video, index)
	if video.FrameRate == 0 {
		video.FrameRate = float64(len(index.Frames)) / (index.End - index.Frames[0].T).Seconds()
		if video.Validate() != nil {
			video.FrameRate = 0 // No link can state such a rate, and the index does not need it.
		}
	}
	return index, nil
}

// probeWithoutIndex describes an MP4 whose frames have to be counted from a frame rate.
func probeWithoutIndex(file io.ReaderAt, size int64, video *journal.Video, reason string) error {
	track, err := mp4.Probe(file, size)
	if err != nil {
		return err
	}
	video.Duration = track.Seconds
	video.FrameRate = cmp.Or(video.FrameRate, track.FrameRate)
	if video.FrameRate == 0 {
		return fmt.Errorf("%w: %s, so state its frame rate", replay.ErrNotVideo, reason)
	}
	video.Warning = fmt.Sprintf("The video %s is stepped by a frame rate, and may show the wrong frame, because %s.",
		video.Name, reason)
	return nil
}

// indexWebM indexes a WebM, or any other Matroska file.
func indexWebM(file io.Reader, size int64) (*replay.Index, error) {
	index, err := replay.ReadIndex(file)
	if err != nil {
		return nil, err
	}
	mp4.ConvertStills(index, size)
	return index, nil
}

func probeWebM(file io.Reader, size int64, video *journal.Video) (*replay.Index, error) {
	index, err := indexWebM(file, size)
	if err != nil {
		return nil, err
	}
	video.MediaType = WebM
	video.FrameRate = 0 // The index has the time of every frame.
	describeFrames(video, index)
	return index, nil
}

// describeFrames fills in what an index says of a video.
func describeFrames(video *journal.Video, index *replay.Index) {
	video.Duration = index.End.Seconds()
	video.Frames = len(index.Frames)
	if index.CutShort {
		last := index.Frames[len(index.Frames)-1]
		video.Warning = fmt.Sprintf("The video %s was cut short. It is kept up to its last whole frame, at %.2f s.",
			video.Name, last.T.Seconds())
	}
}
