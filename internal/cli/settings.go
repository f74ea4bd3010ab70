package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/goccy/go-yaml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tacho-telemetry/tacho/internal/hint"
)

// settings gives a flag that is not on the command line its value from a
// TACHO_* variable, or else from the YAML file. Only flags with the tag
// "setting" take part: a driver's name that was meant for "send" must not
// silently filter an export, and nothing but a flag may ask for a purge.
type settings struct {
	// file has the values in the YAML file, by the name of their flag.
	file map[string]any
}

// Validate and Resolve make settings a kong.Resolver.
func (*settings) Validate(*kong.Application) error {
	return nil
}

func (s *settings) Resolve(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	if !flag.Tag.Has("setting") {
		return nil, nil
	}
	variable := "TACHO_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
	if value := os.Getenv(variable); value != "" {
		return value, nil
	}
	return asFlagValue(s.file[flag.Name]), nil
}

// asFlagValue returns a value from the file as it would be typed: as text, or as
// a list of texts. A mapping becomes a list of KEY=VALUE.
func asFlagValue(value any) any {
	switch value := value.(type) {
	case nil:
		return nil
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = fmt.Sprint(item)
		}
		return items
	case map[string]any:
		var pairs []any
		for _, key := range slices.Sorted(maps.Keys(value)) {
			pairs = append(pairs, fmt.Sprintf("%s=%v", key, value[key]))
		}
		return pairs
	default:
		return fmt.Sprint(value)
	}
}

// load reads the file that --config or TACHO_CONFIG names, if either does.
func (s *settings) load(args []string, app *kong.Node) error {
	path := configPath(args)
	if path == "" {
		return nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("--config: %w", err)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	var file map[string]any
	if err := yaml.Unmarshal(text, &file); err != nil {
		return fmt.Errorf("%s: %s", path, yaml.FormatError(err, false, false))
	}

	known := settingNames(app)
	s.file = map[string]any{}
	for key, value := range file {
		name := strings.ReplaceAll(key, "_", "-")
		if !slices.Contains(known, name) {
			return fmt.Errorf("%s: there is no setting %q%s", path, key, hint.Nearest(name, known))
		}
		s.file[name] = value
	}
	return nil
}

// configPath looks for --config by itself, since the parser needs the file's settings first.
func configPath(args []string) string {
	path := os.Getenv("TACHO_CONFIG")
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, "--config="); ok {
			path = value
		}
		if arg == "--config" && i+1 < len(args) {
			path = args[i+1]
		}
	}
	return path
}

// settingNames returns the settings of a command and of those below it, in order.
func settingNames(command *kong.Node) []string {
	var names []string
	for _, flag := range command.Flags {
		if flag.Tag.Has("setting") {
			names = append(names, flag.Name)
		}
	}
	for _, child := range command.Children {
		names = append(names, settingNames(child)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// typed reports whether a flag is on the command line itself, and not from a setting.
func typed(c *kong.Context, name string) bool {
	return slices.ContainsFunc(c.Path, func(p *kong.Path) bool {
		return p.Flag != nil && p.Flag.Name == name && !p.Resolved
	})
}
