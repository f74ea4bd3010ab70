package sampler

import (
	"errors"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

func TestOnlyALaterNoticeIsBelieved(t *testing.T) {
	baseline := noticeVersion{revision: 7, written: 100}
	for name, c := range map[string]struct {
		read noticeVersion
		want bool
	}{
		"none":                                {noticeVersion{}, false},
		"the same":                            {baseline, false},
		"from a replica that lags":            {noticeVersion{6, 90}, false},
		"the next":                            {noticeVersion{8, 110}, true},
		"from a leader whose clock is behind": {noticeVersion{8, 90}, true},
		"from a broker that lost its disk":    {noticeVersion{1, 110}, true},
	} {
		if c.read.follows(baseline) != c.want {
			t.Errorf("%s: want %v", name, c.want)
		}
	}
}

// An older ingester says "deleted" of any deleted session, and never says "purged".
func TestAnOlderIngestersDeletedIsBelievedOnlyWithProof(t *testing.T) {
	box := contents{count: 4, end: finished}
	deleted := func(revision, batches, samples int) notice {
		return notice{
			Notice:  wire.Notice{Status: tacho.Deleted, Revision: revision, Batches: batches, Samples: samples},
			version: noticeVersion{revision: uint64(revision)},
		}
	}
	// In each case, only the last notice may end the delivery.
	for name, notices := range map[string][]notice{
		"batches are missing":  {deleted(2, 1, 3000), deleted(4, 3, 9000), deleted(5, 4, 10_000)},
		"the last was cut off": {deleted(5, 4, 9500), deleted(6, 4, 10_000)},
		"the first is missing": {deleted(2, 0, 0), deleted(3, 0, 0), deleted(4, 0, 0), deleted(5, 4, 10_000)},
		"it is purged":         {deleted(2, 0, 0), deleted(5, 0, 0), deleted(6, 0, 0)},
	} {
		d := newDelivery(nil, &outbox{}, &Config{resendAfter: time.Hour})
		d.next = box.count
		d.recordedSamples.Store(10_000)
		for i, n := range notices {
			result := d.handleNotice(n, box)
			if isLast := i == len(notices)-1; (result != nil) != isLast {
				t.Errorf("%s: notice %d gives %+v", name, i, result)
			}
			if result != nil && !errors.Is(result.Err, ErrDeleted) {
				t.Errorf("%s: %+v", name, result)
			}
		}
		if sendsAgain := d.next == 0; sendsAgain != (notices[0].Batches == 0) {
			t.Errorf("%s: the next batch is %d", name, d.next)
		}
	}
}
