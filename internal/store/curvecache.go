package store

import (
	"bytes"
	"slices"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// The limits of the cache of curves. The one on files keeps an export of many
// sessions, which reads each once, from filling it.
const (
	maxCachedCurveBytes = 256 << 20
	maxCachedCurveFiles = 16
)

// curveCache lets the readers of a file share its decoded curves. It saves
// decoding and memory, but never a read: the stored file is read each time, so
// damage to it is noticed at once. The zero value is empty.
type curveCache struct {
	// reads lets those who want a file at the same moment share one read of it.
	reads singleflight.Group

	mu sync.Mutex
	// recent has the file that was used last at its end.
	recent []cachedCurves
}

type cachedCurves struct {
	digest string
	file   *curveFile
}

// readCurves returns the curves that parts asks for from one of a session's files,
// by road user. Their points are shared with other readers, and must not be changed.
func (s *Store) readCurves(info *session.Info, name string, parts session.Parts) (map[string][]curves.Curve, error) {
	rel := sessionPath(info.ID, name)
	file, err, _ := s.curveCache.reads.Do(rel+" "+info.Files[name], func() (any, error) {
		return s.readCurveFile(info, name)
	})
	if err != nil {
		return nil, err
	}
	defer s.curveCache.shrink(maxCachedCurveBytes) // The file grows as it is decoded.
	return file.(*curveFile).curves(rel, info, parts)
}

// readCurveFile reads a file, and fails unless it is the one that was sealed with info.
func (s *Store) readCurveFile(info *session.Info, name string) (*curveFile, error) {
	rel := sessionPath(info.ID, name)
	data, err := s.blobs.Read(rel)
	if err != nil {
		return nil, err
	}
	digest := info.Files[name]
	// The cached bytes have that digest, so equal bytes have it too.
	if cached := s.curveCache.find(digest); cached != nil && bytes.Equal(cached.data, data) {
		return cached, nil
	}
	file, err := parseCurveFile(rel, data)
	if err != nil {
		return nil, err
	}
	if err := checkDigest(info, name, data); err != nil {
		return nil, err
	}
	s.curveCache.add(digest, file)
	return file, nil
}

// find returns the file with a digest, or nil, and marks it as the last used.
func (c *curveCache) find(digest string) *curveFile {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.recent, func(cached cachedCurves) bool { return cached.digest == digest })
	if i < 0 {
		return nil
	}
	found := c.recent[i]
	c.recent = append(slices.Delete(c.recent, i, i+1), found)
	return found.file
}

func (c *curveCache) add(digest string, file *curveFile) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent = append(c.recent, cachedCurves{digest: digest, file: file})
}

// shrink drops the files that were used longest ago, until the rest are within
// the limits. The largest file does not count against maxBytes, since a scene
// that is too large for the cache is the one that its viewers most need to share.
func (c *curveCache) shrink(maxBytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var total, largest int64
	kept := 0
	for _, cached := range slices.Backward(c.recent) {
		size := cached.file.size()
		total += size
		largest = max(largest, size)
		if kept == maxCachedCurveFiles || total-largest > maxBytes {
			break
		}
		kept++
	}
	c.recent = slices.Delete(c.recent, 0, len(c.recent)-kept)
}
