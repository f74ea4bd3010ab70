package agent

// This file sends the finished files that another program leaves in a folder. They
// are the user's, so they are never changed or removed.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/sampler"
)

const watchEvery = time.Second

// checkWatched refuses a folder that cannot be watched beside the folder of logs.
func checkWatched(watched, logs string) error {
	watchedInfo, err := os.Stat(watched)
	if err != nil {
		return fmt.Errorf("the folder to watch: %w", err)
	}
	logsInfo, err := os.Stat(logs)
	if err != nil {
		return err
	}
	if !watchedInfo.IsDir() || os.SameFile(watchedInfo, logsInfo) {
		return fmt.Errorf("%s must be a folder, and another than that of the logs", watched)
	}
	return nil
}

// watchedFile is one file in the watched folder.
type watchedFile struct {
	info    fs.FileInfo
	changed time.Time // when it was last seen to change, or was first seen
	result  *result   // nil until it has one
	retries retries
}

// watcher sends one file at a time.
type watcher struct {
	config      *Config
	files       map[string]*watchedFile // by path
	scanProblem problem
}

func newWatcher(config *Config) *watcher {
	return &watcher{config: config, files: map[string]*watchedFile{}}
}

func (w *watcher) run(ctx context.Context) {
	ticks := time.NewTicker(min(watchEvery, w.config.Silence))
	defer ticks.Stop()
	for {
		finished, err := w.scan()
		w.scanProblem.report(w.config.Log, "cannot read the watched folder", err)
		for _, path := range finished {
			w.try(ctx, path, w.files[path])
		}
		select {
		case <-ticks.C:
		case <-ctx.Done():
			return
		}
	}
}

// scan returns the paths of the files that are due to be sent.
func (w *watcher) scan() (finished []string, err error) {
	entries, err := os.ReadDir(w.config.Watch)
	if err != nil {
		return nil, err
	}
	files := map[string]*watchedFile{}
	for _, entry := range entries {
		if !mayBeDrive(entry.Name()) {
			continue
		}
		// A link is not followed, since it may lead out of the folder.
		path := filepath.Join(w.config.Watch, entry.Name())
		info, err := os.Lstat(path)
		if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
			continue
		}
		file := w.files[path]
		if file == nil || !isUnchanged(file.info, info) {
			file = &watchedFile{info: info, changed: time.Now()}
			// A file that was refused gets another try, since the profile may have been mended.
			if r := readResult(watchedResultPath(path)); r != nil && !r.isRefusal() {
				file.result = r
			}
		}
		files[path] = file

		isSettled := file.result != nil && file.result.isOf(info)
		if !isSettled && time.Since(file.changed) >= w.config.Silence && file.retries.isDue() {
			finished = append(finished, path)
		}
	}
	w.files = files
	return finished, nil
}

// watchedResultPath keeps the file's extension, so that lap.csv and lap.txt have a result each.
func watchedResultPath(path string) string { return path + resultSuffix }

// mayBeDrive is false for results, and for the files that programs keep while they write or show another.
func mayBeDrive(name string) bool {
	name = strings.ToLower(name)
	switch {
	case strings.HasPrefix(name, "."), strings.HasPrefix(name, "~$"), name == "desktop.ini", name == "thumbs.db":
		return false
	case strings.HasSuffix(name, resultSuffix):
		return false
	}
	switch filepath.Ext(name) {
	case ".tmp", ".part", ".yaml", ".yml", ".webm", ".mkv", ".mp4":
		return false
	}
	return true
}

func (w *watcher) try(ctx context.Context, path string, file *watchedFile) {
	r, err := w.send(ctx, path, file.info)
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		file.retries.failed()
		w.config.Log.Warn("a file is not saved yet, and will be sent again", "file", path, "error", err)
		return
	}
	r.LogBytes = file.info.Size()
	r.LogModified = file.info.ModTime().UTC()
	file.result = r
	r.announce(w.config.Log, path)
	if err := r.write(watchedResultPath(path)); err != nil {
		w.config.Log.Warn("cannot write a result, so its file is sent again at the next start", "error", err)
	}
}

// send sends a file as tacho send does, and so under the same id.
func (w *watcher) send(ctx context.Context, path string, scanned fs.FileInfo) (*result, error) {
	file, err := disk.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !isUnchanged(scanned, info) {
		return nil, errors.New("it is being written again")
	}

	drive, err := logfile.Check(ctx, io.NewSectionReader(file, 0, info.Size()), logfile.Options{
		Name:     logfile.Stem(path),
		Modified: info.ModTime(),
		Profile:  w.config.Profile,
	})
	if _, cannotRead := errors.AsType[*fs.PathError](err); cannotRead {
		return nil, err
	}
	if err != nil {
		return refusal(err), nil
	}

	config := w.config.Sampler
	config.NoLive = true
	config.Channels = drive.Channels
	config.Session, err = drive.Session(config.Session, logfile.Labels{})
	if err != nil {
		return refusal(err), nil
	}
	config.Session.Rig = cmp.Or(config.Session.Rig, w.config.Rig)
	neverIdle := func() bool { return false }
	return w.config.deliver(ctx, config, neverIdle, func(s *sampler.Sampler) error { return drive.Play(ctx, s, nil) })
}
