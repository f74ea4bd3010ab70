package logfile

// This file changes a profile by what a person says of a file's columns, so that
// nobody has to write YAML.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
)

// Corrections change the profile that a table is read by, whether that was given,
// recognised or guessed. What they leave alone is checked as it is without them.
type Corrections struct {
	// Columns apply in order.
	Columns []ColumnCorrection
	// Rate is in rows a second, for a file with no clock.
	Rate float64
	// Frame and SteeringLock are as in a Profile.
	Frame        string
	SteeringLock float64
}

func (c Corrections) isEmpty() bool {
	return len(c.Columns) == 0 && c.Rate == 0 && c.Frame == "" && c.SteeringLock == 0
}

// ColumnCorrection says how one column is read.
type ColumnCorrection struct {
	// Position counts from 1.
	Position int
	// ReadAs is a name as in a profile, ownName, or "" to leave the column out.
	ReadAs string
	// Unit is "" to leave it as it is.
	Unit string
	// Sign is 1 or -1, or 0 to leave it as it is.
	Sign float64
}

// ownName keeps a column as a channel or a state of the user's own, named after its title.
const ownName = "own"

var signs = map[string]float64{"": 0, "plain": 1, "reversed": -1}

// ParseColumnCorrection reads POSITION:NAME:UNIT:SIGN, of which the last two may be left off.
func ParseColumnCorrection(text string) (ColumnCorrection, error) {
	number, rest, hasName := strings.Cut(text, ":")
	name, rest, _ := strings.Cut(rest, ":")
	unit, signName, _ := strings.Cut(rest, ":")
	position, err := strconv.Atoi(number)
	sign, isSign := signs[signName]
	if err != nil || position < 1 || !hasName || !isSign {
		return ColumnCorrection{}, fmt.Errorf("%.80q is not such as 2:speed:km/h or 3:steering:rad:reversed", text)
	}
	return ColumnCorrection{Position: position, ReadAs: name, Unit: unit, Sign: sign}, nil
}

// CheckCorrected is Check with some corrections. The drive's Starter has them too.
func CheckCorrected(ctx context.Context, file *io.SectionReader, o Options, corrections Corrections) (*Drive, error) {
	if corrections.isEmpty() {
		return Check(ctx, file, o)
	}
	d, err := openToCorrect(ctx, file, o)
	if err != nil {
		return d, err
	}
	start := d.sample()
	if err := d.profile.correct(corrections, start); err != nil {
		d.Columns = reportColumns(start, d.columnRanges(), nil)
		return d, err
	}
	err = d.checkTable(ctx)
	if err != nil && ctx.Err() == nil {
		d.advise(ctx, err)
		err = d.withEncodingAdvice(err)
	}
	return d, err
}

// openToCorrect returns a drive with its own copy of the profile that Check would read it by.
func openToCorrect(ctx context.Context, file *io.SectionReader, o Options) (*Drive, error) {
	o.Zone = cmp.Or(o.Zone, time.Local)
	d := &Drive{text: text{ctx: ctx, file: file}, options: o, profile: o.Profile, guessed: o.Profile == nil}
	if d.guessed {
		d.profile = guessProfile(o.Tolerances)
	}
	encoding := cmp.Or(o.Encoding, d.profile.Encoding)
	var err error
	if d.text.encoding, err = encodingNamed(encoding); err != nil {
		return d, err
	}
	if d.guessed && isDriveLog(d.text) {
		return d, errors.New("a drive log says how it is read, and takes no corrections")
	}
	if d.guessed {
		d.recognise()
	}
	d.profile = d.profile.clone()
	d.profile.Encoding = encoding
	return d, nil
}

// correct changes a clone.
func (p *Profile) correct(corrections Corrections, start *sample) error {
	if len(start.header) == 0 {
		return nil // The file cannot be opened, and the reading says why.
	}
	for _, c := range corrections.Columns {
		if c.Position > len(start.header) {
			return fmt.Errorf("there is no column %d: the file has %d", c.Position, len(start.header))
		}
		p.correctColumn(c, start)
	}
	if corrections.Rate != 0 {
		p.Time = Column{Rate: corrections.Rate}
	}
	if len(p.Time.Names) == 0 && p.Time.Rate == 0 {
		return errors.New("no column is the time: choose one, or give the rate of the rows")
	}
	if start.hasNoHeader {
		p.Header = new(false)
	}
	p.Frame = cmp.Or(corrections.Frame, p.Frame)
	p.SteeringLock = cmp.Or(corrections.SteeringLock, p.SteeringLock)
	return p.validate()
}

func (p *Profile) correctColumn(correction ColumnCorrection, start *sample) {
	index := correction.Position - 1
	part, name := p.partNamed(correction.ReadAs)
	k := part.kindOf(name)

	// A column that keeps its meaning keeps the rest of what the profile says of it.
	c := part.column(k, name)
	if !slices.Contains(c.Names.indexesIn(start.header), index) {
		c = Column{Date: c.Date}
	}
	p.release(index, start.header)

	switch name {
	case "":
		return
	case dateName:
		p.Time.Date = namesOf(start.header, index)
		return
	case ownName:
		name = p.freeName(start.header[index], index)
		if _, isNumbers := start.numbers(index); !isNumbers {
			k = stateKind
		}
	}
	c.Names = namesOf(start.header, index)
	if name == timeName && slices.Contains(c.Date.indexesIn(start.header), index) {
		c.Date = nil
	}
	if correction.Unit != "" {
		c.stateUnit(correction.Unit)
	}
	if correction.Sign != 0 {
		c.Scale = new(math.Copysign(c.scale(), correction.Sign))
	}
	part.setColumn(k, name, c)
}

// partNamed splits a name such as lorry.speed into the road user's part of the profile,
// and the name in that. Any other name is the trainee's.
func (p *Profile) partNamed(fullName string) (part *Profile, name string) {
	owner, name, _ := strings.Cut(fullName, ".")
	if _, known := p.RoadUsers[owner]; !known || name == "" {
		return p, fullName
	}
	return p.partOf(owner), name
}

// stateUnit says that the numbers in the file are in a unit.
func (c *Column) stateUnit(unit string) {
	if c.Unit != "" && c.Unit != unit {
		// The offset and the size of the scale went with the other unit.
		c.Offset = 0
		if c.Scale != nil {
			c.Scale = new(math.Copysign(1, *c.Scale))
		}
	}
	c.Unit = unit
	c.Assumed = false
	c.isFixed = true
}

// release stops the profile from reading a column as anything.
func (p *Profile) release(index int, header []string) {
	for _, name := range []string{timeName, markName, skipName, roadUserName} {
		c := p.topColumn(name)
		if !c.withdraw(index, header) {
			*c = Column{Date: c.Date}
		}
	}
	if slices.Contains(p.Time.Date.indexesIn(header), index) {
		p.Time.Date = nil
	}
	if slices.Contains(p.Time.Start.indexesIn(header), index) {
		p.Time.Start = nil
	}
	sections := []map[string]Column{p.Channels, p.Inputs, p.States}
	for _, user := range p.RoadUsers {
		sections = append(sections, user.Channels, user.Inputs, user.States)
	}
	for _, columns := range sections {
		for name, c := range columns {
			if c.withdraw(index, header) {
				columns[name] = c
			} else {
				delete(columns, name)
			}
		}
	}
}

// withdraw takes a place in the header from those that the column may be at. It
// reports false if that was where it is read from.
func (c *Column) withdraw(index int, header []string) (remains bool) {
	places := c.Names.indexesIn(header)
	at := slices.Index(places, index)
	switch {
	case at < 0, c.First && at > 0:
		return true
	case len(places) == 1, c.First:
		return false
	case len(places) == 2:
		c.Names = namesOf(header, places[1-at])
	}
	return true // Several places are still in doubt, and the reading says so.
}

// kindOf returns the part of the profile that has a name, or in which it belongs.
func (p *Profile) kindOf(name string) kind {
	_, isChannel := p.Channels[name]
	_, isState := p.States[name]
	_, isInput := inputUnits[name]
	switch {
	case isChannel:
		return channelKind
	case isState, name == tacho.Gear, name == tacho.TurnSignal:
		return stateKind
	case isInput, name == northSouth, name == eastWest:
		return inputKind
	case name == timeName, name == markName, name == skipName, name == roadUserName:
		return topKind
	}
	return channelKind
}

// Scaling returns what a column's numbers are multiplied by, and what is then added,
// before their unit is converted.
func (d *Drive) Scaling(column ColumnReport) (scale, offset float64) {
	part, name := d.profile.partNamed(column.ReadAs)
	c := part.column(part.kindOf(name), name)
	if d.profile.builtIn && !c.isFixed && c.Unit != "" && canonicalUnit(c.Unit, "") != column.Unit {
		return math.Copysign(1, c.scale()), c.Offset // The file's own unit has won.
	}
	return c.scale(), c.Offset
}

// Quantity is something that a column can be read as.
type Quantity struct {
	Name string `json:"name"`
	// Units gives what a number in each unit is multiplied by to be in Tacho's. It is
	// 0 for a share of the steering lock.
	Units map[string]float64 `json:"units"`
}

// Quantities returns what a correction can name, but for the user's own channels and states.
func Quantities() []Quantity {
	all := []Quantity{{timeName, unitFactors["s"]}, {Name: dateName}}
	for _, channel := range tacho.StandardChannels() {
		units := maps.Clone(unitFactors[channel.Unit])
		delete(units, "normalized") // For a pedal, this is another name of 0..1.
		if channel.Name == tacho.Steering {
			units["normalized"] = 0
			units["%"] = 0
		}
		all = append(all, Quantity{channel.Name, units})
	}
	all = append(all, Quantity{Name: tacho.Gear}, Quantity{Name: tacho.TurnSignal}, Quantity{Name: markName})
	for _, name := range sortedKeys(inputUnits) {
		all = append(all, Quantity{name, unitFactors[inputUnits[name]]})
	}
	return all
}
