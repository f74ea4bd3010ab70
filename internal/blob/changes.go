package blob

import (
	"hash/crc64"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
)

// LastWrite returns when a file was last added to a folder.
func (s *Store) LastWrite(dir string) (time.Time, error) {
	return s.backend.lastWrite(dir)
}

// surveyPause is the rest that each full page of a survey earns. Surveys then
// cost about ten requests a minute, however large the bucket is.
const surveyPause = 6 * time.Second

// Stamper tells which folders under one parent have changed, without reading
// their files. On a file system, the times of the files say that. A bucket has
// no folders, so it is surveyed with one deep listing.
type Stamper struct {
	store  *Store
	parent string
	// parts are the files and folders, within each folder, that its stamp follows.
	parts []string

	mu sync.Mutex
	// surveyed has the stamp of each folder in a bucket, from the last survey.
	surveyed map[string]uint64
	// nextSurvey is when the bucket may be listed again.
	nextSurvey time.Time
}

// NewStamper returns a Stamper that follows the named parts of each folder in parent.
func (s *Store) NewStamper(parent string, parts ...string) *Stamper {
	return &Stamper{store: s, parent: parent, parts: parts}
}

// Stamp returns text that changes when a folder's parts do. It is never newer
// than they are. In a bucket it costs no request, and changes only with a Survey.
func (s *Stamper) Stamp(dir string) string {
	if s.store.bucket != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		return strconv.FormatUint(s.surveyed[dir], 36)
	}
	var stamp []byte
	for _, part := range s.parts {
		info, err := os.Stat(s.store.LocalPath(path.Join(s.parent, dir, part)))
		if err == nil {
			stamp = strconv.AppendInt(stamp, info.ModTime().UnixNano()+info.Size(), 36)
		}
		stamp = append(stamp, '.')
	}
	return string(stamp)
}

// Survey brings a bucket's stamps up to date, unless it did so too recently.
func (s *Stamper) Survey() error {
	s.mu.Lock()
	tooSoon := time.Now().Before(s.nextSurvey)
	s.mu.Unlock()
	if s.store.bucket == nil || tooSoon {
		return nil
	}

	stamps := map[string]uint64{}
	objects := 0
	err := s.store.bucket.walk(s.parent, deep, func(name string, object minio.ObjectInfo) {
		objects++
		dir, rest, _ := strings.Cut(name, "/")
		part, _, _ := strings.Cut(rest, "/")
		if slices.Contains(s.parts, part) {
			stamps[dir] += fingerprint(object)
		}
	})
	if err != nil {
		return err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.surveyed = stamps
	s.nextSurvey = time.Now().Add(time.Duration(objects/pageSize) * surveyPause)
	return nil
}

var ecma = crc64.MakeTable(crc64.ECMA)

// fingerprint stands for an object's name and content. A sum of fingerprints
// stands for a set of objects, in any order.
func fingerprint(object minio.ObjectInfo) uint64 {
	return crc64.Checksum([]byte(object.Key+" "+object.ETag), ecma)
}
