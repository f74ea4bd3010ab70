package archive

import (
	"context"
	"errors"
	"fmt"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/derive"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// ErrRecording says that a session cannot be examined, because its drive has not ended.
var ErrRecording = errors.New("it is still being recorded")

// Examination says how to measure a session without changing what is stored.
type Examination struct {
	// Rules replace the session's own, unless they are nil.
	Rules *perf.Rules
	// AsDriven leaves out the instructors' corrections.
	AsDriven bool
	// Measure does what perf.Measure does. It may be called again if the job proves long.
	// The drive is its own, but the other road users can be read only until it returns.
	Measure func(*perf.Drive, *perf.Rules) *perf.Report
}

// Examine measures a sealed session from its samples.
func (a *Archive) Examine(ctx context.Context, id string, how Examination) (*perf.Report, error) {
	driven, err := a.Load(ctx, id, session.Parts{Events: true, RoadUsers: []string{session.AllRoadUsers}, AsDriven: true})
	if err != nil {
		return nil, err
	}
	inputs, err := a.inputs(id)
	if err != nil {
		return nil, err
	}
	if driven.Session.DriveStatus() == tacho.Recording || len(inputs.Batches) > driven.Session.Inputs.Batches {
		return nil, ErrRecording
	}
	h, err := a.readHeader(id, inputs)
	if err != nil {
		return nil, err
	}
	rules := how.Rules
	if rules == nil {
		rules = h.State().Rules
	}

	var report *perf.Report
	err = a.reading.run(ctx, func(work *allowance) error {
		tools := a.tools(h.Header, inputs, work)
		tools.Measure = how.Measure
		return a.catchPanic(id, func() error {
			var err error
			report, err = derive.Examine(driven, h.Header, !how.AsDriven, rules, tools)
			return err
		})
	})
	if errors.Is(err, derive.ErrBatchesChanged) {
		return nil, fmt.Errorf("some of its samples are damaged or missing: %w", err)
	}
	return report, err
}

// RulesOf returns the rules that a session is scored by.
func (a *Archive) RulesOf(id string) (*perf.Rules, error) {
	inputs, err := a.inputs(id)
	if err != nil {
		return nil, err
	}
	h, err := a.readHeader(id, inputs)
	if err != nil {
		return nil, err
	}
	return h.State().Rules, nil
}
