package journal

import (
	"fmt"
	"reflect"
	"slices"
)

// An edit that lines a video up is stored as the whole link, so it repeats the file and
// the timing that earlier edits gave. Leaving out one of those earlier edits is therefore
// not enough to undo it. This file works out what the undo or the redo has to add.

// CompleteReversal returns an undo or a redo of a video's edit with the link that it
// leaves, if replaying the journal would not give that by itself. It returns any other
// edit as it is.
func (s *State) CompleteReversal(e Edit) (Edit, error) {
	name, history := s.cameraHistory(e.target())
	if name == "" {
		return e, nil
	}
	history = append(history, Entry{Edit: e})
	replayed := s.replay(history)
	meant := s.replayChanges(history)

	video, isLinked := meant.Video(name)
	missing := meant.missingVideo(name)
	replayedVideo, _ := replayed.Video(name)
	if reflect.DeepEqual(video, replayedVideo) && reflect.DeepEqual(missing, replayed.missingVideo(name)) {
		return e, nil
	}
	if !isLinked {
		e.RemoveVideo = name
		e.MissingVideo = missing
		return e, nil
	}
	if video.Sync.Validate() != nil {
		return e, fmt.Errorf("the sync points of the video %s would not fit an offset of %g s: change them first",
			name, video.Offset)
	}
	e.Video = &video
	return e, nil
}

// camera returns the name of the video that the edit is about, or "".
func (e *Edit) camera() string {
	switch {
	case e.Video != nil:
		return e.Video.Name
	case e.MissingVideo != nil:
		return e.MissingVideo.Name
	}
	return e.RemoveVideo
}

// cameraHistory returns the name of the video that edit n is about, and the entries that
// bear on that video. The name is "" if the edit is about none.
func (s *State) cameraHistory(n int) (name string, history []Entry) {
	cameras := map[int]string{}
	for _, e := range s.entries {
		cameras[e.N] = e.camera()
	}
	name = cameras[n]
	if name == "" {
		return "", nil
	}
	for _, e := range s.entries {
		if cameras[e.N] == name || cameras[e.target()] == name {
			history = append(history, e)
		}
	}
	return name, history
}

// replayChanges is Replay for one camera's history, in which an edit that linked the
// same recording again counts only for what it changed.
func (s *State) replayChanges(history []Entry) State {
	meant := newState(s.sent, nil)
	undone := findUndone(history)
	for i, e := range history {
		if e.target() != 0 || undone[e.N] {
			continue
		}
		earlier := s.replay(history[:i])
		before, wasLinked := earlier.Video(e.camera())
		if e.Video != nil && wasLinked && before.isSameRecording(*e.Video) {
			meant.retime(before, *e.Video)
		} else {
			meant.applyVideo(e.Edit)
		}
	}
	return meant
}

// retime gives a video whatever differs between two links to its recording. It does
// nothing if that recording is not linked.
func (s *State) retime(before, after Video) {
	video, isLinked := s.Video(after.Name)
	if !isLinked || !video.isSameRecording(after) {
		return
	}
	if after.Offset != before.Offset {
		video.Offset = after.Offset
	}
	if !slices.Equal(after.Points, before.Points) {
		video.Points = after.Points
	}
	if after.FrameRate != before.FrameRate {
		video.FrameRate = after.FrameRate
	}
	s.applyVideo(Edit{Video: &video})
}

func (v *Video) isSameRecording(other Video) bool {
	return v.SHA256 == other.SHA256 && v.URI == other.URI
}

// missingVideo returns the word that a camera has no recording, or nil.
func (s *State) missingVideo(name string) *MissingVideo {
	i := slices.IndexFunc(s.MissingVideos, func(m MissingVideo) bool { return m.Name == name })
	if i < 0 {
		return nil
	}
	return &s.MissingVideos[i]
}
