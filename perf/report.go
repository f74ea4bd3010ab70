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
	// Samples are the trainee's. For rules that name channels, start with NewSamples.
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

	// SteeringAlpha is for rules whose baseline of steering is in other drives. It is what
	// the function of that name gives for those, or nil if there are none.
	SteeringAlpha *float64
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
//
// A field with a label is a measure. Its tags are its one declaration, which Scalars
// hands on to every table and page.
type Report struct {
	Format    string    `json:"format"`
	SessionID string    `json:"session_id"`
	Driver    string    `json:"driver"`
	Scenario  string    `json:"scenario"`
	Date      time.Time `json:"date"`
	RulesID   string    `json:"rules_id"`
	Tags      []string  `json:"tags"`

	Score    *float64 `json:"score" label:"Score"`
	PassMark float64  `json:"pass_mark"`

	// MeasuredFrom is when the completion time begins. It is nil where that is.
	MeasuredFrom *float64 `json:"measured_from_s,omitempty"`

	CompletionTime *float64 `json:"completion_time_s" unit:"s" label:"Time"`
	StartCount     *int     `json:"start_count" label:"Starts"`
	SteeringCount  *int     `json:"steering_count" label:"Steering inputs"`
	ReactionTime   *float64 `json:"reaction_time_s" unit:"s" label:"Reaction time"`
	Hazards        *int     `json:"hazards" label:"Hazards"`
	HazardsMissed  *int     `json:"hazards_missed" label:"Hazards missed"`
	GearChanges    *int     `json:"gear_changes" label:"Gear changes"`
	SignalUses     *int     `json:"signal_uses" label:"Signals"`
	Distance       *float64 `json:"distance_m" unit:"m" label:"Distance"`
	MeanSpeed      *float64 `json:"mean_speed_mps" unit:"m/s" label:"Mean speed"`
	MaxSpeed       *float64 `json:"max_speed_mps" unit:"m/s" label:"Top speed"`
	LargeReversals *float64 `json:"large_reversals_per_min" unit:"1/min" label:"Steering reversals"`
	SmallReversals *float64 `json:"small_reversals_per_min" unit:"1/min" label:"Small steering reversals"`
	SDLP           *float64 `json:"sdlp_m" unit:"m" label:"Lane wander (SDLP)"`
	Speeding       *float64 `json:"speeding_s" unit:"s" label:"Over the limit"`

	MinHeadway   *float64   `json:"min_headway_s" unit:"s" label:"Least headway"`
	MinHeadwayAt *Encounter `json:"min_headway_at"`
	MinTTC       *float64   `json:"min_ttc_s" unit:"s" label:"Least time to collision"`
	MinTTCAt     *Encounter `json:"min_ttc_at"`

	// The first release lacked those with the tag added.
	SpeedSD         *float64 `json:"speed_sd_mps" unit:"m/s" label:"Speed variation" added:"true"`
	MeanLaneOffset  *float64 `json:"mean_lane_offset_m" unit:"m" label:"Mean lane offset" added:"true"`
	MaxDeceleration *float64 `json:"max_deceleration_mps2" unit:"m/s²" label:"Hardest braking" added:"true"`
	MaxAcceleration *float64 `json:"max_acceleration_mps2" unit:"m/s²" label:"Hardest acceleration" added:"true"`
	BrakePresses    *int     `json:"brake_presses" label:"Brake presses" added:"true"`
	LaneDepartures  *int     `json:"lane_departures" label:"Lane departures" added:"true"`
	OutOfLane       *float64 `json:"out_of_lane_s" unit:"s" label:"Out of lane" added:"true"`
	MinTLC          *float64 `json:"min_tlc_s" unit:"s" label:"Least time to line crossing" added:"true"`
	SteeringEntropy *float64 `json:"steering_entropy" label:"Steering entropy" added:"true"`

	// Measures has the measures that the rules define, by name. Defined describes
	// them, in the rules' order.
	Measures map[string]*float64 `json:"measures,omitempty"`
	Defined  []Definition        `json:"defined,omitempty"`
	// Partial has those of the rules' own measures and faults whose expression has a value for
	// under nine tenths of the recorded time, each with that share.
	Partial map[string]float64 `json:"partial,omitempty"`
	// Regions has each visit to a region that the rules define. The regions are in
	// the rules' order, and the visits to each in order of time.
	Regions []Visit `json:"regions,omitempty"`
	// UnavailableRegions gives the reason for each region whose visits cannot be found.
	UnavailableRegions map[string]string `json:"unavailable_regions,omitempty"`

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

// Visit is one unbroken stay in a region, measured as if the drive were cut to it.
type Visit struct {
	Region string `json:"region"`
	// Visit counts the visits to the region, from 1.
	Visit int     `json:"visit"`
	Start float64 `json:"start_s"`
	End   float64 `json:"end_s"`
	// Measures has a value for the name of each of the report's Scalars.
	Measures map[string]*float64 `json:"measures"`
	// Unavailable gives the reason for each that is nil.
	Unavailable map[string]string `json:"unavailable"`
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
