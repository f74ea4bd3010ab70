package live

import (
	"context"
	"errors"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/derive"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// This file is the side of a followed drive that reads the store.

// Within sealsBusyFor of any seal, each step of catching up is followed by a rest that
// many times as long. So it takes a twentieth of a core while a class is ending.
const (
	sealsBusyFor = 250 * time.Millisecond
	restPerStep  = 19
)

// readStore reads the header if it may have changed, and the batches that the sampler cannot give.
func (d *followed) readStore(ctx context.Context) error {
	if time.Since(d.headerRead) > rereadEvery || d.isSupplanted() {
		if err := d.readHeader(); err != nil {
			return err
		}
	}
	p := d.progress
	if d.status == tacho.Complete {
		return nil // Its report has its faults.
	}
	isBehind := d.header.Inputs.Batches > p.place.Seq
	lacksCopy := d.isStored() && d.header.Sent.Fork != nil && !p.hasCopy
	// A batch cannot take the place of its first parts, since viewers have had those.
	isStuck := isBehind && p.place.Count > 0 && (d.needsStore || d.unanswered > silentAsks) && d.status == tacho.Recording
	if (isStuck && !d.hasEnded()) || (lacksCopy && !p.isEmpty()) {
		d.progress = d.follower.newProgress()
		d.needsStore = false
	}
	return d.catchUp(ctx, lacksCopy)
}

// isSupplanted reports whether a drive that has no batch has given way to another with its id.
func (d *followed) isSupplanted() bool {
	if d.isStored() || d.unanswered <= silentAsks {
		return false
	}
	heard, onWall := d.follower.wall.Drive(d.id)
	return onWall && heard.Drive != "" && heard.Drive != d.header.Sent.Drive
}

func (d *followed) readHeader() error {
	sent := d.header.Sent
	if heard, onWall := d.follower.wall.Drive(d.id); onWall && (d.progress == nil || d.isSupplanted()) {
		sent = headerOf(heard)
	}
	header, err := d.follower.readHeader(d.id, sent)
	if err != nil {
		return err
	}
	summary, err := d.follower.archive.Summary(d.id)
	if err != nil {
		return err
	}
	d.status = ""
	if summary != nil {
		d.status = summary.Session.DriveStatus()
	}
	needsNoTail := d.status == tacho.Complete
	if d.progress == nil || needsNoTail || !isSameDrive(header.Sent.Drive, d.header.Sent.Drive) {
		d.progress = d.follower.newProgress()
		d.hasAnswered = false
		d.unanswered = 0
	}
	d.header = header
	d.headerRead = time.Now()
	d.progress.needsReview = true
	d.progress.missing = false
	return nil
}

// readHeader returns the header of the session with an id. If there is none, it returns
// the one that a drive will have. sent is the zero value if no drive has been heard.
func (f *Follower) readHeader(id string, sent tacho.Session) (derive.Header, error) {
	header, err := f.archive.Header(id)
	if errors.Is(err, session.ErrNotFound) && sent.ID == id {
		return f.archive.EarlyHeader(f.withSeated(sent))
	}
	return header, err
}

// withSeated gives a drive that has no batch and no driver to whoever is seated at its rig, as its first batch will.
func (f *Follower) withSeated(sent tacho.Session) tacho.Session {
	if roster.Key(sent.Driver) != "" {
		return sent
	}
	book := f.archive.Roster()
	person, err := book.SeatedAt(sent.Rig, sent.StartedAt)
	if err != nil || person == "" {
		return sent // While the seats cannot be read, the drive is nobody's.
	}
	if people, err := book.Current(); err == nil {
		sent.Driver = people.NameOf(person)
	}
	return sent
}

// catchUp adds the stored batches that come next.
func (d *followed) catchUp(ctx context.Context, withCopy bool) error {
	p := d.progress
	sessions := d.follower.archive
	if withCopy {
		err := sessions.ReadCopy(ctx, d.id, func(batch *tacho.Batch) error {
			return d.follower.inTurn(ctx, func() error { d.addStored(batch, copySeq); return nil })
		})
		if err != nil {
			return err
		}
		p.endCopy()
	}
	for !p.missing && p.place.Count == 0 && p.place.Seq < d.header.Inputs.Batches {
		err := d.follower.inTurn(ctx, func() error {
			if d.hasEnded() {
				p.missing = true // Its seal is about to find its faults.
				return nil
			}
			batch, err := sessions.ReadBatch(d.header.Sent, p.place.Seq)
			// A batch that was cut off may yet be replaced by the whole one.
			p.missing = err == nil && (batch == nil || batch.Interrupted)
			if err != nil || p.missing {
				return err
			}
			d.addStored(batch, p.place.Seq)
			p.place.Seq++
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// hasEnded reports whether the wall has heard the drive's end.
func (d *followed) hasEnded() bool {
	heard, onWall := d.follower.wall.Drive(d.id)
	return onWall && heard.Ended && isSameDrive(heard.Drive, d.header.Sent.Drive)
}

// inTurn does some catching up when no other drive is doing any.
func (f *Follower) inTurn(ctx context.Context, work func() error) error {
	select {
	case f.catchingUp <- struct{}{}:
		defer func() { <-f.catchingUp }()
	case <-ctx.Done():
		return ctx.Err()
	}
	began := time.Now()
	err := work()
	if f.archive.SinceSealing() < sealsBusyFor {
		select {
		case <-time.After(restPerStep * time.Since(began)):
		case <-ctx.Done():
		}
	}
	return err
}

func (d *followed) addStored(batch *tacho.Batch, seq int) {
	d.progress.add(batch, seq)
	d.judge()
}
