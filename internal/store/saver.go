package store

import (
	"errors"
	"sync"
)

// Mode says what a save does where the path is taken.
type Mode int

const (
	// Create leaves the file as it is, and reports fs.ErrExist.
	Create Mode = iota
	// Replace swaps the file for the new one in one step.
	Replace
)

// maxQueued bounds the saves that are waiting or being written, but for the
// one that mustWait lets past.
const maxQueued = 64

var errClosed = errors.New("the store is closed")

// Save writes a file in the background, and calls done exactly once: with nil
// when the file is durable, or else with the error. It blocks while the queue
// is full, and data must not change until done is called.
//
// Saves to one path finish in the order given, under a lock that also holds
// between processes. Saves to different paths run in parallel. A callback may
// save to another path and wait for it, unless that leads back to its own.
func (s *Store) Save(path string, data []byte, mode Mode, done func(error)) {
	s.saver.save(path, job{data, mode, done})
}

// saveNow waits for one save.
func (s *Store) saveNow(path string, data []byte, mode Mode) error {
	result := make(chan error, 1)
	s.Save(path, data, mode, func(err error) { result <- err })
	return <-result
}

type job struct {
	data []byte
	mode Mode
	done func(error)
}

type saver struct {
	write func(path string, data []byte, mode Mode) error

	mu      sync.Mutex
	changed sync.Cond
	queues  map[string][]job // a path is present while its goroutine runs
	calling int              // of those, the paths that are in a callback
	queued  int              // jobs that are waiting or being written
	pending int              // jobs whose callback has not returned
	closed  bool
}

func (s *saver) init(write func(string, []byte, Mode) error) {
	s.write, s.queues, s.changed.L = write, map[string][]job{}, &s.mu
}

func (s *saver) save(path string, j job) {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		j.done(errClosed)
		return
	}
	defer s.mu.Unlock()
	for s.pending++; s.mustWait(path); {
		s.changed.Wait()
	}
	s.queued++
	queue, running := s.queues[path]
	if s.queues[path] = append(queue, j); !running {
		go s.drain(path)
	}
}

// mustWait reports whether there is no room for a save. A full queue can be all
// behind callbacks that wait to save, and then nothing would make room. So while
// nothing is being written, a save that can start at once is let in.
func (s *saver) mustWait(path string) bool {
	_, running := s.queues[path]
	return s.queued >= maxQueued && (running || len(s.queues) > s.calling)
}

func (s *saver) drain(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.queues[path]) > 0 {
		j := s.queues[path][0]
		s.queues[path] = s.queues[path][1:]
		s.mu.Unlock()
		err := s.write(path, j.data, j.mode)

		s.mu.Lock()
		s.queued, s.calling = s.queued-1, s.calling+1
		s.changed.Broadcast()
		s.mu.Unlock()
		j.done(err)

		s.mu.Lock()
		s.pending, s.calling = s.pending-1, s.calling-1
	}
	delete(s.queues, path)
	s.changed.Broadcast()
}

func (s *saver) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.pending > 0 {
		s.changed.Wait()
	}
	s.closed = true
}
