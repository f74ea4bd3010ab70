package derive

import (
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// Examine hands a sealed session to tools.Measure once more, with some rules, and returns
// its report. driven is the session with the events and marks of all its road users, as
// they were sent. With corrected, the drive is as the instructors' corrections leave it.
func Examine(driven *session.Result, header Header, corrected bool, rules *perf.Rules, tools Tools) (*perf.Report, error) {
	info := driven.Session
	state := header.State()
	again := rereader{tools: tools, rules: rules, samples: info.Samples, lost: len(info.Damaged)}
	samples, sentTags, err := again.readSamples()
	if err != nil {
		return nil, err
	}

	// The first release did not note the tags that were sent.
	described := *info
	described.Derivation.SentTags = sentTags
	drive := asDriven(&session.Result{Session: &described, Trainee: driven.Trainee, Children: driven.Children}, state)
	if corrected {
		drive = state.Corrected(drive, info.Duration)
	}
	return again.measure(drive, samples)
}
