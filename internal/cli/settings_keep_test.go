package cli

import (
	"io"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func parseCommand(t *testing.T, args ...string) *kong.Context {
	t.Helper()
	settings := new(settings)
	parser, _ := (&env{stdout: io.Discard, stderr: io.Discard}).newParser(settings)
	testkit.Check(t, settings.load(args, parser.Model.Node))
	parsed, err := parser.Parse(args)
	testkit.Check(t, err)
	return parsed
}

func TestKeptSettingsComeFromFlagsVariablesAndTheFile(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	testkit.Check(t, os.WriteFile("old.yaml", []byte("rules: r.yaml\ncache_mib: 1\ntoken: for-another-command"), 0o600))
	t.Setenv("TACHO_STALE_AFTER", "90s")
	t.Setenv("TACHO_CACHE_MIB", "2")

	kept, err := keepSettings(parseCommand(t, "service", "install", "--config", "old.yaml", "--log-level", "warn"))
	testkit.Check(t, err)
	want := keptSettings{
		"data":        filepath.Join(dir, "tacho-data"),
		"rules":       filepath.Join(dir, "r.yaml"),
		"cache-mib":   "2",
		"stale-after": "1m30s",
		"log-level":   "WARN",
	}
	if !reflect.DeepEqual(kept, want) {
		t.Errorf("got %v\nwant %v", kept, want)
	}
}

func TestOnlyPathsAreMadeAbsolute(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	testkit.Check(t, os.WriteFile("own.yaml", nil, 0o600))
	for _, c := range []struct{ command, flag, given, want string }{
		{"agent", "profile", "forza", "forza"},
		{"agent", "profile", "own.yaml", filepath.Join(dir, "own.yaml")},
		{"agent", "ffmpeg", "ffmpeg", "ffmpeg"},
		{"agent", "ffmpeg", "bin/ffmpeg", filepath.Join(dir, "bin", "ffmpeg")},
		{"service", "data", "s3://bucket/prefix", "s3://bucket/prefix"},
	} {
		kept, err := keepSettings(parseCommand(t, c.command, "install", "--"+c.flag, c.given))
		if err != nil || kept[c.flag] != c.want {
			t.Errorf("--%s %s was kept as %v: %v", c.flag, c.given, kept[c.flag], err)
		}
	}
}

func TestEveryFlagOfAnInstalledCommandCanBeKept(t *testing.T) {
	for _, command := range []string{"agent", "service"} {
		for _, flag := range parseCommand(t, command, "install").Flags() {
			if !flag.Tag.Has("setting") && flag.Name != "help" && flag.Name != "config" {
				t.Errorf("--%s of tacho %s install is no setting", flag.Name, command)
			}
		}
	}
}

func TestKeptTextIsReadBackAsItWas(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kept.yaml")
	for _, text := range []string{
		`C:\new\table\`, `\\nas\share`, `it's "so"`, "''", "$HOME %PATH% `id`", "a: b # c", " padded ", "0x10", "1e3",
		"007", "null", "~", "no", "2026-01-05", "[a, b]", "*a", "line\nbreak\r\t\\", "ø名\u00a0\u2028", "a,b",
	} {
		testkit.Check(t, keptSettings{"driver": text, "tag": []string{text, text}}.save(path))
		got := map[string]any{}
		for _, flag := range parseCommand(t, "send", "--config", path).Flags() {
			got[flag.Name] = flag.Target.Interface()
		}
		if got["driver"] != text || !reflect.DeepEqual(got["tag"], []string{text, text}) {
			t.Errorf("%q came back as %q and %q", text, got["driver"], got["tag"])
		}
	}
}
