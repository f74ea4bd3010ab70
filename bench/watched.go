package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// fullWatched is how many drives a wall shows. Each is also followed on a page of its own.
	fullWatched = 100
	// markEvery keeps two marks from being merged into one fault.
	markEvery = 7 * time.Second
	// faultDelayTarget is in seconds.
	faultDelayTarget = 2
)

// watchedRun is a fleet with or without instructors, and what was seen of it.
type watchedRun struct {
	load     *load
	costs    costs
	backlogs series

	// mu guards the fields below.
	mu sync.Mutex
	// began has the moment of each watched drive's time 0, by its id.
	began map[string]time.Time
	// behind is how many seconds of a drive had not been judged, just before each change of its card.
	behind series
	// markDelays has the seconds from each mark until its drive's page had it as a fault.
	markDelays series
	// unseen counts the marks that never showed, although their drives went on for long enough.
	unseen int
}

// watched runs the same fleet twice: with nobody watching, and with a class's worth of instructors.
func (b *bench) watched(ctx context.Context) error {
	d := b.drives[0].endless()
	var runs []*watchedRun
	for _, watched := range []int{0, min(fullWatched, b.endingSimulators)} {
		run := &watchedRun{began: map[string]time.Time{}}
		run.load = &load{
			simulators: b.endingSimulators,
			samples:    samplesIn(b.fleetTime),
			stagger:    min(batchPeriod, b.fleetTime),
			spool:      b.fleetSpool,
		}
		err := b.withIngester(ctx, func(in *ingester) error {
			work := func() (time.Time, error) { return run.drive(ctx, in, d, watched) }
			if err := b.measure(fmt.Sprint("watched-", watched), in.process, &run.costs, work); err != nil {
				return err
			}
			return in.checkSessions(run.load.simulators, run.load.samples)
		})
		if err != nil {
			return err
		}
		runs = append(runs, run)
	}
	b.say("%s samplers each drive for %v at 60 Hz in real time, as in the row `ending`. The second time, a wall is open, "+
		"and each of its first %d drives is followed on a page of its own, and marks a fault every %v. %s",
		count(b.endingSimulators), b.fleetTime, min(fullWatched, b.endingSimulators), markEvery, d.endlessNote())
	b.showWatched(runs[0], runs[1])
	return nil
}

// drive returns when the last session was saved.
func (r *watchedRun) drive(ctx context.Context, in *ingester, d *drive, watched int) (time.Time, error) {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	var watchers errgroup.Group
	watchers.Go(func() error { return r.watchBacklog(watching, in) })
	if watched > 0 {
		watchers.Go(func() error { return r.watchWall(watching, in) })
	}
	r.load.started = func(i int, s *paced) {
		if i < watched {
			watchers.Go(func() error { return r.follow(watching, in, s) })
		}
	}
	lastSaved, err := r.load.drive(ctx, in, d)
	stop()
	if watchErr := watchers.Wait(); !errors.Is(watchErr, context.Canceled) {
		err = errors.Join(err, watchErr)
	}
	return lastSaved, err
}

func (r *watchedRun) watchBacklog(ctx context.Context, in *ingester) error {
	return until(ctx, 250*time.Millisecond, func() (bool, error) {
		queued, err := in.backlog(ctx)
		r.backlogs.add(float64(queued + r.load.unsent()))
		return false, err
	})
}

// watchWall notes how far each card's faults had fallen behind its drive when the card changed.
func (r *watchedRun) watchWall(ctx context.Context, in *ingester) error {
	judgedTo := map[string]float64{}
	return in.listen(ctx, "/live/stream", func(_ string, data []byte) error {
		var update struct {
			Changed []struct {
				ID, Stage string
				JudgedTo  float64 `json:"judged_to_s"`
			}
		}
		if err := json.Unmarshal(data, &update); err != nil {
			return err
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, card := range update.Changed {
			if began, isWatched := r.began[card.ID]; isWatched && card.Stage == "driving" {
				r.behind.add(time.Since(began).Seconds() - judgedTo[card.ID])
				judgedTo[card.ID] = card.JudgedTo
			}
		}
		return nil
	})
}

// follow is an instructor's page on one drive, whose simulator marks faults.
func (r *watchedRun) follow(ctx context.Context, in *ingester, s *paced) error {
	r.mu.Lock()
	r.began[s.ID()] = s.began
	r.mu.Unlock()
	if err := in.awaitReady(ctx, sessionURL(s.ID())); err != nil {
		return err
	}

	var marked sync.Map // the time of each mark that has not shown yet, by its label
	var marking sync.WaitGroup
	defer marking.Wait()
	marking.Go(func() { r.markFaults(ctx, s, &marked) })
	return in.listen(ctx, "/sessions/"+s.ID()+"/stream?follow", func(event string, data []byte) error {
		if event != "review" {
			return nil
		}
		marked.Range(func(label, at any) bool {
			if bytes.Contains(data, fmt.Appendf(nil, "(%s)", label)) {
				marked.Delete(label)
				r.mu.Lock()
				r.markDelays.add(time.Since(at.(time.Time)).Seconds())
				r.mu.Unlock()
			}
			return true
		})
		return nil
	})
}

// markFaults marks a fault now and then until the drive ends.
func (r *watchedRun) markFaults(ctx context.Context, s *paced, marked *sync.Map) {
	for n := 0; ; n++ {
		label := fmt.Sprint("mark ", n)
		marked.Store(label, time.Now())
		if s.Mark("off_road", label) != nil {
			return // The drive has ended.
		}
		if _, isUnseen := marked.Load(fmt.Sprint("mark ", n-1)); isUnseen {
			r.mu.Lock()
			r.unseen++
			r.mu.Unlock()
		}
		if sleep(ctx, markEvery) != nil {
			return
		}
	}
}

// listen calls heard with each server-sent event at a path, until ctx ends.
func (p *process) listen(ctx context.Context, path string, heard func(event string, data []byte) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.http+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "text/event-stream")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	lines := bufio.NewReader(response.Body)
	event := ""
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return fmt.Errorf("the stream %s, with the status %d: %w", path, response.StatusCode, err)
		}
		if name, found := bytes.CutPrefix(line, []byte("event: ")); found {
			event = strings.TrimSpace(string(name))
		}
		if data, found := bytes.CutPrefix(line, []byte("data: ")); found {
			if err := heard(event, data); err != nil {
				return err
			}
		}
	}
}

func (b *bench) showWatched(alone, watched *watchedRun) {
	isFull := b.endingSimulators == fullEnding && b.fleetTime == fullFleetTime
	inTime := func(delays series) string {
		return verdictAt(isFull, "under 2 s", len(delays) > 0 && slices.Max(delays) < faultDelayTarget)
	}
	t := newTable("", "None watched", "Watched", "Target")
	t.add("How far a card's faults are behind its drive", "", spread(watched.behind), inTime(watched.behind))
	t.add("From a mark to its fault on the drive's page", "", spread(watched.markDelays), inTime(watched.markDelays))
	t.add("Marks that had not shown by the next", "", count(watched.unseen), verdictAt(isFull, "none", watched.unseen == 0))
	t.add("From `End` to `OnSaved`", spread(alone.load.closing), spread(watched.load.closing), "")
	t.add("Mean backlog", figure(alone.backlogs.mean())+" batches", figure(watched.backlogs.mean())+" batches", "")
	t.add("From the first start to the last save", alone.costs.seconds.in(" s"), watched.costs.seconds.in(" s"), "")
	t.add("CPU of the ingester", alone.costs.serverCPU.in(" s"), watched.costs.serverCPU.in(" s"), "")
	t.add("CPU of the samplers and the pages", alone.costs.clientCPU.in(" s"), watched.costs.clientCPU.in(" s"), "")
	t.add("Peak memory of the ingester", alone.costs.peak.in(" MB"), watched.costs.peak.in(" MB"), "")
	b.show(t)
}

// spread describes some seconds.
func spread(seconds series) string {
	if len(seconds) == 0 {
		return "not measured"
	}
	sorted := series(slices.Sorted(slices.Values(seconds)))
	return fmt.Sprintf("%s s median, %s s at 99%%, %s s at worst",
		figure(sorted.median()), figure(sorted[len(sorted)*99/100]), figure(sorted[len(sorted)-1]))
}
