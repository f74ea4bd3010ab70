package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/alecthomas/kong"

	"github.com/tacho-telemetry/tacho/internal/disk"
)

// keptSettings are the flags of a command that will run later, from another folder and without this one's variables.
// Each value is a string or a []string.
type keptSettings map[string]any

// keepSettings returns every setting that was given to a command: as a flag, in a variable or in the settings file.
// Paths are made absolute, and are kept even where they are the default.
func keepSettings(parsed *kong.Context) (keptSettings, error) {
	kept := keptSettings{}
	for _, flag := range parsed.Flags() {
		given := slices.ContainsFunc(parsed.Path, func(p *kong.Path) bool { return p.Flag == flag })
		if !flag.Tag.Has("setting") {
			if given && flag.Name != "config" {
				return nil, usage("--%s cannot be installed", flag.Name)
			}
			continue
		}
		value, err := keptValue(flag)
		if err != nil {
			return nil, fmt.Errorf("--%s: %w", flag.Name, err)
		}
		if given || flag.Default != "" && isPath(flag, flag.Default) {
			kept[flag.Name] = value
		}
	}
	return kept, nil
}

func keptValue(flag *kong.Flag) (any, error) {
	list, isList := flag.Target.Interface().([]string)
	if !isList {
		return keptText(flag, fmt.Sprint(flag.Target.Interface()))
	}
	texts := make([]string, len(list))
	for i, item := range list {
		var err error
		if texts[i], err = keptText(flag, item); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

func keptText(flag *kong.Flag, text string) (string, error) {
	if isPath(flag, text) {
		var err error
		if text, err = filepath.Abs(text); err != nil {
			return "", err
		}
	}
	if !utf8.ValidString(text) {
		return "", fmt.Errorf("%q is not UTF-8, so a settings file cannot hold it", text)
	}
	return text, nil
}

// isPath reports whether a flag's value names a file or a folder, which the flag's placeholder says.
func isPath(flag *kong.Flag, value string) bool {
	if value == "" || isURI(value) {
		return false
	}
	switch flag.PlaceHolder {
	case "FILE", "DIR":
		return true
	case "NAME|FILE":
		info, err := os.Stat(value)
		isFile := err == nil && !info.IsDir()
		return isFile || filepath.Base(value) != value
	}
	return false
}

// save writes a settings file that only its owner can read. On Windows, its folder decides who can.
func (k keptSettings) save(path string) error {
	var text strings.Builder
	text.WriteString("# The keys are the names of flags. A change takes effect at the next start.\n")
	for _, name := range slices.Sorted(maps.Keys(k)) {
		switch value := k[name].(type) {
		case string:
			fmt.Fprintf(&text, "%s: %s\n", name, quoteYAML(value))
		case []string:
			fmt.Fprintf(&text, "%s:\n", name)
			for _, item := range value {
				fmt.Fprintf(&text, "  - %s\n", quoteYAML(item))
			}
		}
	}
	return disk.Publish(privateFiles{}, path, disk.Bytes([]byte(text.String())))
}

// quoteYAML keeps text from being read as a number or a date. It prefers single quotes, within which a backslash is
// plain, as someone who edits a Windows path expects.
func quoteYAML(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text) // YAML has all of Go's escapes.
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// privateFiles is the real file system, where a new file is for its owner alone.
type privateFiles struct{ disk.OS }

func (privateFiles) Create(path string) (disk.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// runWithKeptSettings runs a command with only the settings in a file, and returns its exit code.
func runWithKeptSettings(ctx context.Context, output io.Writer, command, settingsPath string) int {
	clearSettingVariables()
	return Run(ctx, []string{command, "--config", settingsPath}, strings.NewReader(""), output, output)
}

// clearSettingVariables removes this process's TACHO_* variables. They would win over a file of kept settings, and
// so over the flags that were typed when it was written.
func clearSettingVariables() {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(strings.ToUpper(name), "TACHO_") {
			_ = os.Unsetenv(name) // It fails only for a name that no variable can have.
		}
	}
}
