package main

import (
	"errors"
	"runtime"
	"sync"
	"time"
)

// costs holds what some work against a server took, in each round.
type costs struct {
	seconds   series
	clientCPU series // in seconds
	serverCPU series // in seconds
	peak      series // the server's memory, in MB, since it began
}

// measure times work, which returns when it was done, and profiles it if asked.
func (b *bench) measure(name string, server *process, c *costs, work func() (time.Time, error)) (err error) {
	runtime.GC()
	profile, err := b.profile(name, len(c.seconds), server)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, profile.stop()) }()

	serverBefore, err := server.usage()
	if err != nil {
		return err
	}
	clientBefore := ownUsage()
	began := time.Now()
	done, err := work()
	if err != nil {
		return err
	}
	clientAfter := ownUsage()
	serverAfter, err := server.usage()
	if err != nil {
		return err
	}
	c.seconds.add(done.Sub(began).Seconds())
	c.clientCPU.add(clientAfter.CPU - clientBefore.CPU)
	c.serverCPU.add(serverAfter.CPU - serverBefore.CPU)
	c.peak.add(serverAfter.Peak)
	return nil
}

// together runs n jobs at once. It returns the latest time that any was done,
// and the first of their errors.
func together(n int, job func(i int) (time.Time, error)) (last time.Time, firstErr error) {
	var mu sync.Mutex
	var jobs sync.WaitGroup
	for i := range n {
		jobs.Go(func() {
			done, err := job(i)
			mu.Lock()
			defer mu.Unlock()
			if done.After(last) {
				last = done
			}
			if firstErr == nil {
				firstErr = err
			}
		})
	}
	jobs.Wait()
	return last, firstErr
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }
