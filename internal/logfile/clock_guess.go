package logfile

// This file finds a format to offer for times that cannot be read without one.

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// The parts of the formats that are tried on a time that cannot be read.
var (
	dateFormats = []string{
		"%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%Y", "%d.%m.%y", "%d-%b-%y",
		"%Y-%m-%d", "%Y/%m/%d", "%Y_%m_%d", "%Y%m%d", "%y%m%d", "%b %d %Y", "%b %d, %Y", "%a %b %d",
	}
	clockFormats = []string{
		"%H:%M:%S", "%I:%M:%S %p", "%H:%M:%S %z", "%H:%M:%S:%f", "%H.%M.%S", "%H-%M-%S", "%H_%M_%S", "%H%M%S",
		"%H:%M:%S %z %Y", "%H:%M", "%I:%M %p",
	}
)

// fixFormat gives the profile the first format that reads all of the first times.
func (c *clock) fixFormat(p *Profile, s *sample) {
	var cells []string
	for _, r := range s.records {
		cell := r.cells[c.textField().index]
		if c.date != nil {
			cell = withoutTime(r.cells[c.date.index]) + " " + cell
		}
		cells = append(cells, cell)
	}
	if format, found := guessFormat(cells); found {
		p.Time.Format = format
	}
}

// timeFormat is a profile's format, and its pattern.
type timeFormat struct {
	text    string
	pattern *regexp.Regexp
}

// likelyFormats returns the formats to try, best first.
var likelyFormats = sync.OnceValue(func() []timeFormat {
	texts := slices.Clone(clockFormats)
	for _, date := range dateFormats {
		for _, between := range []string{" ", ", ", "T", "-", "_"} {
			for _, clock := range clockFormats {
				texts = append(texts, date+between+clock)
			}
		}
	}
	formats := make([]timeFormat, len(texts))
	for i, text := range texts {
		pattern, _ := compileFormat(text) // Each of these parts is valid.
		formats[i] = timeFormat{text, pattern}
	}
	return formats
})

// guessFormat returns a format that reads every cell. Where the day and the month could
// change places, the day comes first, unless the times have AM or PM.
func guessFormat(cells []string) (format string, found bool) {
	if len(cells) == 0 {
		return "", false
	}
	isAmerican := strings.HasSuffix(strings.ToUpper(cells[0]), "M")
	for _, candidate := range likelyFormats() {
		if !readsAll(candidate.pattern, cells) {
			continue
		}
		if !isAmerican || !strings.HasPrefix(candidate.text, "%d/%m") {
			return candidate.text, true
		}
		format = cmp.Or(format, candidate.text)
	}
	return format, format != ""
}

func readsAll(pattern *regexp.Regexp, cells []string) bool {
	for _, cell := range cells {
		if _, ok := splitTime(pattern, cell); !ok {
			return false
		}
	}
	return true
}
