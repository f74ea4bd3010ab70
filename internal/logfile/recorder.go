package logfile

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/wire"
	"github.com/tacho-telemetry/tacho/sampler"
)

// Entry is what a row, a line or a packet says of one road user at one moment.
type Entry struct {
	// RoadUser is whose entry this is, as its source names them. It is "" for the trainee.
	RoadUser string
	// Declares is that road user's declaration, or nil.
	Declares *tacho.RoadUser
	Values   []Value
	States   []State
	// Marks have no times of their own.
	Marks []tacho.Mark
	Tags  []string
	// Ignored has the names that are no channel or state.
	Ignored []string

	isRow bool // a table's row is a sample even if its cells are empty
}

// Value is one channel's value, in Tacho's unit and frame.
type Value struct {
	Channel string
	V       float64
}

// State is the value of one state.
type State struct{ Name, Value string }

// HasSample reports whether the entry is a sample, and not only marks or a declaration.
func (e *Entry) HasSample() bool { return e.isRow || len(e.Values) > 0 || len(e.States) > 0 }

const (
	// maxIgnoredNames is how many ignored names a session is warned of.
	maxIgnoredNames = 8
	// maxSingleLosses is how many losses get a mark each. Later ones are gathered,
	// so that the number of marks grows only with the logarithm of theirs.
	maxSingleLosses = 50
)

// Recorder gives entries to a sampler. The same entries always give the same
// batches. It is for one goroutine.
type Recorder struct {
	sampler *sampler.Sampler
	sample  sampler.Sample // is reused for each entry
	fields  map[string]sampler.Field
	// users has each road user by id, and by each name that an entry has had for it.
	users   map[string]*sampler.Child
	ignored map[string]bool // the names that the session has been warned of
	motion  motionCheck

	losses   int  // how often Lose was called
	unmarked loss // the losses since the last that got a mark
}

// loss is some lines or datagrams that are missing from a drive.
type loss struct {
	t     tacho.Micros // the time of the latest
	count int
	noun  string // in the singular
	why   string // may be ""
}

// NewRecorder returns a recorder of the drive that s has begun.
func NewRecorder(s *sampler.Sampler) *Recorder {
	return &Recorder{
		sampler: s,
		fields:  map[string]sampler.Field{},
		users:   map[string]*sampler.Child{},
		ignored: map[string]bool{},
	}
}

// Record keeps as much of an entry as it can, and returns one reason if any part was wrong.
func (r *Recorder) Record(t tacho.Micros, e *Entry) error {
	var tagErr error
	for _, tag := range e.Tags {
		err := r.sampler.Tag(tag)
		tagErr = cmp.Or(tagErr, err)
	}
	for _, name := range e.Ignored {
		r.warnOfIgnored(t, name)
	}

	record, mark := r.sampler.Record, r.sampler.MarkAt
	if e.RoadUser != "" {
		user, err := r.roadUser(e)
		if err != nil {
			return err
		}
		record, mark = user.Record, user.MarkAt
	}
	var sampleErr, markErr error
	if e.HasSample() {
		r.fillSample(t, e)
		sampleErr = record(&r.sample)
	}
	if e.RoadUser == "" && !e.isRow && sampleErr == nil {
		r.motion.add(t, e.Values)
	}
	for _, m := range e.Marks {
		err := mark(t.Duration(), m.Kind, m.Label)
		markErr = cmp.Or(markErr, err)
	}
	return cmp.Or(sampleErr, tagErr, markErr)
}

func (r *Recorder) fillSample(t tacho.Micros, e *Entry) {
	r.sample.SetTime(t.Duration())
	for _, value := range e.Values {
		field, known := r.fields[value.Channel]
		if !known {
			var err error
			if field, err = r.sampler.Field(value.Channel); err != nil {
				r.warnOfIgnored(t, value.Channel) // It was declared after the drive began.
				continue
			}
			r.fields[value.Channel] = field
		}
		r.sample.Set(field, value.V)
	}
	for _, state := range e.States {
		r.sample.SetState(state.Name, state.Value)
	}
}

// roadUser returns the road user of an entry, and adds it to the scene if it is new.
// The first declaration stands, so a sender may repeat it.
func (r *Recorder) roadUser(e *Entry) (*sampler.Child, error) {
	if user := r.users[e.RoadUser]; user != nil {
		return user, nil
	}
	id := idFromName(e.RoadUser)
	if user := r.users[id]; user != nil {
		return user, nil
	}

	var declared tacho.RoadUser
	if e.Declares != nil {
		declared = *e.Declares
	}
	if declared.Name == "" && id != plainID(e.RoadUser) {
		declared.Name = e.RoadUser
	}
	add := r.sampler.AddChild
	if parentID := idFromName(declared.Parent); declared.Parent != "" && parentID != r.sampler.ID() {
		parent := r.users[parentID]
		if parent == nil {
			return nil, fmt.Errorf("the parent %.80q must be declared before its child", declared.Parent)
		}
		add = parent.AddChild
	}
	user, err := add(id, declared.Name, declared.Metadata)
	if err != nil {
		return nil, err
	}
	r.users[id] = user
	r.users[e.RoadUser] = user
	return user, nil
}

func (r *Recorder) warnOfIgnored(t tacho.Micros, name string) {
	if r.ignored[name] || len(r.ignored) == maxIgnoredNames {
		return
	}
	r.ignored[name] = true
	r.note(t, tacho.MarkWarning, ignoredWarning(name))
}

// ignoredWarning says why a name was left out.
func ignoredWarning(name string) string {
	switch name {
	case "timestamp":
		return "A timestamp was left out, since it is not Unix time in seconds."
	case "channels", "states":
		return fmt.Sprintf("The member %q was left out, since it must be a list beside the session's header.", name)
	case "children":
		return `The member "children" was left out: give each road user lines of its own, with "road_user".`
	case "marks":
		return `The member "marks" was left out: a list of marks is named "mark" too.`
	case "session.frame", "session.channels", "session.states":
		return fmt.Sprintf(`The member %q was left out, since it belongs beside "session", and not in it.`, name)
	case "position", "direction":
		return fmt.Sprintf(`The member %q was left out: write it as {"x": 1, "y": 2, "z": 0}, and not as a list.`, name)
	}
	if strings.HasPrefix(name, "session.") {
		return fmt.Sprintf("The member %.80q was left out, since a session has no such field.", name)
	}
	return fmt.Sprintf("The member %.80q was left out, since it is no standard or declared channel or state.", name)
}

// Lose notes on the session that so many of something, such as "datagram", are
// missing at a moment. The reason may be "".
func (r *Recorder) Lose(t tacho.Micros, count int, noun, why string) {
	r.losses++
	if r.unmarked.count > 0 {
		why = "" // One reason would not speak for them all.
	}
	r.unmarked = loss{t: t, count: r.unmarked.count + count, noun: noun, why: why}
	isPowerOfTwo := r.losses&(r.losses-1) == 0
	if r.losses <= maxSingleLosses || isPowerOfTwo {
		r.markLosses()
	}
}

func (r *Recorder) markLosses() {
	l := r.unmarked
	if l.count == 0 {
		return
	}
	r.unmarked = loss{}
	label := hint.Count(l.count, l.noun, l.noun+"s")
	if l.why != "" {
		label += fmt.Sprintf(" (%.200s)", l.why)
	}
	r.note(l.t, tacho.MarkLost, label)
}

// note adds a mark that speaks of the recording. That fails only for a drive that
// has ended or has dropped samples, which its result says.
func (r *Recorder) note(t tacho.Micros, kind, label string) {
	_ = r.sampler.MarkAt(t.Duration(), kind, strings.ToValidUTF8(label, "?"))
}

// End ends a drive whose source has said that it is over, or was given up.
func (r *Recorder) End(interrupted bool) {
	r.markLosses()
	if doubt := r.motion.doubt(); doubt != "" {
		r.note(r.motion.first, tacho.MarkWarning, doubt)
	}
	if interrupted {
		r.sampler.Interrupt()
		return
	}
	r.sampler.End()
}

// Notice returns a drive's result in the form that its simulator is given.
func Notice(result sampler.Result, progress sampler.Status) wire.Notice {
	notice := wire.Notice{
		ID:       result.ID,
		Status:   cmp.Or(result.Status, tacho.Recording),
		Batches:  progress.Stored,
		Samples:  result.Samples,
		Revision: progress.Revision,
		Deleted:  errors.Is(result.Err, sampler.ErrDeleted),
		Score:    result.Score,
		Verdict:  result.Verdict,
		Faults:   result.Faults,
	}
	notice.WhyNoScore = result.WhyNoScore
	// A session that is only deleted has taken every batch.
	notice.Purged = notice.Deleted && progress.Stored == 0
	if result.Err != nil {
		notice.Error = result.Err.Error()
	}
	return notice
}
