//go:build outside && linux

package clients_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestTheFolderIsTheAgents(t *testing.T) {
	forEach(t, allClients, func(t *testing.T, p *puppet) {
		under := func(name, folder string) string { return name + "=" + p.path(filepath.Join(p.dir, folder)) }
		local := "XDG_STATE_HOME"
		if p.client == windows {
			local = "LOCALAPPDATA"
		}
		folders := map[string][]string{
			"named/deep":       {under("TACHO_LOGS", "named/deep")},
			"data/logs":        {under("TACHO_SPOOL", "data/spool") + "/"},
			"logs":             {"TACHO_SPOOL=spool"},
			"local/tacho/logs": {"TACHO_SPOOL=", under(local, "local")},
		}
		if p.client != windows {
			folders["home/.local/state/tacho/logs"] = []string{"TACHO_SPOOL=", "XDG_STATE_HOME=", under("HOME", "home")}
		}
		for folder, env := range folders {
			p.env = env
			p.logs = filepath.Join(p.dir, folder)
			if p.client == windows && strings.HasPrefix(folder, "local") {
				// Wine sets this variable itself.
				output := p.machine.Output(t, p.dir, "cmd", "/c", "echo %LOCALAPPDATA%")
				p.logs = p.machine.HostPath(strings.TrimSpace(output) + `\tacho\logs`)
			}
			p.runWell(t, started())
			if p.text() == "" {
				t.Errorf("with %q there is no log in %s", env, p.logs)
			}
		}

		p.env = []string{under("TACHO_LOGS", "unused")}
		p.logs = filepath.Join(p.dir, "gegeben", "größer")
		p.runWell(t, new(script).add("option", "folder", "gegeben/größer/").add("option", "id", "a1").add("start"))
		wantText(t, p.text(), `"id":"a1"`)
	})
}

func TestAFolderThatCannotBeWrittenIsReported(t *testing.T) {
	forEach(t, allClients, func(t *testing.T, p *puppet) {
		// Permissions would not stop root, but a file where the folder should be does.
		p.write(t, "in-the-way", "")
		for _, folder := range []string{"in-the-way", "in-the-way/logs"} {
			output := p.run(t, new(script).add("option", "folder", folder).add("start"))
			wantText(t, output, "trouble: ", "in-the-way")
		}
	})
}

func TestAnotherDrivesLogIsLeftAlone(t *testing.T) {
	forEach(t, allClients, func(t *testing.T, p *puppet) {
		p.write(t, "logs/a1.jsonl", "theirs\n")
		p.write(t, "logs/a1.result.json", "theirs\n")
		wantText(t, p.run(t, started()), "trouble: ", "a1.jsonl")
		for name, content := range testkit.Snapshot(t, p.logs) {
			if content != "theirs\n" {
				t.Errorf("%s has %q", name, content)
			}
		}
	})
}

func TestEveryWayOutEndsTheLog(t *testing.T) {
	const complete, interrupted = `{"end": true}`, `{"end": true, "interrupted": true}`
	ways := []struct {
		calls []string
		want  string
	}{
		{nil, interrupted},
		{[]string{"exit"}, interrupted},
		{[]string{"close", "halt"}, interrupted},
		{[]string{"interrupt", "halt"}, interrupted},
		{[]string{"end"}, complete},
		{[]string{"end", "exit"}, complete},
		{[]string{"end", "halt"}, complete},
		{[]string{"fork", "end"}, complete},
	}
	forEach(t, allClients, func(t *testing.T, p *puppet) {
		for _, way := range ways {
			s := started().ticks(0, 1000)
			for _, call := range way.calls {
				s.add(call)
			}
			running := p.start(t, s)
			if p.client == csharp && slices.Contains(way.calls, "halt") {
				running.WaitFor(t, "halting") // Mono's only way to halt is a signal, so it does not end well.
			} else {
				running.Wait(t)
			}
			lines := p.lines(t)
			if !slices.Equal(valuesOf[float64](lines, "speed"), upTo(1000)) || len(valuesOf[bool](lines, "end")) != 1 {
				t.Errorf("after %q the log lacks samples, or has not one end", way.calls)
			}
			wantJSON(t, lines[len(lines)-1], way.want)
			testkit.Check(t, os.RemoveAll(p.logs))
		}
	})
}

func TestUnloadingADomainInterruptsItsDrive(t *testing.T) {
	p := newPuppet(t, csharp)
	p.start(t, new(script).add("unload").add("say", "unloaded").add("await", "never")).WaitFor(t, "unloaded")
	wantText(t, p.text(), `"speed":1}`, `{"end":true,"interrupted":true}`)
}

func (p *puppet) pid(t *testing.T) int {
	text, err := os.ReadFile(filepath.Join(p.dir, "pid"))
	testkit.Check(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	testkit.Check(t, err)
	return pid
}

// holdsLog reports whether the puppet has its log open.
func (p *puppet) holdsLog(t *testing.T) bool {
	descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.pid(t)))
	testkit.Check(t, err)
	return slices.ContainsFunc(descriptors, func(descriptor string) bool {
		target, _ := os.Readlink(descriptor) // One that was closed meanwhile is not the log.
		return strings.HasSuffix(target, ".jsonl")
	})
}

func TestTheLogIsClosedAfterItsEnd(t *testing.T) {
	s := started().add("say", "started").add("await", "go").add("end").ticks(0, 1).add("await", "never")
	forEach(t, onLinux, func(t *testing.T, p *puppet) {
		running := p.start(t, s)
		running.WaitFor(t, "started")
		if !p.holdsLog(t) {
			t.Fatal("the log is not open")
		}
		p.write(t, "go", "")
		running.WaitFor(t, "trouble: no drive is being recorded")
		testkit.Eventually(t, "the log to be closed", func() bool { return !p.holdsLog(t) })
	})
}

func TestASecondEndIsAnError(t *testing.T) {
	forEach(t, onLinux, func(t *testing.T, p *puppet) {
		wantText(t, p.run(t, started().add("end").add("interrupt")), "trouble: no drive is being recorded")
		wantJSON(t, p.lines(t)[1:], `[{"end": true}]`)
	})
}

// limitFiles makes the puppet's disk full for any file of that size.
func (p *puppet) limitFiles(t *testing.T, size uint64) {
	testkit.Check(t, unix.Prlimit(p.pid(t), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
}

func TestAFullDiskIsReportedAndTearsNoLine(t *testing.T) {
	const full = 1001
	s := new(script).add("option", "id", "a1").add("option", "buffer", 20_000).add("start")
	s.add("say", "started").add("await", "full").ticks(0, 100)
	s.add("await", "reached").ticks(100, 2000).add("say", "overflowed")
	s.add("await", "mended").ticks(2000, 2010).add("end").add("close")

	forEach(t, onLinux, func(t *testing.T, p *puppet) {
		running := p.start(t, s)
		running.WaitFor(t, "started")
		p.limitFiles(t, full)
		p.write(t, "full", "")
		testkit.Eventually(t, "the disk to fill", func() bool { return len(p.text()) == full })
		p.write(t, "reached", "")
		running.WaitFor(t, "overflowed")
		wantText(t, running.Output(), "trouble: ", "a1.jsonl")
		p.limitFiles(t, unix.RLIM_INFINITY)
		testkit.Eventually(t, "the loss to be marked", func() bool { return strings.Contains(p.text(), "tacho.lost") })
		p.write(t, "mended", "")
		running.Wait(t)

		lines := p.lines(t)
		speeds := valuesOf[float64](lines, "speed")
		kept := len(speeds) - 10
		if kept < 400 || !slices.Equal(speeds, append(upTo(kept), upTo(2010)[2000:]...)) {
			t.Errorf("want a buffer's worth of samples, one hole, and the last ten; got %v", speeds)
		}
		wantJSON(t, valuesOf[string](lines, "mark"), fmt.Sprintf(`["tacho.lost:%d lines"]`, 2000-kept))
		wantJSON(t, lines[len(lines)-1], `{"end": true}`)
	})
}

func TestADiskThatStaysFullFailsTheEndAndTheNextStart(t *testing.T) {
	s := started().add("say", "started").add("await", "full").ticks(0, 10).add("end").add("say", "ended")
	s.add("close").add("option", "id", "a2").add("start")
	forEach(t, onLinux, func(t *testing.T, p *puppet) {
		running := p.start(t, s)
		running.WaitFor(t, "started")
		p.limitFiles(t, 10)
		p.write(t, "full", "")
		beforeEnd, afterEnd, _ := strings.Cut(finish(t, running), "ended\n")
		wantText(t, beforeEnd, "trouble: cannot write ", "a1.jsonl")
		wantText(t, afterEnd, "trouble: ")
		if files := testkit.Snapshot(t, p.logs); len(files) != 1 {
			t.Errorf("want only the first log, got %q", files)
		}
	})
}

func TestOnlyThisDrivesWholeResultIsTaken(t *testing.T) {
	s := started().ticks(0, 10).add("end").add("wait", 0.2)
	for n := range 3 {
		s.add("say", fmt.Sprint("ready ", n)).add("await", fmt.Sprint("written-", n)).add("wait", 0.2)
	}
	s.add("say", "polling").add("poll")

	forEach(t, allClients, func(t *testing.T, p *puppet) {
		const path = "logs/a1.result.json"
		p.write(t, path, `{"id":"a1","status":"complete","verdict":"failed"}`)
		running := p.start(t, s)
		running.WaitFor(t, "ready 0")
		token, size := p.lines(t)[0]["session"].(line)["drive"], len(p.text())
		for n, wrong := range []string{
			fmt.Sprintf(`{"status":"interrupted","drive":%q,"log_bytes":%d}`, token, size-1),
			fmt.Sprintf(`{"status":"complete","drive":"another","log_bytes":%d}`, size),
			`{"status":"complete","sco`,
		} {
			running.WaitFor(t, fmt.Sprint("ready ", n))
			p.write(t, path, wrong)
			p.write(t, fmt.Sprint("written-", n), "")
		}
		running.WaitFor(t, "polling")
		p.write(t, path, fmt.Sprintf(`{"error":"\"status\":\"x\", \u003c\u00e9\u904b\ud83d\ude00é\\\/\n}","new":true,`+
			`"log_bytes":%d,"score":87.5,"status":"complete","verdict":"passed","faults":2,"samples":10,`+
			`"why_no_score":"too short","url":"http://127.0.0.1/a1","id":"a1","drive":%q}`+"\n", size, token))

		output := finish(t, running)
		wantText(t, output, `result a1|complete|passed|87500|2|10|http://127.0.0.1/a1|"status":"x", <é運😀é\/`+"\n}\n")
		wantText(t, output, "why no score: too short")
		if strings.Count(output, "no result") != 4 {
			t.Error(output)
		}
	})
}
