package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/windows"
)

// shareAll lets others read, write, rename and remove a file that is open. Package os allows only the first two.
const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE

// busyErrors are what Windows gives while a virus scanner, an indexer or a backup has a file open. Access is also
// denied to a file that has been removed and is still open, and such a file keeps its folder from being empty.
var busyErrors = []error{
	windows.ERROR_SHARING_VIOLATION,
	windows.ERROR_LOCK_VIOLATION,
	windows.ERROR_ACCESS_DENIED,
	windows.ERROR_DELETE_PENDING,
	windows.ERROR_DIR_NOT_EMPTY,
}

// noFolderSyncErrors say that a folder cannot be flushed on this volume, or by this user.
var noFolderSyncErrors = []error{
	windows.ERROR_ACCESS_DENIED,
	windows.ERROR_SHARING_VIOLATION,
	windows.ERROR_INVALID_FUNCTION,
	windows.ERROR_INVALID_PARAMETER,
	windows.ERROR_NOT_SUPPORTED,
}

func isAny(err error, targets []error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// whileBusy repeats an operation for up to two seconds, while its file is busy.
func whileBusy(operation func() error) error {
	const patience, longestPause = 2 * time.Second, 50 * time.Millisecond
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		err := operation()
		if !isAny(err, busyErrors) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

func createFile(path string, access, share, disposition uint32) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	const alsoFolders = windows.FILE_FLAG_BACKUP_SEMANTICS
	handle, err := windows.CreateFile(name, access, share, nil, disposition, alsoFolders, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

func open(path string) (*os.File, error) {
	var file *os.File
	err := whileBusy(func() (err error) {
		file, err = createFile(path, windows.GENERIC_READ, shareAll, windows.OPEN_EXISTING)
		return err
	})
	return file, err
}

func create(path string) (*os.File, error) {
	return createFile(path, windows.GENERIC_WRITE, shareAll, windows.CREATE_NEW)
}

func moveFile(from, to string, flags uint32) error {
	fromName, fromErr := windows.UTF16PtrFromString(from)
	toName, toErr := windows.UTF16PtrFromString(to)
	err := errors.Join(fromErr, toErr)
	if err == nil {
		err = windows.MoveFileEx(fromName, toName, flags)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

// link is a move that replaces nothing. Unlike a hard link it can write through, and every kind of volume has it.
func link(from, to string) error {
	return whileBusy(func() error { return moveFile(from, to, windows.MOVEFILE_WRITE_THROUGH) })
}

func rename(from, to string) error {
	return whileBusy(func() error {
		err := moveFile(from, to, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH)
		if errors.Is(err, windows.ERROR_ACCESS_DENIED) && renameOverOpenFile(from, to) == nil {
			return nil
		}
		return err
	})
}

// renameOverOpenFile replaces a file that a reader has open, which MoveFileEx never does. An os.Root asks for a rename
// as POSIX has it, which NTFS grants. That does not write through, so the name is durable once its folder is synced.
func renameOverOpenFile(from, to string) error {
	from, fromErr := filepath.Abs(from)
	to, toErr := filepath.Abs(to)
	if err := errors.Join(fromErr, toErr); err != nil {
		return err
	}
	// The root is the nearest folder that holds both.
	dir := filepath.Dir(from)
	for !filepath.IsLocal(relative(dir, to)) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }() // Nothing was written through it.
	return root.Rename(relative(dir, from), relative(dir, to))
}

// relative returns the way from a folder to a path, or nothing if they are on different volumes.
func relative(dir, path string) string {
	rel, _ := filepath.Rel(dir, path)
	return rel
}

func removeAll(path string) error {
	return whileBusy(func() error { return removeTree(path) })
}

// removeTree removes all that it can, and returns the first error. It follows no link or junction. It is here because
// os.RemoveAll fails under Wine, where the tests run.
func removeTree(path string) error {
	err := os.Remove(path)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if info, statErr := os.Lstat(path); statErr != nil || !info.IsDir() {
		return err
	}
	entries, firstErr := os.ReadDir(path)
	for _, entry := range entries {
		if err := removeTree(filepath.Join(path, entry.Name())); firstErr == nil {
			firstErr = err
		}
	}
	if err := os.Remove(path); firstErr == nil {
		firstErr = err
	}
	if errors.Is(firstErr, fs.ErrNotExist) {
		return nil
	}
	return firstErr
}

func syncDir(path string) error {
	dir, err := createFile(path, windows.GENERIC_WRITE, shareAll, windows.OPEN_EXISTING)
	if err == nil {
		defer dir.Close()
		err = dir.Sync()
	}
	if isAny(err, noFolderSyncErrors) {
		return nil
	}
	return err
}

// evictOpenFiles ignores its errors, since a file that stays makes the removal that follows fail.
func evictOpenFiles(root, scratchDir string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !isOpen(path) {
			return nil
		}
		aside := draftPath(scratchDir)
		if moveFile(path, aside, 0) == nil {
			_ = os.Remove(aside)
		}
		return nil
	})
}

func isOpen(path string) bool {
	const shareNothing = 0
	file, err := createFile(path, windows.DELETE, shareNothing, windows.OPEN_EXISTING)
	if err == nil {
		file.Close()
	}
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION)
}

func isWindowsShare(path string) bool {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return false
	}
	volume := filepath.VolumeName(absolute)
	if !strings.HasSuffix(volume, ":") {
		return true // It is \\server\share, and not C: or \\?\C:.
	}
	root, err := windows.UTF16PtrFromString(volume + `\`)
	return err == nil && windows.GetDriveType(root) == windows.DRIVE_REMOTE
}
