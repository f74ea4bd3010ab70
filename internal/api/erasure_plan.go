package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/live"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// Erasure is what goes when a person is erased, and what stays.
type Erasure struct {
	Person         string          `json:"person"`
	Name           string          `json:"name"`
	Spellings      []string        `json:"spellings" doc:"Every id, name and alias that they have had, and that is nobody else's now"`
	Emails         []string        `json:"emails"`
	Merged         []string        `json:"merged" doc:"The ids of the people who were merged into them"`
	Sessions       []ErasedSession `json:"sessions"`
	Disowned       []string        `json:"disowned" doc:"The sessions that were under their name and are now somebody else's. Each stays, and loses that name"`
	Redacted       []string        `json:"redacted" doc:"Other people's sessions whose notes, reasons, edited name or authors have their name or email. Each stays, and has (erased) in its place"`
	RefusedBatches []string        `json:"refused_batches"`
	Tokens         []string        `json:"tokens" doc:"The names of the tokens that go, with their logins"`
	Stays          []Remnant       `json:"stays" doc:"What has to do with them, and is not erased"`
	Plan           string          `json:"plan" doc:"Changes whenever what goes does"`
	Erased         bool            `json:"erased" doc:"False for a dry run"`
}

// ErasedSession is a session that goes with a person.
type ErasedSession struct {
	ID        string    `json:"id"`
	Name      string    `json:"name,omitempty"`
	Driver    string    `json:"driver"`
	StartedAt time.Time `json:"started_at,omitzero"`
	Deleted   bool      `json:"deleted,omitempty"`
	Why       string    `json:"why" enum:"theirs,given,earlier_spelling,fork" doc:"given: it was sent under another's name. fork: it is another's, and holds a copy of their samples"`
}

// The reasons why a session goes.
const (
	whyTheirs          = "theirs"
	whyGiven           = "given"
	whyEarlierSpelling = "earlier_spelling"
	whyFork            = "fork"
)

// Remnant is something that an erasure leaves.
type Remnant struct {
	Kind   string `json:"kind" enum:"session,tombstone,refused_batch,token,spelling,person,class,course"`
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// erasurePlan is an Erasure with what it takes to carry it out.
type erasurePlan struct {
	Erasure
	history *roster.History
	people  *roster.Roster
	// lookalikes has isLookalike's answer for each driver so far.
	lookalikes map[string]bool
	// drives are the ids to purge, in an order that leaves each one findable until its turn.
	drives []archive.Trace
	// refusedIDs are those that no drive has, and that the person's refused batches were sent to.
	refusedIDs []string
	// hiddenIDs are those of purged sessions that may have the person's name in them.
	hiddenIDs []string
	tokens    []access.Token
}

// historyOf answers for a person outside the caller's scope as for one who does not exist.
func (s *Server) historyOf(ctx context.Context, id string) (*roster.History, error) {
	visible, err := s.VisibleRoster(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := FindPerson(visible, id); err != nil && access.ScopeOf(ctx).IsLimited() {
		return nil, err
	}
	history, err := s.Archive.Roster().History(id)
	if errors.Is(err, roster.ErrNoHistory) {
		return nil, notInRoster("person", id, nil)
	}
	return history, err
}

func (s *Server) planErasure(ctx context.Context, in DeletePersonRequest) (*erasurePlan, error) {
	history, err := s.historyOf(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	traces, err := s.Archive.Census(ctx, history)
	if err != nil {
		return nil, err
	}
	refused, err := s.Archive.CensusOfRefused(ctx, history)
	if err != nil {
		return nil, err
	}
	purged, err := s.Archive.Store().PurgedIDs()
	if err != nil {
		return nil, err
	}
	inProgress, _ := s.Wall.Drives(math.MaxInt)
	onWall, err := s.theirsAmong(slices.Concat(inProgress, s.Wall.Past()), history)
	if err != nil {
		return nil, err
	}
	tokens, err := access.NewTokenFiles(s.Archive.Store().Blobs()).List()
	if err != nil {
		return nil, err
	}
	people, err := s.Archive.Roster().Current()
	if err != nil {
		return nil, err
	}

	plan := newErasurePlan(history, people)
	traces = withUnsaved(traces, history, refused, onWall)
	plan.addSessions(traces, in.KeepForks)
	plan.addRefused(refused, traces)
	plan.addTokens(tokens, UserOf(ctx))
	plan.addTombstones(purged, inProgress)
	plan.addRoster()

	goes, err := json.Marshal([]any{
		plan.Spellings, plan.Emails, plan.Merged, plan.Sessions, plan.Disowned, plan.Redacted, plan.RefusedBatches, plan.Tokens,
	})
	plan.Plan = blob.Digest(goes)[:32]
	return plan, err
}

func newErasurePlan(history *roster.History, people *roster.Roster) *erasurePlan {
	return &erasurePlan{history: history, people: people, lookalikes: map[string]bool{}, Erasure: Erasure{
		Person:         history.Person.ID,
		Name:           cmp.Or(history.Person.Name, history.Person.ID),
		Spellings:      neverNil(history.Spellings),
		Emails:         neverNil(history.Emails),
		Merged:         history.IDs()[1:],
		Sessions:       []ErasedSession{},
		Disowned:       []string{},
		Redacted:       []string{},
		RefusedBatches: []string{},
		Tokens:         []string{},
		Stays:          []Remnant{},
	}}
}

func (p *erasurePlan) stays(kind, id, reason string) {
	p.Stays = append(p.Stays, Remnant{Kind: kind, ID: id, Reason: reason})
}

// theirsAmong returns the person's drives among those on the wall, unless they are purged.
func (s *Server) theirsAmong(onWall []live.Drive, history *roster.History) ([]tacho.Session, error) {
	var theirs []tacho.Session
	for _, drive := range onWall {
		header := tacho.Session{ID: drive.ID, Drive: drive.Drive, Name: drive.Name, Driver: drive.Driver}
		if header.Driver == "" && drive.Rig != "" {
			seated, _, err := s.Archive.Roster().Occupant(drive.Rig, drive.Started)
			if err != nil {
				return nil, err
			}
			header.Driver = seated.Name
		}
		if !history.Has(header.Driver) {
			continue
		}
		isPurged, err := s.Archive.Store().Purged(header.ID)
		if err != nil {
			return nil, err
		}
		if !isPurged {
			theirs = append(theirs, header)
		}
	}
	return theirs, nil
}

// withUnsaved adds the person's drives that have no batch yet: those on the wall, and those
// whose uploads wait under an id while their batches are refused.
func withUnsaved(traces []archive.Trace, history *roster.History, refused []archive.RefusedTrace, onWall []tacho.Session) []archive.Trace {
	places := map[string]int{}
	for i, trace := range traces {
		places[trace.Session.ID] = i
	}
	for _, batch := range refused {
		if i, found := places[batch.ID]; found && !traces[i].Claimed && history.Has(batch.Driver) {
			traces[i].Session.Driver = batch.Driver
		}
	}
	for _, header := range onWall {
		if i, found := places[header.ID]; !found {
			places[header.ID] = len(traces)
			traces = append(traces, archive.Trace{Session: header})
		} else if !traces[i].Claimed {
			traces[i].Session = header
		}
	}
	return traces
}

func (p *erasurePlan) addSessions(traces []archive.Trace, keepForks bool) {
	theirs := map[string]bool{}
	for _, trace := range traces {
		theirs[trace.Session.ID] = p.history.Has(trace.Session.Driver)
	}
	for _, trace := range traces {
		id := trace.Session.ID
		holdsCopy := slices.ContainsFunc(trace.Origins, func(origin string) bool { return theirs[origin] })
		switch {
		case trace.HalfPurged:
			p.drives = append(p.drives, trace) // It may be theirs, and is to go whoever's it was.
		case theirs[id]:
			p.addSession(trace, p.whyTheirs(trace))
		case holdsCopy && !keepForks:
			p.addSession(trace, whyFork)
		case holdsCopy:
			p.stays("session", id, "It is somebody else's fork, and holds a copy of their samples, notes and metadata.")
			p.addOthersSession(trace)
		default:
			p.addOthersSession(trace)
		}
	}
	// A fork has more origins than the session that it continues, so it goes before that.
	slices.SortStableFunc(p.drives, func(a, b archive.Trace) int { return len(b.Origins) - len(a.Origins) })
}

func (p *erasurePlan) whyTheirs(trace archive.Trace) string {
	switch {
	case p.history.Tie(trace.Session.Driver) != roster.InUse:
		return whyEarlierSpelling
	case trace.SentAs != "" && !p.history.Has(trace.SentAs):
		return whyGiven
	}
	return whyTheirs
}

func (p *erasurePlan) addSession(trace archive.Trace, why string) {
	header := trace.Session
	p.drives = append(p.drives, trace)
	p.Sessions = append(p.Sessions, ErasedSession{
		ID: header.ID, Name: header.Name, Driver: header.Driver, StartedAt: header.StartedAt, Deleted: trace.Deleted, Why: why,
	})
}

// keepUndone moves what a later plan still has to disown or redact to what stays.
func (e *Erasure) keepUndone(later *erasurePlan) {
	undone := slices.Sorted(slices.Values(slices.Concat(later.Disowned, later.Redacted)))
	e.Disowned = slices.DeleteFunc(e.Disowned, func(id string) bool { return slices.Contains(later.Disowned, id) })
	e.Redacted = slices.DeleteFunc(e.Redacted, func(id string) bool { return slices.Contains(later.Redacted, id) })
	for _, id := range slices.Compact(undone) {
		reason := "It is somebody else's, and keeps their name because it could not be written again."
		e.Stays = append(e.Stays, Remnant{Kind: "session", ID: id, Reason: reason})
	}
}

// addOthersSession notes what a session that is not the person's says of them.
func (p *erasurePlan) addOthersSession(trace archive.Trace) {
	id := trace.Session.ID
	if trace.WasTheirs && !trace.Recording {
		p.Disowned = append(p.Disowned, id)
	}
	if trace.Redactable && !trace.Recording {
		p.Redacted = append(p.Redacted, id)
	}
	switch {
	case trace.Recording:
		p.stays("session", id, "It is somebody else's and has their name, but is still being recorded. Wait until it has ended.")
	case p.isLookalike(trace.Session.Driver):
		p.stays("session", id, lookalikeReason(trace.Session.Driver))
	case trace.Mention != "" && trace.Session.Driver == "":
		const reason = "It has no driver, and has the text %.200q. If it is theirs, first give it to them on its page."
		p.stays("session", id, fmt.Sprintf(reason, trace.Mention))
	case trace.Mention != "":
		const reason = "Its driver is %q, and it keeps the text %.200q. If that is about them and must go, purge the drive."
		p.stays("session", id, fmt.Sprintf(reason, trace.Session.Driver, trace.Mention))
	case trace.Unreadable != nil && trace.Session.Driver == "":
		p.stays("session", id, "It cannot be read, so it may be theirs: "+trace.Unreadable.Error())
	}
}

// isLookalike reports whether a driver is nobody's, and so near to the person's name that it may be theirs.
func (p *erasurePlan) isLookalike(driver string) bool {
	if _, isKnown := p.lookalikes[driver]; !isKnown {
		_, isTaken := p.people.Resolve(driver)
		_, isKept := p.people.ResolveRemoved(driver)
		p.lookalikes[driver] = !isTaken && !isKept && p.history.Resembles(driver, roster.MaxTypos)
	}
	return p.lookalikes[driver]
}

func lookalikeReason(driver string) string {
	return fmt.Sprintf("Its driver, %q, is nobody's and looks like their name. "+
		"If it is theirs, first merge that spelling into them, which makes it one of their aliases.", driver)
}

func (p *erasurePlan) addRefused(refused []archive.RefusedTrace, traces []archive.Trace) {
	goes := map[string]bool{}
	for _, session := range p.Sessions {
		goes[session.ID] = true
	}
	inUse := map[string]bool{}
	isSaved := map[string]bool{}
	for _, trace := range traces {
		inUse[trace.Session.ID] = true
		isSaved[trace.Session.ID] = trace.Saved
	}
	for _, batch := range refused {
		isTheirs := p.history.Has(batch.Driver) || (batch.Driver == "" && batch.Mentioned && !isSaved[batch.ID])
		switch {
		case isTheirs || goes[batch.ID]:
			p.RefusedBatches = append(p.RefusedBatches, batch.Name)
		case p.isLookalike(batch.Driver):
			p.stays("refused_batch", batch.Name, lookalikeReason(batch.Driver))
		case batch.Mentioned:
			p.stays("refused_batch", batch.Name, "It is another driver's, but has their name or email.")
		}
		// Only an id that is as plain as a token has notices, and it has no wildcard in it.
		if isTheirs && !inUse[batch.ID] && tacho.CheckDrive(batch.ID) == nil {
			p.refusedIDs = append(p.refusedIDs, batch.ID)
		}
	}
}

func (p *erasurePlan) addTokens(tokens []access.Token, caller access.Token) {
	for _, token := range tokens {
		isLimitedToThem := slices.Contains(p.history.IDs(), token.Scope.Person)
		switch {
		case !isLimitedToThem && !p.history.Mentions(token.Name):
		case token.ID() == "":
			p.stays("token", token.Name, "Its file cannot be read. Remove that from tokens/ by hand.")
		case token.SHA256 == caller.SHA256:
			p.stays("token", token.Name, "It is the token that you are using. Erase the person with another.")
		case isLimitedToThem, p.isNamedAfterThem(token):
			p.tokens = append(p.tokens, token)
			p.Tokens = append(p.Tokens, token.Name)
		default:
			p.stays("token", token.Name, "Its name has theirs in it, but somebody else or a rig may depend on it.")
		}
	}
}

// isNamedAfterThem spares a token that a rig sends with, and one that is for another person.
func (p *erasurePlan) isNamedAfterThem(token access.Token) bool {
	mayBeInOtherHands := !token.Revoked && (token.Role == access.Sampler || token.Scope.Person != "")
	return p.history.IsNamedBy(token.Name) && !mayBeInOtherHands
}

// addTombstones hides each id that may have the person's name, unless a rig is still sending under it.
// That rig needs a notice with the id, to let go of the drive.
func (p *erasurePlan) addTombstones(purged []string, inProgress []live.Drive) {
	ids := slices.Clone(purged)
	for _, drive := range p.drives {
		ids = append(ids, drive.Session.ID)
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		switch {
		case !p.history.MayBeInID(id):
		case slices.ContainsFunc(inProgress, func(drive live.Drive) bool { return drive.ID == id }):
			p.stays("tombstone", id, "This id may have their name, and a rig is still sending under it. Wait until the drive has ended.")
		default:
			p.hiddenIDs = append(p.hiddenIDs, id)
		}
	}
}

func (p *erasurePlan) addRoster() {
	for _, spelling := range p.history.Passed {
		p.stays("spelling", spelling, "It was theirs, and now stands for somebody else, who keeps it and its drives.")
	}
	for _, other := range slices.Concat(p.people.People(), p.people.Removed()) {
		switch {
		case other.ID == p.Person:
		case p.history.Resembles(other.Name, 0):
			p.stays("person", other.ID, "This record has nearly their name. If it is the same person, first merge it into them.")
		case slices.ContainsFunc(append(other.Spellings(), other.Email), p.history.Mentions):
			p.stays("person", other.ID, "This is somebody else, whose record has their name or email in it.")
		}
	}
	for _, class := range p.people.Classes() {
		if p.history.Mentions(class.ID) || p.history.Mentions(class.Name) {
			p.stays("class", class.ID, "Its name has theirs in it.")
		}
	}
	for _, course := range p.people.Courses() {
		if p.history.Mentions(course.ID) || p.history.Mentions(course.Name) {
			p.stays("course", course.ID, "Its name has theirs in it.")
		}
	}
}
