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

// maxQueued bounds the saves that are waiting or being written.
const maxQueued = 64

var errClosed = errors.New("the store is closed")

// Save writes a file in the background, and calls done exactly once: with nil
// when the file is durable, or else with the error. It blocks while the queue
// is full, and data must not change until done is called.
//
// Saves to one path finish in the order given, under a lock that also holds
// between processes. Saves to different paths run in parallel. A callback may
// save, and may wait for a save to any path but its own.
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
	room  chan struct{}

	mu      sync.Mutex
	idle    sync.Cond
	queues  map[string][]job // a path is present while its goroutine runs
	pending int              // jobs whose callback has not returned
	closed  bool
}

func (s *saver) init(write func(string, []byte, Mode) error) {
	s.write, s.room, s.queues, s.idle.L = write, make(chan struct{}, maxQueued), map[string][]job{}, &s.mu
}

func (s *saver) save(path string, j job) {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		j.done(errClosed)
		return
	}
	s.pending++
	s.mu.Unlock()

	s.room <- struct{}{}
	s.mu.Lock()
	defer s.mu.Unlock()
	queue, running := s.queues[path]
	if s.queues[path] = append(queue, j); !running {
		go s.drain(path)
	}
}

func (s *saver) drain(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.queues[path]) > 0 {
		j := s.queues[path][0]
		s.queues[path] = s.queues[path][1:]
		s.mu.Unlock()
		err := s.write(path, j.data, j.mode)
		<-s.room // before the callback, which may need room itself
		j.done(err)
		s.mu.Lock()
		s.pending--
	}
	delete(s.queues, path)
	s.idle.Broadcast()
}

func (s *saver) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.pending > 0 {
		s.idle.Wait()
	}
	s.closed = true
}
