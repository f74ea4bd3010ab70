package derive

import (
	"errors"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/perf"
)

// ErrBatchesChanged says that a session's batches, when they were read again, were
// not those that it was derived from.
var ErrBatchesChanged = errors.New("its batches are not those that it was derived from")

// Tools is what measuring needs from the caller.
type Tools struct {
	// Source adds all of the session's stored batches to a sequence, in order. It is
	// called for the trainee's samples if those are not held. It is also called to
	// measure against other road users, whose samples are too many to hold.
	Source func(*Sequence) error
	// Measure does what perf.Measure does.
	Measure func(*perf.Drive, *perf.Rules) *perf.Report
}

// rereader reads the batches of a session that has been derived.
type rereader struct {
	tools Tools
	rules *perf.Rules
	// samples and lost are how many of the trainee's samples the session was derived
	// from, and how many files it was derived without.
	samples int
	lost    int
}

func (r rereader) read(visit Visitor) (*Sequence, error) {
	sequence := NewSequence(visit)
	if err := r.tools.Source(sequence); err != nil {
		return nil, err
	}
	if sequence.samples != r.samples || len(sequence.lost) != r.lost {
		return nil, ErrBatchesChanged
	}
	return sequence, nil
}

// readSamples returns the trainee's samples and the simulator's tags.
func (r rereader) readSamples() (*perf.Samples, []string, error) {
	samples := perf.NewSamples(r.rules)
	sequence, err := r.read(func(batch *tacho.Batch, afterGap bool) error {
		addSamples(samples, batch, afterGap)
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	return samples, sequence.sentTags(), nil
}

func addSamples(samples *perf.Samples, batch *tacho.Batch, afterGap bool) {
	if afterGap {
		samples.Break()
	}
	samples.Add(batch.Times, batch.Columns)
}

// measure returns the report of a drive that lacks its samples and its traffic.
func (r rereader) measure(drive perf.Drive, samples *perf.Samples) (*perf.Report, error) {
	// Package perf has no way to return an error from reading the traffic.
	var trafficErr error
	doubted := doubtsOf(drive.Marks)
	drive.Samples = *samples
	drive.Traffic = func(visit func(roadUsers []tacho.Track, afterGap bool)) {
		_, err := r.read(func(batch *tacho.Batch, afterGap bool) error {
			visit(doubted.leaveOut(batch.Children), afterGap)
			return nil
		})
		trafficErr = errors.Join(trafficErr, err)
	}
	report := r.tools.Measure(&drive, r.rules)
	return report, trafficErr
}
