package archive

import (
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// sameSamples compares what two batches recorded, however it was encoded. It
// ignores the header, the tags and the tolerances: in a repeat, the first ones stand.
func sameSamples(a, b *tacho.Batch) bool {
	if a.Last != b.Last || a.Interrupted != b.Interrupted {
		return false
	}
	return startsWith(a, b) && startsWith(b, a)
}

// startsWith reports whether whole starts with all that part recorded.
func startsWith(whole, part *tacho.Batch) bool {
	wholeTracks := map[string]tacho.Track{}
	for _, track := range whole.Tracks() {
		wholeTracks[track.ID] = track
	}
	for _, track := range part.Tracks() {
		if !trackStartsWith(wholeTracks[track.ID], track) {
			return false
		}
	}
	return true
}

func trackStartsWith(whole, part tacho.Track) bool {
	if !hasPrefix(whole.Times, part.Times) {
		return false
	}
	if !hasPrefix(whole.Events, part.Events) || !hasPrefix(whole.Marks, part.Marks) {
		return false
	}
	samples := len(part.Times)
	return hasColumnsOf(whole, part, samples) && hasColumnsOf(part, whole, samples)
}

func hasPrefix[T comparable](list, prefix []T) bool {
	return len(list) >= len(prefix) && slices.Equal(list[:len(prefix)], prefix)
}

// hasColumnsOf reports whether track has each column of other, with the same
// first n values. A column that has no value among those may be left out.
func hasColumnsOf(track, other tacho.Track, n int) bool {
	for _, wanted := range other.Columns {
		values := wanted.Values[:n]
		if !slices.ContainsFunc(values, isSampled) {
			continue
		}
		matches := func(column tacho.Column) bool {
			sameChannel := column.Name == wanted.Name && column.Unit == wanted.Unit
			return sameChannel && slices.EqualFunc(column.Values[:n], values, sameValue)
		}
		if !slices.ContainsFunc(track.Columns, matches) {
			return false
		}
	}
	return true
}

func isSampled(value float64) bool {
	return !math.IsNaN(value)
}

func sameValue(x, y float64) bool {
	return x == y || (math.IsNaN(x) && math.IsNaN(y))
}
