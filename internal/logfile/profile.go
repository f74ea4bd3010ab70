package logfile

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/frame"
)

// Profile says how a source's columns become Tacho's channels.
type Profile struct {
	Time Column `yaml:"time"`
	// Frame names the convention of the positions and directions. See frame.ByName.
	Frame string `yaml:"frame"`
	// SteeringLock is the steering wheel's angle at full lock, in degrees.
	SteeringLock float64           `yaml:"steering_lock_deg"`
	Channels     map[string]Column `yaml:"channels"`
	States       map[string]Column `yaml:"states"`
	Mark         Column            `yaml:"mark"`
	// RoadUser says whose row each is. An empty cell, or one of its Values, is the trainee.
	// Any file may have it, under the title road_user.
	RoadUser Column `yaml:"road_user"`
	// RoadUsers are those whose columns are in the trainee's rows, by id.
	RoadUsers map[string]RoadUserColumns `yaml:"road_users"`
	// Path is a pattern for the end of a file's path, which gives fields of the header. See pathPattern.
	Path string `yaml:"path"`
	// Inputs are not stored, but channels are worked out from them.
	Inputs map[string]Column `yaml:"inputs"`
	// SpeedFrom is "position" to work out the speed from the positions.
	SpeedFrom string `yaml:"speed_from"`
	// Skip leaves out the rows whose cell in that column is one of its Values.
	Skip Column `yaml:"skip"`
	// Optional lets a file lack any column but the time.
	Optional bool `yaml:"optional"`
	// MaxGap is the longest time between two samples that is no gap, in seconds, or 0 for the default.
	MaxGap float64 `yaml:"max_gap_s"`

	// Header is false for a file whose first line is a row. Where it is nil, the file shows it.
	Header *bool `yaml:"header"`
	// Separator is the sign between cells. Where it is empty, the usual ones are tried.
	Separator string `yaml:"separator"`
	// Decimal is "," if a number such as 1,234 has a decimal comma.
	Decimal string `yaml:"decimal"`
	// Encoding names that of the file, such as shift_jis.
	Encoding string `yaml:"encoding"`
	// Signals is set for a file that has one signal in each row. The columns then name signals.
	Signals *Signals `yaml:"signals"`

	// builtIn says that the profile knows the program, and not the file, whose own units win.
	builtIn bool
	// lines says where the profile's text has each key. It is nil for a profile that was guessed.
	lines keyLines
}

// The keys of a profile's columns that are no channel, state or input.
const (
	timeName = "time"
	markName = "mark"
	skipName = "skip"

	roadUserName = "road_user"
)

// Column says where one quantity is, and how to read it.
type Column struct {
	Names columnNames `yaml:"column"`
	// Unit wins over one that the file states.
	Unit string `yaml:"unit"`
	// Assumed says that the unit or the rate is only a guess, to be checked and warned of.
	Assumed bool `yaml:"assumed"`
	// First takes the first of several columns that have the title.
	First bool `yaml:"first"`
	// Part counts from 1, and picks one number of a cell such as (1.5, 0.0, 20.3), as Unity writes a vector.
	Part int `yaml:"part"`
	// Value is a constant, in place of a column.
	Value *string `yaml:"value"`
	// Scale and then Offset are applied before the unit is converted.
	Scale     *float64 `yaml:"scale"`
	Offset    float64  `yaml:"offset"`
	Tolerance *float64 `yaml:"tolerance"`
	// Map gives the final value of the cells that it lists.
	Map map[string]string `yaml:"map"`
	// Values is for Profile.Skip and Profile.RoadUser.
	Values []string `yaml:"values"`

	// These are for the time. Format is its pattern in text, after any Date and a space.
	// Zone is for a date that has none. Rate counts rows a second, in place of a column.
	// Start is the column that has the moment from which the time counts. The format,
	// the date and the zone are then for that.
	Start  columnNames `yaml:"start"`
	Format string      `yaml:"format"`
	Date   columnNames `yaml:"date"`
	Zone   string      `yaml:"zone"`
	Rate   float64     `yaml:"rate"`

	// Signed is for a throttle that brakes when it is below 0, and drives the car in reverse gear.
	Signed bool `yaml:"signed"`
	// Shift is for the gear. A neutral between two gears that lasts no longer, in seconds, is left out.
	Shift float64 `yaml:"shift_s"`

	// isFixed says that a fix gave the unit, so it is no longer a built-in profile's.
	isFixed bool
}

// columnNames are what a column may be called, best first.
type columnNames []columnName

// columnName is a column's title, or its position.
type columnName struct {
	text     string
	position int // counts from 1, and is 0 if the name is no number
}

// maxPosition is beyond any header, and keeps a position within an int.
const maxPosition = 1 << 20

// UnmarshalYAML takes one name or a list.
func (n *columnNames) UnmarshalYAML(decode func(any) error) error {
	var value any
	if err := decode(&value); err != nil {
		return err
	}
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	for _, item := range list {
		name := columnName{text: fmt.Sprint(item)}
		if number, ok := item.(uint64); ok {
			name.position = int(min(number, maxPosition))
			name.text = strconv.Itoa(name.position)
		}
		*n = append(*n, name)
	}
	return nil
}

//go:embed profiles
var builtIn embed.FS

// LoadProfile returns a built-in profile by its name, or else reads a file.
func LoadProfile(name string) (*Profile, error) {
	if p, found := BuiltInProfile(name); found {
		return p, nil
	}
	content, err := readProfileFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%.80q is neither a file nor one of the profiles %s", name, strings.Join(BuiltInNames(), ", "))
	}
	if err != nil {
		return nil, err
	}
	p, err := ParseProfile(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return p, nil
}

// MaxProfileSize is the most bytes that a profile may have.
const MaxProfileSize = 256 << 10

func readProfileFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxProfileSize+1))
}

// BuiltInProfile returns the built-in profile that has a name. It reads no file.
func BuiltInProfile(name string) (p *Profile, found bool) {
	content, err := builtIn.ReadFile("profiles/" + name + ".yaml")
	if err != nil {
		return nil, false
	}
	p, err = ParseProfile(content)
	if err != nil {
		panic(err) // A test reads every built-in profile.
	}
	p.builtIn = true
	return p, true
}

// BuiltInNames returns the names of the built-in profiles, in order.
func BuiltInNames() []string {
	entries, _ := builtIn.ReadDir("profiles") // The folder is embedded.
	var names []string
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".yaml"))
	}
	return names
}

// ParseProfile reads a profile from YAML. It refuses keys that it does not know.
func ParseProfile(content []byte) (*Profile, error) {
	if len(content) > MaxProfileSize {
		return nil, errors.New("a profile is limited to 256 KiB")
	}
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, fmt.Errorf("decode the text: %w", err)
	}
	p := new(Profile)
	if err := yaml.UnmarshalWithOptions(content, p, yaml.Strict()); err != nil {
		return nil, findKeys(content).explainDecoding(err)
	}
	p.lines = findKeys(content)
	if err := p.validate(); err != nil {
		return nil, p.lines.explain(err)
	}
	return p, nil
}

// clone returns a copy whose columns can be changed.
func (p *Profile) clone() *Profile {
	clone := *p
	for _, section := range []*map[string]Column{&clone.Channels, &clone.Inputs, &clone.States} {
		columns := map[string]Column{}
		for name, c := range *section {
			c.Map = maps.Clone(c.Map)
			columns[name] = c
		}
		*section = columns
	}
	clone.RoadUsers = map[string]RoadUserColumns{}
	for id, user := range p.RoadUsers {
		own := p.ofRoadUser(user).clone()
		user.Channels, user.Inputs, user.States = own.Channels, own.Inputs, own.States
		clone.RoadUsers[id] = user
	}
	return &clone
}

// section returns the columns of a kind other than topKind.
func (p *Profile) section(k kind) map[string]Column {
	switch k {
	case channelKind:
		return p.Channels
	case inputKind:
		return p.Inputs
	}
	return p.States
}

// topColumn returns a column of the topKind.
func (p *Profile) topColumn(name string) *Column {
	switch name {
	case timeName:
		return &p.Time
	case markName:
		return &p.Mark
	case skipName:
		return &p.Skip
	}
	return &p.RoadUser
}

func (p *Profile) column(k kind, name string) Column {
	if k == topKind {
		return *p.topColumn(name)
	}
	return p.section(k)[name]
}

// setColumn changes a clone.
func (p *Profile) setColumn(k kind, name string, c Column) {
	if k == topKind {
		*p.topColumn(name) = c
		return
	}
	p.section(k)[name] = c
}

func (p *Profile) maxGap() tacho.Micros {
	if p.MaxGap == 0 {
		return tacho.DefaultMaxGap
	}
	return tacho.FromSeconds(p.MaxGap)
}

func (p *Profile) frame() (frame.Frame, error) {
	f, known := frame.ByName(p.Frame)
	if !known {
		return frame.Frame{}, atKey(fmt.Errorf("frame: %.40q is not tacho, unreal, unity, opengl or ned", p.Frame), "frame")
	}
	return f, nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
