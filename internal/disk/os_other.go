//go:build !windows

package disk

import (
	"errors"
	"os"
)

func open(path string) (*os.File, error) { return os.Open(path) }

func create(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func link(from, to string) error { return os.Link(from, to) }

func rename(from, to string) error { return os.Rename(from, to) }

func removeAll(path string) error { return os.RemoveAll(path) }

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	syncErr := dir.Sync()
	closeErr := dir.Close()
	return errors.Join(syncErr, closeErr)
}

func evictOpenFiles(_, _ string) {}

func isWindowsShare(string) bool { return false }
