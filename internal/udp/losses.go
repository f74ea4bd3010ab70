package udp

// This file notices the datagrams that a drive lacks, and marks each loss on its session.

import (
	"fmt"
	"math"
	"net/netip"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

const (
	// A game's packets have no counter, and its rate is not quite steady. So packets are
	// taken as lost only where its clock skips more than minSkip, and more than
	// skipRatio of its usual steps. A shorter skip may be a slow frame, and is only a warning.
	minSkip   = tacho.Second / 2
	skipRatio = 4
	// usualStepMemory is about how many of a clock's steps make up its usual one.
	usualStepMemory = 16

	// maxSources is how many ports of one game are remembered.
	maxSources = 16
	// maxCounters is how many senders' counters are remembered from one drive to the next.
	maxCounters = 1024
)

func (f *feed) lose(count int64, why string) {
	f.recorder.Lose(f.latest, int(min(count, math.MaxInt32)), "datagram", why)
}

// followCounter remembers a sender's counter. If that is a drive's first, it says which one
// was due, or else nobody would miss the datagrams before the first that came.
func (b *Bridge) followCounter(f *feed, counter int64, sender netip.AddrPort) {
	due, known := b.counters.Get(sender)
	b.counters.Put(sender, counter+1, 1)
	if f.counted {
		return
	}
	f.counted = true
	switch {
	case known && due <= counter:
		f.nextCounter = due
	case f.named:
		f.nextCounter = min(counter, 1) // A counter may start at 0 or at 1.
	default:
		f.nextCounter = counter
	}
}

// count notes the counters that were skipped before this one. It reports false
// if a later one has come already.
func (f *feed) count(counter int64) bool {
	if counter < f.nextCounter {
		return false
	}
	skipped := counter - f.nextCounter
	f.lost += skipped
	if unmarked := skipped - f.unread; unmarked > 0 {
		f.lose(unmarked, "")
	}
	f.unread = 0
	f.nextCounter = counter + 1
	return true
}

// liveFeedOf returns the drive in progress that has had packets from a socket, or nil.
// So another program on a game's machine cannot cost its drive the pass.
func (b *Bridge) liveFeedOf(from netip.AddrPort) *feed {
	f := b.feeds[from]
	if game := b.feeds[gameAt(from)]; game != nil && game.sources[from.Port()] {
		f = game
	}
	if f == nil || f.ended() {
		return nil
	}
	return f
}

// loseUnread notes a datagram of this drive's sender that could not be read.
func (f *feed) loseUnread(reason error) {
	f.unread++
	f.lose(1, reason.Error())
}

// pace follows how often one of a game's feeds sends.
type pace struct {
	usualStep tacho.Micros // from one packet to the next, or 0 before the second
	paused    bool         // the game has shown a menu since the latest packet
}

// noteStep takes the time from one packet of a game's feed to the next, and notes a skip.
func (f *feed) noteStep(p *packet, step tacho.Micros) {
	pace := &f.paces[p.kind]
	usual := pace.usualStep
	paused := pace.paused
	unread := f.unread
	pace.paused = false
	f.unread = 0
	if step <= 0 || paused {
		return
	}
	if usual == 0 {
		pace.usualStep = step
		return
	}

	missing := int64((step+usual/4)/usual) - 1
	switch {
	case step > max(minSkip, skipRatio*usual):
		why := fmt.Sprintf("by the game's clock, which skipped %.1f s", step.Seconds())
		if !p.timed {
			why = fmt.Sprintf("none came for %.1f s, and with no clock a pause cannot be told from a loss", step.Seconds())
		}
		f.lost += missing
		f.lose(max(missing-unread, 1), why)
		step = skipRatio * usual // One skip must not hide the next.
	case p.timed && missing > unread:
		if f.shortSkips == 0 {
			f.firstShortSkip = f.latest
		}
		f.shortSkips++
	}
	pace.usualStep += (step - usual) / usualStepMemory
}

// warnOfShortSkips tells the session of the skips that were too short to be taken as losses.
func (f *feed) warnOfShortSkips() {
	if f.shortSkips == 0 {
		return
	}
	label := fmt.Sprintf("The game's clock skipped briefly %s, first here. Each is a slow frame or a missing datagram.",
		hint.Count(f.shortSkips, "time", "times"))
	// This fails only for a drive that has dropped samples, which its result says.
	_ = f.sampler.MarkAt(f.firstShortSkip.Duration(), tacho.MarkWarning, label)
}
