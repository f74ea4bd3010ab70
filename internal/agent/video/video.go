// Package video gives an agent's drives their video.
//
// A video is a recording of the screen (capture.go), or a file that another program has
// made (adopt.go). Once its drive is saved, it is lined up by the log's timestamps
// (clock.go, timeline.go) and becomes an upload, which is tried until the server has it
// (upload.go). What is not done yet is in files (drive.go), and so outlasts a restart.
//
// Nothing here can fail a drive, and nothing in a log is ever part of a path.
package video

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
)

// Options are the user's choices. The zero value asks for no video.
type Options struct {
	// CaptureScreen records the screen during each drive.
	CaptureScreen bool
	// Rate is a recording's frames a second, and Height the most lines that it has.
	Rate, Height int
	// FFmpeg is the program to run, or "" to find it on the PATH.
	FFmpeg string
	// Videos is a folder whose files are adopted, or "".
	Videos string
	// Client reaches the server.
	Client *api.Client
}

// Config is what a Service needs.
type Config struct {
	Options
	// Logs is the agent's folder of logs.
	Logs string
	// Dir is the service's own folder. It is made when it is needed.
	Dir string
	// Silence is how long a file must stand still before it is adopted.
	Silence time.Duration
	Log     *slog.Logger
}

// path returns where a file of the service's own is.
func (c *Config) path(name string) string { return filepath.Join(c.Dir, name) }

const (
	defaultRate   = 30
	defaultHeight = 720
	// passEvery is how often the service looks for work.
	passEvery = time.Second
)

// Service records, finds and uploads videos. Its methods may be called from any goroutine.
type Service struct {
	config Config
	// folder is nil if no files are adopted. It is for the goroutine of Run.
	folder *videoFolder

	recorders sync.WaitGroup

	// mu guards what follows, and the fields of each drive and recording.
	// It is never held while ffmpeg runs or the server is asked.
	mu         sync.Mutex
	drives     map[string]*drive     // by key
	recordings map[string]*recording // by name; those that no drive has claimed
	captures   map[string]*capture   // by the name of the log that is being written
	isFull     bool                  // the disk limit is reached, even with no video waiting
	isStopped  bool
}

// New takes up the work that is left in the service's folder. It fails only if
// the folder of videos is wrong.
func New(config Config) (*Service, error) {
	config.Rate = cmp.Or(config.Rate, defaultRate)
	config.Height = cmp.Or(config.Height, defaultHeight)
	s := &Service{
		config:     config,
		drives:     map[string]*drive{},
		recordings: map[string]*recording{},
		captures:   map[string]*capture{},
	}
	if config.Videos != "" {
		var err error
		if s.folder, err = newVideoFolder(&s.config); err != nil {
			return nil, fmt.Errorf("the folder of videos: %w", err)
		}
	}
	if _, err := config.findFFmpeg(); err != nil && config.CaptureScreen {
		config.Log.Error("the screen cannot be recorded, so drives will be sent with no video", "error", err)
	} else if err != nil && config.Videos != "" {
		config.Log.Warn("a video that holds more than one drive cannot be cut, and will be left out", "error", err)
	}
	s.load()
	return s, nil
}

// Run works until ctx ends, and then stops the recordings.
func (s *Service) Run(ctx context.Context) {
	ticks := time.NewTicker(passEvery)
	defer ticks.Stop()
	var uploading sync.WaitGroup
	// The recordings end at once, and not when an upload has given up.
	uploading.Go(func() {
		for ctx.Err() == nil {
			s.pass(ctx)
			select {
			case <-ticks.C:
			case <-ctx.Done():
			}
		}
	})
	<-ctx.Done()
	s.stopCaptures()
	uploading.Wait()
}

// pass does all the work that is due.
func (s *Service) pass(ctx context.Context) {
	orphans := s.orphans()
	for _, d := range s.oldestFirst() {
		s.claimRecordings(ctx, d)
	}
	if ctx.Err() != nil {
		return
	}
	for _, r := range orphans {
		s.dropRecording(r)
	}
	if s.folder != nil {
		s.adoptFiles(ctx)
	}
	for _, d := range s.oldestFirst() {
		s.sendUploads(ctx, d)
		s.forgetIfOld(d)
	}
}

func (s *Service) oldestFirst() []*drive {
	s.mu.Lock()
	defer s.mu.Unlock()
	drives := make([]*drive, 0, len(s.drives))
	for _, d := range s.drives {
		drives = append(drives, d)
	}
	slices.SortFunc(drives, func(a, b *drive) int { return a.Saved.Compare(b.Saved) })
	return drives
}

// Saved says that the drive in a log is saved as far as its clock goes, and must be called
// before that log is removed. It writes one small file, and does not wait for any video.
func (s *Service) Saved(log string, session tacho.Session, clock *Clock) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.config.CaptureScreen && s.folder == nil && len(s.recordings) == 0 {
		return
	}
	if clock.widening > 0 {
		s.config.Log.Warn("a drive's clock is too uneven for its video to follow closely",
			"session", session.ID, "error_s", (tolerance + clock.widening).Seconds())
	}
	d := &drive{Format: format, ID: session.ID, Token: session.Drive}
	if known := s.drives[d.key()]; known != nil {
		d = known
	}
	s.drives[d.key()] = d
	d.Log = log
	d.Saved = time.Now()
	d.Stamps = clock.stamps()
	d.WantsScreen = s.config.CaptureScreen
	s.store(d)
}

// Free is told by how many bytes the agent's folder is over its limit, which may be none.
// It removes the oldest videos that wait, and stops recording if that is not enough.
// It returns how many bytes it has freed.
func (s *Service) Free(excess int64) (freed int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, file := range s.waitingFiles() {
		if freed >= excess {
			break
		}
		// Whoever wants the file next finds that it is gone, and tells its session.
		if err := os.Remove(s.config.path(file.Name())); err == nil {
			s.config.Log.Warn("removed a video that was not sent, to stay within the disk limit", "file", file.Name())
			freed += file.Size()
		}
	}
	s.isFull = freed < excess
	if s.isFull {
		for _, c := range s.captures {
			c.stop(errDiskLimit)
		}
	}
	return freed
}

// waitingFiles returns the videos in the service's folder that are not being written, oldest first.
func (s *Service) waitingFiles() []os.FileInfo {
	var files []os.FileInfo
	for name := range s.filesInUse() {
		if r := s.recordings[nameOf(name)]; filepath.Ext(name) != videoSuffix || (r != nil && r.isRunning) {
			continue
		}
		if info, err := os.Lstat(s.config.path(name)); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	return files
}
