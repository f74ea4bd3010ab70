package api

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/mp4"
	"github.com/tacho-telemetry/tacho/replay"
)

// storedVideo returns a link, unless it only refers to a file elsewhere.
func (s *Server) storedVideo(in FileRef) (journal.Video, error) {
	video, err := s.Archive.Video(in.ID, in.Name)
	if err != nil {
		return video, err
	}
	if video.SHA256 == "" {
		return video, Problemf(http.StatusNotFound,
			"the video %s is not stored here: it refers to %s", video.Name, video.URI)
	}
	return video, nil
}

func (s *Server) getVideo(_ context.Context, in FileRef) (StoredFile, error) {
	return s.openVideo(in, nil)
}

func (s *Server) playVideo(_ context.Context, in FileRef) (StoredFile, error) {
	return s.openVideo(in, (*replay.Index).SeekableFromZero)
}

func (s *Server) getStills(_ context.Context, in FileRef) (StoredFile, error) {
	return s.openVideo(in, (*replay.Index).Stills)
}

// remuxer gives a video's frames in another arrangement, or nil if they do not allow that.
type remuxer func(*replay.Index, io.ReaderAt) *io.SectionReader

// openVideo gives a video through remux, if that is set and the video has an index. Otherwise
// it gives the file as it was uploaded.
func (s *Server) openVideo(in FileRef, remux remuxer) (StoredFile, error) {
	video, err := s.storedVideo(in)
	if err != nil {
		return StoredFile{}, err
	}
	file, err := s.Archive.OpenVideo(in.ID, video)
	if err != nil {
		return StoredFile{}, err
	}
	answer := StoredFile{content: file, file: file, mediaType: video.MediaType, sha256: video.SHA256}
	if remux == nil {
		return answer, nil
	}
	index, err := s.Archive.VideoIndex(in.ID, video)
	if err != nil {
		_ = file.Close() // It was only opened.
		return StoredFile{}, err
	}
	if index == nil {
		return answer, nil
	}
	remuxed := remux(index, file)
	if remuxed == nil {
		_ = file.Close()
		return StoredFile{}, Problemf(http.StatusConflict,
			"the frames of the video %s are stored out of order, so it has no stills", video.Name)
	}
	answer.content = remuxed
	if mp4.Detect(remuxed) {
		answer.mediaType = archive.MP4 // The stills of a Matroska file may be one too.
	}
	if remuxed.Size() != video.Size {
		// An earlier release may have given the same file another head, which a browser may still hold.
		answer.sha256 += fmt.Sprint("-", remuxed.Size())
	}
	return answer, nil
}

// FrameList is the frames that a video shows.
type FrameList struct {
	Frames []Frame `json:"frames"`
	End    float64 `json:"end" doc:"The session time at which the last frame stops being shown"`
	Still  float64 `json:"still_s,omitempty" doc:"How long each frame lasts at the route stills, if the video has that"`

	CutShort bool `json:"cut_short,omitempty" doc:"The file breaks off, and the list ends at its last whole frame"`
	Counted  bool `json:"counted,omitempty" doc:"The video has no index, so these are counted from its frame rate"`
}

// Frame is one frame of a video. Its times are in seconds.
type Frame struct {
	T      float64 `json:"t" doc:"In session time"`
	Key    bool    `json:"key" doc:"Always false where the frames are counted"`
	VideoT float64 `json:"video_t" doc:"On the video's own clock"`
	Still  *int    `json:"still,omitempty" doc:"Its number at the route stills, if that is not its number in this list"`
}

func (s *Server) getFrames(_ context.Context, in FileRef) (FrameList, error) {
	video, err := s.storedVideo(in)
	if err != nil {
		return FrameList{}, err
	}
	index, err := s.Archive.VideoIndex(in.ID, video)
	if err != nil {
		return FrameList{}, err
	}
	isCounted := index == nil
	if isCounted {
		index, err = indexByFrameRate(video)
		if err != nil {
			return FrameList{}, err
		}
	}

	list := FrameList{
		Frames:   make([]Frame, len(index.Frames)),
		End:      video.SessionTime(index.End).Seconds(),
		CutShort: index.CutShort,
		Counted:  isCounted,
	}
	for i, frame := range index.Frames {
		list.Frames[i] = Frame{T: video.SessionTime(frame.T).Seconds(), Key: frame.Key, VideoT: frame.T.Seconds()}
		if still := index.StillNumber(i); still != i {
			list.Frames[i].Still = &still
		}
	}
	if hasStills := index.Stills(nil) != nil; hasStills {
		list.Still = replay.StillLength.Seconds()
	}
	return list, nil
}

const (
	// maxCountedFrames bounds the frames that are listed of an MP4 that has no index.
	maxCountedFrames = 2 << 20
	// roundingFrames is the part of a frame that rounding may add to a duration times a rate.
	roundingFrames = 0.01
)

// indexByFrameRate makes the index of a video whose frames are taken to be evenly spaced.
func indexByFrameRate(video journal.Video) (*replay.Index, error) {
	count := video.Duration * video.FrameRate
	if video.Duration == 0 || count > maxCountedFrames {
		return nil, Problemf(http.StatusConflict,
			"the frames of the video %s cannot be listed: it has one every 1/%g s", video.Name, video.FrameRate)
	}
	index := &replay.Index{End: tacho.FromSeconds(video.Duration)}
	for n := 0.0; n < count-roundingFrames; n++ {
		index.Frames = append(index.Frames, replay.Frame{T: tacho.FromSeconds(n / video.FrameRate)})
	}
	return index, nil
}
