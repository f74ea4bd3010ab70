package logfile

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

func missing(cell string) bool {
	if len(cell) > 4 {
		return false
	}
	return slices.Contains([]string{"", ".", "-", "na", "n/a", "#n/a", "nan", "-nan", "null", "none"}, strings.ToLower(cell))
}

// numbers reads a file's numbers. A file has one decimal mark, which is what
// tells 1,234 with a decimal comma from 1,234 with a thousands separator.
type numbers struct {
	pointLine, commaLine int // the first line with each mark
	doubtLine            int // the first whose comma may part thousands
	doubt                string
	commaIsDecimal       bool
}

// grouped is a number whose thousands separators cannot be decimal marks.
var (
	grouped    = regexp.MustCompile(`^[-+]?\d{1,3}((,\d{3})+\.\d+|(\.\d{3})+,\d+|([ '\x{a0}\x{202f}]\d{3})+([.,]\d+)?)$`)
	blanks     = strings.NewReplacer(" ", "", "'", "", "\u00a0", "", "\u202f", "")
	groupMarks = strings.NewReplacer(",", "", ".", "", " ", "", "'", "", "\u00a0", "", "\u202f", "")
)

var thousands = regexp.MustCompile(`^[-+]?[1-9][0-9]{0,2},[0-9]{3}$`)

// read returns NaN for a missing value.
func (n *numbers) read(cell string, line int) (float64, error) {
	text := strings.Replace(cell, "−", "-", 1)
	if len(text) > 4 && strings.ContainsAny(text, ", '\u00a0\u202f") && grouped.MatchString(text) {
		whole := max(strings.LastIndexAny(text, ".,"), 0)
		text = groupMarks.Replace(text[:whole]) + blanks.Replace(text[whole:])
	}
	comma := strings.IndexByte(text, ',') >= 0
	if comma {
		text = strings.Replace(text, ",", ".", 1)
	}
	v, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil && missing(cell), math.IsNaN(v):
		return math.NaN(), nil
	case math.IsInf(v, 0):
		return 0, fmt.Errorf("%.40q is infinite", cell)
	case err != nil && strings.Count(text, ".")+strings.Count(text, ",") > 1:
		return 0, fmt.Errorf("%.40q is not a number: save the file with no thousands separators", cell)
	case err != nil, strings.ContainsAny(text, "_xX"):
		return 0, fmt.Errorf("%.40q is not a number", cell)
	case comma && n.commaLine == 0:
		n.commaLine = line
	case !comma && n.pointLine == 0 && strings.IndexByte(text, '.') >= 0:
		n.pointLine = line
	}
	if comma && !n.commaIsDecimal {
		if n.commaIsDecimal = !thousands.MatchString(cell); n.doubtLine == 0 {
			n.doubtLine, n.doubt = line, cell
		}
	}
	if n.pointLine > 0 && n.commaLine > 0 {
		return 0, fmt.Errorf("numbers have a point on line %d and a comma on line %d: save the file with one decimal mark and no thousands separators", n.pointLine, n.commaLine)
	}
	return v, nil
}

// finish reports commas that no cell showed to be decimal marks.
func (n *numbers) finish() error {
	if n.doubtLine == 0 || n.commaIsDecimal {
		return nil
	}
	return &lineError{line: n.doubtLine, err: fmt.Errorf("the comma in %q may be a decimal mark or part thousands: save the file with decimal points", n.doubt)}
}

var gearWords = map[string]string{
	"r": "-1", "rev": "-1", "reverse": "-1", "n": "0", "neutral": "0", "p": "0", "park": "0",
	"first": "1", "second": "2", "third": "3", "fourth": "4", "fifth": "5", "sixth": "6", "seventh": "7", "eighth": "8", "ninth": "9", "tenth": "10",
	"1st": "1", "2nd": "2", "3rd": "3", "4th": "4", "5th": "5", "6th": "6", "7th": "7", "8th": "8",
}

func readGear(cell string) (string, error) {
	if gear, ok := gearWords[strings.ToLower(cell)]; ok {
		return gear, nil
	}
	v, err := new(numbers).read(cell, 0)
	if err != nil || v != math.Trunc(v) || v < -1 || v > 99 {
		return "", fmt.Errorf("%.40q is not a gear: -1 or R, 0 or N, or 1 to 99", cell)
	}
	return strconv.Itoa(int(v)), nil
}

var signalWords = map[string]string{
	"off": tacho.SignalOff, "none": tacho.SignalOff, "0": tacho.SignalOff,
	"left": tacho.SignalLeft, "l": tacho.SignalLeft, "right": tacho.SignalRight, "r": tacho.SignalRight,
	"hazard": tacho.SignalHazard, "hazards": tacho.SignalHazard, "both": tacho.SignalHazard,
}

// readState returns "" for a missing value.
func readState(name, cell string) (string, error) {
	if signal, ok := signalWords[strings.ToLower(cell)]; ok && name == tacho.TurnSignal {
		return signal, nil
	}
	switch {
	case cell == "", missing(cell) && (name == tacho.Gear || name == tacho.TurnSignal):
		return "", nil
	case name == tacho.Gear:
		return readGear(cell)
	case name == tacho.TurnSignal:
		return "", fmt.Errorf("%.40q is not off, left, right or hazard", cell)
	}
	return cell, tacho.CheckText(cell)
}

// readMark reads kind or kind:label.
func readMark(cell string) (tacho.Mark, error) {
	if missing(cell) {
		return tacho.Mark{}, nil
	}
	kind, label, _ := strings.Cut(cell, ":")
	m := tacho.Mark{Kind: strings.ToLower(strings.TrimSpace(kind)), Label: strings.TrimSpace(label)}
	if m.Kind == "" {
		return m, errors.New("a mark needs a kind before its colon")
	}
	if side := strings.ToLower(m.Label); m.Kind == "lane_change" {
		m.Label = side
	}
	return m, m.Validate()
}
