package sampler

import (
	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho/internal/wire"
)

// This file answers the ingesters that ask for the drive's tail, so that an instructor
// can follow it live. It changes nothing of the batches. The Count of a wire.Place is a
// number of records.

// maxWaitingAsks is how many asks wait for the writer. More are dropped, and come again.
const maxWaitingAsks = 8

// listenForAsks returns the places that ingesters ask for. It is best effort: if the
// subscription fails, none comes.
func (l *link) listenForAsks(id string) (asks <-chan wire.Place, stop func()) {
	waiting := make(chan wire.Place, maxWaitingAsks)
	sub, err := l.conn.Subscribe(wire.AskSubjectPrefix+id, func(m *nats.Msg) {
		place, err := wire.ParsePlace(string(m.Data))
		if err != nil {
			return
		}
		select {
		case waiting <- place:
		default:
		}
	})
	if err != nil {
		return nil, func() {}
	}
	return waiting, func() {
		_ = sub.Unsubscribe() // fails only if the connection is closed
	}
}

// publishPart sends a part of a drive's tail. One that is lost is asked for again.
func (l *link) publishPart(id string, part wire.Part) {
	_ = l.conn.PublishMsg(&nats.Msg{Subject: wire.PartSubjectPrefix + id, Header: part.Header(), Data: part.Message.Body})
}

// partFrom returns what the batcher has after a place, up to the end of that batch.
func (b *batcher) partFrom(from wire.Place) wire.Part {
	b.isWatched = true
	part := wire.Part{Drive: b.header.Session.Drive, From: from, Next: from}
	var records []byte
	switch {
	case from.Seq == b.seq:
		records = skipRecords(b.pending, from.Count)
		part.Next.Count += countRecords(records)
	case from.Seq == b.seq-1 && b.previous != nil:
		records = skipRecords(b.previous, from.Count)
		part.Next = wire.Place{Seq: b.seq}
	case from.Seq < b.seq:
		part.Next = wire.Place{Seq: b.seq}
		return part
	default:
		return part // An agent that reads its log again has not come so far yet.
	}
	if part.Next != from {
		part.Message = b.encode(records, b.sizesOf(records), from.Seq, notLast)
	}
	return part
}

// keepIfWatched keeps the records of the batch that has just been cut, if somebody
// asked for them. A watcher can then have their end without waiting for them to be saved.
func (b *batcher) keepIfWatched() {
	if !b.isWatched {
		b.previous = nil
		return
	}
	b.previous, b.pending = b.pending, b.previous
	b.isWatched = false
}

// skipRecords returns what follows the first n of some records that have been checked.
func skipRecords(records []byte, n int) []byte {
	for ; n > 0 && len(records) > 0; n-- {
		records = records[record(records).size():]
	}
	return records
}

func countRecords(records []byte) int {
	n := 0
	for ; len(records) > 0; n++ {
		records = skipRecords(records, 1)
	}
	return n
}

// sizesOf returns what each road user takes of some records, by index. It is nil for one
// that has none of them, and is no ancestor of one that has.
func (b *batcher) sizesOf(records []byte) []*trackSize {
	sizes := make([]*trackSize, len(b.byIndex))
	sizes[traineeIndex] = new(trackSize)
	for ; len(records) > 0; records = skipRecords(records, 1) {
		r := record(records[:record(records).size()])
		for user := b.byIndex[r.user()]; sizes[user.index] == nil; user = user.parent {
			sizes[user.index] = new(trackSize)
		}
		*sizes[r.user()] = sizes[r.user()].with(r, b.header.Channels)
	}
	return sizes
}
