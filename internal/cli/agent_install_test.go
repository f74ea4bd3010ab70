//go:build linux

package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	programs "github.com/tacho-telemetry/tacho/internal/testkit/process"
)

// expectAgentToSend writes a log in two steps, and checks that an agent follows it, answers it and removes it.
func (s *tacho) expectAgentToSend(t *testing.T, logs, id, rig string) {
	t.Helper()
	path := filepath.Join(logs, id+".jsonl")
	log, err := os.Create(path)
	testkit.Check(t, err)
	defer log.Close()
	const samples = 3500 // a little more than a batch
	fmt.Fprintln(log, `{"session": {}}`)
	for i := range samples {
		fmt.Fprintf(log, "{\"time\": %.2f, \"speed\": %d}\r\n", float64(i)/50, i%20)
	}
	testkit.Eventually(t, "the first batch of "+id, func() bool {
		batches, _ := os.ReadDir(filepath.Join(s.data, "sessions", id, "batches"))
		return len(batches) > 0
	})
	fmt.Fprintln(log, `{"end": true}`)
	testkit.Check(t, log.Close())
	testkit.Eventually(t, "the log of "+id+" to go", func() bool {
		_, err := os.Stat(path)
		return os.IsNotExist(err)
	})

	var result, stored struct {
		Status  string
		Rig     string
		Samples int
	}
	content, err := os.ReadFile(filepath.Join(logs, id+".result.json"))
	testkit.Check(t, err)
	testkit.Check(t, json.Unmarshal(content, &result))
	s.api(t, "/sessions/"+id, &stored)
	if result.Status != "complete" || stored.Rig != rig || stored.Samples != samples {
		t.Errorf("the result is %s, and the session %+v", content, stored)
	}
}

// desktopUser runs commands as someone with a home of their own.
type desktopUser struct{ home string }

func (u desktopUser) run(t *testing.T, variables []string, args ...string) outcome {
	command := append([]string{"RUN_AS_TACHO=1", "HOME=" + u.home, "XDG_CONFIG_HOME=", "XDG_STATE_HOME="}, variables...)
	program, err := os.Executable()
	testkit.Check(t, err)
	result := programs.Run(t, u.home, "env", append(append(command, program), args...)...)
	return outcome{result.ExitCode, result.Stdout, result.Stderr}
}

// agentPID returns the process that the supervisor has started last.
func (u desktopUser) agentPID(t *testing.T) int {
	log, err := os.ReadFile(filepath.Join(u.home, ".local", "state", "tacho", "agent.log"))
	testkit.Check(t, err)
	starts := regexp.MustCompile(`msg=started pid=(\d+)`).FindAllSubmatch(log, -1)
	if len(starts) == 0 {
		t.Fatalf("the log has no start:\n%s", log)
	}
	pid, err := strconv.Atoi(string(starts[len(starts)-1][1]))
	testkit.Check(t, err)
	return pid
}

func TestInstallingTheAgent(t *testing.T) {
	s := serve(t)
	user := desktopUser{home: filepath.Join(t.TempDir(), `it's "100%" $HOME`)}
	testkit.Check(t, os.Mkdir(user.home, 0o750))
	logs := filepath.Join(user.home, "logs")
	settings := filepath.Join(user.home, ".config", "tacho", "agent.yaml")
	entry := filepath.Join(user.home, ".config", "autostart", "tacho-agent.desktop")
	defer user.run(t, nil, "agent", "uninstall")

	user.run(t, nil, "agent", "start").fails(t, 1, "not installed")
	user.run(t, nil, "agent", "uninstall").ok(t)

	const token = "a-secret-of-this-test"
	variables := []string{"TACHO_TOKEN=" + token, "TACHO_RIG=overruled"}
	install := []string{"agent", "install", "--logs", "logs", "--nats", s.listen, "--server", s.http}
	installed := user.run(t, variables, append(install, "--rig", "007")...)
	if installed.ok(t); strings.Contains(installed.stderr, "Warning") {
		t.Errorf("a server that answers got a warning: %s", installed.stderr)
	}
	s.expectAgentToSend(t, logs, "a", "007")
	if info, err := os.Stat(settings); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("others can read the settings: %v", err)
	}
	for path, wanted := range map[string]bool{
		settings: true,
		entry:    false,
		fmt.Sprintf("/proc/%d/cmdline", user.agentPID(t)): false,
	} {
		if content, err := os.ReadFile(path); err != nil || strings.Contains(string(content), token) != wanted {
			t.Errorf("%s has %q: %v", path, content, err)
		}
	}

	testkit.Check(t, syscall.Kill(user.agentPID(t), syscall.SIGKILL))
	s.expectAgentToSend(t, logs, "after-a-crash", "007")

	user.run(t, nil, append(install, "--rig", "new", "--watch", "missing")...).fails(t, 1, "missing")
	s.expectAgentToSend(t, logs, "after-a-mistake", "007")
	user.run(t, nil, "agent", "start", "--rig", "new").fails(t, 2, "tacho agent install")
	user.run(t, nil, append(install, "--rig", "new")...).ok(t)
	s.expectAgentToSend(t, logs, "after-a-change", "new")

	pid := user.agentPID(t)
	user.run(t, nil, "agent", "uninstall").ok(t)
	for _, path := range []string{settings, entry, fmt.Sprint("/proc/", pid)} {
		if _, err := os.Stat(path); !os.IsNotExist(err) {
			t.Errorf("%s is still there: %v", path, err)
		}
	}
}

func TestInstallingAnAgentThatCannotWork(t *testing.T) {
	t.Parallel()
	user := desktopUser{home: t.TempDir()}
	defer user.run(t, nil, "agent", "uninstall")
	away := testkit.FreeAddress(t)
	install := func(broker, ffmpeg string) outcome {
		return user.run(t, nil, "agent", "install", "--logs", "logs", "--capture", "screen",
			"--server", "http://user:hunter2@"+away, "--nats", broker, "--ffmpeg", ffmpeg)
	}
	install("http://"+away, "false").fails(t, 2, "goes in --server")
	install(away, filepath.Join(user.home, "absent")).fails(t, 2, "--ffmpeg")
	user.run(t, nil, "agent", "start").fails(t, 1, "not installed")

	installed := install("nats://hunter2@"+away, "false")
	installed.ok(t)
	for _, warning := range []string{
		"the broker at " + away + " cannot be used: no connection can be made",
		"the server at http://" + away + " is out of reach",
		"false does not run",
	} {
		if !strings.Contains(installed.stderr, warning) || strings.Contains(installed.stderr, "hunter2") {
			t.Errorf("want %q and no secret in: %s", warning, installed.stderr)
		}
	}
}
