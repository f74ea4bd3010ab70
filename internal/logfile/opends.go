package logfile

// This file reads OpenDS's carData.txt: a few lines of "name: value", a line that
// lists the quantities, and rows with colons between their cells.

import (
	"fmt"
	"regexp"
	"strings"
)

const openDSHeader = "Used Format ="

var (
	openDSStart = regexp.MustCompile(`(?m)^\s*` + openDSHeader)
	// openDSVector matches a quantity that has a cell for each component, such as "Position (x,y,z)".
	openDSVector = regexp.MustCompile(`^(.*?)\s*\(([xyzw](?:,[xyzw])+)\)$`)
)

func isOpenDS(start []byte) bool { return openDSStart.Match(start) }

func openOpenDS(t text, _ *Profile) (*table, error) {
	lines := t.lines()
	title := titleBlock{}
	for {
		line, err := lines.next()
		if err != nil {
			return nil, err
		}
		quantities, isHeader := strings.CutPrefix(strings.TrimSpace(line), openDSHeader)
		if !isHeader {
			name, value, _ := strings.Cut(line, ":")
			title.add(strings.TrimSpace(name), strings.TrimSpace(value))
			continue
		}

		rows := &delimitedReader{lines: lines, dialect: newDialect(':')}
		rows.header, rows.hasLooseEnd = openDSTitles(quantities)
		if len(rows.header) > maxColumns {
			return nil, &lineError{line: lines.number, err: fmt.Errorf("has more than %d columns", maxColumns)}
		}
		return &table{header: rows.header, title: title.pairs, records: rows, profile: "opends"}, nil
	}
}

// openDSTitles returns a title for each cell. It reports whether rows end in free text, which may have colons.
func openDSTitles(quantities string) (titles []string, hasLooseEnd bool) {
	for quantity := range strings.SplitSeq(quantities, ":") {
		quantity = strings.TrimSpace(quantity)
		if quantity == "Reference Objects" {
			return titles, true
		}
		match := openDSVector.FindStringSubmatch(quantity)
		if match == nil {
			titles = append(titles, quantity)
			continue
		}
		for component := range strings.SplitSeq(match[2], ",") {
			titles = append(titles, match[1]+" "+component)
		}
	}
	return titles, false
}
