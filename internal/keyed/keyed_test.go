package keyed

import (
	"context"
	"errors"
	"sync"
	"testing"
)

func TestAKeyHoldsUpOnlyItself(t *testing.T) {
	var m Mutex
	unlock := m.Hold("a")
	if _, locked := m.TryLock("a"); locked || !m.IsLocked("a") {
		t.Error("a was locked twice")
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := m.Lock(ended, "a"); !errors.Is(err, context.Canceled) {
		t.Errorf("a wait whose context has ended gave %v", err)
	}
	unlockOther, err := m.Lock(ended, "b")
	if err != nil {
		t.Fatalf("b had to wait: %v", err)
	}
	unlockOther()

	count := 0
	var counting sync.WaitGroup
	for range 100 {
		counting.Go(func() {
			defer m.Hold("a")()
			count++
		})
	}
	unlock()
	counting.Wait()
	if count != 100 || len(m.locks) != 0 {
		t.Errorf("the count is %d, and %d keys are remembered", count, len(m.locks))
	}
}
