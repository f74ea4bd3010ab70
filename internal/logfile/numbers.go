package logfile

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// numberReader reads the numbers of one file. A file has one decimal mark, which
// is what tells 1,234 with a decimal comma from 1,234 with a thousands separator.
// The first number that has a mark fixes it, and a number with the other is refused.
type numberReader struct {
	firstPoint     int    // the first line with a decimal point, or 0
	firstComma     int    // the first line with a comma, or 0
	firstCommaCell string // the cell that had that comma
	commaIsDecimal bool   // some cell had a comma that cannot separate thousands
}

// blankSeparators can only separate thousands: a space, an apostrophe, and the
// two no-break spaces.
const blankSeparators = " '\u00a0\u202f"

var (
	// grouped matches a number whose thousands separators cannot be decimal marks.
	grouped = regexp.MustCompile(`^[-+]?\d{1,3}(` +
		`(,\d{3})+\.\d+|` + // 1,234.5
		`(\.\d{3})+,\d+|` + // 1.234,5
		`([` + blankSeparators + `]\d{3})+([.,]\d+)?` + // 1 234 and 1'234,5
		`)$`)
	// ambiguousComma matches a number such as 1,234, whose comma could be either.
	ambiguousComma = regexp.MustCompile(`^[-+]?[1-9][0-9]{0,2},[0-9]{3}$`)
)

// read returns the number in a cell on some line, or NaN for a missing value.
func (n *numberReader) read(cell string, line int) (float64, error) {
	v, mark, err := parseNumber(cell)
	if err != nil {
		return 0, err
	}
	switch mark {
	case '.':
		if n.firstPoint == 0 {
			n.firstPoint = line
		}
	case ',':
		if n.firstComma == 0 {
			n.firstComma = line
			n.firstCommaCell = cell
		}
		if !n.commaIsDecimal {
			n.commaIsDecimal = !ambiguousComma.MatchString(cell)
		}
	}
	if n.firstPoint > 0 && n.firstComma > 0 {
		return 0, fmt.Errorf("numbers have a point on line %d and a comma on line %d: "+
			"save the file with one decimal mark and no thousands separators", n.firstPoint, n.firstComma)
	}
	return v, nil
}

// finish refuses a file whose commas no cell has shown to be decimal marks.
func (n *numberReader) finish() error {
	if n.firstComma == 0 || n.commaIsDecimal {
		return nil
	}
	err := fmt.Errorf("the comma in %q may be a decimal mark or part thousands: save the file with decimal points",
		n.firstCommaCell)
	return withFix(&lineError{line: n.firstComma, err: err}, func(p *Profile, _ *sample) { p.Decimal = "," })
}

// noMark is the decimal mark of a whole number, or of a missing one.
const noMark = 0

// parseNumber returns a cell's number, or NaN for a missing value, and the decimal
// mark that it has: a point, a comma or noMark.
func parseNumber(cell string) (v float64, mark byte, err error) {
	text := strings.Replace(cell, "−", "-", 1) // This is the minus sign of typography.
	text = withoutThousandsSeparators(text)
	switch {
	case strings.Contains(text, ","):
		mark = ','
		text = strings.Replace(text, ",", ".", 1)
	case strings.Contains(text, "."):
		mark = '.'
	}

	v, err = strconv.ParseFloat(text, 64)
	switch {
	case math.IsNaN(v), err != nil && isMissing(cell):
		return math.NaN(), noMark, nil
	case math.IsInf(v, 0):
		return 0, noMark, fmt.Errorf("%.40q is infinite", cell)
	case err != nil && strings.Count(text, ".")+strings.Count(text, ",") > 1:
		return 0, noMark, fmt.Errorf("%.40q is not a number: save the file with no thousands separators", cell)
	case err != nil, strings.ContainsAny(text, "_xX"): // ParseFloat also takes Go's hexadecimal forms.
		return 0, noMark, fmt.Errorf("%.40q is not a number", cell)
	}
	return v, mark, nil
}

// withoutThousandsSeparators removes them where they cannot be decimal marks.
func withoutThousandsSeparators(text string) string {
	// The first two tests spare most cells the pattern.
	if len(text) < len("1 000") || !strings.ContainsAny(text, ","+blankSeparators) || !grouped.MatchString(text) {
		return text
	}
	decimalMark := strings.LastIndexAny(text, ".,")
	var out strings.Builder
	for i, r := range text {
		if i == decimalMark || !strings.ContainsRune(".,"+blankSeparators, r) {
			out.WriteRune(r)
		}
	}
	return out.String()
}
