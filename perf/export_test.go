package perf

import "reflect"

// RangeOfRule returns the least and the most that a rules file may give for a key.
func RangeOfRule(key string) (least, most float64) {
	for field := range reflect.TypeFor[thresholds]().Fields() {
		if keyOfField(field) == key {
			return rangeOf(field)
		}
	}
	panic("there is no rule " + key)
}

// Pack packs the samples sooner than Add would.
func (s *Samples) Pack() { s.packPlain() }
