package agent

// This file bounds the disk that the folder of logs takes. It never removes a line
// that the server does not have.

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	tidyEvery = 10 * time.Second
	// keepFor is how long a result is kept, and the log of a drive that was saved with no end.
	keepFor = 7 * 24 * time.Hour
	// keepDraftsFor is far longer than it takes to write a result.
	keepDraftsFor = time.Hour
)

func (f *logFolder) tidy() {
	used := f.removeOldFiles()
	for _, log := range f.logs {
		// Its simulator has crashed, or else it is frozen and may go on.
		isLeftOver := log.stop == nil && !log.driving && log.isSettled() && (log.result.Error == "" || log.result.Deleted)
		if isLeftOver && time.Since(log.info.ModTime()) > keepFor {
			f.config.Log.Info("removing the log of a drive that is saved, and was never ended", "log", log.path)
			f.remove(log)
			used -= log.info.Size()
		}
	}

	used -= f.config.videos.Free(used - f.config.DiskLimit)

	var err error
	if used > f.config.DiskLimit {
		err = fmt.Errorf("%s is over its limit of %d MiB with drives that are not saved, were refused or have no end",
			f.config.Logs, f.config.DiskLimit>>20)
	}
	f.diskProblem.report(f.config.Log, "the disk may fill up", err)
}

// removeOldFiles removes old results, and what a crash left of one. It returns the size of what stays.
func (f *logFolder) removeOldFiles() (used int64) {
	// What cannot be read or removed is tried again next time.
	_ = filepath.WalkDir(f.config.Logs, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return nil
		}
		if !f.isOld(path, info) || os.Remove(path) != nil {
			used += info.Size()
		}
		return nil
	})
	return used
}

func (f *logFolder) isOld(path string, info fs.FileInfo) bool {
	if filepath.Dir(path) != filepath.Clean(f.config.Logs) {
		return false
	}
	age := time.Since(info.ModTime())
	if name, isResult := strings.CutSuffix(info.Name(), resultSuffix); isResult {
		return age > keepFor && f.logs[name] == nil
	}
	isDraft := strings.HasPrefix(info.Name(), ".tacho-") && strings.HasSuffix(info.Name(), ".tmp")
	return isDraft && age > keepDraftsFor
}
