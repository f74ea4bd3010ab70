package agent

// This file keeps track of the logs in the folder, and decides when each is sent.

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
)

const (
	logSuffix = ".jsonl"

	// maxFollowed is how many logs that are being written are sent at once, and
	// maxBacklog how many others. Each holds a connection and some batches.
	maxFollowed = 64
	maxBacklog  = 4
	// followGrace is how long a log that is no longer written keeps its place among the former.
	followGrace = time.Minute
)

// logFile is one log in the folder.
type logFile struct {
	name string // without its suffix
	path string
	info fs.FileInfo // as of the latest scan

	// changed is when the log was last seen to change, or was first seen.
	changed time.Time
	// driving says that the log has changed within the silence, and has no end.
	driving bool

	// stop ends the try that is under way. It is nil if there is none.
	stop context.CancelFunc
	// isPutOff says that the try has been told to stop, and has not ended yet.
	isPutOff bool
	retries  retries
	// isFork says that the drive continues another, so it waits for older logs.
	isFork bool

	// result is the latest that was written for the log, or nil.
	result *result
	// isSaved says that the result is of the drive's end, so the log is to be removed.
	isSaved       bool
	removeProblem problem
}

// isSettled reports whether the log's result is of all that it holds.
func (l *logFile) isSettled() bool { return l.result != nil && l.result.isOf(l.info) }

// logFolder is for one goroutine.
type logFolder struct {
	config   *Config
	logs     map[string]*logFile // by name
	outcomes chan outcome        // gets one from each try
	running  int                 // the number of tries under way
	scanned  bool                // the first scan is done
	misnamed map[string]bool     // the files that were passed over with a warning

	scanProblem problem
	diskProblem problem
}

func newLogFolder(config *Config) *logFolder {
	return &logFolder{config: config, logs: map[string]*logFile{}, outcomes: make(chan outcome)}
}

func (f *logFolder) run(ctx context.Context) {
	scans := time.NewTicker(scanEvery)
	defer scans.Stop()
	var tidied time.Time
	f.scanProblem.report(f.config.Log, "cannot read the folder of logs", f.scan())
	// Any log that appears from here on counts as being driven.
	f.config.Log.Info("following", "logs", f.config.Logs, "rig", f.config.Rig)
	for {
		f.removeSaved()
		f.schedule(ctx)
		if time.Since(tidied) >= tidyEvery {
			f.tidy()
			tidied = time.Now()
		}

		select {
		case <-scans.C:
		case o := <-f.outcomes:
			f.finish(o)
		case <-ctx.Done():
			for f.running > 0 {
				f.finish(<-f.outcomes)
			}
			return
		}
		f.scanProblem.report(f.config.Log, "cannot read the folder of logs", f.scan())
	}
}

// scan brings what is known of each log up to date.
func (f *logFolder) scan() error {
	entries, err := os.ReadDir(f.config.Logs)
	if err != nil {
		return err
	}
	f.warnOfMisnamed(entries)
	seen := map[string]bool{}
	for _, entry := range entries {
		name, isLog := strings.CutSuffix(entry.Name(), logSuffix)
		if !isLog || strings.HasPrefix(name, ".") {
			continue
		}
		// On Windows, a folder's listing has an old size for a file that is open.
		// A link is not followed, since it may lead out of the folder.
		path := filepath.Join(f.config.Logs, entry.Name())
		info, err := os.Lstat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		seen[name] = true
		f.update(name, path, info)
	}
	for name, log := range f.logs {
		if seen[name] {
			continue
		}
		f.setDriving(log, false)
		if log.stop == nil {
			delete(f.logs, name)
		}
	}
	f.scanned = true
	return nil
}

// warnOfMisnamed tells once of each file that would be a log but for the case of its suffix.
// Following it too would let two logs share one result.
func (f *logFolder) warnOfMisnamed(entries []fs.DirEntry) {
	misnamed := map[string]bool{}
	for _, entry := range entries {
		suffix := filepath.Ext(entry.Name())
		if suffix == logSuffix || !strings.EqualFold(suffix, logSuffix) {
			continue
		}
		misnamed[entry.Name()] = true
		if !f.misnamed[entry.Name()] {
			f.config.Log.Warn("a file is not sent, since a log's name must end in .jsonl, in lower case",
				"file", filepath.Join(f.config.Logs, entry.Name()))
		}
	}
	f.misnamed = misnamed
}

func (f *logFolder) update(name, path string, info fs.FileInfo) {
	log, known := f.logs[name]
	if !known {
		log = &logFile{name: name, path: path, info: info, changed: time.Now()}
		f.logs[name] = log
		// A drive that was cut off is not sent again unless it has grown. Any other log
		// that has a result gets another try, since it was refused or should have been removed.
		if r := readResult(resultPath(path)); r != nil && r.Status == tacho.Interrupted && !hasEnded(path) {
			log.result = r
		}
	}
	hasChanged := !isUnchanged(log.info, info)
	log.info = info
	isNew := !known && f.scanned
	switch {
	case hasChanged || isNew:
		log.changed = time.Now()
		f.setDriving(log, !hasEnded(path))
	case time.Since(log.changed) > f.config.Silence:
		f.setDriving(log, false)
	}
}

func isUnchanged(before, now fs.FileInfo) bool {
	return before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
}

// setDriving notes whether a simulator is writing a log.
func (f *logFolder) setDriving(log *logFile, driving bool) {
	if log.driving == driving {
		return
	}
	log.driving = driving
	f.config.videos.SetDriving(log.name, driving)
	log.retries = retries{} // A simulator may be waiting for the result.
}

// schedule starts the tries that are due, oldest log first.
func (f *logFolder) schedule(ctx context.Context) {
	logs := f.oldestFirst()
	followed, backlog := f.limitTries(logs)

	olderIsUnsent := false
	for _, log := range logs {
		hasRoom := backlog < maxBacklog
		if log.driving {
			hasRoom = followed < maxFollowed
		}
		if hasRoom && log.isDue() && (!log.isFork || !olderIsUnsent) {
			f.start(ctx, log, olderIsUnsent)
			if log.driving {
				followed++
			} else {
				backlog++
			}
		}
		// A log that keeps failing must not hold up the forks for ever.
		if !log.driving && !log.isSettled() && log.retries.wait == 0 {
			olderIsUnsent = true
		}
	}
}

// oldestFirst gives the same order each time, although a coarse clock gives logs the same age.
func (f *logFolder) oldestFirst() []*logFile {
	return slices.SortedFunc(maps.Values(f.logs), func(a, b *logFile) int {
		return cmp.Or(a.info.ModTime().Compare(b.info.ModTime()), cmp.Compare(a.name, b.name))
	})
}

// limitTries counts the tries under way. While the server is away, each drive that
// is driven would leave one behind, so it stops those that are over the limit.
func (f *logFolder) limitTries(oldestFirst []*logFile) (followed, backlog int) {
	for _, log := range oldestFirst {
		switch {
		case log.stop == nil, log.isPutOff:
		case log.driving:
			followed++
		case backlog >= maxBacklog && time.Since(log.changed) > f.config.putOffAfter:
			f.config.Log.Info("putting a drive off until older drives are saved", "log", log.path)
			log.isPutOff = true
			log.stop()
		default:
			backlog++
		}
	}
	return followed, backlog
}

// isDue reports whether the log should be sent now.
func (l *logFile) isDue() bool {
	return l.stop == nil && !l.isSettled() && l.info.Size() > 0 && l.retries.isDue()
}

func (f *logFolder) start(ctx context.Context, log *logFile, olderIsUnsent bool) {
	ctx, log.stop = context.WithCancel(ctx)
	log.isSaved = false
	f.running++
	try := &follower{
		config:        f.config,
		name:          log.name,
		path:          log.path,
		knownSize:     log.info.Size(),
		changed:       log.changed,
		isLive:        log.driving,
		olderIsUnsent: olderIsUnsent,
	}
	go func() { f.outcomes <- try.run(ctx) }()
}

// finish takes the outcome of a try.
func (f *logFolder) finish(o outcome) {
	f.running--
	log := f.logs[o.name]
	log.stop()
	log.stop = nil
	log.isPutOff = false

	switch {
	case errors.Is(o.err, errAwaitsOriginal):
		log.isFork = true
	case errors.Is(o.err, context.Canceled), errors.Is(o.err, errReplaced):
		// Nothing is wrong, and the log is due again.
	case o.err != nil:
		log.retries.failed()
		f.config.Log.Warn("a drive is not saved yet, and will be sent again", "log", log.path, "error", o.err)
	default:
		log.result = o.result
		log.isSaved = o.isSaved
		if o.result.isRefusal() {
			log.retries.failed() // Each new line makes the log due again.
		} else {
			log.retries = retries{}
		}
		o.result.announce(f.config.Log, log.path)
	}
}

// removeSaved removes each log whose end is saved.
func (f *logFolder) removeSaved() {
	for _, log := range f.logs {
		if log.isSaved && log.isSettled() {
			f.remove(log)
		}
	}
}

// remove removes a log. Windows refuses while the simulator has it open, so that
// is tried again later.
func (f *logFolder) remove(log *logFile) {
	if !log.retries.isDue() {
		return
	}
	err := os.Remove(log.path)
	if err == nil {
		f.setDriving(log, false)
		delete(f.logs, log.name)
		return
	}
	log.retries.failed()
	log.removeProblem.report(f.config.Log, "cannot remove a log that is saved", err)
}
