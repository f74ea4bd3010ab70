package sampler

import (
	"encoding/json"
	"errors"
	"runtime"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// ending says whether and how a batch ends its drive.
type ending uint8

const (
	notLast     ending = iota // more batches follow
	finished                  // the drive came to its end
	interrupted               // the drive was cut off, or lost samples
)

// batcher gathers records into batches. It has no lock: one goroutine uses it,
// which is the writer, or the one that recovers a crashed drive.
type batcher struct {
	header header
	budget int                           // the bytes that a batch has beside its header
	emit   func(body []byte, end ending) // takes each batch, encoded and compressed

	seq     int    // the number of the batch that is being filled
	pending []byte // that batch's records, which are also what the spool's log holds
	size    int    // an upper bound on the bytes that they take in a batch

	isWatched bool   // an ingester has asked for the tail since the last cut
	previous  []byte // the records of the batch before, if that was watched; otherwise nil

	// These two hold the same road users: all that the drive has had so far.
	byIndex []*roadUser          // nil at the index of one that a recovered log does not declare
	byID    map[string]*roadUser // the trainee's id is ""
}

// roadUser is what the batcher knows of the trainee or of another road user.
type roadUser struct {
	index  userIndex
	id     string
	parent *roadUser // nil for the trainee

	// These describe the pending records, and are reset with each batch.
	declared bool      // the records declare this road user; always true of the trainee
	track    trackSize // what its records take
}

// shortDeclaration returns what later batches repeat of a road user. Its name and
// metadata are sent only once.
func (u *roadUser) shortDeclaration() tacho.RoadUser {
	return tacho.RoadUser{ID: u.id, Parent: u.parent.id}
}

// newBatcher returns a batcher whose first batch has the number seq.
func newBatcher(h header, seq int, emit func([]byte, ending)) (*batcher, error) {
	budget, err := batchBudget(h)
	if err != nil {
		return nil, err
	}
	trainee := &roadUser{index: traineeIndex, declared: true}
	return &batcher{
		header:  h,
		budget:  budget,
		emit:    emit,
		seq:     seq,
		byIndex: []*roadUser{traineeIndex: trainee},
		byID:    map[string]*roadUser{"": trainee},
	}, nil
}

// batchBudget returns the bytes that a batch has beside the session's header.
func batchBudget(h header) (int, error) {
	message, err := wire.Encode(&tacho.Batch{Session: h.Session})
	if err != nil {
		return 0, err
	}
	// Decoding finds metadata that grows past its limit on the way to the ingester.
	if _, err := message.Decode(); err != nil {
		return 0, err
	}
	budget := maxMessageSize - max(len(message.Body), usualHeaderSize)

	forSamples := budget
	for _, channel := range h.Channels {
		forSamples -= channelSize(channel)
	}
	if forSamples < minRoomForSamples {
		return 0, errors.New("the session's header and channels leave no room for samples in a batch")
	}
	return budget, nil
}

// add takes whole records, and emits each batch that they fill. If a record is
// malformed, those before it are kept.
func (b *batcher) add(records []byte) error {
	for len(records) > 0 {
		r, err := nextRecord(records, len(b.header.Channels))
		if err != nil {
			return err
		}
		if r.kind() == userRecord {
			err = b.addDeclaration(r)
		} else {
			err = b.addToTrack(r)
		}
		if err != nil {
			return err
		}
		records = records[len(r):]
	}
	return nil
}

// userAt returns the road user with an index, or nil.
func (b *batcher) userAt(index userIndex) *roadUser {
	if int(index) >= len(b.byIndex) {
		return nil
	}
	return b.byIndex[index]
}

// addToTrack adds a sample, an event, a mark or a tag.
func (b *batcher) addToTrack(r record) error {
	user := b.userAt(r.user())
	if user == nil {
		return errBadRecord
	}
	grown := user.track.with(r, b.header.Channels)
	cost := grown.bytes() - user.track.bytes() + repeatSize(user)
	if !b.fits(cost) {
		b.cut(notLast)
		return b.addToTrack(r) // it costs another amount in an empty batch, where it always fits
	}
	b.repeatDeclaration(user)
	b.appendRecord(r, cost)
	user.track = grown

	traineeIsFull := user.index == traineeIndex && grown.samples == tacho.BatchSize
	if traineeIsFull || grown.samples == tacho.MaxBatchSamples {
		b.cut(notLast)
	}
	return nil
}

// addDeclaration adds a userRecord.
func (b *batcher) addDeclaration(r record) error {
	var declaration tacho.RoadUser
	if err := json.Unmarshal(r.body(), &declaration); err != nil {
		return errBadRecord
	}
	if err := declaration.Validate(); err != nil {
		return errBadRecord
	}
	user, err := b.register(r.user(), declaration)
	if err != nil {
		return err
	}
	size, err := userSize(declaration)
	if err != nil {
		return err
	}
	if !b.fits(size + repeatSize(user.parent)) {
		b.cut(notLast)
	}
	cost := size + repeatSize(user.parent) // after a cut, every ancestor must be repeated
	b.repeatDeclaration(user.parent)
	b.appendRecord(r, cost)
	user.declared = true
	return nil
}

// register returns the road user that a declaration is of, and adds it if it is
// new. It refuses a declaration that contradicts an earlier one, which only a
// damaged log can hold.
func (b *batcher) register(index userIndex, declaration tacho.RoadUser) (*roadUser, error) {
	parent := b.byID[declaration.Parent]
	if parent == nil {
		return nil, errBadRecord
	}
	user := b.userAt(index)
	if user != b.byID[declaration.ID] {
		return nil, errBadRecord // the index or the id is another road user's
	}
	if user == nil {
		user = &roadUser{index: index, id: declaration.ID, parent: parent}
		for len(b.byIndex) <= int(index) {
			b.byIndex = append(b.byIndex, nil)
		}
		b.byIndex[index] = user
		b.byID[user.id] = user
		return user, nil
	}
	if user.declared || user.parent != parent {
		return nil, errBadRecord
	}
	return user, nil
}

// fits reports whether the batch has room for cost more bytes. An empty batch
// takes anything.
func (b *batcher) fits(cost int) bool {
	return b.size+cost <= b.budget || len(b.pending) == 0
}

func (b *batcher) appendRecord(r record, cost int) {
	if cap(b.pending)-len(b.pending) < len(r) {
		b.growPending(r)
	}
	b.pending = append(b.pending, r...)
	b.size += cost
}

// growPending makes room for a record. Most drives repeat one kind of sample, so
// after the first few it makes room for a whole batch of those, with some events.
func (b *batcher) growPending(r record) {
	const firstFew = 4 << 10 // in bytes
	room := len(r)
	if r.kind() == sampleRecord && len(b.pending) >= firstFew {
		usualBatch := min(len(r)*tacho.BatchSize, maxMessageSize)
		room = max(room, usualBatch+usualBatch/8-len(b.pending))
	}
	b.pending = grow(b.pending, room)
}

// repeatDeclaration declares a road user and its ancestors again, unless the
// pending records already do. So each batch, and each log of the spool, can be read
// with no other.
func (b *batcher) repeatDeclaration(user *roadUser) {
	if user.declared {
		return
	}
	b.repeatDeclaration(user.parent)
	b.pending = appendUser(b.pending, user.index, user.shortDeclaration())
	user.declared = true
}

// repeatSize bounds the bytes that repeatDeclaration would add to the batch.
func repeatSize(user *roadUser) int {
	size := 0
	for ; !user.declared; user = user.parent {
		size += userOverhead + len(user.id) + len(user.parent.id)
	}
	return size
}

// cut emits the pending records as a batch in its final form, and starts the next.
func (b *batcher) cut(end ending) {
	sizes := make([]*trackSize, len(b.byIndex))
	for index, user := range b.byIndex {
		if user != nil && user.declared {
			sizes[index] = &user.track
		}
	}
	body := b.encode(b.pending, sizes, b.seq, end).Body

	b.keepIfWatched()
	b.seq++
	b.pending = b.pending[:0]
	b.size = 0
	for _, user := range b.byIndex {
		if user != nil {
			user.track = trackSize{}
			user.declared = user.index == traineeIndex
		}
	}
	b.emit(body, end)
}

// encoding holds a value for each batch that this process is encoding. More at once
// than there are processors would be no faster, and each would take memory of its own.
var encoding = make(chan struct{}, runtime.GOMAXPROCS(0))

// encode returns some records as a compressed batch. sizes has what each road user
// takes of them, by index, and is nil for one that the batch is not to declare.
func (b *batcher) encode(records []byte, sizes []*trackSize, seq int, end ending) wire.Message {
	encoding <- struct{}{}
	defer func() { <-encoding }()
	memory := columnMemories.Get().(*columnMemory)
	defer memory.release()

	batch := b.build(records, sizes, memory)
	batch.Seq = seq
	batch.Last = end != notLast
	batch.Interrupted = end == interrupted
	// Only metadata can fail to encode, and newBatcher and addDeclaration have tried it.
	message, _ := wire.EncodeCompressed(&batch)
	return message
}

// build turns some records into a batch, whose columns are in memory.
func (b *batcher) build(records []byte, sizes []*trackSize, memory *columnMemory) tacho.Batch {
	batch := tacho.Batch{Session: b.header.Session}
	channels := b.header.Channels
	builders := make([]*trackBuilder, len(b.byIndex))
	for index, size := range sizes {
		if size == nil {
			continue
		}
		builders[index] = newTrackBuilder(size, channels, memory)
		if userIndex(index) != traineeIndex {
			// A declaration among the records takes the place of this one.
			builders[index].track.RoadUser = b.byIndex[index].shortDeclaration()
		}
	}

	for rest := records; len(rest) > 0; {
		r := record(rest[:record(rest).size()]) // add has checked every record
		rest = rest[len(r):]
		if r.kind() == tagRecord {
			tag, _ := r.texts()
			batch.Tags = append(batch.Tags, tag)
			continue
		}
		builders[r.user()].add(r)
	}

	// In order of index, a parent comes before its children.
	for index, builder := range builders {
		if builder == nil {
			continue
		}
		track := builder.track
		if userIndex(index) != traineeIndex {
			batch.Children = append(batch.Children, track)
			continue
		}
		batch.Times = track.Times
		batch.Columns = track.Columns
		batch.Events = track.Events
		batch.Marks = track.Marks
	}
	return batch
}
