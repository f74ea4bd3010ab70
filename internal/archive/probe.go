package archive

import (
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
// returns the index of a WebM, and nil for an MP4.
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
		return nil, probeMP4(file, info.Size(), video)
	}
	return probeWebM(file, video)
}

// probeMP4 keeps any frame rate that the user has stated.
func probeMP4(file io.ReaderAt, size int64, video *journal.Video) error {
	track, err := mp4.Probe(file, size)
	if err != nil {
		return err
	}
	video.MediaType = MP4
	video.Duration = track.Seconds
	if video.FrameRate == 0 {
		video.FrameRate = track.FrameRate
	}
	if video.FrameRate == 0 {
		return fmt.Errorf("%w: it is a fragmented MP4, so state its frame rate", replay.ErrNotVideo)
	}
	return nil
}

func probeWebM(file *os.File, video *journal.Video) (*replay.Index, error) {
	index, err := replay.ReadIndex(file)
	if err != nil {
		return nil, err
	}
	video.MediaType = WebM
	video.Duration = index.End.Seconds()
	video.Frames = len(index.Frames)
	video.FrameRate = 0 // The index has the time of every frame.
	if index.CutShort {
		last := index.Frames[len(index.Frames)-1]
		video.Warning = fmt.Sprintf("The video %s was cut short. It is kept up to its last whole frame, at %.2f s.",
			video.Name, last.T.Seconds())
	}
	return index, nil
}
