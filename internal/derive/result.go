package derive

import (
	"fmt"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// Options says how to take a result.
type Options struct {
	Tools
	// Sealed says that no more batches are awaited, so a drive that lacks some
	// counts as interrupted.
	Sealed bool
	// SkipMeasures says that the caller needs no measure and no fault. The report
	// of a drive that is still being recorded may then have none.
	SkipMeasures bool
	// Lenient says that the first release sealed the session, and that it has not been
	// rebuilt since. It is then judged as it was.
	Lenient bool
	// Failure, if set, is why an earlier try failed. Nothing is measured then, and
	// the result says why.
	Failure error
}

const stillRecording = "the drive is still being recorded"

// Result returns the session so far, which later batches do not change.
func (r *Running) Result(header Header, options Options) (*session.Result, error) {
	state := header.State()
	status := r.sequence.status(options.Sealed)
	if options.Failure != nil && status == tacho.Complete {
		status = tacho.Interrupted
	}
	info := header.describe(state, status)
	info.Batches = r.sequence.contiguous
	info.Inherited = r.sequence.inherited
	info.Derivation.SentTags = r.sequence.sentTags()
	info.Derivation.Strict = !options.Lenient
	result := r.snapshot(info)
	gatherRecordingMarks(result)
	if status == tacho.Complete && header.Sent.Fork != nil {
		markLostCopies(result, header.Sent.Fork.T, len(r.sequence.lost))
	}

	var measure journal.Measure
	switch {
	case options.Failure != nil:
		measure = blankReport(state.Rules, "Tacho failed to measure the drive")
	case options.SkipMeasures && status == tacho.Recording && !state.HasDismissals():
		measure = blankReport(state.Rules, stillRecording)
	default:
		measure = r.measurer(options.Tools, state.Rules)
	}
	if err := review(result, state, measure); err != nil {
		return nil, err
	}
	if status == tacho.Recording {
		explainMissingScore(result.Performance)
	}

	info.Derivation.Failed = options.Failure != nil
	warnOfProblems(info, header, r.sequence)
	if options.Failure != nil {
		warnOfFailure(info, options.Failure)
	}
	warnOfMarks(result)
	return result, nil
}

// measurer returns a function that measures from the samples, and reads those
// again if they were dropped, or were kept for other rules.
func (r *Running) measurer(tools Tools, rules *perf.Rules) journal.Measure {
	again := rereader{tools: tools, rules: rules, samples: r.sequence.samples, lost: len(r.sequence.lost)}
	return func(drive *perf.Drive) (*perf.Report, error) {
		if r.Samples == nil || r.samplesFor.ID() != rules.ID() {
			samples, _, err := again.readSamples()
			if err != nil {
				return nil, err
			}
			r.Samples = samples
			r.samplesFor = rules
		}
		return again.measure(*drive, r.Samples)
	}
}

// asDriven returns what package perf needs to know of a result that has no
// corrections yet, except for the samples.
func asDriven(result *session.Result, state journal.State) perf.Drive {
	info := result.Session
	drive := perf.Drive{
		Session:     state.Session,
		Interrupted: info.DriveStatus() != tacho.Complete,
		InProgress:  info.DriveStatus() == tacho.Recording,
		Lenient:     !info.Derivation.Strict,
		Events:      result.Trainee.Events,
		Marks:       result.Trainee.Marks,
		SendsMarks:  new(!info.Derivation.Strict || hasDrivingMarks(result)),
		Tags:        state.Tags(info.Derivation.SentTags),
	}
	if drive.Interrupted && info.Derivation.Strict {
		// The part that is missing may have held a fault, whatever the simulator says.
		drive.Tags = slices.DeleteFunc(drive.Tags, func(tag string) bool { return tag == perf.Passed })
	}
	for _, child := range info.Children {
		drive.RoadUsers = append(drive.RoadUsers, child.RoadUser)
	}
	return drive
}

// review applies the instructors' corrections to a result, and gives it its report.
func review(result *session.Result, state journal.State, measure journal.Measure) error {
	info := result.Session
	drive := asDriven(result, state)
	reviewed, err := state.Review(drive, info.Duration, measure)
	if err != nil {
		return err
	}
	if reviewed.Moved {
		result.Driven = &session.Track{Events: drive.Events, Marks: drive.Marks}
	}
	result.Trainee.Events = reviewed.Events
	result.Trainee.Marks = reviewed.Marks
	result.Notes = reviewed.Notes
	result.Performance = reviewed.Report
	info.Tags = reviewed.Report.Tags
	info.Trim = reviewed.Trim
	info.Skipped = reviewed.Skipped
	return nil
}

// blankReport returns a function whose reports have the drive's header and tags,
// and give one reason for lacking all else.
func blankReport(rules *perf.Rules, reason string) journal.Measure {
	return func(drive *perf.Drive) (*perf.Report, error) {
		empty := perf.Measure(&perf.Drive{Session: drive.Session, Tags: drive.Tags, Interrupted: true}, rules)
		report := &perf.Report{
			Format:      empty.Format,
			SessionID:   empty.SessionID,
			Driver:      empty.Driver,
			Scenario:    empty.Scenario,
			Date:        empty.Date,
			RulesID:     empty.RulesID,
			Tags:        empty.Tags,
			PassMark:    empty.PassMark,
			Reactions:   []perf.Reaction{},
			Faults:      []perf.Fault{},
			Checked:     []string{},
			Unavailable: map[string]string{},
		}
		for name := range empty.Unavailable {
			report.Unavailable[name] = reason
		}
		for _, kind := range empty.Checked {
			report.Unavailable[kind] = reason
		}
		for _, scalar := range report.Scalars() {
			report.Unavailable[scalar.Name] = reason
		}
		return report, nil
	}
}

func explainMissingScore(report *perf.Report) {
	report.Unavailable["score"] = stillRecording
	if report.AsDriven != nil {
		report.AsDriven.Unavailable["score"] = stillRecording
	}
}

// warnOfProblems tells of the batches and files that the session was built without.
func warnOfProblems(info *session.Info, header Header, sequence *Sequence) {
	if sequence.missing > 0 {
		batches := hint.Count(sequence.missing, "batch", "batches")
		info.Warnings = append(info.Warnings, fmt.Sprintf("The drive lacks %s, so it has a gap there.", batches))
	}
	lacksEnd := !sequence.ended && sequence.setAside == nil && !info.Derivation.Failed
	if lacksEnd && info.DriveStatus() == tacho.Interrupted && info.Derivation.Strict {
		info.Warnings = append(info.Warnings, "The drive's last batch never came or was refused, so its end is missing.")
	}
	if sequence.setAside != nil {
		info.Error = sequence.setAside.Error()
		info.Warnings = append(info.Warnings, fmt.Sprintf("The drive is cut short: %s.", info.Error))
	}
	for _, file := range slices.Concat(header.Lost, sequence.lost) {
		info.Damaged = append(info.Damaged, file.Path)
		info.Warnings = append(info.Warnings, fmt.Sprintf("The file %v.", file.Err))
	}
}

func warnOfFailure(info *session.Info, failure error) {
	info.Error = fmt.Sprintf("Tacho failed to work out the result: %v", failure)
	advice := "The samples are kept, and a rebuild tries again."
	info.Warnings = append(info.Warnings, fmt.Sprintf("%s. %s", info.Error, advice))
}
