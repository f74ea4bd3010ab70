package logfile

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

// Profile says how a source's columns become Tacho's channels.
type Profile struct {
	Time         Column            `yaml:"time"`
	Frame        string            `yaml:"frame"`
	SteeringLock float64           `yaml:"steering_lock_deg"`
	Channels     map[string]Column `yaml:"channels"`
	States       map[string]Column `yaml:"states"`
	Mark         Column            `yaml:"mark"`
	// Inputs are not stored, but channels are worked out from them.
	Inputs    map[string]Column `yaml:"inputs"`
	SpeedFrom string            `yaml:"speed_from"`
	// Skip leaves out the rows whose cell in that column is one of Values.
	Skip Column `yaml:"skip"`
	// Optional lets a file lack any column but the time.
	Optional bool `yaml:"optional"`
}

// Column is where one quantity is, and how to read it.
type Column struct {
	Column    names             `yaml:"column"`
	Unit      string            `yaml:"unit"`
	Format    string            `yaml:"format"`
	Scale     *float64          `yaml:"scale"`
	Offset    float64           `yaml:"offset"`
	Tolerance *float64          `yaml:"tolerance"`
	Map       map[string]string `yaml:"map"`
	Values    []string          `yaml:"values"`
}

// names are what a column may be called, best first. An int is a position from 1.
type names []any

// UnmarshalYAML takes one name or a list.
func (n *names) UnmarshalYAML(decode func(any) error) error {
	var v any
	err := decode(&v)
	list, isList := v.([]any)
	if !isList {
		list = []any{v}
	}
	for _, name := range list {
		if position, ok := name.(uint64); ok {
			*n = append(*n, int(min(position, 1<<20)))
		} else {
			*n = append(*n, fmt.Sprint(name))
		}
	}
	return err
}

//go:embed profiles
var builtIn embed.FS

// LoadProfile returns a built-in profile by its name, or else reads a file.
func LoadProfile(name string) (*Profile, error) {
	text, err := builtIn.ReadFile("profiles/" + name + ".yaml")
	if err != nil {
		text, err = os.ReadFile(name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		entries, _ := builtIn.ReadDir("profiles")
		var known []string
		for _, entry := range entries {
			known = append(known, strings.TrimSuffix(entry.Name(), ".yaml"))
		}
		return nil, fmt.Errorf("%.80q is neither a file nor one of the profiles %s", name, strings.Join(known, ", "))
	} else if err != nil {
		return nil, err
	}
	p, err := ParseProfile(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return p, nil
}

// ParseProfile reads a profile from YAML.
func ParseProfile(text []byte) (*Profile, error) {
	p := new(Profile)
	err := yaml.UnmarshalWithOptions(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")), p, yaml.Strict())
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return nil, fmt.Errorf("line %d: %s", syntax.GetToken().Position.Line, syntax.GetMessage())
	} else if err != nil {
		return nil, err
	}
	return p, p.check()
}

func (p *Profile) check() error {
	switch {
	case len(p.Time.Column) == 0:
		return errors.New("time: needs a column")
	case !slices.Contains([]string{"", "tacho", "unreal", "unity", "ned"}, p.Frame):
		return fmt.Errorf("frame: %.40q is not tacho, unreal, unity or ned", p.Frame)
	case p.SpeedFrom != "" && p.SpeedFrom != "position":
		return errors.New("speed_from: can only be position; velocity goes under inputs")
	}
	for _, name := range slices.Sorted(maps.Keys(p.Inputs)) {
		if _, known := inputUnits[name]; !known {
			return fmt.Errorf("inputs: there is no input %.40q%s", name, hint.Nearest(name, slices.Sorted(maps.Keys(inputUnits))))
		}
	}
	for name, c := range p.Channels {
		if err := (tacho.Channel{Name: name, Unit: tacho.DefaultChannel(name).Unit, Tolerance: *cmp.Or(c.Tolerance, new(0.0))}).Validate(); err != nil {
			return fmt.Errorf("channels: %s: %w", name, err)
		}
	}
	for name := range p.States {
		if _, isChannel := p.Channels[name]; isChannel || tacho.IsStandard(name) || tacho.CheckName(name) != nil {
			return fmt.Errorf("states: %.80q cannot name a state", name)
		}
	}
	return nil
}
