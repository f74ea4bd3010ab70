package blob

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/disk"
)

// Each upload is received into a folder of its own among the drafts, which is
// named OWNER.RANDOM.upload. So it can be found by its owner even after a crash.
const uploadSuffix = ".upload"

// sharedCheckInterval spaces out the checks of an upload's owner where each is a
// request to a bucket.
const sharedCheckInterval = time.Second

// Owner is what an upload belongs to.
type Owner struct {
	// Name is the one that RemoveUploads takes. It has no dot or slash.
	Name string
	// Check, if set, returns an error once the owner is being erased, which ends
	// the upload. It must do so from before RemoveUploads is called.
	Check func() error
}

func (o Owner) check() error {
	if o.Check == nil {
		return nil
	}
	return o.Check()
}

// Upload is a file of any size that is on this machine's disk, and has no path
// in the store yet.
type Upload struct {
	disk.Draft
	Size   int64
	SHA256 string

	owner Owner
	fsys  disk.FS
	dir   string // the folder that holds only the draft
}

// Discard removes what is left of the upload on this machine.
func (u Upload) Discard() {
	_ = u.fsys.RemoveAll(u.dir) // RemoveDrafts tries again.
}

// Receive copies content to a temporary file. The caller keeps or discards it.
func (s *Store) Receive(owner Owner, content io.Reader) (Upload, error) {
	name := owner.Name + "." + rand.Text() + uploadSuffix
	upload := Upload{owner: owner, fsys: s.fsys, dir: s.LocalPath(path.Join(draftsDir, name))}
	if err := s.fsys.Mkdir(upload.dir); err != nil {
		return Upload{}, err
	}
	checker := &ownerChecker{owner: owner}
	if s.bucket != nil {
		checker.interval = sharedCheckInterval
	}

	hash := sha256.New()
	draft, err := disk.WriteDraft(s.fsys, upload.dir, func(file io.Writer) error {
		var err error
		upload.Size, err = io.Copy(io.MultiWriter(checker, file, hash), content)
		return err
	})
	if err != nil {
		upload.Discard()
		return Upload{}, err
	}
	upload.Draft = draft
	upload.SHA256 = fmt.Sprintf("%x", hash.Sum(nil))
	return upload, nil
}

// ownerChecker is a writer that keeps nothing, and fails once an owner's check does.
type ownerChecker struct {
	owner    Owner
	interval time.Duration // the least time between two checks
	next     time.Time     // when the next check is due
}

func (c *ownerChecker) Write(data []byte) (int, error) {
	if now := time.Now(); !now.Before(c.next) {
		c.next = now.Add(c.interval)
		if err := c.owner.check(); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// Keep gives an upload its path, in place of any file that has it.
func (s *Store) Keep(rel string, upload Upload) error {
	defer upload.Discard()
	return s.backend.putUpload(rel, upload)
}

// RemoveUploads durably erases an owner's uploads on this machine that have no
// path yet, whether they are still arriving or a crash has cut them off.
func (s *Store) RemoveUploads(owner string) error {
	names, err := namesIn(s.LocalPath(draftsDir))
	if err != nil {
		return err
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return !strings.HasPrefix(name, owner+".") || !strings.HasSuffix(name, uploadSuffix)
	})
	if len(names) == 0 {
		return nil
	}
	for _, name := range names {
		if err := s.eraseUpload(s.LocalPath(path.Join(draftsDir, name))); err != nil {
			return err
		}
	}
	return s.fsys.SyncDir(s.LocalPath(draftsDir))
}

// eraseUpload empties the draft in an upload's folder before it removes both. A
// file that is open would otherwise keep its content until its writer closes it.
func (s *Store) eraseUpload(dir string) error {
	drafts, err := namesIn(dir)
	if err != nil {
		return err
	}
	for _, name := range drafts {
		err := os.Truncate(filepath.Join(dir, name), 0)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	disk.EvictOpenFiles(dir, s.LocalPath(draftsDir))
	err = s.fsys.RemoveAll(dir)
	// A draft that has just been made is empty too, and so is one that another program
	// keeps Windows from removing. Its writer finds the owner gone, and discards it.
	if errors.Is(err, fs.ErrExist) || runtime.GOOS == "windows" {
		return nil
	}
	return err
}

// OpenFile opens a file that may be too large to read at once.
func (s *Store) OpenFile(rel string) (File, error) {
	file, err := s.backend.open(rel)
	if err != nil {
		return nil, unreadable(rel, err)
	}
	return file, nil
}

// VerifyFile compares a file with its SHA-256, given in hexadecimal.
func (s *Store) VerifyFile(rel, sum string) error {
	file, err := s.OpenFile(rel)
	if err != nil {
		return err
	}
	defer file.Close()

	hash := sha256.New()
	_, err = io.Copy(hash, file)
	if errors.Is(err, ErrUnreachable) {
		return unreadable(rel, err)
	}
	if err != nil {
		return Damaged(rel, "%v", err)
	}
	if fmt.Sprintf("%x", hash.Sum(nil)) != sum {
		return badChecksum(rel)
	}
	return nil
}

// RemoveDrafts deletes the temporary files that crashes left behind. It spares
// those that were written to lately, which may belong to another process.
func (s *Store) RemoveDrafts(olderThan time.Time) error {
	names, err := namesIn(s.LocalPath(draftsDir))
	if err != nil {
		return err
	}
	var errs []error
	for _, name := range names {
		if !strings.HasSuffix(name, ".tmp") && !strings.HasSuffix(name, uploadSuffix) {
			continue
		}
		draft := s.LocalPath(path.Join(draftsDir, name))
		if isOlder(draft, olderThan) {
			errs = append(errs, s.fsys.RemoveAll(draft))
		}
	}
	return errors.Join(errs...)
}

// isOlder reports whether a file, or a folder and all in it, was last written
// before a time. It reports false for one that its writer has just published.
func isOlder(root string, than time.Time) bool {
	older := true
	err := filepath.Walk(root, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.ModTime().Before(than) {
			older = false
		}
		return err
	})
	return err == nil && older
}
