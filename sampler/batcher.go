package sampler

import (
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// maxMessage leaves room under the 1 MiB that a NATS server takes by default. It
// also keeps a batch under tacho.MaxBatchEvents, at over 20 bytes an event.
const maxMessage = 900 << 10

// ending says whether and how a batch ends its drive.
type ending uint8

const (
	notLast ending = iota
	finished
	interrupted
)

// batcher gathers records into batches.
type batcher struct {
	header header
	budget int // for all but the header
	emit   func(body []byte, end ending)

	seq     int
	pending []byte // the records of batch seq
	size    int    // a bound on that batch, encoded
	users   map[userIndex]*user
	byID    map[string]*user
}

// user is the trainee or another road user.
type user struct {
	index  userIndex
	id     string
	parent *user // nil for the trainee

	present bool  // the pending records declare it
	shape   shape // of its pending records
}

// again returns what later batches repeat of a road user.
func (u *user) again() tacho.RoadUser { return tacho.RoadUser{ID: u.id, Parent: u.parent.id} }

// shape is enough to bound the size of an encoded track.
type shape struct {
	used                    fieldSet
	samples, columns, other int
}

func (s shape) size() int { return s.samples*(6+8*s.columns) + s.other }

func (s shape) with(r record, channels []tacho.Channel) shape {
	if r.kind() == userRecord {
		return s
	} else if r.kind() != sampleRecord {
		s.other += len(r) + 8
		return s
	}
	s.samples++
	for i := range r.count() {
		if f, _ := r.value(i); s.used[f/64]&(1<<(f%64)) == 0 {
			s.used[f/64] |= 1 << (f % 64)
			s.columns, s.other = s.columns+1, s.other+declarationSize(channels[f])
		}
	}
	return s
}

func declarationSize(c tacho.Channel) int { return 48 + len(c.Name) + len(c.Unit) }

// userSize bounds what it takes to declare a road user in a batch.
func userSize(u tacho.RoadUser) (int, error) {
	size := 32 + len(u.ID) + len(u.Parent) + len(u.Name)
	if len(u.Metadata) == 0 {
		return size, nil
	}
	m, err := wire.Encode(&tacho.Batch{Children: []tacho.Track{{RoadUser: tacho.RoadUser{Metadata: u.Metadata}}}})
	return size + len(m.Body), err
}

func newBatcher(h header, seq int, emit func([]byte, ending)) (*batcher, error) {
	m, err := wire.Encode(&tacho.Batch{Session: h.Session})
	if err == nil {
		_, err = m.Decode() // finds metadata that grows past its limit on the way
	}
	if err != nil {
		return nil, err
	}
	// A usual header counts as a fixed size, so that it does not move the cuts.
	b := &batcher{header: h, budget: maxMessage - max(len(m.Body), 16<<10), emit: emit, seq: seq}
	trainee := &user{present: true}
	b.users, b.byID = map[userIndex]*user{0: trainee}, map[string]*user{"": trainee}
	declarations := 0
	for _, c := range h.Channels {
		declarations += declarationSize(c)
	}
	if b.budget-declarations < maxMessage/4 {
		return nil, errors.New("the session's header and channels leave no room for samples in a batch")
	}
	return b, nil
}

// add takes whole records, and emits each batch that they fill.
func (b *batcher) add(records []byte) error {
	for len(records) > 0 {
		r, rest, err := nextRecord(records, len(b.header.Channels))
		if err != nil {
			return err
		}
		// needed is the road user that the batch must declare before this record.
		u, size := b.users[r.user()], 0
		needed := u
		if r.kind() == userRecord {
			if u, size, err = b.declare(r); err != nil {
				return err
			}
			needed = u.parent
		} else if u == nil {
			return errBadRecord
		}
		grown := u.shape.with(r, b.header.Channels)
		size += grown.size() - u.shape.size()
		for absent := needed; !absent.present; absent = absent.parent {
			n, _ := userSize(absent.again()) // only metadata can fail
			size += n
		}
		if b.size+size > b.budget && len(b.pending) > 0 {
			b.cut(notLast)
			continue
		}
		b.repeat(needed)
		b.pending, b.size, records = append(grow(b.pending, len(r)), r...), b.size+size, rest
		u.shape, u.present = grown, true
		if u.index == 0 && grown.samples == tacho.BatchSize || grown.samples == tacho.MaxBatchSamples {
			b.cut(notLast)
		}
	}
	return nil
}

// declare reads a userRecord, and returns its size in a batch.
func (b *batcher) declare(r record) (u *user, size int, err error) {
	var declared tacho.RoadUser
	if json.Unmarshal(r.body(), &declared) != nil || declared.Validate() != nil {
		return nil, 0, errBadRecord
	}
	u, parent := b.users[r.user()], b.byID[declared.Parent]
	if parent == nil || u != b.byID[declared.ID] || u != nil && (u.present || u.parent != parent) {
		return nil, 0, errBadRecord
	} else if u == nil {
		u = &user{index: r.user(), id: declared.ID, parent: parent}
		b.users[u.index], b.byID[u.id] = u, u
	}
	size, err = userSize(declared)
	return u, size, err
}

// repeat declares a road user and its ancestors again, unless the pending records
// have. So each batch, and each log of the spool, can be read with no other.
func (b *batcher) repeat(u *user) {
	if !u.present {
		b.repeat(u.parent)
		b.pending, u.present = appendUser(b.pending, u.index, u.again()), true
	}
}

// draft is a track that is being filled.
type draft struct {
	tacho.Track
	samples int
	columns [][]float64 // by field
}

func (d *draft) add(r record) {
	switch r.kind() {
	case sampleRecord:
		for i := range r.count() {
			f, v := r.value(i)
			if d.columns[f] == nil {
				d.columns[f] = slices.Repeat([]float64{math.NaN()}, d.samples)
			}
			d.columns[f][len(d.Times)] = v
		}
		d.Times = append(slices.Grow(d.Times, d.samples-len(d.Times)), r.time())
	case eventRecord:
		name, value := r.texts()
		d.Events = append(d.Events, tacho.Event{T: r.time(), Channel: name, Value: value})
	case markRecord:
		kind, label := r.texts()
		d.Marks = append(d.Marks, tacho.Mark{T: r.time(), Kind: kind, Label: label})
	case userRecord:
		_ = json.Unmarshal(r.body(), &d.RoadUser) // declare has read it
	}
}

func (d *draft) finish(channels []tacho.Channel) tacho.Track {
	for f, values := range d.columns {
		if values != nil {
			d.Columns = append(d.Columns, tacho.Column{Channel: channels[f], Values: values})
		}
	}
	return d.Track
}

// cut emits the pending records as a batch in its final form.
func (b *batcher) cut(end ending) {
	batch := tacho.Batch{Session: b.header.Session, Seq: b.seq, Last: end != notLast, Interrupted: end == interrupted}
	channels, drafts := b.header.Channels, map[userIndex]*draft{}
	for index, u := range b.users {
		if u.present {
			drafts[index] = &draft{samples: u.shape.samples, columns: make([][]float64, len(channels))}
		}
		u.shape, u.present = shape{}, index == 0
	}
	for rest := b.pending; len(rest) > 0; {
		var r record
		if r, rest, _ = nextRecord(rest, len(channels)); r.kind() == tagRecord { // add has checked them
			tag, _ := r.texts()
			batch.Tags = append(batch.Tags, tag)
		} else {
			drafts[r.user()].add(r)
		}
	}
	for _, index := range slices.Sorted(maps.Keys(drafts)) {
		if t := drafts[index].finish(channels); index > 0 {
			batch.Children = append(batch.Children, t)
		} else {
			batch.Times, batch.Columns, batch.Events, batch.Marks = t.Times, t.Columns, t.Events, t.Marks
		}
	}
	m, _ := wire.Encode(&batch) // only metadata can fail, and newBatcher and declare have tried it
	b.seq, b.pending, b.size = b.seq+1, b.pending[:0], 0
	b.emit(m.Compressed().Body, end)
}
