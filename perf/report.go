// Package perf measures a drive from its samples: statistics, faults and a
// score. docs/measures.md defines each of them.
//
// Nothing is invented: a measure that the drive's channels or marks do not
// allow is nil, and the report says why.
package perf

import (
	"slices"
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
	Session tacho.Session
	// Interrupted says that the drive was cut off, so that it gets no score.
	Interrupted bool
	// InProgress says that an Interrupted drive may yet go on, so that it is too soon to fail it.
	InProgress bool
	// Lenient measures the drive as the first release did: with every sample, with no word
	// of a missing finish, and with no verdict of its own if it was interrupted.
	Lenient bool
	// Samples are the trainee's.
	Samples Samples
	// Events holds each state's first value and changes. Like Marks, it is in
	// order of time.
	Events []tacho.Event
	Marks  []tacho.Mark
	// SendsMarks says whether the simulator sent any mark of what the driver met. It
	// counts only if Session.Reports is nil. If it is nil too, Marks decides.
	SendsMarks *bool
	// Tags are the result tags that the simulator gave.
	Tags []string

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

// Ruling is an instructor's decision. With no Reason, it adds its Fault to the
// report. With one, it dismisses a fault that overlaps its Fault in time, and has
// the same Kind and Edit as its Fault.
type Ruling struct {
	Fault
	// Reason says why the fault is dismissed.
	Reason string
	// By is a time in seconds. Unless it is 0, only a fault that has ended by then
	// is dismissed.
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
	// Unfinished says that the drive has a start mark, and no finish mark after it.
	Unfinished bool `json:"unfinished,omitempty"`
	// DataLost says that more of the recording was lost than the rules allow.
	DataLost bool `json:"data_lost,omitempty"`
	// LeftOut has a sentence for each impossible value and each slow sensor that was kept
	// from the measures, and for each mark of a fault that does not count.
	LeftOut []string `json:"left_out,omitempty"`
	// AsDriven is the report without the instructors' corrections, if there are any.
	AsDriven *Report `json:"as_driven,omitempty"`
}

// Verdict returns Passed, Failed, or "" where there is neither.
func (r *Report) Verdict() string {
	switch {
	case slices.Contains(r.Tags, Failed):
		return Failed
	case slices.Contains(r.Tags, Passed):
		return Passed
	default:
		return ""
	}
}

// WhyNoScore returns the reason that there is no score, or "" if there is one.
func (r *Report) WhyNoScore() string { return r.Unavailable[nameScore] }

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
	var scalars []Scalar
	for _, field := range r.fields() {
		scalars = append(scalars, field.scalar())
	}
	return scalars
}

// These are the names of the measures in JSON, and their keys in Report.Unavailable.
const (
	nameScore          = "score"
	nameCompletionTime = "completion_time_s"
	nameStartCount     = "start_count"
	nameSteeringCount  = "steering_count"
	nameReactionTime   = "reaction_time_s"
	nameHazards        = "hazards"
	nameHazardsMissed  = "hazards_missed"
	nameGearChanges    = "gear_changes"
	nameSignalUses     = "signal_uses"
	nameDistance       = "distance_m"
	nameMeanSpeed      = "mean_speed_mps"
	nameMaxSpeed       = "max_speed_mps"
	nameLargeReversals = "large_reversals_per_min"
	nameSmallReversals = "small_reversals_per_min"
	nameSDLP           = "sdlp_m"
	nameSpeeding       = "speeding_s"
	nameMinHeadway     = "min_headway_s"
	nameMinTTC         = "min_ttc_s"
)

// reportField points to one measure of a Report. Either number or count is set.
type reportField struct {
	name   string
	number **float64
	count  **int
}

func (f reportField) scalar() Scalar {
	if f.number != nil {
		return Scalar{Name: f.name, Value: *f.number}
	}
	scalar := Scalar{Name: f.name, Count: true}
	if count := *f.count; count != nil {
		scalar.Value = new(float64(*count))
	}
	return scalar
}

// fields lists the report's measures. A measure that is listed here is rounded,
// and is one of the Scalars.
func (r *Report) fields() []reportField {
	return []reportField{
		{name: nameScore, number: &r.Score},
		{name: nameCompletionTime, number: &r.CompletionTime},
		{name: nameStartCount, count: &r.StartCount},
		{name: nameSteeringCount, count: &r.SteeringCount},
		{name: nameReactionTime, number: &r.ReactionTime},
		{name: nameHazards, count: &r.Hazards},
		{name: nameHazardsMissed, count: &r.HazardsMissed},
		{name: nameGearChanges, count: &r.GearChanges},
		{name: nameSignalUses, count: &r.SignalUses},
		{name: nameDistance, number: &r.Distance},
		{name: nameMeanSpeed, number: &r.MeanSpeed},
		{name: nameMaxSpeed, number: &r.MaxSpeed},
		{name: nameLargeReversals, number: &r.LargeReversals},
		{name: nameSmallReversals, number: &r.SmallReversals},
		{name: nameSDLP, number: &r.SDLP},
		{name: nameSpeeding, number: &r.Speeding},
		{name: nameMinHeadway, number: &r.MinHeadway},
		{name: nameMinTTC, number: &r.MinTTC},
	}
}
