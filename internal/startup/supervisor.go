package startup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os/exec"
	"time"

	"github.com/gofrs/flock"
)

const (
	// pollInterval is how often a lock is tried.
	pollInterval = 200 * time.Millisecond
	// stopPatience is how long a program has to finish, once it is asked to.
	stopPatience = 30 * time.Second
	// The pause before a restart doubles from firstPause to longestPause, while the program keeps failing soon.
	firstPause   = time.Second
	longestPause = time.Minute
)

// Supervisor keeps one copy of a program running, and lets any process of the same user stop it.
//
// It works by two lock files, since Windows has no signals, and since the system frees a lock whose holder dies.
// The supervisor holds one of them while it runs. Whoever wants it to stop holds the other until the first is free.
type Supervisor struct {
	// LockPrefix is the path of the lock files, without their extensions. Its folder must exist.
	LockPrefix string
}

func (s Supervisor) runningLock() *flock.Flock { return flock.New(s.LockPrefix + ".running") }

func (s Supervisor) stoppingLock() *flock.Flock { return flock.New(s.LockPrefix + ".stopping") }

// Run runs a program again whenever it ends, until ctx ends or Stop is called. It first stops any other supervisor,
// which may be left from an earlier log-on, with a display that is gone.
//
// The program must finish when its standard input closes. That is how it is asked to, and it also means that the
// program cannot outlive its supervisor.
func (s Supervisor) Run(ctx context.Context, output io.Writer, program string, args ...string) error {
	running, err := s.takeOver(ctx)
	if err != nil {
		return err
	}
	defer release(running)

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for wait(ctx, pollInterval) {
			if isHeld(s.stoppingLock()) {
				cancel()
			}
		}
	}()

	log := slog.New(slog.NewTextHandler(output, nil))
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := runOnce(ctx, log, output, program, args)
		if ctx.Err() != nil {
			log.Info("stopped")
			return nil
		}
		if time.Since(began) > longestPause {
			pause = firstPause
		}
		log.Error("ended, and will be started again", "error", err, "after", pause)
		if !wait(ctx, pause) {
			return nil
		}
	}
}

func runOnce(ctx context.Context, log *slog.Logger, output io.Writer, program string, args []string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout = output
	cmd.Stderr = output
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	cmd.Cancel = input.Close
	cmd.WaitDelay = stopPatience // It is killed after this long.
	if err := cmd.Start(); err != nil {
		return err
	}
	log.Info("started", "pid", cmd.Process.Pid)
	return cmd.Wait()
}

// Start stops the supervisor if one runs, and starts a command that calls Run. That command has no window, and
// outlives this process and its terminal. Start returns once it has called Run.
func (s Supervisor) Start(ctx context.Context, dir, program string, args ...string) error {
	if err := s.Stop(ctx); err != nil {
		return err
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), program, args...)
	cmd.Dir = dir
	cmd.SysProcAttr = detached()
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for !isHeld(s.runningLock()) {
		select {
		case <-ended:
			return fmt.Errorf("it ended at once, with %s", cmd.ProcessState)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
	return nil
}

// Stop returns once no supervisor runs, and its program has ended.
func (s Supervisor) Stop(ctx context.Context) error {
	running, err := s.takeOver(ctx)
	if err != nil {
		return err
	}
	release(running)
	return nil
}

// takeOver asks any supervisor to stop, and returns its lock.
func (s Supervisor) takeOver(ctx context.Context) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*stopPatience, errors.New("the copy that is running does not stop"))
	defer cancel()
	stopping := s.stoppingLock()
	if err := acquire(ctx, stopping); err != nil {
		return nil, err
	}
	defer release(stopping)
	running := s.runningLock()
	if err := acquire(ctx, running); err != nil {
		return nil, err
	}
	return running, nil
}

func acquire(ctx context.Context, lock *flock.Flock) error {
	_, err := lock.TryLockContext(ctx, pollInterval)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func release(lock *flock.Flock) {
	_ = lock.Close() // Closing the descriptor frees the lock in any case.
}

func isHeld(lock *flock.Flock) bool {
	defer release(lock)
	free, err := lock.TryRLock()
	return err == nil && !free
}

// wait pauses, and reports false if ctx ends first.
func wait(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
