package sampler

import (
	"bytes"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// Hurry shortens the sampler's waits.
func (c *Config) Hurry(syncEvery, maxAge, resendAfter time.Duration) {
	c.syncEvery, c.maxBatchAge, c.resendAfter = syncEvery, maxAge, resendAfter
}

// UseDisk puts the spool on a simulated disk.
func (c *Config) UseDisk(fsys disk.FS) { c.fsys = fsys }

func FuzzSpoolLog(f *testing.F) {
	var s Sample
	s.SetPosition(1, 2, 3)
	records := appendUser(appendUser(nil, 1, tacho.RoadUser{ID: "lorry", Metadata: []byte(`{"axles":3}`)}), 2, tacho.RoadUser{ID: "trailer", Parent: "lorry"})
	for _, u := range []userIndex{0, 2} {
		records = appendSample(appendTexts(records, eventRecord, u, 5, "gear", "1"), u, 5, &s, Tacho, make([]reading, maxFields))
		records = appendTexts(records, markRecord, u, 5, "hazard", "")
	}
	for n := len(records); n > 0; n -= 5 {
		f.Add(records[:n])
	}
	h := header{testkit.Header("a"), tacho.StandardChannels()}
	f.Fuzz(func(t *testing.T, records []byte) {
		file := appendFrame(fileStart(), records)
		if torn, _, _ := parseFrames(append(file, records...)); !bytes.HasPrefix(torn, records) {
			t.Fatal("a whole frame was lost to what follows it")
		}
		last := notLast
		b, err := newBatcher(h, 0, func(_ []byte, end ending) { last = end })
		testkit.Check(t, err)
		_ = b.add(records) // it keeps those before a malformed one
		if b.cut(interrupted); last != interrupted {
			t.Fatal("no last batch")
		}
	})
}

// Sync waits until the writer has dealt with all that is recorded, and returns
// its error. It needs a sampler whose tick never comes.
func (s *Sampler) Sync() error {
	for range 2 { // the second is taken only after a whole round has run
		s.testTick <- struct{}{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status.Err
}

// Discard forgets the records that the writer has not taken. It needs a sampler
// whose tick never comes.
func (s *Sampler) Discard() { s.inbox = s.inbox[:0] }
