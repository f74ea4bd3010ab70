package study

import (
	"encoding/json"
	"fmt"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/lru"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// cacheBytes is enough for a survey of MaxSurveyed drives under a study with a few regions.
const cacheBytes = 128 << 20

// Cache keeps what has been worked out from drives' samples, so that the next view of one
// study need not read them again. Any number of goroutines may use one. A nil Cache keeps nothing.
//
// It does not know who may see what. Each key has a session's version, which only
// somebody who has loaded that session can give.
type Cache struct {
	answers *lru.Cache[string, any]
}

// NewCache returns an empty cache.
func NewCache() *Cache { return &Cache{answers: lru.New[string, any](cacheBytes)} }

// versionOf changes with each batch and each edit of a session.
func versionOf(info *session.Info) string {
	return fmt.Sprint(info.ID, " ", info.Drive, " ", info.Revision)
}

// cached returns an earlier answer of work, or else calls it. The question must have all
// that the answer depends on, so it has whole rules and not their short id.
// Callers share the answer, so they must not change it.
func cached[Answer any](c *Cache, question []any, size func(Answer) int, work func() (Answer, error)) (Answer, error) {
	if c == nil {
		return work()
	}
	asked, err := json.Marshal(question)
	if err != nil {
		return work() // It has a number that is not finite.
	}
	key := blob.Digest(asked)
	if answer, found := c.answers.Get(key); found {
		return answer.(Answer), nil
	}
	answer, err := work()
	if err == nil {
		const entryBytes = 256 // for the key and the cache's own records
		c.answers.Put(key, answer, entryBytes+size(answer))
	}
	return answer, err
}

// sizeByJSON is a rough size in memory, for a value with many small maps and texts.
func sizeByJSON[Value any](value Value) int {
	encoded, _ := json.Marshal(value) // Reports are stored as JSON, and so can be written as that.
	return 2 * len(encoded)
}
