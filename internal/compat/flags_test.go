//go:build outside

package compat

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/process"
)

func TestTheProgramsKeepTheirCommandsAndFlags(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today *version) {
		before := readCommands(t, released)
		after := readCommands(t, today)
		// If the help or the refusal of a value took another form, the comparison would find nothing to compare.
		for _, commands := range []map[string]command{before, after} {
			if !slices.Contains(commands["tacho token create"].flags["role"].values, "admin") {
				t.Error("cannot find the value admin of tacho token create --role")
			}
		}
		report(t, "the command line", compareCommands(before, after))
	})
}

// readCommands returns every command of every program of a version, by its full name.
func readCommands(t *testing.T, v *version) map[string]command {
	t.Helper()
	commands := map[string]command{}
	dir := t.TempDir()

	var visit func(program string, words []string)
	visit = func(program string, words []string) {
		run := func(args ...string) process.Result {
			return process.Run(t, dir, v.program(program), slices.Concat(words, args)...)
		}
		c := parseHelp(run("--help").Stdout)
		if len(c.subcommands) == 0 {
			findEnums(c, run)
		}
		commands[strings.Join(slices.Concat([]string{program}, words), " ")] = c
		for _, subcommand := range c.subcommands {
			visit(program, slices.Concat(words, []string{subcommand}))
		}
	}

	programs, err := os.ReadDir(v.programs)
	testkit.Check(t, err)
	for _, program := range programs {
		visit(program.Name(), nil)
	}
	return commands
}

// addressFlags are the flags whose defaults make a command listen or connect.
var addressFlags = []string{"http", "listen", "nats", "server"}

// findEnums fills in the values of a command's enums. The help does not show which flags those are, so it runs the
// command with a value that no enum takes, and reads the refusal. A command that does not refuse must do no harm, so
// each of its addresses is one that cannot be used.
func findEnums(c command, run func(args ...string) process.Result) {
	var unusableAddresses []string
	for _, name := range addressFlags {
		if _, exists := c.flags[name]; exists {
			unusableAddresses = append(unusableAddresses, "--"+name+"=127.0.0.1:-1")
		}
	}
	for name, f := range c.flags {
		if !f.takesValue || slices.Contains(addressFlags, name) {
			continue
		}
		result := run(slices.Concat(unusableAddresses, []string{"--" + name + "=?"})...)
		f.values = parseEnum(result.Stderr)
		c.flags[name] = f
	}
}

// --profile also takes a path, so it is no enum, and findEnums does not see the names that are built in.
func TestTheBuiltInProfilesKeepTheirNames(t *testing.T) {
	// Neither source can be opened, so a command that knows the profile fails with a complaint about the source.
	profilesBySource := map[string][]string{
		"absent.csv":         {"airsim", "carla", "forza", "motec", "openxc", "unity", "unreal"},
		"udp://127.0.0.1:-1": {"outgauge", "outsim", "beamng", "forza", "json"},
	}
	forEachRelease(t, func(t *testing.T, released, today *version) {
		refuses := func(v *version, source, profile string) bool {
			args := []string{"send", source, "--profile", profile, "--nats", testkit.DeadURL(t)}
			return strings.Contains(process.Run(t, t.TempDir(), v.program("tacho"), args...).Stderr, "--profile")
		}
		for source, profiles := range profilesBySource {
			if !refuses(today, source, "nothing") {
				t.Errorf("cannot tell that an unknown profile is refused for %s", source)
			}
			for _, profile := range profiles {
				if refuses(released, source, profile) || refuses(today, source, profile) {
					t.Errorf("the profile %s is refused for %s", profile, source)
				}
			}
		}
	})
}
