package logfile

// This file reads the KEY=VALUE pairs that a file's sender gives.

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// ParseTolerances reads pairs such as speed=0.1.
func ParseTolerances(pairs []string) (map[string]float64, error) {
	tolerances := map[string]float64{}
	for _, pair := range pairs {
		channel, text, _ := strings.Cut(pair, "=")
		tolerance, err := strconv.ParseFloat(text, 64)
		if err != nil || tolerance < 0 || math.IsNaN(tolerance) || math.IsInf(tolerance, 0) {
			return nil, fmt.Errorf("%q is not a channel and a number, such as speed=0.1", pair)
		}
		tolerances[channel] = tolerance
	}
	return tolerances, nil
}

// ParseMetadata returns KEY=VALUE pairs as a JSON object, or nil if there are none.
func ParseMetadata(pairs []string) (json.RawMessage, error) {
	if len(pairs) == 0 {
		return nil, nil
	}
	metadata := map[string]any{}
	for _, pair := range pairs {
		key, text, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("%q is not KEY=VALUE", pair)
		}
		metadata[key] = metadataValue(text)
	}
	return json.Marshal(metadata)
}

// longNumber matches a serial number that would lose digits as a double.
var longNumber = regexp.MustCompile(`^-?[0-9]{16,}$`)

// metadataValue gives a text that is JSON its type, and leaves any other as text.
func metadataValue(text string) any {
	if longNumber.MatchString(text) {
		return text
	}
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return text
	}
	return value
}
