package perf

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
)

// Rules holds the thresholds, severities and penalties that score a drive, and
// any channels, measures, faults and regions of a user's own, with overrides by
// scenario. As JSON it spells out every value, so that a
// stored copy keeps its meaning if a default changes.
type Rules struct{ book ruleBook }

// ruleBook is the content of Rules, as it is stored. The id is a hash of this JSON,
// so the names and the order of the fields below are part of every id.
type ruleBook struct {
	ID   string  `json:"id"`
	Base ruleSet `json:"base"`
	// Scenarios holds a whole rule set for each scenario that overrides anything.
	Scenarios map[string]ruleSet `json:"scenarios,omitempty"`
}

// severityOff is the severity that turns a check off.
const severityOff Severity = "off"

// ruleSet is the rules for one scenario.
type ruleSet struct {
	thresholds
	// Severity has each kind of fault that is found in the samples.
	Severity map[string]Severity `json:"severity"`
	// Marks has each kind of mark that is a fault.
	Marks map[string]Severity `json:"marks"`
	// Require lists the kinds of fault that must have been checked for a score, and
	// markFinish if the drive must have finished.
	Require []string `json:"require"`
	definitions
}

// thresholds are the rules that are a single value. docs/measures.md says what
// each means. A field's JSON name is also its key in the rules file, and ends in
// its unit. Its min and max tags bound what a file may give, which is otherwise
// from 0 to defaultMax. A field that the first release lacked has the tag added, and
// goes last.
type thresholds struct {
	PassMark       float64 `json:"pass_mark" max:"100"`
	MinorPoints    float64 `json:"minor_points" max:"100"`
	SeriousPoints  float64 `json:"serious_points" max:"100"`
	CriticalPoints float64 `json:"critical_points" max:"100"`
	MinDistance    float64 `json:"min_distance_m"`
	MergeWithin    float64 `json:"merge_within_s"`
	Teleport       float64 `json:"teleport_m" min:"0.1"`

	MovingSpeed    float64 `json:"moving_mps"`
	StoppedSpeed   float64 `json:"stopped_mps"`
	SteeringTurned float64 `json:"steering_turned_deg"`
	SteeringCentre float64 `json:"steering_centre_deg"`

	EarliestReaction float64 `json:"earliest_reaction_s"`
	LatestReaction   float64 `json:"latest_reaction_s"`
	SlowReaction     float64 `json:"slow_reaction_s"`
	BrakePressed     float64 `json:"brake_pressed" max:"1"`
	ThrottleReleased float64 `json:"throttle_released" max:"1"`
	ReactionSteering float64 `json:"reaction_steering_deg"`

	// The slowest resampling rate is 10 Hz, so a cutoff stays under 5.
	LargeReversalCutoff float64 `json:"large_reversal_cutoff_hz" min:"0.01" max:"4.9"`
	LargeReversalGap    float64 `json:"large_reversal_gap_deg"`
	SmallReversalCutoff float64 `json:"small_reversal_cutoff_hz" min:"0.01" max:"4.9"`
	SmallReversalGap    float64 `json:"small_reversal_gap_deg"`
	LaneChangeMargin    float64 `json:"lane_change_margin_s"`

	HarshBraking      float64 `json:"harsh_braking_mps2"`
	HarshAcceleration float64 `json:"harsh_acceleration_mps2"`
	HarshCornering    float64 `json:"harsh_cornering_mps2"`
	HazardGrace       float64 `json:"hazard_grace_s"`
	SpeedingMargin    float64 `json:"speeding_margin_percent"`
	SpeedingTime      float64 `json:"speeding_for_s"`

	TurnAngle          float64 `json:"turn_deg" min:"1"`
	TurnWithin         float64 `json:"turn_within_m"`
	TurnStart          float64 `json:"turn_start_deg"`
	JunctionWithin     float64 `json:"junction_within_m"`
	AllTurns           bool    `json:"all_turns"`
	SignalLeadTime     float64 `json:"signal_lead_s"`
	SignalLeadDistance float64 `json:"signal_lead_m"`
	SignalLeftOn       float64 `json:"signal_left_on_s" min:"0.1"`
	HeadCheckAngle     float64 `json:"head_check_deg" max:"180"`
	HeadCheckWithin    float64 `json:"head_check_within_s"`

	TailgatingHeadway float64 `json:"tailgating_headway_s"`
	TailgatingTime    float64 `json:"tailgating_for_s"`
	PathAhead         float64 `json:"path_ahead_m" min:"1" max:"1000"`
	VehicleWidth      float64 `json:"vehicle_width_m" min:"0.1" max:"100"`

	AllowedLosses float64 `json:"allowed_losses" added:"true"`
	LaneWidth     float64 `json:"lane_width_m" min:"0.1" max:"100" added:"true"`
}

func defaultThresholds() thresholds {
	return thresholds{
		PassMark:      80,
		MinorPoints:   3,
		SeriousPoints: 10,
		MinDistance:   50,
		MergeWithin:   3,
		Teleport:      10,

		MovingSpeed:    1,
		StoppedSpeed:   0.2,
		SteeringTurned: 15,
		SteeringCentre: 5,

		EarliestReaction: 0.15,
		LatestReaction:   4,
		SlowReaction:     1.5,
		BrakePressed:     0.05,
		ThrottleReleased: 0.02,
		ReactionSteering: 10,

		LargeReversalCutoff: 0.6,
		LargeReversalGap:    3,
		SmallReversalCutoff: 2,
		SmallReversalGap:    0.1,
		LaneChangeMargin:    3,

		HarshBraking:      4.4,
		HarshAcceleration: 4.4,
		HarshCornering:    5.5,
		HazardGrace:       4,
		SpeedingMargin:    5,
		SpeedingTime:      2,

		TurnAngle:          60,
		TurnWithin:         50,
		TurnStart:          5,
		JunctionWithin:     30,
		SignalLeadTime:     3,
		SignalLeadDistance: 30,
		SignalLeftOn:       20,
		HeadCheckAngle:     25,
		HeadCheckWithin:    5,

		TailgatingHeadway: 1,
		TailgatingTime:    3,
		PathAhead:         150,
		VehicleWidth:      1.8,

		LaneWidth: 3.6,
	}
}

func defaultRuleSet() ruleSet {
	return ruleSet{
		thresholds: defaultThresholds(),
		Severity: map[string]Severity{
			harshBraking:      Minor,
			harshAcceleration: Minor,
			harshCornering:    Minor,
			lateSignal:        Minor,
			signalLeftOn:      Minor,
			speeding:          Serious,
			noSignal:          Serious,
			noHeadCheck:       Serious,
			slowReaction:      Serious,
			tailgating:        Serious,
		},
		Marks: map[string]Severity{
			"collision": Critical,
			"red_light": Critical,
			"wrong_way": Critical,
			"stop_sign": Serious,
			"off_road":  Serious,
		},
	}
}

func (s *ruleSet) clone() ruleSet {
	return ruleSet{
		thresholds:  s.thresholds,
		Severity:    maps.Clone(s.Severity),
		Marks:       maps.Clone(s.Marks),
		Require:     slices.Clone(s.Require),
		definitions: s.definitions.clone(),
	}
}

// severityOf returns the severity of a kind of fault, or "" if there is no such kind.
func (s *ruleSet) severityOf(kind string) Severity { return cmp.Or(s.Severity[kind], s.Marks[kind]) }

// isFinish reports whether an entry of Require asks for a finish mark. It asks for a check
// instead in rules that make that mark a fault.
func (s *ruleSet) isFinish(kind string) bool { return kind == markFinish && s.severityOf(kind) == "" }

func (s *ruleSet) requiresFinish() bool { return slices.ContainsFunc(s.Require, s.isFinish) }

// points returns what a fault of that severity takes off the score.
func (s *ruleSet) points(severity Severity) float64 {
	switch severity {
	case Minor:
		return s.MinorPoints
	case Serious:
		return s.SeriousPoints
	case Critical:
		return s.CriticalPoints
	default:
		return 0
	}
}

// UnmarshalJSON reads a stored rule set over the defaults.
func (s *ruleSet) UnmarshalJSON(data []byte) error {
	type withoutMethods ruleSet // or Unmarshal would call this method again
	*s = defaultRuleSet()
	if err := json.Unmarshal(data, (*withoutMethods)(s)); err != nil {
		return err
	}
	// Rules may take a fault from marks because they were stored before it could be
	// found in the samples. It stays that way.
	for kind := range s.Marks {
		delete(s.Severity, kind)
	}
	return nil
}

// DefaultRules returns the rules that apply when there is no rules file.
func DefaultRules() *Rules { return newRules("default", ruleBook{Base: defaultRuleSet()}) }

// sharedDefaultRules spares Measure the hash. They are never handed out, so they never change.
var sharedDefaultRules = sync.OnceValue(DefaultRules)

// idHashBytes is how much of the rules' hash their id shows.
const idHashBytes = 4

// newRules gives a book its id.
func newRules(name string, book ruleBook) *Rules {
	content, _ := json.Marshal(book) // finite numbers and text cannot fail
	hash := sha256.Sum256(withoutAddedDefaults(content))
	book.ID = fmt.Sprintf("%s-%x", name, hash[:idHashBytes])
	return &Rules{book}
}

// withoutAddedDefaults takes out of a book's JSON each added threshold that has its
// default. So rules keep their id when a later release has more keys.
func withoutAddedDefaults(content []byte) []byte {
	for field, value := range reflect.ValueOf(defaultThresholds()).Fields() {
		if field.Tag.Get("added") == "" {
			continue
		}
		// Nothing else can match: a user's own keys have no number or boolean as their value,
		// and a quote within a text is escaped.
		encoded, _ := json.Marshal(value.Interface()) // finite numbers cannot fail
		member := fmt.Appendf(nil, `,"%s":%s,`, keyOfField(field), encoded)
		content = bytes.ReplaceAll(content, member, []byte(","))
	}
	return content
}

// ID returns the rules' name and a hash of their values. Nil rules are the default ones.
func (r *Rules) ID() string {
	if r == nil {
		r = sharedDefaultRules()
	}
	return r.book.ID
}

func (r *Rules) forScenario(name string) ruleSet {
	if set, ok := r.book.Scenarios[name]; ok {
		return set
	}
	return r.book.Base
}

// MarshalJSON implements json.Marshaler.
func (r *Rules) MarshalJSON() ([]byte, error) { return json.Marshal(r.book) }

// UnmarshalJSON reads what MarshalJSON wrote. A rule that did not exist then
// takes its default.
func (r *Rules) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &r.book) }
