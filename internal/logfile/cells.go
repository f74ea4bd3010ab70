package logfile

// This file reads the cells that hold words: missing values, states and marks.

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// missingWords are what programs write for no value, in lower case.
var missingWords = []string{"", ".", "-", "na", "n/a", "#n/a", "nan", "-nan", "null", "none"}

// longestMissingWord spares a longer cell the search.
const longestMissingWord = 4

func isMissing(cell string) bool {
	return len(cell) <= longestMissingWord && slices.Contains(missingWords, strings.ToLower(cell))
}

// readState returns the value of the named state, or "" for a missing one.
func readState(name, cell string) (string, error) {
	switch name {
	case tacho.Gear:
		return readGear(cell)
	case tacho.TurnSignal:
		return readTurnSignal(cell)
	}
	if err := tacho.CheckText(cell); err != nil {
		return "", err
	}
	return cell, nil
}

const (
	reverseGear = -1
	highestGear = 99
)

var gearWords = map[string]string{
	"r": "-1", "rev": "-1", "reverse": "-1",
	"n": "0", "neutral": "0", "p": "0", "park": "0",
	"first": "1", "second": "2", "third": "3", "fourth": "4", "fifth": "5",
	"sixth": "6", "seventh": "7", "eighth": "8", "ninth": "9", "tenth": "10",
	"1st": "1", "2nd": "2", "3rd": "3", "4th": "4", "5th": "5", "6th": "6", "7th": "7", "8th": "8",
}

func readGear(cell string) (string, error) {
	if isMissing(cell) {
		return "", nil
	}
	if gear, ok := gearWords[strings.ToLower(cell)]; ok {
		return gear, nil
	}
	v, _, err := parseNumber(cell)
	if err != nil || v != math.Trunc(v) || v < reverseGear || v > highestGear {
		return "", fmt.Errorf("%.40q is not a gear: -1 or R, 0 or N, or 1 to 99", cell)
	}
	return strconv.Itoa(int(v)), nil
}

var signalWords = map[string]string{
	"off": tacho.SignalOff, "none": tacho.SignalOff, "0": tacho.SignalOff,
	"left": tacho.SignalLeft, "l": tacho.SignalLeft,
	"right": tacho.SignalRight, "r": tacho.SignalRight,
	"hazard": tacho.SignalHazard, "hazards": tacho.SignalHazard, "both": tacho.SignalHazard,
}

func readTurnSignal(cell string) (string, error) {
	// The words come first, because "none" here means off.
	if signal, ok := signalWords[strings.ToLower(cell)]; ok {
		return signal, nil
	}
	if isMissing(cell) {
		return "", nil
	}
	return "", fmt.Errorf("%.40q is not off, left, right or hazard", cell)
}

// markList matches the start of a list of marks. A lone mark may have brackets too.
var markList = regexp.MustCompile(`^\[\s*(["'{\[\]]|null)`)

// readMarks reads one mark, or a JSON list of them. A missing value is no mark.
func readMarks(cell string) ([]tacho.Mark, error) {
	if isMissing(cell) {
		return nil, nil
	}
	texts := []string{cell}
	if strings.HasPrefix(cell, "{") || markList.MatchString(cell) {
		texts = nil
		if err := json.Unmarshal([]byte(cell), &texts); err != nil {
			return nil, fmt.Errorf(`%.40q is not kind, kind:label, or a list such as ["collision:lorry", "off_road"]`, cell)
		}
	}
	var marks []tacho.Mark
	for _, text := range texts {
		if isMissing(text) {
			continue
		}
		mark, err := readMark(text)
		if err != nil {
			return nil, err
		}
		marks = append(marks, mark)
	}
	return marks, nil
}

// readMark reads kind or kind:label.
func readMark(cell string) (tacho.Mark, error) {
	kind, label, _ := strings.Cut(cell, ":")
	mark := tacho.Mark{Kind: strings.ToLower(strings.TrimSpace(kind)), Label: strings.TrimSpace(label)}
	if mark.Kind == "" {
		return tacho.Mark{}, errors.New("a mark needs a kind before its colon")
	}
	if mark.Kind == "lane_change" {
		mark.Label = strings.ToLower(mark.Label) // The label is a side, which the measures compare.
	}
	if err := mark.Validate(); err != nil {
		return tacho.Mark{}, err
	}
	return mark, nil
}
