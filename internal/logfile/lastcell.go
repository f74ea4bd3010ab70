package logfile

// A file that has no last line end may have been cut off within its last cell, and
// 25.5 then reads as 2. This file tells such a cell from a whole one, where it can.

import (
	"math"
	"slices"
	"strings"
)

// cellHistory is what is known of the earlier cells of a column.
type cellHistory struct {
	last     string // the latest that was not missing
	decimals int    // how many digits each had after its decimal mark, or -1 if that varied
	count    int
}

func (h *cellHistory) add(cell string) {
	if isMissing(cell) {
		return
	}
	decimals := decimalsOf(cell)
	if h.count > 0 && decimals != h.decimals {
		decimals = -1
	}
	*h = cellHistory{last: cell, decimals: decimals, count: h.count + 1}
}

// endsInBracket is true of the cell of a whole vector.
func endsInBracket(cell string) bool {
	return strings.HasSuffix(cell, ")") || strings.HasSuffix(cell, "]")
}

func decimalsOf(cell string) int {
	if mark := strings.LastIndexAny(cell, ".,"); mark >= 0 {
		return len(cell) - mark - 1
	}
	return 0
}

// looksCut reports whether a cell looks like the start of one such as those before it.
func (h *cellHistory) looksCut(cell string) bool {
	v, mark, err := parseNumber(cell)
	previous, _, previousErr := parseNumber(h.last)
	if err != nil || previousErr != nil || math.IsNaN(v) || math.IsNaN(previous) {
		return false
	}
	// A program that always writes two decimals or more does not write fewer at the end.
	const leastCells, leastDecimals = 3, 2
	if h.count >= leastCells && h.decimals >= leastDecimals && decimalsOf(cell) < h.decimals {
		return true
	}
	if mark != noMark || v*previous <= 0 {
		return false
	}

	// With some more digits, it would be near the cell before.
	const near = 0.25
	size := math.Abs(previous)
	for scale := 10.0; math.Abs(v)*scale <= size*(1+near); scale *= 10 {
		if (math.Abs(v)+1)*scale >= size*(1-near) {
			return true
		}
	}
	return false
}

// faultKinds are the marks that the default rules take for faults.
var faultKinds = []string{"collision", "off_road", "red_light", "stop_sign", "wrong_way"}

// isStartOfFault reports whether a cell would be the mark of a fault, with some more letters.
func isStartOfFault(cell string) bool {
	cell = strings.ToLower(cell)
	return cell != "" && slices.ContainsFunc(faultKinds, func(kind string) bool {
		return kind != cell && strings.HasPrefix(kind, cell)
	})
}
