package logfile

// This file finds and reads the road users whose columns are in the trainee's rows.
// scene.go makes rows of their own of them.

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

const roadUsersKey = "road_users"

// RoadUserColumns is the part of a profile that reads one road user. The clock, the
// frame and the steering lock are the profile's.
type RoadUserColumns struct {
	Name string `yaml:"name"`
	// Parent is another of the profile's road users, as a lorry is to its trailer.
	Parent   string         `yaml:"parent"`
	Metadata map[string]any `yaml:"metadata"`

	Channels  map[string]Column `yaml:"channels"`
	Inputs    map[string]Column `yaml:"inputs"`
	States    map[string]Column `yaml:"states"`
	SpeedFrom string            `yaml:"speed_from"`
	// Skip names the rows in which the road user is not in the scene.
	Skip Column `yaml:"skip"`
	// Optional lets a file lack all of the road user's columns.
	Optional bool `yaml:"optional"`
}

// ofRoadUser returns a road user's part as a profile. The two share their maps of columns.
func (p *Profile) ofRoadUser(user RoadUserColumns) *Profile {
	return &Profile{
		Frame:        p.Frame,
		SteeringLock: p.SteeringLock,
		MaxGap:       p.MaxGap,
		Channels:     user.Channels,
		Inputs:       user.Inputs,
		States:       user.States,
		SpeedFrom:    user.SpeedFrom,
		Skip:         user.Skip,
		lines:        p.lines,
	}
}

// partOf returns the profile that has a road user's columns, or the trainee's for "".
func (p *Profile) partOf(owner string) *Profile {
	if owner == "" {
		return p
	}
	return p.ofRoadUser(p.RoadUsers[owner])
}

// lineage returns a road user, its parent, and so on. It is longer than tacho.MaxDepth
// only for a tree that is too deep or has a loop.
func (p *Profile) lineage(id string) []string {
	var ids []string
	for id != "" && len(ids) <= tacho.MaxDepth {
		ids = append(ids, id)
		id = p.RoadUsers[id].Parent
	}
	return ids
}

func (p *Profile) validateRoadUsers() error {
	if len(p.RoadUsers) > tacho.MaxRoadUsers {
		return atKey(fmt.Errorf("%s: there may be at most %d", roadUsersKey, tacho.MaxRoadUsers), roadUsersKey)
	}
	for _, id := range sortedKeys(p.RoadUsers) {
		if err := p.validateRoadUser(id); err != nil {
			return atKey(fmt.Errorf("%s: %.64s: %w", roadUsersKey, id, err), roadUsersKey, id)
		}
	}
	return nil
}

func (p *Profile) validateRoadUser(id string) error {
	user := p.RoadUsers[id]
	if err := tacho.CheckID(id); err != nil {
		return fmt.Errorf("the id %w; its name may be any text", err)
	}
	if _, known := p.RoadUsers[user.Parent]; user.Parent != "" && !known {
		nearest := hint.Nearest(user.Parent, sortedKeys(p.RoadUsers))
		return atKey(fmt.Errorf("parent: there is no road user %.64q%s", user.Parent, nearest), "parent")
	}
	if len(p.lineage(id)) > tacho.MaxDepth {
		return atKey(fmt.Errorf("parent: the parents form a loop, or are over %d deep", tacho.MaxDepth), "parent")
	}
	if _, err := user.declaration(id); err != nil {
		return err
	}
	if user.States[tacho.Gear].Shift != 0 {
		return atKey(errors.New("only the trainee's gear has shift_s"), "states", tacho.Gear)
	}
	if len(user.Channels)+len(user.Inputs)+len(user.States) == 0 {
		return errors.New("needs channels, inputs or states")
	}
	part := p.ofRoadUser(user)
	if err := part.validateColumns(); err != nil {
		return err
	}
	return part.validateNames()
}

// declaration returns what a session is told of the road user.
func (u RoadUserColumns) declaration(id string) (*tacho.RoadUser, error) {
	declared := &tacho.RoadUser{ID: id, Name: u.Name, Parent: u.Parent}
	if len(u.Metadata) > 0 {
		var err error
		if declared.Metadata, err = json.Marshal(u.Metadata); err != nil {
			return nil, atKey(fmt.Errorf("metadata: %w", err), "metadata")
		}
	}
	return declared, declared.Validate()
}

// findRoadUsers binds each road user's part of the profile to the header.
func (l *layout) findRoadUsers() error {
	p := l.profile
	if len(p.RoadUsers) > 0 && l.roadUser != nil {
		return fmt.Errorf("the column %q gives road users rows of their own, so the profile cannot also have %s",
			l.roadUser.title, roadUsersKey)
	}
	isAbsent := map[string]bool{}
	for id, user := range p.RoadUsers {
		isAbsent[id] = (user.Optional || p.Optional) && p.ofRoadUser(user).lacksEveryColumn(l.header)
	}
	for _, id := range sortedKeys(p.RoadUsers) {
		if slices.ContainsFunc(p.lineage(id), func(member string) bool { return isAbsent[member] }) {
			continue
		}
		user, err := l.newRoadUser(id)
		if err != nil {
			return err
		}
		l.roadUsers = append(l.roadUsers, user)
	}
	return nil
}

// lacksEveryColumn reports whether a profile names some columns, and a header has none of them.
func (p *Profile) lacksEveryColumn(header []string) bool {
	named := slices.DeleteFunc(p.wantedTitles(), func(names columnNames) bool { return len(names) == 0 })
	isThere := func(names columnNames) bool { return len(names.indexesIn(header)) > 0 }
	return len(named) > 0 && !slices.ContainsFunc(named, isThere)
}

func (l *layout) newRoadUser(id string) (*layout, error) {
	user := &layout{
		profile: l.profile.partOf(id),
		frame:   l.frame,
		header:  l.header,
		units:   l.units,
		time:    l.time,
		trip:    noColumn,
		numbers: l.numbers,
		clock:   l.clock,
		owner:   id,
		trainee: l,
	}
	var err error
	if user.skip, err = user.find(topKind, skipName, user.profile.Skip); err != nil {
		return nil, err
	}
	if err := user.findQuantities(); err != nil {
		return nil, err
	}
	if user.deriver, err = newDeriver(user); err != nil {
		return nil, err
	}
	return user, user.shareOrigin()
}

// shareOrigin puts a road user's satellite fixes on the same plane as the trainee's.
func (l *layout) shareOrigin() error {
	own, trainees := l.deriver, l.trainee.deriver
	bothHavePositions := own.outputs.has(tacho.PositionX) && trainees.outputs.has(tacho.PositionX)
	if bothHavePositions && l.isPlacedByFix() != l.trainee.isPlacedByFix() {
		return fmt.Errorf("only one of %s and the trainee is placed by latitude and longitude, so they have no common origin", l.owner)
	}
	own.origin = trainees.origin

	var err error
	if l.northSouth, err = l.findHemisphere(northSouth, l.trainee.northSouth); err != nil {
		return err
	}
	l.eastWest, err = l.findHemisphere(eastWest, l.trainee.eastWest)
	return err
}

func (l *layout) isPlacedByFix() bool {
	hasX := slices.ContainsFunc(l.channels, func(f *field) bool { return f.name == tacho.PositionX })
	return !hasX && l.deriver.inputs.has(latitude, longitude)
}

// findHemisphere returns a road user's own column of hemispheres, or else the trainee's.
func (l *layout) findHemisphere(name string, trainees *field) (*field, error) {
	if column, isOwn := l.profile.Inputs[name]; isOwn {
		return l.find(inputKind, name, column)
	}
	if !l.isPlacedByFix() || trainees == nil {
		return nil, nil
	}
	return l.find(inputKind, name, trainees.Column)
}

// traineesField returns the trainee's column for a road user's channel or input, or nil.
func (l *layout) traineesField(name string) *field {
	if l.trainee == nil {
		return nil
	}
	for _, f := range slices.Concat(l.trainee.channels, l.trainee.inputs) {
		if f.name == name && f.index != noColumn {
			return f
		}
	}
	return nil
}

// readRoadUser returns the road user's part of a record. Where the road user is not in the
// scene, the row has no value and no state, not even a constant. Its time is the trainee's, and is set later.
func (l *layout) readRoadUser(r record) (*Row, error) {
	if l.skips(r) || l.isBlankIn(r) {
		return &Row{
			RoadUser: l.owner,
			Values:   slices.Repeat([]float64{math.NaN()}, len(l.channels)+len(l.inputs)),
			States:   make([]string, len(l.states)),
		}, nil
	}
	row, err := l.readQuantities(r, 0)
	if err != nil {
		return nil, err
	}
	row.RoadUser = l.owner
	row.distance = math.NaN()
	return row, nil
}

// isBlankIn reports whether a road user has columns, and a record has nothing in any of them.
func (l *layout) isBlankIn(r record) bool {
	hasColumn := false
	for _, fields := range [][]*field{l.channels, l.inputs, l.states} {
		for _, f := range fields {
			if f.index == noColumn {
				continue
			}
			if !isMissing(r.cells[f.index]) {
				return false
			}
			hasColumn = true
		}
	}
	return hasColumn
}
