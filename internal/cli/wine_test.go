//go:build outside && linux

package cli_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	programs "github.com/tacho-telemetry/tacho/internal/testkit/process"
	"github.com/tacho-telemetry/tacho/internal/testkit/wine"
)

// oddName is a folder's name that Windows allows, and that a careless URI, command or YAML file would misread.
const oddName = "it's #1 & 100%41 $ø名"

// windowsPC is a machine under Wine with tacho.exe on it, and the addresses for a server there.
type windowsPC struct {
	*wine.Machine
	*tacho
	exe string
	// dir is the folder in which commands run.
	dir string
}

func TestOnWindows(t *testing.T) {
	built := wine.Build(t, "./cmd/tacho")
	for name, test := range map[string]func(*testing.T, *windowsPC){
		"a drive survives a kill":          windowsDriveSurvivesAKill,
		"a purge while a video is watched": windowsPurgeWhileWatching,
		"a data folder on a share":         windowsDataOnAShare,
		"the service":                      windowsService,
		"the installed agent":              windowsAgent,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(t.TempDir(), oddName)
			testkit.Check(t, os.Mkdir(dir, 0o750))
			exe := filepath.Join(dir, "tacho.exe")
			testkit.Check(t, os.Link(built, exe))
			server := newTacho(t)
			server.data = filepath.Join(dir, "data")
			test(t, &windowsPC{Machine: wine.New(t), tacho: server, exe: exe, dir: dir})
		})
	}
}

// ingest starts the Windows server on a data folder, which is given as Windows names it.
func (pc *windowsPC) ingest(t *testing.T, data string) *programs.Process {
	server := pc.Start(t, pc.dir, pc.exe, "ingest", "--data", data, "--listen", pc.listen, "--http", pc.http)
	server.WaitFor(t, "msg=listening")
	pc.ready(t)
	return server
}

// sendFromWindows returns the arguments with which tacho.exe sends a simulated drive.
func (pc *windowsPC) sendFromWindows(t *testing.T, id string, samples int) []string {
	file := wine.Path(testkit.WriteCSV(t, testkit.Drive("a", samples, 1)))
	return []string{"send", file, "--id", id, "--started-at", "2026-01-05T09:00:00Z", "--nats", pc.listen, "--server", pc.http}
}

func windowsDriveSurvivesAKill(t *testing.T, pc *windowsPC) {
	const samples = 30_000
	server := pc.ingest(t, "data")
	sender := pc.Start(t, pc.dir, pc.exe, append(pc.sendFromWindows(t, "a", samples), "--speed", "150")...)
	testkit.Eventually(t, "a batch to be saved", func() bool {
		batches, _ := os.ReadDir(filepath.Join(pc.data, "sessions", "a", "batches"))
		return len(batches) > 0
	})
	server.Kill()
	if _, err := os.Stat(filepath.Join(pc.data, "sessions", "a", "session.json")); err == nil {
		t.Fatal("the kill came after the drive")
	}
	server = pc.ingest(t, "data")
	sender.Wait(t)

	onLinux := newTacho(t)
	onLinux.start(t)
	testkit.Eventually(t, "it to listen", func() bool { return strings.Contains(onLinux.stderr.String(), "msg=listening") })
	file := testkit.WriteCSV(t, testkit.Drive("a", samples, 1))
	onLinux.send(t, file, "--id", "a", "--started-at", "2026-01-05T09:00:00Z").ok(t)
	if pc.essence(t, "a") != onLinux.essence(t, "a") {
		t.Error("the session differs from that of an undisturbed server on Linux")
	}
	server.Stop(t)
	pc.Output(t, pc.dir, pc.exe, "verify", "--data", "data")
}

// largeVideo returns a WebM that no socket's buffers can hold, so that the server keeps it open for a slow reader.
func largeVideo(t *testing.T) (path string, content []byte) {
	const padding, voidElement, eightByteSize = 48 << 20, 0xEC, 1 << 56
	content, err := os.ReadFile(filepath.Join(testkit.Root(), "internal", "testkit", "testdata", "tiny.webm"))
	testkit.Check(t, err)
	content = binary.BigEndian.AppendUint64(append(content, voidElement), eightByteSize|padding)
	content = append(content, make([]byte, padding)...)
	path = filepath.Join(t.TempDir(), "large.webm")
	testkit.Check(t, os.WriteFile(path, content, 0o600))
	return path, content
}

func windowsPurgeWhileWatching(t *testing.T, pc *windowsPC) {
	pc.ingest(t, wine.Path(pc.data))
	pc.Output(t, pc.dir, pc.exe, pc.sendFromWindows(t, "a", 100)...)
	video, content := largeVideo(t)
	pc.do(t, "video", "attach", "a", video).ok(t)
	url := "http://" + pc.http + "/api/v1/sessions/a/videos/main"
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	testkit.Check(t, err)
	watching, err := http.DefaultClient.Do(request)
	testkit.Check(t, err)
	defer watching.Body.Close()

	pc.do(t, "sessions", "delete", "a", "--purge").ok(t)
	if left, err := os.ReadDir(filepath.Join(pc.data, "sessions", "a")); !os.IsNotExist(err) {
		t.Errorf("the purge left %v: %v", left, err)
	}
	if watched, err := io.ReadAll(watching.Body); err != nil || !bytes.Equal(watched, content) {
		t.Errorf("the viewer got %d of %d bytes: %v", len(watched), len(content), err)
	}
	testkit.Eventually(t, "the video to go with its last reader", func() bool {
		left, err := os.ReadDir(filepath.Join(pc.data, "tmp"))
		return err == nil && len(left) == 0
	})
}

func windowsDataOnAShare(t *testing.T, pc *windowsPC) {
	pc.ingest(t, pc.Share(t, pc.dir)+`\data`)
	for _, id := range []string{"a", "b"} {
		pc.Output(t, pc.dir, pc.exe, pc.sendFromWindows(t, id, 4000)...)
	}
	pc.do(t, "sessions", "delete", "b", "--purge").ok(t)
	if listed := pc.listed(t, "--status", "complete"); listed != "a" {
		t.Errorf("the catalog lists %q", listed)
	}
	catalog, _ := os.ReadFile(filepath.Join(pc.data, "catalog.db"))
	const writeVersion, rollbackJournal = 18, 1 // in SQLite's header, where a write-ahead log is 2
	if len(catalog) <= writeVersion || catalog[writeVersion] != rollbackJournal {
		t.Errorf("the catalog starts with %.20q", catalog)
	}
}

const serviceDir = `C:\ProgramData\Tacho\service`

func (pc *windowsPC) serviceLog() string {
	log, _ := os.ReadFile(pc.HostPath(serviceDir + `\tacho.log`)) // It is missing before the first start.
	return string(log)
}

// serviceHasProcess reports whether the service's process exists. Wine's "net stop" does not wait for it to end.
func (pc *windowsPC) serviceHasProcess() bool {
	commandLines, _ := filepath.Glob("/proc/*/cmdline")
	return slices.ContainsFunc(commandLines, func(path string) bool {
		commandLine, _ := os.ReadFile(path) // The process may have ended since the listing.
		return strings.HasPrefix(string(commandLine), wine.Path(pc.exe)+"\x00service\x00run")
	})
}

// startServiceUntil starts the service, whenever it has no process, until its log has some text so many times.
func (pc *windowsPC) startServiceUntil(t *testing.T, text string, times int) {
	testkit.Eventually(t, "the service to log "+text, func() bool {
		if strings.Count(pc.serviceLog(), text) >= times {
			return true
		}
		if !pc.serviceHasProcess() {
			pc.Run(t, pc.dir, "net", "start", "Tacho")
		}
		return false
	})
}

// startServiceWithAMistake expects the log to name a wrong key in the settings, and then mends those.
func (pc *windowsPC) startServiceWithAMistake(t *testing.T) {
	path := pc.HostPath(serviceDir + `\tacho.yaml`)
	settings, err := os.ReadFile(path)
	testkit.Check(t, err)
	replaceFile(t, path, []byte("rulez: r.yaml"))
	pc.startServiceUntil(t, `there is no setting "rulez"`, 1)
	replaceFile(t, path, settings)
}

// replaceFile changes a file in one step. A service that is starting would take an empty file for the default settings.
func replaceFile(t *testing.T, path string, content []byte) {
	draft := path + ".draft"
	testkit.Check(t, os.WriteFile(draft, content, 0o600))
	testkit.Check(t, os.Rename(draft, path))
}

func windowsService(t *testing.T, pc *windowsPC) {
	t.Cleanup(func() { t.Logf("the service's log:\n%s", pc.serviceLog()) })
	install := []string{"service", "install", "--data", "data", "--listen", pc.listen}
	refused := pc.Run(t, pc.dir, pc.exe, append(install, "--http", pc.http, "--rules", "missing.yaml")...)
	if refused.ExitCode != 1 || !strings.Contains(refused.Stderr, "--rules") {
		t.Errorf("a missing file gave %+v", refused)
	}

	pc.Env = []string{"TACHO_HTTP=" + pc.http}
	pc.Output(t, pc.dir, pc.exe, install...)
	if !pc.serviceHasProcess() {
		t.Fatal("the service has no process")
	}
	pc.ready(t)
	pc.Output(t, pc.dir, pc.exe, pc.sendFromWindows(t, "a", 4000)...)
	if again := pc.Run(t, pc.dir, pc.exe, install...); !strings.Contains(again.Stderr, "installed already") {
		t.Errorf("a second install gave %+v", again)
	}
	pc.Output(t, pc.dir, "net", "stop", "Tacho")
	pc.startServiceWithAMistake(t)
	pc.startServiceUntil(t, "msg=listening", 2)
	pc.ready(t)
	if listed := pc.listed(t); listed != "a" {
		t.Errorf("after a restart it lists %q", listed)
	}

	for range 2 {
		pc.Output(t, pc.dir, pc.exe, "service", "uninstall")
	}
	if status, _ := pc.get(t, "/healthz"); status != 0 {
		t.Errorf("the server still answers, with %d", status)
	}
	if pc.Run(t, pc.dir, "reg", "query", `HKLM\System\CurrentControlSet\Services\Tacho`).ExitCode == 0 {
		t.Error("the service is still registered")
	}
	if stops := strings.Count(pc.serviceLog(), "stopped with exit code 0"); stops != 2 {
		t.Errorf("%d of 2 stops were clean", stops)
	}
	run(t, "", "verify", "--data", pc.data).ok(t)
}

func windowsAgent(t *testing.T, pc *windowsPC) {
	pc.ingest(t, "data")
	pc.Env = []string{"TACHO_RIG=" + oddName}
	pc.Output(t, pc.dir, pc.exe, "agent", "install", "--logs", "logs", "--nats", pc.listen, "--server", pc.http)
	pc.Env = nil
	logs := filepath.Join(pc.dir, "logs")
	pc.expectAgentToSend(t, logs, "a", oddName)

	// A log-on runs the command that is in the registry. reg prints it in a code page that lacks some of its letters.
	const runKey = `HKCU\Software\Microsoft\Windows\CurrentVersion\Run`
	entry := pc.Output(t, pc.dir, "reg", "query", runKey, "/v", "tacho-agent")
	if !strings.Contains(entry, `"`+wine.Path(filepath.Dir(pc.dir))) || !strings.Contains(entry, `\tacho.exe" agent start`) {
		t.Errorf("the registry has %s", entry)
	}
	pc.Output(t, pc.dir, pc.exe, "agent", "stop")
	pc.Output(t, t.TempDir(), pc.exe, "agent", "start")
	pc.expectAgentToSend(t, logs, "b", oddName)

	pc.Output(t, pc.dir, pc.exe, "agent", "uninstall")
	if pc.Run(t, pc.dir, "reg", "query", runKey, "/v", "tacho-agent").ExitCode == 0 {
		t.Error("the agent still starts at log-on")
	}
	// Only one agent can follow a folder, so this shows that the installed one has ended.
	inTerminal := pc.Start(t, pc.dir, pc.exe, "agent", "--logs", "logs", "--nats", pc.listen, "--rig", "other")
	inTerminal.WaitFor(t, "msg=following")
	inTerminal.Stop(t)
}
