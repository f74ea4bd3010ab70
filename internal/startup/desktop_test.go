//go:build outside && linux

package startup_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/startup"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestGNOMEStartsAProgramWithAnyPath(t *testing.T) {
	for _, name := range []string{"plain", "a \"b\" 'c' $HOME `id` \\ ; ø", "100%f %% a=b \\$x"} {
		home := t.TempDir()
		t.Setenv("HOME", home)
		t.Setenv("XDG_CONFIG_HOME", "")
		t.Setenv("DBUS_SESSION_BUS_ADDRESS", "disabled:")
		program := filepath.Join(home, name)
		testkit.Check(t, os.WriteFile(program, []byte("#!/bin/sh\necho \"$@\" >\"$HOME/ran\"\n"), 0o700))

		testkit.Check(t, startup.AddAtLogOn("example", program, "one", "two"))
		entry := filepath.Join(home, ".config", "autostart", "example.desktop")
		if findings := testkit.Tool(t, nil, "desktop-file-validate", entry); len(findings) > 0 {
			t.Errorf("%s: %s", name, findings)
		}
		testkit.Tool(t, nil, "gio", "launch", entry)
		testkit.Eventually(t, name+" to run", func() bool {
			args, _ := os.ReadFile(filepath.Join(home, "ran"))
			return string(args) == "one two\n"
		})
	}
}
