package blob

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

// maxQueued bounds the saves that are waiting or being written. mustWait
// explains the one case in which there can be more.
const maxQueued = 64

var errClosed = errors.New("the store is closed")

// Save writes a file in the background, and calls done exactly once: with nil
// when the file is durable, or else with the error. It blocks while the queue
// is full, and data must not change until done is called.
//
// Saves to one path finish in the order given, under that path's lock. Saves to
// different paths run in parallel. A callback may save to another path and wait for
// it, unless that leads back to its own.
func (s *Store) Save(rel string, data []byte, mode Mode, done func(error)) {
	s.saver.save(rel, saveJob{data: data, mode: mode, done: done})
}

// SaveAndWait is Save for a caller that has nothing else to do meanwhile.
func (s *Store) SaveAndWait(rel string, data []byte, mode Mode) error {
	result := make(chan error, 1)
	s.Save(rel, data, mode, func(err error) { result <- err })
	return <-result
}

type saveJob struct {
	data []byte
	mode Mode
	done func(error)
}

// saver runs one goroutine for each path that has jobs. A job waits for room, is
// queued, is written, and then has its callback called.
type saver struct {
	write func(path string, data []byte, mode Mode) error

	// mu guards the fields below it.
	mu sync.Mutex
	// changed is signalled when there may be room, and when a goroutine ends.
	changed *sync.Cond
	// queues has the jobs of each path that have not been started. A path is
	// present for as long as its goroutine runs.
	queues map[string][]saveJob
	// inCallback counts the goroutines that are in a job's callback.
	inCallback int
	// queued counts the jobs that are in a queue or are being written.
	queued int
	// unfinished counts the jobs whose callback has not returned, including
	// those that still wait for room.
	unfinished int
	// closed says that no more jobs are taken.
	closed bool
}

func newSaver(write func(path string, data []byte, mode Mode) error) *saver {
	s := &saver{write: write, queues: map[string][]saveJob{}}
	s.changed = sync.NewCond(&s.mu)
	return s
}

func (s *saver) save(path string, job saveJob) {
	if !s.enqueue(path, job) {
		job.done(errClosed)
	}
}

// enqueue waits for room and queues a job. It reports false if the saver is closed.
func (s *saver) enqueue(path string, job saveJob) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return false
	}
	s.unfinished++
	for s.mustWait(path) {
		s.changed.Wait()
	}
	s.queued++
	queue, running := s.queues[path]
	s.queues[path] = append(queue, job)
	if !running {
		go s.drain(path)
	}
	return true
}

// mustWait reports whether there is no room for a save to a path.
//
// Every queued job may be behind a callback that is itself waiting to save, and
// then nothing would ever make room. So while nothing is being written, a save
// that can start at once is let in.
func (s *saver) mustWait(path string) bool {
	if s.queued < maxQueued {
		return false
	}
	_, pathIsBusy := s.queues[path]
	someAreWriting := len(s.queues) > s.inCallback
	return pathIsBusy || someAreWriting
}

// drain does a path's jobs in order, until there are none.
func (s *saver) drain(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.queues[path]) > 0 {
		job := s.queues[path][0]
		s.queues[path] = s.queues[path][1:]

		s.mu.Unlock()
		err := s.write(path, job.data, job.mode)
		s.mu.Lock()

		s.queued--
		s.inCallback++
		s.changed.Broadcast()

		s.mu.Unlock()
		job.done(err)
		s.mu.Lock()

		s.inCallback--
		s.unfinished--
	}
	delete(s.queues, path)
	s.changed.Broadcast()
}

// close waits for every job, including those that callbacks add meanwhile.
func (s *saver) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.unfinished > 0 {
		s.changed.Wait()
	}
	s.closed = true
}
