package logfile

// This file finds a profile's columns among the titles of a header.

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// maxColumns bounds the columns of a table.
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
	// inBrackets matches any part of a title in brackets.
	inBrackets = regexp.MustCompile(`[(\[]([^()\[\]]*)[)\]]`)
	// sourceNote matches the source that a lap timer puts after a title, such as " *OBD".
	sourceNote = regexp.MustCompile(`\s\*\w+$`)
	// camelCaseBreak matches where a capital starts a new word.
	camelCaseBreak = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

// maxUnitWords is how many words a unit at the end of a title may have, as km_h does.
const maxUnitWords = 2

// splitUnit parts a title such as "Speed (MPH)", "speed_kmh" or "SpeedMS" into
// the key of its name, and its unit or "".
func splitUnit(title string) (key, unit string) {
	title = sourceNote.ReplaceAllString(width.Fold.String(title), "")
	for _, place := range slices.Backward(inBrackets.FindAllStringSubmatchIndex(title, -1)) {
		if unit := title[place[2]:place[3]]; isUnit(unit) {
			return titleKey(title[:place[0]] + title[place[1]:]), unit
		}
	}
	if match := endsInBrackets.FindStringSubmatch(title); match != nil {
		return titleKey(match[1]), match[2]
	}
	if name, ok := strings.CutSuffix(title, "%"); ok {
		return titleKey(name), "%"
	}
	snakeCase := camelCaseBreak.ReplaceAllString(title, "${1}_$2")
	words := strings.FieldsFunc(snakeCase, func(r rune) bool { return r == '_' || r == ' ' || r == '-' })
	for nameWords := max(len(words)-maxUnitWords, 1); nameWords < len(words); nameWords++ {
		ending := strings.Join(words[nameWords:], "_")
		key := titleKey(strings.Join(words[:nameWords], ""))
		// After any other word, min is more often a minimum.
		if isUnit(ending) || (strings.EqualFold(ending, "min") && strings.HasSuffix(key, timeName)) {
			return key, ending
		}
	}
	return titleKey(title), ""
}

// bareKey returns the key of a title's name, without its unit or anything else in brackets.
func bareKey(title string) string {
	key, _ := splitUnit(inBrackets.ReplaceAllString(width.Fold.String(title), ""))
	return key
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
// are none does it take those that are the name with a unit, and then those with a remark too.
func (n columnName) indexesIn(header []string) []int {
	if n.position >= 1 && n.position <= len(header) {
		return []int{n.position - 1}
	}
	want := titleKey(n.text)
	if want == "" {
		return nil
	}
	var exact, withUnit, withRemark []int
	for i, title := range header {
		key := titleKey(title)
		if key == want {
			exact = append(exact, i)
			continue
		}
		if !strings.HasPrefix(key, want) {
			continue
		}
		if name, unit := splitUnit(title); name == want {
			withUnit = append(withUnit, i)
		} else if isUnit(unit) && bareKey(title) == want {
			withRemark = append(withRemark, i)
		}
	}
	// Of "velocity" and "_velocity", the one that is spelled as the name wins.
	spelledAlike := slices.DeleteFunc(slices.Clone(exact), func(i int) bool { return !strings.EqualFold(header[i], n.text) })
	switch {
	case len(spelledAlike) > 0:
		return spelledAlike
	case len(exact) > 0:
		return exact
	case len(withUnit) > 0:
		return withUnit
	}
	return withRemark
}

func hasLetter(text string) bool { return strings.ContainsFunc(text, unicode.IsLetter) }
