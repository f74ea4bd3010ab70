// Package perf measures a drive from its samples: statistics, faults and a
// score. docs/measures.md defines each of them.
//
// Nothing is invented: a measure that the drive's channels or marks do not
// allow is nil, and the report says why.
package perf

import (
	"time"

	"github.com/tacho-telemetry/tacho"
)

// Format names the version of a Report as JSON.
const Format = "tacho.performance/1"

// The verdicts, which are also result tags.
const (
	Passed = "passed"
	Failed = "failed"
)

// Drive is what Measure needs to know of a session.
type Drive struct {
	Session     tacho.Session
	Interrupted bool
	Samples     Samples
	// Events holds each state's first value and changes. Like Marks, it is in
	// order of time.
	Events []tacho.Event
	Marks  []tacho.Mark
	Tags   []string

	// RoadUsers are the others in the scene. Their metadata, like the session's,
	// may give "length_m" and "width_m".
	RoadUsers []tacho.RoadUser
	// Traffic calls visit with their tracks, batch by batch, and says whether a
	// batch is missing before each. A scene can be too large to hold in memory.
	Traffic func(visit func(tracks []tacho.Track, afterHole bool))

	// From and To trim the drive. A To of 0 is its end.
	From, To tacho.Micros
	// Rulings apply in order to the faults that are found.
	Rulings []Ruling
}

// Ruling is an instructor's decision. It adds its fault, unless it has a Reason.
// Then it dismisses the fault of that kind and Edit that it overlaps.
type Ruling struct {
	Fault
	Reason string
	// By, unless it is 0, keeps a dismissal to a fault that has ended by then.
	By float64
	// Edit is the ruling's own number.
	Edit int
}

// Report is the content of performance.json. Times are in seconds from the
// start of the session.
type Report struct {
	Format    string    `json:"format"`
	SessionID string    `json:"session_id"`
	Driver    string    `json:"driver"`
	Scenario  string    `json:"scenario"`
	Date      time.Time `json:"date"`
	RulesID   string    `json:"rules_id"`
	Tags      []string  `json:"tags"`

	Score    *float64 `json:"score"`
	PassMark float64  `json:"pass_mark"`

	CompletionTime *float64 `json:"completion_time_s"`
	StartCount     *int     `json:"start_count"`
	SteeringCount  *int     `json:"steering_count"`
	ReactionTime   *float64 `json:"reaction_time_s"`
	Hazards        *int     `json:"hazards"`
	HazardsMissed  *int     `json:"hazards_missed"`
	GearChanges    *int     `json:"gear_changes"`
	SignalUses     *int     `json:"signal_uses"`
	Distance       *float64 `json:"distance_m"`
	MeanSpeed      *float64 `json:"mean_speed_mps"`
	MaxSpeed       *float64 `json:"max_speed_mps"`
	LargeReversals *float64 `json:"large_reversals_per_min"`
	SmallReversals *float64 `json:"small_reversals_per_min"`
	SDLP           *float64 `json:"sdlp_m"`
	Speeding       *float64 `json:"speeding_s"`

	MinHeadway   *float64   `json:"min_headway_s"`
	MinHeadwayAt *Encounter `json:"min_headway_at"`
	MinTTC       *float64   `json:"min_ttc_s"`
	MinTTCAt     *Encounter `json:"min_ttc_at"`

	Reactions []Reaction `json:"reactions"`
	Faults    []Fault    `json:"faults"`
	// Dismissed are the faults that no longer count.
	Dismissed []Dismissal `json:"dismissed,omitempty"`
	// Checked lists the kinds of fault that the drive could be checked for.
	Checked []string `json:"checked"`
	// Unavailable gives the reason for each nil measure and unchecked fault.
	Unavailable map[string]string `json:"unavailable"`
	// AsDriven is the report without the instructors' corrections, if there are any.
	AsDriven *Report `json:"as_driven,omitempty"`
}

// Encounter is a moment with another road user.
type Encounter struct {
	RoadUser string  `json:"road_user"`
	T        float64 `json:"t"`
}

// Dismissal is a fault that an instructor ruled out.
type Dismissal struct {
	Fault
	Reason string `json:"reason"`
	// Edit is the number of the ruling.
	Edit int `json:"edit"`
}

// Reaction is the response to one hazard, in seconds after its mark.
type Reaction struct {
	T               float64  `json:"t"`
	Label           string   `json:"label"`
	Brake           *float64 `json:"brake_s"`
	ThrottleRelease *float64 `json:"throttle_release_s"`
	Steer           *float64 `json:"steer_s"`
	// Reaction is the earliest of the three.
	Reaction *float64 `json:"reaction_s"`
	Missed   bool     `json:"missed"`
	// NotJudged says why the hazard counts neither way, if it does not.
	NotJudged string `json:"not_judged,omitempty"`
}

// Severity says how much a fault matters.
type Severity string

// The severities. A critical fault fails the drive whatever its score.
const (
	Minor    Severity = "minor"
	Serious  Severity = "serious"
	Critical Severity = "critical"
)

// Fault is one thing that the driver did wrong.
type Fault struct {
	Kind     string   `json:"kind"`
	T        float64  `json:"t"`
	End      float64  `json:"end"`
	Severity Severity `json:"severity"`
	// Points is what the fault took off the score.
	Points float64 `json:"points"`
	// Detail is a sentence for the trainee.
	Detail string `json:"detail"`
	// Edit is the number of the ruling that added the fault, if one did.
	Edit int `json:"edit,omitempty"`
}

// Scalar is one of a report's single numbers.
type Scalar struct {
	// Name is the field's name in JSON.
	Name string
	// Count is set where the value is always whole.
	Count bool
	// Value is nil where the measure is unavailable.
	Value *float64
}

// Scalars returns every single number of the report, always in one order.
func (r *Report) Scalars() []Scalar {
	var out []Scalar
	for _, f := range r.fields() {
		s := Scalar{Name: f.name, Count: f.count != nil}
		if !s.Count {
			s.Value = *f.number
		} else if *f.count != nil {
			s.Value = new(float64(**f.count))
		}
		out = append(out, s)
	}
	return out
}

type field struct {
	name   string
	number **float64
	count  **int
}

func (r *Report) fields() []field {
	return []field{
		{name: "score", number: &r.Score},
		{name: "completion_time_s", number: &r.CompletionTime},
		{name: "start_count", count: &r.StartCount},
		{name: "steering_count", count: &r.SteeringCount},
		{name: "reaction_time_s", number: &r.ReactionTime},
		{name: "hazards", count: &r.Hazards},
		{name: "hazards_missed", count: &r.HazardsMissed},
		{name: "gear_changes", count: &r.GearChanges},
		{name: "signal_uses", count: &r.SignalUses},
		{name: "distance_m", number: &r.Distance},
		{name: "mean_speed_mps", number: &r.MeanSpeed},
		{name: "max_speed_mps", number: &r.MaxSpeed},
		{name: "large_reversals_per_min", number: &r.LargeReversals},
		{name: "small_reversals_per_min", number: &r.SmallReversals},
		{name: "sdlp_m", number: &r.SDLP},
		{name: "speeding_s", number: &r.Speeding},
		{name: "min_headway_s", number: &r.MinHeadway},
		{name: "min_ttc_s", number: &r.MinTTC},
	}
}
