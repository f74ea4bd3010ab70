// Package keyed has a mutex for any number of keys, of which no two wait for
// each other.
package keyed

import (
	"context"
	"sync"
)

// Mutex locks keys. Those who wait for one get it in the order that they came.
// The zero value has no key locked.
type Mutex struct {
	mu sync.Mutex
	// locks has the keys that are held or waited for.
	locks map[string]*lock
}

type lock struct {
	// held has a token in it while the key is locked.
	held chan struct{}
	// users counts the holder and those who wait.
	users int
}

// Lock waits for a key. It fails only if ctx ends first.
func (m *Mutex) Lock(ctx context.Context, key string) (unlock func(), err error) {
	l := m.join(key)
	if l.tryLock() {
		return m.unlocker(key, l), nil
	}
	select {
	case l.held <- struct{}{}:
		return m.unlocker(key, l), nil
	case <-ctx.Done():
		m.leave(key, l)
		return nil, ctx.Err()
	}
}

// Hold waits for a key for as long as that takes.
func (m *Mutex) Hold(key string) (unlock func()) {
	l := m.join(key)
	l.held <- struct{}{}
	return m.unlocker(key, l)
}

// TryLock locks a key if that needs no wait.
func (m *Mutex) TryLock(key string) (unlock func(), locked bool) {
	l := m.join(key)
	if !l.tryLock() {
		m.leave(key, l)
		return nil, false
	}
	return m.unlocker(key, l), true
}

// IsLocked reports whether anyone holds a key or waits for it.
func (m *Mutex) IsLocked(key string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.locks[key] != nil
}

func (l *lock) tryLock() bool {
	select {
	case l.held <- struct{}{}:
		return true
	default:
		return false
	}
}

func (m *Mutex) unlocker(key string, l *lock) func() {
	return func() {
		<-l.held
		m.leave(key, l)
	}
}

func (m *Mutex) join(key string) *lock {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.locks == nil {
		m.locks = map[string]*lock{}
	}
	l := m.locks[key]
	if l == nil {
		l = &lock{held: make(chan struct{}, 1)}
		m.locks[key] = l
	}
	l.users++
	return l
}

func (m *Mutex) leave(key string, l *lock) {
	m.mu.Lock()
	defer m.mu.Unlock()
	l.users--
	if l.users == 0 {
		delete(m.locks, key)
	}
}
