package logfile

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

func (p *Profile) validate() error {
	if err := p.validateClock(); err != nil {
		return atKey(err, timeName)
	}
	for _, check := range []func() error{p.validateFile, p.validateColumns, p.validateNames, p.validateRoadUsers} {
		if err := check(); err != nil {
			return err
		}
	}
	if _, err := compilePath(p.Path); err != nil {
		return atKey(fmt.Errorf("path: %w", err), "path")
	}
	_, err := p.frame()
	return err
}

// validateNames checks what the columns are read as.
func (p *Profile) validateNames() error {
	if p.SpeedFrom != "" && p.SpeedFrom != "position" {
		return atKey(errors.New("speed_from: can only be position; velocity goes under inputs"), "speed_from")
	}
	for _, name := range sortedKeys(p.Inputs) {
		if _, known := inputUnits[name]; !known && name != northSouth && name != eastWest {
			err := fmt.Errorf("inputs: there is no input %.40q%s", name, hint.Nearest(name, sortedKeys(inputUnits)))
			return atKey(err, "inputs", name)
		}
	}
	for _, name := range sortedKeys(p.Channels) {
		channel := tacho.Channel{Name: name, Unit: channelUnit(name)}
		if tolerance := p.Channels[name].Tolerance; tolerance != nil {
			channel.Tolerance = *tolerance
		}
		if err := channel.Validate(); err != nil {
			return atKey(fmt.Errorf("channels: %s: %w", name, err), "channels", name)
		}
	}
	for _, name := range sortedKeys(p.States) {
		_, isChannel := p.Channels[name]
		if isChannel || tacho.IsStandard(name) || tacho.CheckName(name) != nil {
			return atKey(fmt.Errorf("states: %.80q cannot name a state", name), "states", name)
		}
	}
	return nil
}

// The bounds of a rate, in rows a second, and of a shift, in seconds.
const (
	minRate  = 0.001
	maxRate  = 1e6
	maxShift = 10
)

func (p *Profile) validateClock() error {
	t := p.Time
	switch {
	case (len(t.Names) == 0) == (t.Rate == 0):
		return errors.New("time: needs either a column or a rate")
	case t.Rate != 0 && !isWithin(t.Rate, minRate, maxRate):
		return fmt.Errorf("time: the rate must be from %g to %g rows a second", minRate, maxRate)
	case t.Rate != 0 && len(t.Date) > 0:
		return errors.New("time: a date needs a column for the time of day")
	case t.Rate != 0 && len(t.Start) > 0:
		return errors.New("time: a start needs a column for the time since then")
	}
	if _, err := time.LoadLocation(t.Zone); err != nil {
		return fmt.Errorf("time: %w", err)
	}
	_, err := compileFormat(t.Format)
	return err
}

// isWithin is false for NaN.
func isWithin(v, low, high float64) bool { return v >= low && v <= high }

// validateFile checks what the profile says of the whole file.
func (p *Profile) validateFile() error {
	separator, size := utf8.DecodeRuneInString(p.Separator)
	isSign := size == len(p.Separator) && !unicode.IsLetter(separator) && !unicode.IsDigit(separator) &&
		!strings.ContainsRune("\"\r\n\x00\ufffd", separator)
	switch {
	case p.Separator != "" && !isSign:
		return atKey(errors.New(`separator: must be one sign, such as ":" or "\t"`), "separator")
	case p.Decimal != "" && p.Decimal != "," && p.Decimal != ".":
		return atKey(errors.New(`decimal: must be "," or "."`), "decimal")
	case p.Signals != nil && (len(p.Signals.Name) == 0 || len(p.Signals.Value) == 0):
		return atKey(errors.New("signals: needs a name and a value"), "signals")
	case !isWithin(p.MaxGap, 0, tacho.MaxDuration.Seconds()):
		return atKey(errors.New("max_gap_s: must be from 0 to 7 days"), "max_gap_s")
	case !isWithin(p.SteeringLock, 0, math.MaxFloat64):
		return atKey(errors.New("steering_lock_deg: must be above 0"), "steering_lock_deg")
	}
	if _, err := encodingNamed(p.Encoding); err != nil {
		return atKey(err, "encoding")
	}
	return nil
}

func (p *Profile) validateColumns() error {
	top := map[string]Column{timeName: p.Time, markName: p.Mark, skipName: p.Skip, roadUserName: p.RoadUser}
	for k, columns := range []map[string]Column{topKind: top, channelKind: p.Channels, inputKind: p.Inputs, stateKind: p.States} {
		for _, name := range sortedKeys(columns) {
			if err := columns[name].validate(kind(k), name); err != nil {
				return atKey(fmt.Errorf("%.64s: %w", name, err), kind(k).keysOf(name)...)
			}
		}
	}
	return nil
}

func (c Column) validate(k kind, name string) error {
	isTime := k == topKind && name == timeName
	switch {
	case c.Value != nil && len(c.Names) > 0:
		return errors.New("has both a column and a value")
	case c.Value != nil && (k == topKind || name == northSouth || name == eastWest):
		return errors.New("cannot be a constant")
	case !isTime && (c.Rate != 0 || c.Zone != "" || len(c.Date) > 0 || len(c.Start) > 0):
		return errors.New("only the time has a rate, a date, a start or a zone")
	case c.Part < 0, c.Part > 0 && (c.Value != nil || k == topKind || k == stateKind):
		return errors.New("only the column of a channel or an input has a part, which counts from 1")
	case c.Signed && name != tacho.Throttle:
		return errors.New("only the throttle can be signed")
	case c.Shift != 0 && (name != tacho.Gear || !isWithin(c.Shift, 0, maxShift)):
		return fmt.Errorf("only the gear has shift_s, from 0 to %d", maxShift)
	case !isWithin(math.Abs(c.scale())+math.Abs(c.Offset), 0, math.MaxFloat64):
		return errors.New("the scale and the offset must be finite")
	case c.Value != nil:
		return c.validateConstant(k, name)
	}
	return nil
}

// validateConstant finds a wrong value here, so that no line of the file is blamed for it.
func (c Column) validateConstant(k kind, name string) error {
	var err error
	if k == stateKind {
		f := newField(k, name, c)
		f.factor = 1
		_, err = (&layout{numbers: new(numberReader)}).readState(f, *c.Value, 0)
	} else {
		_, _, err = parseNumber(*c.Value)
	}
	if err != nil {
		return fmt.Errorf("value: %w", err)
	}
	return nil
}
