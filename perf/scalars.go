package perf

import (
	"reflect"
	"sync"
)

// Scalar is one of a report's single numbers.
type Scalar struct {
	// Name is the field's name in JSON, or its key in the report's Measures.
	Name string
	// Count is set where the value is always whole.
	Count bool
	// Value is nil where the measure is unavailable.
	Value *float64
	// Unit is empty for a count, and for any other number that has none.
	Unit string
	// Label names the measure for a reader.
	Label string
}

// Definition describes a measure that the rules define.
type Definition struct {
	Name  string `json:"name"`
	Unit  string `json:"unit"`
	Label string `json:"label"`
	// Count is set where the value is always whole.
	Count bool `json:"count,omitempty"`
}

func (d Definition) scalar(value *float64) Scalar {
	return Scalar{Name: d.Name, Count: d.Count, Value: value, Unit: d.Unit, Label: d.Label}
}

// Scalars returns every single number of the report. Those that every report has
// come first, always in one order, and then those that its rules define.
func (r *Report) Scalars() []Scalar {
	scalars := make([]Scalar, 0, len(builtInMeasures())+len(r.Defined))
	for _, measure := range builtInMeasures() {
		scalars = append(scalars, measure.scalar(measure.valueIn(r)))
	}
	for _, defined := range r.Defined {
		scalars = append(scalars, defined.scalar(r.Measures[defined.Name]))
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

	nameSpeedSD         = "speed_sd_mps"
	nameMeanLaneOffset  = "mean_lane_offset_m"
	nameMaxDeceleration = "max_deceleration_mps2"
	nameMaxAcceleration = "max_acceleration_mps2"
	nameBrakePresses    = "brake_presses"
	nameLaneDepartures  = "lane_departures"
	nameOutOfLane       = "out_of_lane_s"
	nameMinTLC          = "min_tlc_s"
	nameSteeringEntropy = "steering_entropy"
)

// builtInMeasure is a field of Report that is a measure. It is a *int if it is a
// count, and otherwise a *float64.
type builtInMeasure struct {
	Definition
	field int  // its index
	added bool // the first release lacked it
}

// builtInMeasures reads the declarations from the tags of Report.
var builtInMeasures = sync.OnceValue(func() []builtInMeasure {
	var measures []builtInMeasure
	for field := range reflect.TypeFor[Report]().Fields() {
		label := field.Tag.Get("label")
		if label == "" {
			continue
		}
		declared := Definition{
			Name:  field.Tag.Get("json"),
			Unit:  field.Tag.Get("unit"),
			Label: label,
			Count: field.Type == reflect.TypeFor[*int](),
		}
		added := field.Tag.Get("added") != ""
		measures = append(measures, builtInMeasure{Definition: declared, field: field.Index[0], added: added})
	}
	return measures
})

// builtInMeasureNamed returns the measure with a name, if there is one.
func builtInMeasureNamed(name string) (builtInMeasure, bool) {
	for _, measure := range builtInMeasures() {
		if measure.Name == name {
			return measure, true
		}
	}
	return builtInMeasure{}, false
}

func (m builtInMeasure) fieldOf(r *Report) reflect.Value {
	return reflect.ValueOf(r).Elem().Field(m.field)
}

func (m builtInMeasure) valueIn(r *Report) *float64 {
	field := m.fieldOf(r)
	if !m.Count {
		return field.Interface().(*float64)
	}
	if field.IsNil() {
		return nil
	}
	return new(float64(field.Elem().Int()))
}

// setIn is for a measure that is no count.
func (m builtInMeasure) setIn(r *Report, value *float64) { m.fieldOf(r).Set(reflect.ValueOf(value)) }
