package live

import (
	"maps"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// A sampler of the first release does not answer for its tail, and nor need one that
// somebody else has written. Its drive is sketched from the states that it sends to the
// wall, until its next batch comes. A sketch is too coarse to find faults in.

// headerOf returns as much of a drive's header as its live state gives.
func headerOf(drive Drive) tacho.Session {
	validText := func(text string) string {
		if tacho.CheckText(text) != nil {
			return ""
		}
		return text
	}
	return tacho.Session{
		ID:        drive.ID,
		Drive:     drive.Drive,
		Name:      validText(drive.Name),
		Driver:    validText(drive.Driver),
		Scenario:  validText(drive.Scenario),
		Rig:       validText(drive.Rig),
		StartedAt: drive.Started,
	}
}

// sketchOf returns a live state as a batch of one sample, or nil if that would not be
// valid. Its events are those in which the state differs from earlierStates.
func sketchOf(state wire.Live, earlierStates map[string]string) *tacho.Batch {
	t := tacho.FromSeconds(state.T)
	anyHeader := tacho.Session{ID: state.ID, Drive: "sketch", StartedAt: time.Now()}
	batch := &tacho.Batch{Session: anyHeader, Times: []tacho.Micros{t}}
	for _, name := range slices.Sorted(maps.Keys(state.Values)) {
		column := tacho.Column{Channel: tacho.DefaultChannel(name), Values: []float64{state.Values[name]}}
		batch.Columns = append(batch.Columns, column)
	}
	for _, name := range slices.Sorted(maps.Keys(state.States)) {
		if value := state.States[name]; value != earlierStates[name] {
			batch.Events = append(batch.Events, tacho.Event{T: t, Channel: name, Value: value})
		}
	}
	if batch.Validate() != nil {
		return nil
	}
	return batch
}
