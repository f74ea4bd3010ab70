package video

// This file records the screen while a log is being written.

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"
)

const (
	// runOn is how long a recording goes on after its log has ended, since the screen lags the log.
	runOn = time.Second
	// maxCaptures is how many recordings run at once. One may be running on, and one be of a crashed drive.
	maxCaptures = 3
	// A recording that fails after it has worked for a while is started again, up to maxRestarts times.
	// Windows ends one whenever it shows the lock screen or asks for an administrator.
	workedFor   = 5 * time.Second
	maxRestarts = 3
)

var (
	errDiskLimit   = errors.New("the rig's folder of logs is over its limit, --disk-mib")
	errTooManyLogs = fmt.Errorf("the rig was already recording its screen for %d other drives", maxCaptures)
	errQuit        = errors.New("ffmpeg ended by itself")
)

// recording is one run of ffmpeg. Its files are its name with three suffixes.
type recording struct {
	name      string
	isRunning bool
	// footage is nil until the finished recording has been read.
	footage *footage

	Format int `json:"format"`
	// Log is the name of the log that it was made for.
	Log      string    `json:"log"`
	Launched time.Time `json:"launched"`
	// Stopped is zero if the agent was killed first.
	Stopped time.Time `json:"stopped,omitzero"`
	// Failure says why it ended before its log did.
	Failure string `json:"failure,omitempty"`
}

// capture is the recording of one log, which may take several runs of ffmpeg.
type capture struct {
	// stop takes the reason for a failure, or nil.
	stop context.CancelCauseFunc
}

// SetDriving says whether a simulator is writing a log. It does not wait.
func (s *Service) SetDriving(log string, driving bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.config.CaptureScreen || s.isStopped {
		return
	}
	running := s.captures[log]
	if running != nil && !driving {
		delete(s.captures, log)
		time.AfterFunc(runOn, func() { running.stop(nil) })
	}
	if running != nil || !driving {
		return
	}

	ctx, stop := context.WithCancelCause(context.Background())
	if s.isFull {
		stop(errDiskLimit)
	} else if s.countRunning() >= maxCaptures {
		stop(errTooManyLogs)
	}
	s.captures[log] = &capture{stop: stop}
	first := s.newRecording(log)
	s.recorders.Go(func() { s.capture(ctx, first) })
}

// countRunning counts the recordings, with those that run on after their logs. The caller holds the lock.
func (s *Service) countRunning() (count int) {
	for _, r := range s.recordings {
		if r.isRunning {
			count++
		}
	}
	return count
}

func (s *Service) stopCaptures() {
	s.mu.Lock()
	s.isStopped = true
	for _, c := range s.captures {
		c.stop(nil)
	}
	s.mu.Unlock()
	s.recorders.Wait()
}

// newRecording is called with the lock held.
func (s *Service) newRecording(log string) *recording {
	r := &recording{name: rand.Text(), isRunning: true, Format: format, Log: log, Launched: time.Now()}
	s.recordings[r.name] = r
	return r
}

// capture records until ctx ends, or until ffmpeg has failed for good.
func (s *Service) capture(ctx context.Context, r *recording) {
	for restarts := 0; r != nil; restarts++ {
		err := s.record(ctx, r)
		if err != nil {
			s.config.Log.Error("the screen is not being recorded", "log", r.Log, "error", err)
		}
		startsAgain := ctx.Err() == nil && restarts < maxRestarts && time.Since(r.Launched) > workedFor
		r = s.endRecording(r, err, startsAgain)
	}
}

// record runs ffmpeg once. It returns nil if that lasted for as long as it was wanted.
func (s *Service) record(ctx context.Context, r *recording) error {
	if ctx.Err() != nil {
		return failureOf(ctx)
	}
	if err := s.writeJSON(r.name+recordingSuffix, r); err != nil {
		return fmt.Errorf("the rig could not write the video: %w", err)
	}
	file, err := os.OpenFile(s.config.path(r.name+videoSuffix), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("the rig could not write the video: %w", err)
	}
	defer file.Close()

	s.config.Log.Info("recording the screen", "log", r.Log)
	err = s.config.runFFmpeg(ctx, file, s.config.captureArgs(r.name+startSuffix))
	syncErr := file.Sync()
	if err == nil && ctx.Err() == nil {
		return errQuit
	}
	return cmp.Or(err, failureOf(ctx), syncErr)
}

// failureOf returns the reason why a capture was stopped early, or nil.
func failureOf(ctx context.Context) error {
	if cause := context.Cause(ctx); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

// endRecording notes how a recording ended, and returns the one that follows it, or nil.
func (s *Service) endRecording(r *recording, failure error, startsAgain bool) *recording {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.isRunning = false
	r.Stopped = time.Now()
	if failure != nil {
		r.Failure = failure.Error()
	}
	// If this fails, the recording is used all the same, and a restart loses only the failure's reason.
	_ = s.writeJSON(r.name+recordingSuffix, r)
	if !startsAgain {
		return nil
	}
	return s.newRecording(r.Log)
}
