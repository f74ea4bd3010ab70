package main

import (
	"errors"
	"runtime"
	"sync"
	"time"
)

// costs holds what some work against a server took, in each round.
type costs struct {
	seconds, clientCPU, serverCPU series
	peak                          series // the server's, in MB, since it began
}

// measure times work, which returns when it was done, and profiles it if asked.
func (b *bench) measure(name string, p *process, c *costs, work func() (time.Time, error)) error {
	runtime.GC()
	profile, err := b.profile(name, len(c.seconds), p)
	if err != nil {
		return err
	}
	before, beforeErr := p.ask(request{})
	own, began := ownUsage(), time.Now()
	done, err := work()
	c.clientCPU.add(ownUsage().CPU - own.CPU)
	after, afterErr := p.ask(request{})
	c.seconds.add(done.Sub(began).Seconds())
	c.serverCPU.add(after.CPU - before.CPU)
	c.peak.add(after.Peak)
	return errors.Join(beforeErr, err, afterErr, profile.stop())
}

// together runs n jobs at once. It returns the latest time that any was done,
// and one of their errors.
func together(n int, job func(i int) (time.Time, error)) (last time.Time, err error) {
	var mu sync.Mutex
	var jobs sync.WaitGroup
	for i := range n {
		jobs.Go(func() {
			done, jobErr := job(i)
			mu.Lock()
			defer mu.Unlock()
			if done.After(last) {
				last = done
			}
			if err == nil {
				err = jobErr
			}
		})
	}
	jobs.Wait()
	return last, err
}
