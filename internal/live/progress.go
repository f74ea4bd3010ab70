package live

import (
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/derive"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// progress is how far a drive has been followed. It takes the drive from its start, in
// order and with no hole. Where that cannot go on, a new one starts again.
type progress struct {
	// place is where the next part begins.
	place wire.Place
	// missing says that there is no batch to be read for that place, until the session next changes.
	missing bool
	hasCopy bool

	// sequence checks that each part follows those before it, as the seal will of the batches.
	sequence *derive.Sequence
	numbered int // counts the parts that it has had, after any copy
	tree     tacho.Tree
	tail     tail
	judge    judge

	// sketch is the tail with the live states after it, or nil if none has come since its last part.
	sketch       *tail
	sketchStates map[string]string

	edition    int64
	newEdition func() int64
	// needsJudging says that a part has come since the faults were found, and needsReview
	// that the faults or the journal may have changed since the last view.
	needsJudging, needsReview bool
}

func (f *Follower) newProgress() *progress {
	newEdition := func() int64 { return f.editions.Add(1) }
	return &progress{
		sequence:    derive.NewSequence(func(*tacho.Batch, bool) error { return nil }),
		edition:     newEdition(),
		newEdition:  newEdition,
		needsReview: true,
	}
}

func (p *progress) isEmpty() bool { return p.tail.count() == 0 }

// add takes a valid batch, or a part of the one with a number, and keeps it. It passes
// over one that does not fit those before it, and all that come after that.
func (p *progress) add(batch *tacho.Batch, seq int) {
	var err error
	if seq == copySeq {
		err = p.sequence.AddCopy(batch)
	} else {
		batch.Seq = p.numbered
		p.numbered++
		err = p.sequence.Add(batch)
	}
	if err != nil || p.sequence.SetAside() != nil {
		return
	}

	batch.Session = tacho.Session{} // Each part would keep a copy of the header alive.
	p.addRoadUsers(batch.Children)
	p.tail.add(batch, seq)
	p.needsJudging = true
	if p.sketch != nil {
		p.sketch = nil
		p.edition = p.newEdition()
	}
}

func (p *progress) addRoadUsers(children []tacho.Track) {
	_ = p.tree.Add(children, true) // The sequence has checked them.
	saysMore := slices.ContainsFunc(children, func(c tacho.Track) bool { return c.Name != "" || len(c.Metadata) > 0 })
	if saysMore || len(p.tree.Users) > len(p.tail.roadUsers) {
		p.tail.roadUsers = slices.Clone(p.tree.Users)
	}
}

func (p *progress) endCopy() {
	p.sequence.EndCopy()
	p.hasCopy = true
}

// addSketch adds a live state to what viewers are shown, if it is later than all that they have.
func (p *progress) addSketch(state wire.Live) {
	shown := p.shown()
	if shown.count() > 0 && tacho.FromSeconds(state.T) <= shown.to {
		return
	}
	if p.sketch == nil {
		p.sketchStates = nil
		shown.parts = slices.Clip(shown.parts)
	}
	batch := sketchOf(state, p.sketchStates)
	if batch == nil {
		return
	}
	shown.add(batch, p.place.Seq)
	shown.trim(shown.to-window, p.place.Seq, tailsBytes/MaxFollowed+p.tail.bytes)
	p.sketch = &shown
	p.sketchStates = state.States
}

// shown returns the tail as viewers see it.
func (p *progress) shown() tail {
	if p.sketch != nil {
		return *p.sketch
	}
	return p.tail
}

// judgeAndTrim brings the faults up to date. Its other arguments are those of tail.trim.
func (p *progress) judgeAndTrim(state journal.State, keepSeq, maxBytes int) {
	before := p.judge.faults
	p.judge.update(&p.tail, state)
	// The judge has its own copy of the trainee's samples.
	p.tail.trim(p.judge.needsFrom(), keepSeq, maxBytes/2)
	p.needsJudging = false
	p.needsReview = p.needsReview || !slices.Equal(before, p.judge.faults)
}
