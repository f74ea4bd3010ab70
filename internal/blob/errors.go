package blob

import (
	"errors"
	"fmt"
	"io/fs"
)

var (
	// ErrDamaged marks a file whose content is wrong.
	ErrDamaged = errors.New("is damaged")
	// ErrNewer marks a file that a later release wrote. It is never replaced.
	ErrNewer = errors.New("is from a newer Tacho")
	// ErrUnreachable marks a request to a bucket that failed. It says nothing of
	// the file, so nothing may be concluded from it.
	ErrUnreachable = errors.New("the request to the bucket failed")
)

// FileError is a fault in one stored file.
type FileError struct {
	// Path is within the store.
	Path string
	Err  error
}

func (e *FileError) Unwrap() error {
	return e.Err
}

func (e *FileError) Error() string {
	if errors.Is(e.Err, fs.ErrNotExist) {
		return e.Path + " is missing"
	}
	return e.Path + " " + e.Err.Error()
}

// IsLost reports whether err says that a file is damaged or missing. A file that
// is newer, or out of reach for the moment, is not lost.
func IsLost(err error) bool {
	return errors.Is(err, ErrDamaged) || errors.Is(err, fs.ErrNotExist)
}

// Damaged returns the error for a file whose content is wrong. The reason is
// only quoted, so that the error is of no other kind.
func Damaged(path, reasonFormat string, args ...any) error {
	reason := fmt.Sprintf(reasonFormat, args...)
	return &FileError{Path: path, Err: fmt.Errorf("%w: %s", ErrDamaged, reason)}
}

// Newer returns the error for a file with a later format than this release reads.
func Newer(path, found, supported string) error {
	err := fmt.Errorf("%w: it has the format %s, and this one reads %s", ErrNewer, found, supported)
	return &FileError{Path: path, Err: err}
}

func unreadable(path string, err error) error {
	return &FileError{Path: path, Err: fmt.Errorf("cannot be read: %w", err)}
}

func badChecksum(path string) error {
	return Damaged(path, "it does not match its checksum")
}
