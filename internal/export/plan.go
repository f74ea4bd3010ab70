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
}

// Planned is one session of a plan.
type Planned struct {
	ID string `json:"id"`
	// Date is the day of its start, in UTC.
	Date string `json:"date"`
	// Version changes whenever its rows may have.
	Version string `json:"version"`

	started int64 // in microseconds since 1970, for sorting
}

// versionBytes is how much of a hash makes a version. The pattern partName expects its 12 digits.
const versionBytes = 6

func (t table) plannedOf(info *session.Info) Planned {
	version := fmt.Append(nil, info.Drive, info.Revision, info.Status, info.Files)
	if t.edition > 0 {
		version = fmt.Append(version, t.edition)
	}
	hash := sha256.Sum256(version)
	return Planned{
		ID:      info.ID,
		Date:    info.StartedAt.UTC().Format(time.DateOnly),
		Version: hex.EncodeToString(hash[:versionBytes]),
		started: info.StartedAt.UnixMicro(),
	}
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
func prepare(ctx context.Context, source Source, ids []string, r Request, how choice) (*Job, error) {
	j := newJob(source, r)
	windows := 0
	var resampled resampledSize
	for _, id := range ids {
		s, err := source.Load(ctx, id, session.Parts{Events: r.Around != "", AsDriven: r.AsDriven})
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		switch {
		case err != nil && how == byName:
			return nil, err
		case errors.Is(err, session.ErrNotFound), errors.Is(err, session.ErrPurged):
			continue
		case err != nil:
			j.leaveOut(id, err)
			continue
		case how == everything && s.Session.Status == tacho.Deleted:
			continue
		}
		if err := j.add(s); err != nil {
			return nil, err
		}
		sessionWindows := r.windows(s)
		windows += len(sessionWindows)
		size, err := r.checkedResampledSize(s.Session, sessionWindows)
		if err != nil {
			return nil, err
		}
		resampled.add(size)
	}
	if err := resampled.check(fmt.Sprintf("the %d sessions together", len(j.Sessions)), r); err != nil {
		return nil, err
	}
	if how == everything {
		slices.SortStableFunc(j.Sessions, func(a, b Planned) int { return cmp.Compare(a.started, b.started) })
	}
	if r.Table == Process && len(j.Sessions) != 1 {
		return nil, badRequest("process is for one session, and %d are chosen: name one", len(j.Sessions))
	}
	if err := j.finishPlan(windows); err != nil {
		return nil, err
	}
	return j, nil
}

// add puts a session in the plan, and notes the names that it has.
func (j *Job) add(s *session.Result) error {
	info := s.Session
	j.Sessions = append(j.Sessions, j.table.plannedOf(info))
	for _, m := range s.Trainee.Marks {
		j.markKinds[m.Kind] = true
	}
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
		note := j.channels[c.Name]
		if note == nil {
			note = &channelNote{Unit: c.Unit, Angle: c.Angle, session: info.ID}
			j.channels[c.Name] = note
		}
		if note.Unit != c.Unit && j.writesValuesOf(c.Name) {
			return badRequest("the channel %s is in %q in the session %s and in %q in %s: "+
				"export them apart, or leave it out", c.Name, note.Unit, note.session, c.Unit, info.ID)
		}
		note.Tolerance = max(note.Tolerance, c.Tolerance)
		note.MaxError = max(note.MaxError, c.MaxError)
	}
	return j.checkColumnKinds()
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

// finishPlan chooses the columns of a wide table and checks the names in the request,
// once every session is added. windows is how many windows the sessions have in all.
func (j *Job) finishPlan(windows int) error {
	r := j.request
	if len(j.Sessions) == 0 {
		j.Warnings = append(j.Warnings, "no session matches, so the table is empty")
		j.wideColumns = slices.Compact(slices.Sorted(slices.Values(r.Channels)))
		return nil
	}
	channels := slices.SortedFunc(maps.Keys(j.channels), tacho.CompareChannels)
	states := slices.Sorted(maps.Keys(j.states))
	for _, name := range slices.Concat(channels, states) {
		if r.wants(name) {
			j.wideColumns = append(j.wideColumns, name)
		}
	}
	if _, err := j.columns(); err != nil {
		return err
	}
	if r.Part {
		return nil // One file of a dataset may lack what other sessions have.
	}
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
	j.Warnings = append(j.Warnings, warning+hint.Nearest(name, valid))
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
