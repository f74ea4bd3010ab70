// Package hint words parts of messages: what a mistyped name was meant to be, and counts of things.
package hint

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	maxSuggestions = 3
	// maxCompared is how many bytes of a name are compared, which bounds the cost of a very long one.
	maxCompared = 100
)

// Nearest returns the end of an error message that offers up to three of the
// valid names, nearest first, or "" if there are none.
func Nearest(name string, valid []string) string {
	if len(valid) == 0 {
		return ""
	}
	name = strings.ToLower(name[:min(len(name), maxCompared)])
	distance := make(map[string]int, len(valid))
	for _, v := range valid {
		distance[v] = levenshtein.ComputeDistance(name, v)
	}
	ranked := slices.Clone(valid)
	slices.SortStableFunc(ranked, func(a, b string) int { return cmp.Compare(distance[a], distance[b]) })
	suggestions := ranked[:min(len(ranked), maxSuggestions)]
	return "; nearest: " + strings.Join(suggestions, ", ")
}

// Count returns a number with the right form of its noun, such as "1 gap" or "3 gaps".
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// LeadingCount returns the whole number that a text such as "3 datagrams" starts with.
// One of more than 31 bits is returned as the largest that has 31.
func LeadingCount(text string) (n int, ok bool) {
	word, _, _ := strings.Cut(strings.TrimSpace(text), " ")
	count, err := strconv.ParseUint(strings.ReplaceAll(word, ",", ""), 10, 31)
	return int(count), err == nil || errors.Is(err, strconv.ErrRange)
}

// Clock writes seconds as m:ss.t, to the nearest tenth.
func Clock(seconds float64) string {
	tenths := int(float64(seconds*10) + 0.5)
	whole := tenths / 10
	return fmt.Sprintf("%d:%02d.%d", whole/60, whole%60, tenths%10)
}
