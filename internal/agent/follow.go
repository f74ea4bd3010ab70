package agent

// This file is one try to send a log, from its first line to its result.

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/tacho-telemetry/tacho/internal/agent/video"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/sampler"
)

var (
	errAwaitsOriginal = errors.New("the drive continues another, which may not be sent yet")
	errNoTime         = errors.New("the log has no line with a time, so there is nothing to send")
	errNoLineEnd      = errors.New(`the log's line with "end" has no line end, so it does not count: write a line feed after it`)
)

// follower is one try to send a log.
type follower struct {
	config *Config
	name   string
	path   string
	// The log is known to have held knownSize bytes since changed.
	knownSize int64
	changed   time.Time
	// isLive says that the drive is being driven, so it goes on the live wall.
	isLive        bool
	olderIsUnsent bool

	tail  *tail
	log   *logfile.Log
	clock *video.Clock
}

// outcome is how a try ended. It has either a result or an error.
type outcome struct {
	name   string
	result *result
	// isSaved says that the drive's end is saved, and that the log holds nothing else.
	isSaved bool
	err     error
}

func (f *follower) run(ctx context.Context) outcome {
	file, err := disk.Open(f.path)
	if err != nil {
		return outcome{name: f.name, err: err}
	}
	defer file.Close()
	f.rewind(ctx, file, f.name)

	result, err := f.send(ctx)
	if err == nil && result.isRefusal() && saysIDIsTaken(result.Error) {
		result, err = f.sendUnderAnotherID(ctx, result)
	}
	if err != nil {
		return outcome{name: f.name, err: err}
	}
	isSaved := f.log.Ended && !result.isRefusal()
	if isSaved {
		f.tail.finishing = true
		if err := f.log.CheckRest(); errors.Is(err, logfile.ErrSecondDrive) {
			result.Error = err.Error()
			isSaved = false
		} else if err != nil {
			return outcome{name: f.name, err: err}
		}
	}
	if !result.isRefusal() && !result.Purged {
		f.config.videos.Saved(f.name, f.log.Session, f.clock)
	}
	if err := f.publish(result); err != nil {
		return outcome{name: f.name, err: err}
	}
	return outcome{name: f.name, result: result, isSaved: isSaved}
}

// rewind starts a reading of the log. The name gives the id, if the log has none.
func (f *follower) rewind(ctx context.Context, file *os.File, name string) {
	f.tail = &tail{ctx: ctx, file: file, silence: f.config.Silence, size: f.knownSize, changed: f.changed}
	f.log = logfile.NewLog(f.tail, name)
	f.clock = new(video.Clock)
	f.log.OnLine = f.clock.Add
}

// send reads the log, and returns what has become of its drive.
func (f *follower) send(ctx context.Context) (*result, error) {
	headErr := f.log.ReadHead()
	switch {
	case errors.Is(headErr, logfile.ErrNotALog):
		return refusal(headErr), nil
	case errors.Is(headErr, errSilent) && f.log.Session.Drive == "":
		// The drive's token depends on lines that may yet come.
		return refusal(errNoTime), nil
	case headErr != nil && !errors.Is(headErr, errSilent):
		return nil, headErr
	case f.log.Session.Fork != nil && f.olderIsUnsent:
		return nil, errAwaitsOriginal
	}

	config, err := f.samplerConfig()
	if err != nil {
		return nil, err
	}
	// The result of an earlier try, or of an earlier log of this name, no longer holds.
	_ = os.Remove(resultPath(f.path)) // If it stays, it is replaced.
	f.config.Log.Info("sending", "session", config.Session.ID, "log", f.path)

	var secondDrive error
	result, err := f.config.deliver(ctx, config, f.tail.waiting.Load, func(s *sampler.Sampler) error {
		err := f.log.Play(logfile.NewRecorder(s))
		if errors.Is(err, logfile.ErrSecondDrive) {
			secondDrive = err
		} else if !errors.Is(err, errSilent) {
			return err
		}
		s.Interrupt()
		return nil
	})
	if err == nil && secondDrive != nil && result.Error == "" {
		result.Error = secondDrive.Error()
	}
	return result, err
}

func (f *follower) samplerConfig() (sampler.Config, error) {
	config := f.config.Sampler
	config.Channels = f.log.Channels()
	config.NoLive = !f.isLive
	config.Session = f.log.Session
	config.Session.Rig = cmp.Or(config.Session.Rig, f.config.Rig)
	if config.Session.StartedAt.IsZero() {
		info, err := f.tail.file.Stat()
		if err != nil {
			return sampler.Config{}, err
		}
		config.Session.StartedAt = info.ModTime()
	}
	return config, nil
}

// publish writes the result beside the log, unless another file has taken the log's name.
func (f *follower) publish(r *result) error {
	read, err := f.tail.file.Stat()
	if err != nil {
		return err
	}
	if named, err := os.Stat(f.path); err == nil && !os.SameFile(read, named) {
		return errReplaced
	}
	r.LogBytes = f.tail.offset
	if r.Error != "" {
		r.LogBytes = read.Size() // The rest of the log would change nothing.
	}
	if r.Error == "" && !f.log.Ended && endLacksLineEnd(f.tail.file, f.tail.offset) {
		r.Error = errNoLineEnd.Error()
	}
	r.LogModified = read.ModTime().UTC()
	return r.write(resultPath(f.path))
}
