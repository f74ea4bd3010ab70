package sampler

import (
	"fmt"
	"strconv"

	"github.com/tacho-telemetry/tacho"
)

// A simulator may set a state, such as the gear, on every sample. This file
// records only its changes, as events.

// usualStates is how many states a track has room for from the start, so that
// Record does not allocate when it first meets one.
const usualStates = 16

// statesMayChange is a quick test that is false for most samples: those that set
// no state but an unchanged gear and turn signal.
func (tr *track) statesMayChange(sample *Sample) bool {
	if len(sample.states) > 0 {
		return true
	}
	if sample.hasGear && (!tr.hasGear || sample.gear != tr.gear) {
		return true
	}
	return sample.signal != "" && sample.signal != tr.signal
}

// recordStates appends an event for each state that the sample changes, or none
// if any of them is wrong. The caller holds s.mu.
func (s *Sampler) recordStates(tr *track, t tacho.Micros, sample *Sample) error {
	states := s.statesOf(sample)
	changed, err := s.checkStates(tr, t, states)
	if err != nil || !changed {
		return err
	}
	for _, st := range states {
		current, known := tr.states[st.name]
		if known && current == st.value {
			continue
		}
		tr.states[st.name] = st.value
		tr.changes++
		s.inbox = appendTexts(s.inbox, eventRecord, tr.index, t, st.name, st.value)
	}

	// SetState can set these two as well, so their copies are taken from the map.
	tr.signal = tr.states[tacho.TurnSignal]
	if gear, known := tr.states[tacho.Gear]; known {
		tr.gear, _ = strconv.Atoi(gear) // checkStates has validated it
		tr.hasGear = true
	}
	return nil
}

// statesOf lists every state that the sample sets, with the gear and the turn
// signal. The list is valid until the next call.
func (s *Sampler) statesOf(sample *Sample) []state {
	s.stateBuffer = append(s.stateBuffer[:0], sample.states...)
	if sample.hasGear {
		s.stateBuffer = append(s.stateBuffer, state{tacho.Gear, gearText(sample.gear)})
	}
	if sample.signal != "" {
		s.stateBuffer = append(s.stateBuffer, state{tacho.TurnSignal, sample.signal})
	}
	return s.stateBuffer
}

// gearText does not allocate for any gear from reverse to 99.
func gearText(gear int) string {
	if gear == -1 {
		return "-1" // Itoa has ready-made strings only from 0 to 99
	}
	return strconv.Itoa(gear)
}

// checkStates validates the states that differ from the track's, and reports
// whether there are any.
func (s *Sampler) checkStates(tr *track, t tacho.Micros, states []state) (changed bool, err error) {
	count := len(tr.states)
	for _, st := range states {
		current, known := tr.states[st.name]
		if known && current == st.value {
			continue
		}
		changed = true
		event := tacho.Event{T: t, Channel: st.name, Value: st.value}
		if err := event.Validate(); err != nil {
			return false, fmt.Errorf("the state's %w", err)
		}
		if known {
			continue
		}

		// This is the state's first use, which declares it.
		if _, isChannel := s.header.field(st.name); isChannel {
			return false, fmt.Errorf("%q is a channel, not a state", st.name)
		}
		count++
		if count > tacho.MaxChannels {
			return false, fmt.Errorf("the drive is over the limit of %d states", tacho.MaxChannels)
		}
	}
	return changed, nil
}
