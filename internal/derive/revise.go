package derive

import (
	"slices"

	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// This file works out what an edit does to a sealed session from its stored
// result. It fits nothing, and reads samples only if a measure can have changed.
// In each function, sealed has its events and its performance, and was derived with
// the header before. The results have no curves, since those stay as they are.

// Relabel is for an edit that only relabels. It needs no input but the header.
func Relabel(sealed *session.Result, after Header) *session.Result {
	state := after.State()
	info := *sealed.Session
	info.Name = state.Session.Name
	info.Driver = state.Session.Driver
	info.SetStatus(info.DriveStatus(), state.Deleted)
	info.SetEdits(after.Inputs.Edits)

	result := *sealed
	result.Session = &info
	result.Performance = withDriver(sealed.Performance, info.Driver)
	return &result
}

func withDriver(report *perf.Report, driver string) *perf.Report {
	if report == nil {
		return nil
	}
	renamed := *report
	renamed.Driver = driver
	renamed.AsDriven = withDriver(report.AsDriven, driver)
	return &renamed
}

// CanRevise reports whether Revise gives what deriving from the start would.
func CanRevise(sealed *session.Info, before, after Header) bool {
	sameCurves := fitSettingsOf(before.State()).equal(fitSettingsOf(after.State()))
	_, knowsWarnings := batchWarnings(sealed, before)
	return sameCurves && knowsWarnings && !sealed.Derivation.Failed
}

// batchWarnings returns those of a session's warnings that are not from its header or its marks.
func batchWarnings(sealed *session.Info, header Header) (warnings []string, ok bool) {
	ofHeader := header.Describe(sealed.DriveStatus()).Warnings
	end := len(sealed.Warnings) - sealed.Derivation.MarkWarnings
	if end < len(ofHeader) || !slices.Equal(sealed.Warnings[:len(ofHeader)], ofHeader) {
		return nil, false
	}
	return sealed.Warnings[len(ofHeader):end], true
}

// Revise is for any edit that CanRevise allows.
func Revise(sealed *session.Result, before, after Header, tools Tools) (*session.Result, error) {
	state := after.State()
	info := redescribe(sealed.Session, before, after)
	result := &session.Result{Session: info, Trainee: sealed.Trainee, Children: sealed.Children}
	if sealed.Driven != nil {
		result.Trainee.Events = sealed.Driven.Events
		result.Trainee.Marks = sealed.Driven.Marks
	}

	r := &reviser{
		again: rereader{tools: tools, rules: state.Rules, samples: info.Samples, lost: len(info.Damaged)},
	}
	if info.Derivation.SentTags == nil {
		var err error
		r.samples, info.Derivation.SentTags, err = r.again.readSamples()
		if err != nil {
			return nil, err
		}
	}
	r.remember(result, before.State(), sealed.Performance)
	if err := review(result, state, r.measure); err != nil {
		return nil, err
	}
	warnOfMarks(result)
	return result, nil
}

// redescribe joins what the new header says with what the batches said.
func redescribe(sealed *session.Info, before, after Header) *session.Info {
	after.Inputs.Batches = sealed.Inputs.Batches
	info := after.Describe(sealed.DriveStatus())
	warnings, _ := batchWarnings(sealed, before)
	info.Warnings = append(info.Warnings, warnings...)

	info.Error = sealed.Error
	info.Samples = sealed.Samples
	info.Duration = sealed.Duration
	info.Channels = sealed.Channels
	info.States = sealed.States
	info.Children = sealed.Children
	info.ChildChannels = sealed.ChildChannels
	info.ChildStates = sealed.ChildStates
	info.Inherited = sealed.Inherited
	info.Batches = sealed.Batches
	info.Damaged = sealed.Damaged
	info.Derivation = sealed.Derivation
	return info
}

// reviser measures a drive, from an earlier report where it can.
type reviser struct {
	again rereader
	known []measured
	// samples is nil until they have been read.
	samples *perf.Samples
}

// measured is a report with the drive that it is of.
type measured struct {
	drive  perf.Drive
	report *perf.Report
}

// remember notes the reports of a result as it was driven, and as state corrects it.
func (r *reviser) remember(driven *session.Result, state journal.State, report *perf.Report) {
	drive := asDriven(driven, state)
	if report.AsDriven != nil {
		r.known = append(r.known, measured{drive: drive, report: report.AsDriven})
	}
	r.known = append(r.known, measured{drive: state.Corrected(drive, driven.Session.Duration), report: report})
}

func (r *reviser) measure(drive *perf.Drive) (*perf.Report, error) {
	for _, known := range r.known {
		if !known.hasMeasuresOf(drive, r.again.rules) {
			continue
		}
		if report := known.report.Rescore(known.drive.Rulings, drive, r.again.rules); report != nil {
			return report, nil
		}
	}
	if r.samples == nil {
		var err error
		r.samples, _, err = r.again.readSamples()
		if err != nil {
			return nil, err
		}
	}
	return r.again.measure(*drive, r.samples)
}

// hasMeasuresOf reports whether a drive would have the same measures, and the same
// faults before any ruling.
func (m measured) hasMeasuresOf(drive *perf.Drive, rules *perf.Rules) bool {
	sameRules := m.report.RulesID == rules.ID() && m.report.Scenario == drive.Session.Scenario
	sameTrim := m.drive.From == drive.From && m.drive.To == drive.To
	sameCar := journal.SameVehicleSize(m.drive.Session.Metadata, drive.Session.Metadata)
	return sameRules && sameTrim && sameCar &&
		slices.Equal(m.drive.Events, drive.Events) &&
		slices.Equal(m.drive.Marks, drive.Marks)
}
