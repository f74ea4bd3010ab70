package store

import (
	"cmp"
	"hash/crc64"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
)

// This file tells which sessions have changed, without reading them. A folder's
// own time says that. A bucket has no folders, and must be listed.

// LastWrite returns when a batch of the session was last stored.
func (s *Store) LastWrite(id string) (time.Time, error) {
	dir := sessionPath(id, "batches")
	if s.bucket == nil {
		info, err := os.Stat(s.Path(dir))
		if err != nil {
			return time.Time{}, err
		}
		return info.ModTime(), nil
	}
	files, err := s.files.stat(dir)
	if err != nil || len(files) == 0 {
		return time.Time{}, cmp.Or(err, fs.ErrNotExist)
	}
	return slices.MaxFunc(files, func(a, b entry) int { return a.modified.Compare(b.modified) }).modified, nil
}

// stamped are the parts of a session that its stamp follows.
var stamped = []string{sessionFile, "batches", "journal"}

// Stamp returns text that changes when a session does. In a bucket it costs no
// request, and changes only with a Survey. It is never newer than the session.
func (s *Store) Stamp(id string) string {
	if s.bucket != nil {
		return s.bucket.survey.stamp(id)
	}
	var stamp []byte
	for _, name := range stamped {
		if info, err := os.Stat(s.Path(sessionPath(id, name))); err == nil {
			stamp = strconv.AppendInt(stamp, info.ModTime().UnixNano()+info.Size(), 36)
		}
		stamp = append(stamp, '.')
	}
	return string(stamp)
}

// Survey is Sessions, for a caller that goes on to compare their stamps.
func (s *Store) Survey() ([]string, error) {
	if s.bucket != nil {
		if err := s.bucket.survey.renew(s.bucket); err != nil {
			return nil, err
		}
	}
	return s.Sessions()
}

// surveyPause is the rest that each page of a survey earns after the first, so
// that surveys cost about ten requests a minute however large the bucket is.
const surveyPause = 6 * time.Second

// survey is the stamps of all the sessions in a bucket, from one listing.
type survey struct {
	mu     sync.Mutex
	stamps map[string]uint64
	next   time.Time
}

var ecma = crc64.MakeTable(crc64.ECMA)

// fold adds an object's name and content to a sum, in any order.
func fold(sum uint64, o minio.ObjectInfo) uint64 {
	return sum + crc64.Checksum([]byte(o.Key+" "+o.ETag), ecma)
}

func (v *survey) stamp(id string) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return strconv.FormatUint(v.stamps[id], 36)
}

func (v *survey) renew(b *bucket) error {
	v.mu.Lock()
	due := !time.Now().Before(v.next)
	v.mu.Unlock()
	if !due {
		return nil
	}
	stamps, objects := map[string]uint64{}, 0
	err := b.walk(sessionsDir, deep, func(name string, o minio.ObjectInfo) {
		id, rest, _ := strings.Cut(name, "/")
		if part, _, _ := strings.Cut(rest, "/"); slices.Contains(stamped, part) {
			stamps[id] = fold(stamps[id], o)
		}
		objects++
	})
	if err != nil {
		return err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.stamps, v.next = stamps, time.Now().Add(time.Duration(objects/pageSize)*surveyPause)
	return nil
}
