package tacho

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// MaxSeq is the highest number that a batch can have.
const MaxSeq = 99_999_999

// Batch is a stretch of a drive: the unit that is sent, stored and
// acknowledged.
type Batch struct {
	Session Session
	// Seq counts a session's batches from 0.
	Seq int
	// Last is set on the final batch, which may be empty.
	Last bool
	// Interrupted is set with Last when the drive was cut off.
	Interrupted bool
	// Times holds the time of each sample. It never goes back.
	Times   []Micros
	Columns []Column
	Events  []Event
	Marks   []Mark
	Tags    []string
	// Children holds the other road users that have anything in this batch.
	Children []Track
}

// Column holds one channel's value for each of a batch's Times. NaN means that
// the channel was not sampled then.
type Column struct {
	Channel
	Values []float64
}

// Event says that a state took a value.
type Event struct {
	T       Micros `json:"t_us"`
	Channel string `json:"channel"`
	Value   string `json:"value"`
}

// Mark is a moment of interest, such as a hazard or a junction.
type Mark struct {
	T     Micros `json:"t_us"`
	Kind  string `json:"kind"`
	Label string `json:"label"`
}

// Marks of these kinds speak of the recording, and not of what the driver met.
// Each is shown as a warning on the session.
const (
	// MarkLost says that something that the simulator sent is missing, so the drive
	// gets no pass. Its label starts with a count, as in "3 datagrams".
	MarkLost = "tacho.lost"
	// MarkWarning has a sentence as its label, and does not bear on the verdict.
	MarkWarning = "tacho.warning"
	// MarkDoubtful has the name of a channel as its label. The sample of it at that
	// moment is stored, and is left out of the measures.
	MarkDoubtful = "tacho.doubtful"
)

// IsAboutRecording reports whether the mark's kind is MarkLost, MarkWarning or MarkDoubtful.
func (m Mark) IsAboutRecording() bool {
	return m.Kind == MarkLost || m.Kind == MarkWarning || m.Kind == MarkDoubtful
}

// Validate returns an error that names the first field that is wrong.
func (e Event) Validate() error {
	if IsStandard(e.Channel) {
		return fmt.Errorf("channel: %q is a channel, not a state", e.Channel)
	}
	return firstError(
		inField("t_us", CheckTime(e.T)),
		inField("channel", CheckName(e.Channel)),
		inField("value", checkStateValue(e.Channel, e.Value)),
	)
}

// Validate returns an error that names the first field that is wrong.
func (m Mark) Validate() error {
	if m.Kind == "" {
		return errors.New("kind: is missing")
	}
	return firstError(
		inField("t_us", CheckTime(m.T)),
		inField("kind", CheckText(m.Kind)),
		inField("label", CheckText(m.Label)),
	)
}

// CheckTag reports whether tag can be a result tag.
func CheckTag(tag string) error {
	if tag == "" {
		return errors.New("is empty")
	}
	return CheckText(tag)
}

// Validate returns an error that names the first field that is wrong, as the
// wire format spells it.
func (b *Batch) Validate() error {
	if err := b.Session.Validate(); err != nil {
		return fmt.Errorf("session.%w", err)
	}
	switch {
	case b.Seq < 0 || b.Seq > MaxSeq:
		return fmt.Errorf("seq: %d is not between 0 and %d", b.Seq, MaxSeq)
	case b.Interrupted && !b.Last:
		return errors.New("interrupted: only the last batch can have it")
	}
	if err := b.traineeTrack().checkSamples(b.Session.Fork); err != nil {
		return err
	}
	if err := checkTexts("tags", b.Tags); err != nil {
		return err
	}
	return b.checkChildren()
}

// checkSamples checks all of a track but its road user. The fork may be nil.
func (tr Track) checkSamples(fork *Fork) error {
	if len(tr.Times) > MaxBatchSamples {
		return fmt.Errorf("t_us: %d samples is over the limit of %d", len(tr.Times), MaxBatchSamples)
	}
	if err := checkTimes(tr.Times); err != nil {
		return err
	}
	if fork != nil && tr.startsBefore(fork.T) {
		return fmt.Errorf("t_us: a fork's samples and events go on from session.fork.t_us, %d, and cannot be earlier",
			fork.T)
	}
	channels := map[string]bool{}
	if err := tr.checkColumns(channels); err != nil {
		return err
	}
	if err := tr.checkEvents(channels); err != nil {
		return err
	}
	return checkEach("marks", tr.Marks, MaxBatchEvents, Mark.Validate)
}

// checkTimes refuses a time that is out of range, or before the one that it follows.
func checkTimes(times []Micros) error {
	var previous Micros
	for i, t := range times {
		if previous <= t && t <= MaxDuration {
			previous = t
			continue
		}
		if err := CheckTime(t); err != nil {
			return fmt.Errorf("t_us[%d]: %w", i, err)
		}
		return fmt.Errorf("t_us[%d]: time goes back from %d to %d", i, previous, t)
	}
	return nil
}

// firstInfinite returns the index of the first value that is infinite, or -1. It
// looks at every value of every batch, so it makes one comparison of each.
func firstInfinite(values []float64) int {
	const infinityWithoutSign = 0x7ff << 53
	for i := range values {
		if math.Float64bits(values[i])<<1 == infinityWithoutSign {
			return i
		}
	}
	return -1
}

// startsBefore reports whether the track has a sample or an event before t.
func (tr Track) startsBefore(t Micros) bool {
	if len(tr.Times) > 0 && tr.Times[0] < t {
		return true
	}
	return slices.ContainsFunc(tr.Events, func(e Event) bool { return e.T < t })
}

// checkColumns also adds the name of each column to channels.
func (tr Track) checkColumns(channels map[string]bool) error {
	return checkEach("channels", tr.Columns, MaxChannels, func(c Column) error {
		if err := c.Validate(); err != nil {
			return err
		}
		if channels[c.Name] {
			return fmt.Errorf("name: %q appears twice", c.Name)
		}
		channels[c.Name] = true
		if len(c.Values) != len(tr.Times) {
			return fmt.Errorf("values: %s has %d values for the %d times in t_us", c.Name, len(c.Values), len(tr.Times))
		}
		if i := firstInfinite(c.Values); i >= 0 {
			return fmt.Errorf("values[%d]: %s is infinite", i, c.Name)
		}
		return nil
	})
}

// checkEvents refuses an event whose state has the name of one of the channels.
func (tr Track) checkEvents(channels map[string]bool) error {
	latest := map[string]Micros{} // the time of each state's last event
	return checkEach("events", tr.Events, MaxBatchEvents, func(e Event) error {
		if err := e.Validate(); err != nil {
			return err
		}
		if channels[e.Channel] {
			return fmt.Errorf("channel: %q is a channel, not a state", e.Channel)
		}
		if e.T < latest[e.Channel] {
			return fmt.Errorf("t_us: time goes back from %d to %d for %s", latest[e.Channel], e.T, e.Channel)
		}
		latest[e.Channel] = e.T
		if len(latest) > MaxChannels {
			return fmt.Errorf("channel: more than %d states", MaxChannels)
		}
		return nil
	})
}
