// Package hint suggests what a mistyped name was meant to be.
package hint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the end of an error message that offers up to three of the
// valid names, nearest first, or "" if there are none.
func Nearest(name string, valid []string) string {
	if len(valid) == 0 {
		return ""
	}
	name = strings.ToLower(name[:min(len(name), 100)])
	distance := make(map[string]int, len(valid))
	for _, v := range valid {
		distance[v] = levenshtein.ComputeDistance(name, v)
	}
	ranked := slices.SortedStableFunc(slices.Values(valid), func(a, b string) int { return cmp.Compare(distance[a], distance[b]) })
	return "; nearest: " + strings.Join(ranked[:min(len(ranked), 3)], ", ")
}

// Count returns a number with the right form of its noun, such as "1 gap" or "3 gaps".
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
