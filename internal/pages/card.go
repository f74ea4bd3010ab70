package pages

import (
	"math"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/live"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

const (
	// pausedAfter is how long a drive is silent before its card says so.
	pausedAfter = 3 * time.Second
	// lateAfter is how long an ended drive goes unsealed before its card says that it is late.
	lateAfter = 10 * time.Second
	// listedFaults is how many of its latest faults a card spells out.
	listedFaults = 3
	// sameEndSeconds is how near a session must end to a drive with no token, to be taken for its own.
	sameEndSeconds = 2
)

// These are the stages that a card shows.
const (
	stageDriving = "driving"
	stagePaused  = "paused"
	stageSaving  = "saving"  // The drive has ended, and is not sealed yet.
	stageLate    = "late"    // It has been so for a while.
	stageUnheard = "unheard" // The wall does not have the drive, so only its own page shows this.
	stageSealed  = "sealed"
	stageTaken   = "taken" // Another drive has its id, so it will be refused.
)

// A card's attention is the points that its drive has lost, and these.
const (
	attentionPaused   = 1e6
	attentionCritical = 2e6
)

// card is what the wall shows of a drive.
type card struct {
	ID       string             `json:"id"`
	Name     string             `json:"name"`
	Driver   string             `json:"driver"`
	Scenario string             `json:"scenario"`
	Rig      string             `json:"rig"`
	T        float64            `json:"t"`
	Values   map[string]float64 `json:"values"`
	States   map[string]string  `json:"states"`
	Stage    string             `json:"stage"`

	// Faults counts the faults, and Latest has the last few.
	Faults   int          `json:"faults"`
	Latest   []perf.Fault `json:"latest"`
	Critical bool         `json:"critical"`
	// JudgedTo is the time up to which faults have been looked for.
	JudgedTo float64 `json:"judged_to_s"`

	// These are set once the drive is sealed.
	Score      *float64 `json:"score"`
	Verdict    string   `json:"verdict"`
	WhyNoScore string   `json:"why_no_score"`

	attention float64
}

func newCard(drive live.Drive) card {
	return card{
		ID:       drive.ID,
		Name:     drive.Name,
		Driver:   drive.Driver,
		Scenario: drive.Scenario,
		Rig:      drive.Rig,
		T:        drive.T,
		Values:   drive.Values,
		States:   drive.States,
	}
}

func (c *card) setFaults(faults []perf.Fault) {
	c.Faults = len(faults)
	c.Latest = faults[max(0, len(faults)-listedFaults):]
	for _, fault := range faults {
		c.attention += fault.Points
		c.Critical = c.Critical || fault.Severity == perf.Critical
	}
	if c.Critical {
		c.attention += attentionCritical
	}
}

// stageOf returns the stage of a drive that is not sealed.
func stageOf(drive live.Drive) string {
	switch {
	case drive.Ended && drive.Age >= lateAfter:
		return stageLate
	case drive.Ended:
		return stageSaving
	case drive.Age >= pausedAfter:
		return stagePaused
	default:
		return stageDriving
	}
}

// cardInProgress returns the card of a drive that is not sealed. The view may be nil.
func cardInProgress(drive live.Drive, view *live.View) card {
	c := newCard(drive)
	c.Stage = stageOf(drive)
	if view != nil && !view.IsOf(drive) && view.IsStored() && !drive.Ended {
		c.Stage = stageTaken
	}
	if c.Stage == stagePaused || c.Stage == stageTaken {
		c.attention += attentionPaused
	}
	if view != nil && view.IsOf(drive) && !view.IsComplete() {
		c.setFaults(view.Faults)
		c.JudgedTo = view.JudgedTo
	}
	return c
}

// cardWithResult returns the card of a drive whose id is that of a sealed session.
func cardWithResult(drive live.Drive, sealed *session.Result) card {
	c := newCard(drive)
	info := sealed.Session
	isOwn := drive.Drive == info.Drive
	if drive.Drive == "" {
		hasStopped := drive.Ended || drive.Age >= pausedAfter
		endsAlike := info.DriveStatus() == tacho.Interrupted || math.Abs(info.Duration-drive.T) <= sameEndSeconds
		isOwn = hasStopped && endsAlike
	}
	if !isOwn {
		c.Stage = stageTaken
		c.attention = attentionPaused
		return c
	}
	report := sealed.Performance
	c.Stage = stageSealed
	c.Name = info.Name
	c.Driver = info.Driver
	c.setFaults(report.Faults)
	c.Score = report.Score
	c.Verdict = report.Verdict()
	c.WhyNoScore = report.WhyNoScore()
	return c
}
