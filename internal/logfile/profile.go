package logfile

import (
	"embed"
	"errors"
	"fmt"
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
	"github.com/tacho-telemetry/tacho/internal/hint"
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
	// Inputs are not stored, but channels are worked out from them.
	Inputs map[string]Column `yaml:"inputs"`
	// SpeedFrom is "position" to work out the speed from the positions.
	SpeedFrom string `yaml:"speed_from"`
	// Skip leaves out the rows whose cell in that column is one of its Values.
	Skip Column `yaml:"skip"`
	// Optional lets a file lack any column but the time.
	Optional bool `yaml:"optional"`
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
	// Format is the pattern of a time in text.
	Format string `yaml:"format"`
	// Scale and then Offset are applied before the unit is converted.
	Scale     *float64 `yaml:"scale"`
	Offset    float64  `yaml:"offset"`
	Tolerance *float64 `yaml:"tolerance"`
	// Map gives the final value of the cells that it lists.
	Map map[string]string `yaml:"map"`
	// Values is for Profile.Skip and Profile.RoadUser.
	Values []string `yaml:"values"`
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
	content, err := builtIn.ReadFile("profiles/" + name + ".yaml")
	if err != nil {
		content, err = os.ReadFile(name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%.80q is neither a file nor one of the profiles %s", name, builtInNames())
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

func builtInNames() string {
	entries, _ := builtIn.ReadDir("profiles") // The folder is embedded.
	var names []string
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".yaml"))
	}
	return strings.Join(names, ", ")
}

// ParseProfile reads a profile from YAML. It refuses keys that it does not know.
func ParseProfile(content []byte) (*Profile, error) {
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, fmt.Errorf("decode the text: %w", err)
	}
	p := new(Profile)
	err = yaml.UnmarshalWithOptions(content, p, yaml.Strict())
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return nil, fmt.Errorf("line %d: %s", syntax.GetToken().Position.Line, syntax.GetMessage())
	}
	if err != nil {
		return nil, err
	}
	if err := p.validate(); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Profile) validate() error {
	if len(p.Time.Names) == 0 {
		return errors.New("time: needs a column")
	}
	if _, err := p.frame(); err != nil {
		return err
	}
	if p.SpeedFrom != "" && p.SpeedFrom != "position" {
		return errors.New("speed_from: can only be position; velocity goes under inputs")
	}
	for _, name := range sortedKeys(p.Inputs) {
		if _, known := inputUnits[name]; !known {
			return fmt.Errorf("inputs: there is no input %.40q%s", name, hint.Nearest(name, sortedKeys(inputUnits)))
		}
	}
	for _, name := range sortedKeys(p.Channels) {
		channel := tacho.Channel{Name: name, Unit: channelUnit(name)}
		if tolerance := p.Channels[name].Tolerance; tolerance != nil {
			channel.Tolerance = *tolerance
		}
		if err := channel.Validate(); err != nil {
			return fmt.Errorf("channels: %s: %w", name, err)
		}
	}
	for _, name := range sortedKeys(p.States) {
		_, isChannel := p.Channels[name]
		if isChannel || tacho.IsStandard(name) || tacho.CheckName(name) != nil {
			return fmt.Errorf("states: %.80q cannot name a state", name)
		}
	}
	return nil
}

func (p *Profile) frame() (frame.Frame, error) {
	f, known := frame.ByName(p.Frame)
	if !known {
		return frame.Frame{}, fmt.Errorf("frame: %.40q is not tacho, unreal, unity or ned", p.Frame)
	}
	return f, nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
