package cli

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/goccy/go-yaml"

	"github.com/tacho-telemetry/tacho/internal/hint"
)

// settings gives a flag that is not on the command line its value from a
// TACHO_* variable, or else from the YAML file. Only flags with the tag
// "setting" take part: a driver's name that was meant for "send" must not
// silently filter an export, and nothing but a flag may ask for a purge.
type settings struct{ file map[string]any }

func (*settings) Validate(*kong.Application) error { return nil }

func (s *settings) Resolve(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	if !flag.Tag.Has("setting") {
		return nil, nil
	}
	if value := os.Getenv("TACHO_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))); value != "" {
		return value, nil
	}
	switch value := s.file[flag.Name].(type) {
	case nil:
		return nil, nil
	case []any:
		for i, item := range value {
			value[i] = fmt.Sprint(item)
		}
		return value, nil
	case map[string]any:
		var pairs []any
		for _, key := range slices.Sorted(maps.Keys(value)) {
			pairs = append(pairs, fmt.Sprintf("%s=%v", key, value[key]))
		}
		return pairs, nil
	default:
		return fmt.Sprint(value), nil
	}
}

// load reads the file that --config or TACHO_CONFIG names.
func (s *settings) load(args []string, app *kong.Node) error {
	path := os.Getenv("TACHO_CONFIG")
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, "--config="); ok {
			path = value
		} else if arg == "--config" && i+1 < len(args) {
			path = args[i+1]
		}
	}
	if path == "" {
		return nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("--config: %w", err)
	}
	var file map[string]any
	if err := yaml.Unmarshal(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")), &file); err != nil {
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

func settingNames(n *kong.Node) (names []string) {
	for _, flag := range n.Flags {
		if flag.Tag.Has("setting") {
			names = append(names, flag.Name)
		}
	}
	for _, child := range n.Children {
		names = append(names, settingNames(child)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// typed reports whether a flag is on the command line itself.
func typed(c *kong.Context, name string) bool {
	return slices.ContainsFunc(c.Path, func(p *kong.Path) bool { return p.Flag != nil && p.Flag.Name == name && !p.Resolved })
}
