package logfile

// This file finds a profile's columns among the titles of a header.

import (
	"regexp"
	"strings"
	"unicode"
)

// maxColumns bounds the titles that the time is looked for in, and the keys of JSON Lines.
const maxColumns = 4096

// titleKey returns a title as it is compared: its letters and digits in lower case.
func titleKey(title string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, title)
}

var (
	// endsInBrackets matches a title that ends in round or square brackets.
	endsInBrackets = regexp.MustCompile(`^(.*?)\s*[(\[]([^()\[\]]*)[)\]]$`)
	// camelCaseBreak matches where a capital starts a new word.
	camelCaseBreak = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

// maxUnitWords is how many words a unit at the end of a title may have, as km_h does.
const maxUnitWords = 2

// splitUnit parts a title such as "Speed (MPH)", "speed_kmh" or "SpeedMS" into
// the key of its name, and its unit or "".
func splitUnit(title string) (key, unit string) {
	if match := endsInBrackets.FindStringSubmatch(title); match != nil {
		return titleKey(match[1]), match[2]
	}
	if name, ok := strings.CutSuffix(title, "%"); ok {
		return titleKey(name), "%"
	}
	snakeCase := camelCaseBreak.ReplaceAllString(title, "${1}_$2")
	words := strings.FieldsFunc(snakeCase, func(r rune) bool { return r == '_' || r == ' ' })
	for nameWords := max(len(words)-maxUnitWords, 1); nameWords < len(words); nameWords++ {
		ending := strings.Join(words[nameWords:], "_")
		if isUnit(ending) {
			return titleKey(strings.Join(words[:nameWords], "")), ending
		}
	}
	return titleKey(title), ""
}

// indexesIn returns every place in a header that has the best of these names.
func (n columnNames) indexesIn(header []string) []int {
	for _, name := range n {
		if indexes := name.indexesIn(header); len(indexes) > 0 {
			return indexes
		}
	}
	return nil
}

// indexesIn returns the places of the titles that are this name. Only if there
// are none does it take those that are the name with a unit.
func (n columnName) indexesIn(header []string) []int {
	if n.position >= 1 && n.position <= len(header) {
		return []int{n.position - 1}
	}
	want := titleKey(n.text)
	if want == "" {
		return nil
	}
	var exact, withUnit []int
	for i, title := range header {
		key := titleKey(title)
		if key == want {
			exact = append(exact, i)
			continue
		}
		if !strings.HasPrefix(key, want) {
			continue
		}
		if name, _ := splitUnit(title); name == want {
			withUnit = append(withUnit, i)
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return withUnit
}

// headerScore returns how many of the profile's columns are among the cells of a
// line. It is 0 for a line that cannot be the header, because no cell names the time.
func (p *Profile) headerScore(cells []string) int {
	times := p.Time.Names.indexesIn(cells[:min(len(cells), maxColumns)])
	// A position finds a cell in any line, so that cell must look like a title.
	if len(times) == 0 || !strings.ContainsFunc(cells[times[0]], unicode.IsLetter) {
		return 0
	}
	score := 1
	for _, columns := range []map[string]Column{p.Channels, p.States, p.Inputs, {markName: p.Mark}} {
		for _, c := range columns {
			if len(c.Names.indexesIn(cells)) > 0 {
				score++
			}
		}
	}
	return score
}
