package export

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// Plan is what a job will write.
type Plan struct {
	Sessions []Planned `json:"sessions"`
	Warnings []string  `json:"warnings"`
	// Unreadable lists the sessions that are left out because they are damaged.
	Unreadable []string `json:"unreadable,omitempty"`
	// Columns lists those that depend on the sessions, as TYPE:NAME.
	Columns []string `json:"columns,omitempty" doc:"The columns that depend on the sessions. Give them as column with each part of a dataset"`
}

// Planned is one session of a plan.
type Planned struct {
	ID string `json:"id"`
	// Date is the day of its start, in UTC.
	Date string `json:"date"`
	// Version changes whenever its rows may have.
	Version string `json:"version"`

	started int64 // in microseconds since 1970, for sorting
	derives bool  // the table has derived channels of it
}

// versionBytes is how much of a hash makes a version. The pattern partName expects its 12 digits.
const versionBytes = 6

func (j *Job) plannedOf(info *session.Info) Planned {
	version := fmt.Append(nil, info.Drive, info.Revision, info.Status, info.Files)
	if j.table.edition > 0 {
		version = fmt.Append(version, j.table.edition)
	}
	version = append(version, j.request.Study...)
	return Planned{
		ID:      info.ID,
		Date:    info.StartedAt.UTC().Format(time.DateOnly),
		Version: shortHash(version),
		started: info.StartedAt.UnixMicro(),
	}
}

func shortHash(data []byte) string {
	hash := sha256.Sum256(data)
	return hex.EncodeToString(hash[:versionBytes])
}

// choice says how a job's sessions were chosen. Unless they were named, one that
// cannot be read is left out with a warning.
type choice int

const (
	byName choice = iota
	byFilter
	everything // The deleted sessions are still among them, and they are in no order.
)

// prepare checks a request against its sessions, so that a mistake shows
// before anything is written.
func (j *Job) prepare(ctx context.Context, ids []string, how choice) error {
	j.choice = how
	r := j.request
	parts := session.Parts{
		Events:      r.Around != "" || r.Study != "",
		Performance: j.table.hasMeasures,
		AsDriven:    r.AsDriven,
	}
	windows := 0
	var resampled resampledSize
	for _, id := range ids {
		s, err := j.source.Load(ctx, id, parts)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil && how == everything && s.Session.Status == tacho.Deleted {
			continue
		}
		if err == nil && r.hasVisits() {
			err = j.addRules(s.Session)
		}
		switch {
		case err != nil && how == byName:
			return err
		case errors.Is(err, session.ErrNotFound), errors.Is(err, session.ErrPurged):
			continue
		case err != nil:
			j.leaveOut(id, err)
			continue
		}
		if err := j.add(s); err != nil {
			return err
		}
		sessionWindows := r.windows(s)
		windows += len(sessionWindows)
		size, err := r.checkedResampledSize(s.Session, sessionWindows)
		if err != nil {
			return err
		}
		resampled.add(size)
	}
	if err := resampled.check(fmt.Sprintf("the %d sessions together", len(j.Sessions)), r); err != nil {
		return err
	}
	if how == everything {
		slices.SortStableFunc(j.Sessions, func(a, b Planned) int { return cmp.Compare(a.started, b.started) })
	}
	if r.Table == Process && len(j.Sessions) != 1 {
		return badRequest("process is for one session, and %d are chosen: name one", len(j.Sessions))
	}
	return j.finishPlan(windows)
}

// add puts a session in the plan, and notes the names that it has.
func (j *Job) add(s *session.Result) error {
	info := s.Session
	for _, m := range s.Trainee.Marks {
		j.markKinds[m.Kind] = true
	}
	if j.request.Study != "" {
		j.names.Add(s)
	}
	if j.table.hasMeasures {
		j.addMeasures(info.ID, s.Performance.Defined)
	}
	if j.table.hasMetadata || j.request.Table == Summary {
		j.metaKeys.add(session.Scalars(info.Metadata), j.request.groupedMetadata())
	}
	if j.request.Table == Summary {
		j.grouping.add(info, j.request.By)
	}
	if err := j.addRecorded(info); err != nil {
		return err
	}
	derives, err := j.addDerived(info)
	if err != nil {
		return err
	}

	planned := j.plannedOf(info)
	planned.derives = derives
	j.Sessions = append(j.Sessions, planned)
	return j.checkColumnKinds()
}

// addRecorded notes a session's channels, states and road users.
func (j *Job) addRecorded(info *session.Info) error {
	channels := info.Channels
	states := info.States
	if len(j.request.RoadUsers) > 0 {
		channels = slices.Concat(channels, info.ChildChannels)
		states = slices.Concat(states, info.ChildStates)
		for _, child := range info.Children {
			j.roadUsers[child.ID] = true
		}
	}
	for _, name := range states {
		j.states[name] = info.ID
	}
	for _, c := range channels {
		note := channelNote{Unit: c.Unit, Tolerance: c.Tolerance, MaxError: c.MaxError, Angle: c.Angle}
		if err := j.addChannel(info.ID, c.Name, note); err != nil {
			return err
		}
	}
	return nil
}

// addChannel notes one session's channel. It refuses a unit other than that of the sessions before.
func (j *Job) addChannel(id, name string, own channelNote) error {
	note := j.channels[name]
	if note == nil {
		note = &channelNote{Unit: own.Unit, Angle: own.Angle, session: id}
		j.channels[name] = note
	}
	if note.Unit != own.Unit && j.writesValuesOf(name) {
		return badRequest("the channel %s is in %q in the session %s and in %q in %s: "+
			"export them apart, or leave it out", name, note.Unit, note.session, own.Unit, id)
	}
	note.Tolerance = max(note.Tolerance, own.Tolerance)
	note.MaxError = max(note.MaxError, own.MaxError)
	return nil
}

// writesValuesOf reports whether the table would hold the values of a channel with this name.
func (j *Job) writesValuesOf(name string) bool {
	return j.table.measured && j.request.wants(name)
}

// checkColumnKinds refuses a column of a wide table that would hold numbers for one session and text for another.
func (j *Job) checkColumnKinds() error {
	if !j.table.wide {
		return nil
	}
	for name, id := range j.states {
		note, isChannel := j.channels[name]
		if isChannel && j.writesValuesOf(name) {
			return badRequest("%s is a channel in the session %s and a state in %s: "+
				"export them apart, or leave it out", name, note.session, id)
		}
	}
	return nil
}

// finishPlan chooses the columns and checks the names in the request, once every
// session is added. windows is how many windows the sessions have in all.
func (j *Job) finishPlan(windows int) error {
	r := j.request
	choose := j.chooseColumns
	if r.Table == Summary {
		choose = j.chooseGroups
	}
	if err := choose(); err != nil {
		return err
	}
	if len(j.Sessions) == 0 {
		j.warn("no session matches, so the table is empty")
		return nil
	}
	if _, err := j.columns(); err != nil {
		return err
	}
	if r.Part {
		return nil // One file of a dataset may lack what other sessions have.
	}
	doubts, err := j.names.Check(j.measurer.Study)
	if err != nil {
		return err
	}
	j.Warnings = append(j.Warnings, doubts...)
	channels, states := j.channelNames(), j.stateNames()
	if r.Around != "" && windows == 0 {
		j.warnOfNoWindows(states)
	}
	if err := r.CheckRoadUsers(slices.Sorted(maps.Keys(j.roadUsers))); err != nil {
		return err
	}
	return j.checkChannelNames(channels, states)
}

func (j *Job) warnOfNoWindows(states []string) {
	around := j.request.Around
	name, _, _ := strings.Cut(around, ":")
	valid := slices.Concat(slices.Sorted(maps.Keys(j.markKinds)), states)
	warning := fmt.Sprintf("no mark or change matches %.80q, so the table is empty", around)
	j.warn(warning + hint.Nearest(name, valid))
}

// checkChannelNames refuses a name in the request that the table does not have for any session.
func (j *Job) checkChannelNames(channels, states []string) error {
	r := j.request
	var valid []string
	switch r.Table {
	case "curves":
		valid = channels
	case "events":
		valid = states
	default:
		valid = slices.Concat(channels, states)
	}
	for _, name := range r.Channels {
		if !slices.Contains(valid, name) {
			return badRequest("channel: the %s of the chosen sessions have no %.80q%s",
				r.Table, name, hint.Nearest(name, valid))
		}
	}
	return nil
}
