package ingest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/journal"
)

// MaxVideo is the size of the largest video.
const MaxVideo = 16 << 30

// AttachVideo stores a video and links it as v describes. If it fails, any
// earlier link with that name stays.
func (s *Service) AttachVideo(ctx context.Context, id, author string, v journal.Video, content io.Reader) (journal.Video, error) {
	if err := v.Validate(); err != nil {
		return v, invalid{err}
	}
	if _, err := s.inputs(id); err != nil {
		return v, err
	}
	upload, err := s.store.Receive(io.LimitReader(content, MaxVideo+1))
	if err != nil {
		return v, fmt.Errorf("receiving the video: %w", err)
	}
	defer upload.Discard()
	if upload.Size > MaxVideo {
		return v, invalid{errors.New("the video is over the limit of 16 GiB")}
	}
	v.Size, v.SHA256, v.MediaType = upload.Size, upload.SHA256, "video/webm"
	if err := CheckVideo(upload.Path); err != nil {
		return v, invalid{err}
	}
	if err := s.store.KeepVideo(id, v, upload); err != nil {
		return v, err
	}
	if links, err := s.Videos(id); err == nil && slices.ContainsFunc(links, func(link journal.Video) bool { return reflect.DeepEqual(link, v) }) {
		return v, nil
	}
	return v, s.Edit(ctx, id, journal.Edit{Author: author, Video: &v})
}

// CheckVideo reports whether a file starts as a WebM does.
func CheckVideo(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	start, err := io.ReadAll(io.LimitReader(f, 64))
	if err == nil && (!bytes.HasPrefix(start, []byte("\x1a\x45\xdf\xa3")) || !bytes.Contains(start, []byte("webm"))) {
		return errors.New("it is not a WebM video")
	}
	return err
}

// Videos returns a session's links without reading its samples.
func (a *Archive) Videos(id string) ([]journal.Video, error) {
	in, err := a.inputs(id)
	if err != nil {
		return nil, err
	}
	h, err := a.header(id, in)
	return h.state().Videos, err
}
