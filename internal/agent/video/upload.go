package video

// This file sends videos to the server, one at a time.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/replay"
)

const (
	// An upload that fails is repeated after a wait that doubles, between these bounds.
	firstRetryWait   = time.Second
	longestRetryWait = 5 * time.Minute
	// A request may take requestTimeout, and a second more for each slowestRate bytes of its video.
	requestTimeout = 5 * time.Minute
	slowestRate    = 32 << 10
)

// upload is a video for a drive, or else the reason why it has none.
type upload struct {
	// Source names the recording or the file that it is from, so that none is sent twice.
	Source string `json:"source"`
	Camera string `json:"camera"`

	// Until it is done, it has one of these three. File is in the service's own folder.
	File    string    `json:"file,omitempty"`
	Adopted *userFile `json:"adopted,omitempty"`
	Missing string    `json:"missing,omitempty"`

	Sync   replay.Sync `json:"sync,omitzero"`
	IsDone bool        `json:"done,omitempty"`

	wait        time.Duration // the latest wait, or 0 if no try has failed
	nextTry     time.Time
	badRequests int // how often the server has answered 400
}

// missing returns an upload that tells a session why a camera has no video.
func missing(source, camera string, reason error) *upload {
	text := strings.ToValidUTF8(reason.Error(), "?")
	text = strings.ToValidUTF8(text[:min(len(text), tacho.MaxText)], "")
	return &upload{Source: source, Camera: camera, Missing: text}
}

// lostError says that a video can never be sent.
type lostError struct{ error }

var errNameTaken = errors.New("the session has another video of that name")

func (s *Service) sendUploads(ctx context.Context, d *drive) {
	for _, u := range d.Uploads {
		if u.IsDone || time.Now().Before(u.nextTry) {
			continue
		}
		err := s.send(ctx, d, u)
		if ctx.Err() != nil {
			return
		}
		s.conclude(d, u, err)
	}
}

// conclude acts on the outcome of a try.
func (s *Service) conclude(d *drive, u *upload, err error) {
	log := s.config.Log.With("session", d.ID, "camera", u.Camera)
	done := upload{Source: u.Source, Camera: u.Camera, IsDone: true}
	lost, isLost := errors.AsType[lostError](err)
	switch status := statusOf(err); {
	case err == nil && u.Missing != "":
		log.Warn("a session has been told that a video is missing", "reason", u.Missing)
		s.replace(d, u, done)
	case err == nil:
		log.Info("a video is saved")
		s.replace(d, u, done)
	case isLost:
		s.replace(d, u, *missing(u.Source, u.Camera, lost))
	case errors.Is(err, errNameTaken):
		s.rename(d, u)
	case status == http.StatusGone, status == http.StatusConflict, status == http.StatusBadRequest && u.Missing != "":
		log.Error("a video is refused for good", "error", err)
		s.replace(d, u, done)
	default:
		u.wait = min(max(2*u.wait, firstRetryWait), longestRetryWait)
		u.nextTry = time.Now().Add(u.wait)
		log.Warn("a video is not saved yet, and will be sent again", "error", err)
	}
}

// replace puts another upload in the place of one, and removes its file.
func (s *Service) replace(d *drive, u *upload, with upload) {
	s.mu.Lock()
	defer s.mu.Unlock()
	file := u.File
	*u = with
	s.store(d)
	if file != "" {
		s.remove(file)
	}
}

// rename gives an upload the next name for its camera, and notes that the old one is taken.
func (s *Service) rename(d *drive, u *upload) {
	s.mu.Lock()
	defer s.mu.Unlock()
	d.Uploads = append(d.Uploads, &upload{Camera: u.Camera, IsDone: true})
	u.Camera = d.freeCamera(cameraName(numberSuffix.ReplaceAllString(u.Camera, "")))
	s.store(d)
}

// statusOf returns the status with which the server has refused a request, or 0.
func statusOf(err error) int {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem.Status
	}
	return 0
}

func (s *Service) send(ctx context.Context, d *drive, u *upload) error {
	if u.Missing != "" {
		return s.sendMissing(ctx, d, u.Camera, u.Missing)
	}
	if err := u.Sync.Validate(); err != nil {
		return lostError{fmt.Errorf("it cannot be lined up with the log's timestamps: %w", err)}
	}
	file, size, err := s.open(u)
	if err != nil {
		return err
	}
	defer file.Close()

	request := requestFor(d, u.Camera)
	request.Content = file
	request.Reference = api.VideoPatch{Offset: &u.Sync.Offset, Sync: &u.Sync.Points}
	limited, cancel := context.WithTimeout(ctx, requestTimeout+time.Duration(size/slowestRate)*time.Second)
	defer cancel()
	_, err = api.PutVideo.Call(limited, s.config.Client, request)

	switch statusOf(err) {
	case http.StatusForbidden:
		// Either the token is wrong, or the name is taken. Only in the second case
		// does this succeed, and it then changes nothing.
		if s.sendMissing(ctx, d, u.Camera, "the rig was not allowed to upload it") == nil {
			return errNameTaken
		}
	case http.StatusRequestEntityTooLarge:
		return lostError{fmt.Errorf("it is too large for the server: %w", err)}
	case http.StatusBadRequest:
		// An upload that breaks off is refused in this way too, so it gets some more tries.
		const tries = 4
		if u.badRequests++; u.badRequests >= tries {
			return lostError{fmt.Errorf("the server refused it: %w", err)}
		}
	}
	return err
}

func (s *Service) sendMissing(ctx context.Context, d *drive, camera, reason string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request := requestFor(d, camera)
	request.Reference.Missing = &reason
	_, err := api.PutVideo.Call(ctx, s.config.Client, request)
	return err
}

func requestFor(d *drive, camera string) api.PutVideoRequest {
	target := api.FileEdit{SessionEdit: api.SessionEdit{ID: d.ID}, Name: camera}
	return api.PutVideoRequest{FileEdit: target, Drive: d.Token}
}

// open returns an upload's video and its size.
func (s *Service) open(u *upload) (*os.File, int64, error) {
	if u.Adopted != nil {
		file, err := u.Adopted.open()
		return file, u.Adopted.Size, err
	}
	file, err := disk.Open(s.config.path(u.File))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, lostError{errGaveWay}
	}
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}
