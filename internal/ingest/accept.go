package ingest

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// refusal is a reason why a batch will never be stored. Any other error is a
// reason to try again.
type refusal struct{ error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// accept stores a valid batch in the background, and calls done once: with nil
// when that batch is durable, whether it was stored now or before.
func (a *Archive) accept(b *tacho.Batch, m wire.Message, done func(error)) {
	if err := a.admit(b); err != nil {
		done(err)
		return
	}
	a.store.SaveBatch(b, m, blob.Create, func(err error) {
		if !errors.Is(err, fs.ErrExist) {
			done(err)
			return
		}
		switch stored, err := a.store.ReadBatch(b.Session.ID, b.Seq); {
		case blob.IsLost(err):
			a.log.Warn("replacing a damaged batch with the one sent again", "error", err)
			go a.store.SaveBatch(b, m, blob.Replace, done)
		case err != nil, sameSamples(b, stored), b.Interrupted && begins(stored, b):
			done(err)
		case stored.Interrupted && begins(b, stored): // a file whose sending was cut off is sent again
			go a.store.SaveBatch(b, m, blob.Replace, done)
		default:
			done(refuse("batch %d of the session %s is stored with other samples: send another drive under another id", b.Seq, b.Session.ID))
		}
	})
}

// admit claims the id for the batch's drive, and checks that the batch belongs.
func (a *Archive) admit(b *tacho.Batch) error {
	id := b.Session.ID
	in, err := a.inputs(id)
	if err != nil && !errors.Is(err, session.ErrNotFound) {
		return err
	}
	claim, _, err := a.claim(id, in)
	if blob.IsLost(err) && len(in.Batches) == 0 {
		mode := blob.Create
		if errors.Is(err, blob.ErrDamaged) {
			mode = blob.Replace
		}
		if claim, err = a.claimOf(b.Session); err != nil {
			return err
		}
		err = a.store.SaveClaim(claim, mode)
		if err == nil || errors.Is(err, fs.ErrExist) {
			claim, err = a.store.ReadClaim(id)
		}
	}
	if err != nil {
		return err
	} else if claim.Session.Drive != b.Session.Drive {
		return refuse("the id %s belongs to another drive: send this one under another id", id)
	}
	if len(in.Batches) == 0 && claim.Session.Fork != nil {
		return a.copyOriginal(claim.Session)
	} else if len(in.Batches) == 0 || in.Has(b.Seq) {
		return nil
	}
	// Two rigs that start at one moment and give no token of their own share one.
	if s, owner := b.Session, claim.Session; s.Drive == strconv.FormatInt(s.StartedAt.UnixMicro(), 10) && s.Driver != owner.Driver && s.Driver != "" && owner.Driver != "" {
		return refuse("session.driver: the id %s belongs to a drive by another driver: send this one under another id", id)
	}
	highest := slices.Max(in.Batches)
	if b.Seq < highest {
		if b.Last && !b.Interrupted {
			return refuse("batch %d is marked last, but the session %s has a batch %d", b.Seq, id, highest)
		}
		return nil
	}
	head, err := a.store.ReadHead(id, highest)
	if head.Last && !head.Interrupted {
		return refuse("the session %s ended with batch %d, so it has no batch %d", id, highest, b.Seq)
	} else if blob.IsLost(err) {
		return nil
	}
	return err
}

// sameSamples compares what was recorded, however it was encoded. The header,
// the tags and the tolerances of a repeat are ignored: the first ones stand.
func sameSamples(a, b *tacho.Batch) bool {
	return a.Last == b.Last && a.Interrupted == b.Interrupted && begins(a, b) && begins(b, a)
}

// begins reports whether whole starts with all that part recorded.
func begins(whole, part *tacho.Batch) bool {
	tracks := map[string]tacho.Track{}
	for _, t := range whole.Tracks() {
		tracks[t.ID] = t
	}
	return !slices.ContainsFunc(part.Tracks(), func(t tacho.Track) bool { return !trackBegins(tracks[t.ID], t) })
}

func trackBegins(whole, part tacho.Track) bool {
	n := len(part.Times)
	return hasPrefix(whole.Times, part.Times) && hasPrefix(whole.Events, part.Events) && hasPrefix(whole.Marks, part.Marks) &&
		within(whole, part, n) && within(part, whole, n)
}

func hasPrefix[T comparable](s, prefix []T) bool {
	return len(s) >= len(prefix) && slices.Equal(s[:len(prefix)], prefix)
}

// within reports whether b has each column that has a value in a's first n samples.
func within(a, b tacho.Track, n int) bool {
	same := func(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) }
	for _, c := range a.Columns {
		sampled := slices.ContainsFunc(c.Values[:n], func(v float64) bool { return !math.IsNaN(v) })
		if sampled && !slices.ContainsFunc(b.Columns, func(d tacho.Column) bool {
			return c.Name == d.Name && c.Unit == d.Unit && slices.EqualFunc(c.Values[:n], d.Values[:n], same)
		}) {
			return false
		}
	}
	return true
}
