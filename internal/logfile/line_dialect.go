package logfile

// This file gives the members of a drive log's line their meaning.

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tacho-telemetry/tacho"
)

// RPM is the one channel beside the standard ones that needs no declaration.
var RPM = tacho.Channel{Name: "rpm", Unit: "1/min", Tolerance: 25}

// Dialect is what a drive's header says of its lines: their frame, and the channels
// and states that they may have. The zero value has Tacho's frame and declares nothing.
type Dialect struct {
	frame    string
	channels map[string]tacho.Channel
	states   map[string]bool
}

// With returns the dialect after a line, which changes it only if it has the session's header.
func (d Dialect) With(line *Line) (Dialect, error) {
	if line.Session == nil {
		return d, nil
	}
	if line.frame != "" {
		if _, err := conversionsFor(line.frame); err != nil {
			return d, err
		}
		d.frame = line.frame
	}
	var err error
	if line.channels != nil {
		d.channels, err = declareChannels(line.channels)
		if err != nil {
			return d, fmt.Errorf("channels: %w", err)
		}
	}
	if line.states != nil {
		d.states, err = d.declareStates(line.states)
		if err != nil {
			return d, fmt.Errorf("states: %w", err)
		}
	}
	return d, nil
}

func declareChannels(list []byte) (map[string]tacho.Channel, error) {
	var declarations []json.RawMessage
	if err := decodeValue(list, &declarations, "a list"); err != nil {
		return nil, err
	}
	// One place is kept for RPM.
	if len(declarations) >= tacho.MaxChannels {
		return nil, fmt.Errorf("%d is over the limit of %d", len(declarations), tacho.MaxChannels-1)
	}
	channels := map[string]tacho.Channel{}
	for _, declaration := range declarations {
		channel, err := declareChannel(declaration)
		if err != nil {
			return nil, err
		}
		if _, twice := channels[channel.Name]; twice {
			return nil, fmt.Errorf("%s is declared twice", channel.Name)
		}
		channels[channel.Name] = channel
	}
	return channels, nil
}

// declareChannel gives what a declaration leaves out the channel's default.
func declareChannel(declaration []byte) (tacho.Channel, error) {
	const wanted = `a list of objects such as {"name": "clutch", "unit": "0..1", "tolerance": 0.02}`
	var named tacho.Channel
	if err := decodeValue(declaration, &named, wanted); err != nil {
		return tacho.Channel{}, err
	}
	channel := tacho.DefaultChannel(named.Name)
	if err := decodeValue(declaration, &channel, wanted); err != nil {
		return tacho.Channel{}, err
	}
	if err := channel.Validate(); err != nil {
		return tacho.Channel{}, fmt.Errorf("%.64s: %w", channel.Name, err)
	}
	if slices.Contains(lineMembers, channel.Name) {
		return tacho.Channel{}, fmt.Errorf("%q is reserved", channel.Name)
	}
	return channel, nil
}

// lineMembers are the valid names that a line has another use for.
var lineMembers = []string{"session", "frame", "tags", "n", "end", "interrupted", "channels", "states"}

func (d Dialect) declareStates(list []byte) (map[string]bool, error) {
	var names []string
	if err := decodeValue(list, &names, "a list of names"); err != nil {
		return nil, err
	}
	if len(names) > tacho.MaxChannels {
		return nil, fmt.Errorf("%d is over the limit of %d", len(names), tacho.MaxChannels)
	}
	states := map[string]bool{}
	for _, name := range names {
		if err := tacho.CheckName(name); err != nil {
			return nil, err
		}
		if slices.Contains(lineMembers, name) {
			return nil, fmt.Errorf("%q is reserved", name)
		}
		if _, declared := d.channels[name]; declared || tacho.IsStandard(name) {
			return nil, fmt.Errorf("%s is a channel", name)
		}
		states[name] = true
	}
	return states, nil
}

// Channels returns the declarations that a sampler needs, in order of name.
func (d Dialect) Channels() []tacho.Channel {
	var channels []tacho.Channel
	if _, declared := d.channels[RPM.Name]; !declared && !d.states[RPM.Name] {
		channels = append(channels, RPM)
	}
	for _, name := range slices.Sorted(maps.Keys(d.channels)) {
		channels = append(channels, d.channels[name])
	}
	return channels
}

// Convert fills in a line's values and states, in Tacho's units and frame, and
// lists the names that mean nothing. An error names the first member that is wrong, and
// the others are still converted.
func (d Dialect) Convert(line *Line) error {
	frame := line.frame
	if frame == "" {
		frame = d.frame
	}
	conversions, err := conversionsFor(frame)
	if err != nil {
		return err
	}
	line.Values = make([]Value, 0, len(line.cells))
	var firstErr error
	for _, c := range line.cells {
		if err := d.convertCell(line, c, conversions); err != nil && firstErr == nil {
			firstErr = fmt.Errorf("%s: %w", c.name, err)
		}
	}
	if line.Session == nil && line.channels != nil {
		line.Ignored = append(line.Ignored, "channels")
	}
	if line.Session == nil && line.states != nil {
		line.Ignored = append(line.Ignored, "states")
	}
	return firstErr
}

func (d Dialect) convertCell(line *Line, c cell, conversions map[string]conversion) error {
	if standard, ok := conversions[c.name]; ok {
		return standard.add(line, c.text)
	}
	if c.name == tacho.Gear || c.name == tacho.TurnSignal || d.states[c.name] {
		value, err := readState(c.name, c.text)
		if value != "" {
			line.States = append(line.States, State{Name: c.name, Value: value})
		}
		return err
	}

	own := conversion{channel: c.name, factor: 1}
	if _, declared := d.channels[c.name]; declared {
		return own.add(line, c.text)
	}
	if c.name == RPM.Name && own.add(line, c.text) == nil {
		return nil
	}
	if holdsUnreadMark(c) {
		return errors.New(`a fault must be given as "mark", such as "mark": "collision"`)
	}
	line.Ignored = append(line.Ignored, c.name)
	return nil
}

// holdsUnreadMark reports whether a member that means nothing was likely meant as a mark.
// To ignore it would pass a drive that its simulator failed.
func holdsUnreadMark(c cell) bool {
	name := strings.ToLower(c.name)
	saysNothing := slices.Contains([]string{"", "0", "0.0", "false", "none", "[]"}, strings.ToLower(c.text))
	return !saysNothing && (name == markName || name == "marks" || name == "collision")
}

// conversion turns a member's number into a channel's value.
type conversion struct {
	channel string
	factor  float64
	isPedal bool
}

// add adds a cell's value to a line, unless it is missing.
func (c conversion) add(line *Line, text string) error {
	if digits, ok := strings.CutSuffix(text, "%"); ok && c.isPedal {
		text = strings.TrimSpace(digits)
		c.factor = unitFactors[pedalUnit]["%"]
	}
	v, err := parseJSONNumber(text)
	if err != nil || math.IsNaN(v) {
		return err
	}
	line.Values = append(line.Values, Value{Channel: c.channel, V: withoutNegativeZero(v * c.factor)})
	return nil
}

// conversionsFor returns the conversion of each standard channel from a frame, by the member's name.
func conversionsFor(frame string) (map[string]conversion, error) {
	load, known := frameConversions[frame]
	if !known {
		return nil, fmt.Errorf("frame: %.40q is not tacho, unreal or unity", frame)
	}
	return load()
}

var frameConversions = map[string]func() (map[string]conversion, error){
	"":       conversionsOf(""),
	"tacho":  conversionsOf(""),
	"unreal": conversionsOf("unreal"),
	"unity":  conversionsOf("unity"),
}

// conversionsOf takes the conversions from a built-in profile, or with "" from the
// one for Tacho's own CSV. So a line cannot give other values than a file's row would.
func conversionsOf(profileName string) func() (map[string]conversion, error) {
	return sync.OnceValues(func() (map[string]conversion, error) {
		profile := guessProfile(nil)
		if profileName != "" {
			var err error
			if profile, err = LoadProfile(profileName); err != nil {
				return nil, err
			}
		}
		header := []string{timeName}
		for _, channel := range tacho.StandardChannels() {
			header = append(header, channel.Name)
		}
		l, err := newLayout(profile, header, nil, time.UTC)
		if err != nil {
			return nil, err
		}

		conversions := map[string]conversion{}
		for i, f := range l.channels {
			conversions[f.title] = conversion{
				channel: l.deriver.channels[i].Name,
				factor:  f.scaled(1) * f.factor * l.deriver.signs[i],
				isPedal: channelUnit(f.name) == pedalUnit,
			}
		}
		return conversions, nil
	})
}
