//go:build outside && linux

// Package clients_test runs the C++, C# and Python clients as a simulator would. It needs g++, MinGW, Wine, Mono,
// Python and the sources of Debian's locales.
//
// Each client has a puppet in testdata: a program that makes the calls that a script lists, under a locale with a
// decimal comma. It prints "trouble: " and the client's error whenever a call fails with a new one.
package clients_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/process"
	"github.com/tacho-telemetry/tacho/internal/testkit/wine"
)

// built is the folder of the programs that several tests use.
var built string

func TestMain(m *testing.M) {
	var err error
	built, err = os.MkdirTemp("", "tacho-clients-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(built) }()
	m.Run()
}

// script is a line for each call, with tabs between its words.
type script struct{ strings.Builder }

// add appends a call. A number is written as the bits of a double, so that no puppet has to parse one.
func (s *script) add(words ...any) *script {
	texts := make([]string, len(words))
	for i, word := range words {
		switch word := word.(type) {
		case float64:
			texts[i] = fmt.Sprintf("%016x", math.Float64bits(word))
		case int:
			texts[i] = fmt.Sprintf("%016x", math.Float64bits(float64(word)))
		default:
			texts[i] = fmt.Sprint(word)
		}
	}
	s.WriteString(strings.Join(texts, "\t") + "\n")
	return s
}

// trainee stands where a call names a road user.
const trainee = ""

// started returns a script that has started the drive a1.
func started() *script {
	return new(script).add("option", "id", "a1").add("start")
}

// ticks records the trainee at 50 Hz, with the number of each tick as its speed.
func (s *script) ticks(from, to int) *script {
	for i := from; i < to; i++ {
		s.add("record", trainee, float64(i)/50, "speed", i)
	}
	return s
}

var cppFlags = []string{
	"-std=c++17", "-O2", "-fno-exceptions", "-fno-rtti", "-pthread",
	"-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wsign-conversion", "-Wshadow", "-Wundef", "-Werror",
}

// once returns a function that runs a command the first time that it is called, and fails every test that calls it
// if the command failed.
func once(command func() []string) func(testing.TB) {
	run := sync.OnceValue(func() error {
		args := command()
		if output, err := exec.CommandContext(context.Background(), args[0], args[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", args, err, output)
		}
		return nil
	})
	return func(t testing.TB) {
		t.Helper()
		testkit.Check(t, run())
	}
}

var (
	buildLocale = once(func() []string {
		return []string{"localedef", "-i", "de_DE", "-f", "UTF-8", filepath.Join(built, "de_DE.UTF-8")}
	})
	buildCpp = once(func() []string {
		return slices.Concat([]string{"g++", "-o", filepath.Join(built, "cpp"), "testdata/puppet.cpp"}, cppFlags)
	})
	buildWindows = once(func() []string {
		out := filepath.Join(built, "cpp.exe")
		return slices.Concat([]string{wine.CXX, "-static", "-o", out, "testdata/puppet.cpp"}, cppFlags)
	})
	buildCSharp = once(func() []string {
		out := "-out:" + filepath.Join(built, "csharp.exe")
		return []string{"mcs", "-optimize", "-warnaserror", out, "testdata/Puppet.cs", "-recurse:csharp/*.cs"}
	})
)

// The clients, by the names of their subtests.
const (
	cpp     = "cpp"
	windows = "cpp-on-windows"
	csharp  = "csharp"
	python  = "python"
)

var (
	onLinux    = []string{cpp, csharp, python}
	allClients = []string{cpp, windows, csharp, python}
)

// puppet runs one client in a folder of its own.
type puppet struct {
	client string
	dir    string
	// logs is the default folder for logs, which is beside the spool.
	logs string
	// env has more variables, each as NAME=VALUE.
	env     []string
	machine *wine.Machine // nil on Linux
}

func forEach(t *testing.T, clients []string, test func(t *testing.T, p *puppet)) {
	for _, client := range clients {
		t.Run(client, func(t *testing.T) {
			t.Parallel()
			test(t, newPuppet(t, client))
		})
	}
}

func newPuppet(t testing.TB, client string) *puppet {
	testkit.Snapshot(t, ".") // The go command reuses a result until a file that the test itself has read changes.
	p := &puppet{client: client, dir: filepath.Join(t.TempDir(), "Übung 運転")}
	p.logs = filepath.Join(p.dir, "logs")
	testkit.Check(t, os.Mkdir(p.dir, 0o750))
	buildLocale(t)
	switch client {
	case cpp:
		buildCpp(t)
	case csharp:
		buildCSharp(t)
	case windows:
		buildWindows(t)
		p.machine = wine.New(t)
	}
	return p
}

// path returns how the puppet's system writes a path.
func (p *puppet) path(path string) string {
	if p.machine != nil {
		return wine.Path(path)
	}
	return path
}

func pythonEnv() []string {
	return []string{"PYTHONPATH=" + filepath.Join(testkit.Root(), "clients", "python"), "PYTHONDONTWRITEBYTECODE=1"}
}

// linuxArgs returns the arguments with which sh becomes the puppet. It writes its process id to the file "pid",
// and a limit on the size of files gives it errors instead of a signal.
func (p *puppet) linuxArgs() []string {
	programs := map[string][]string{
		cpp:    {filepath.Join(built, "cpp")},
		csharp: {"mono", filepath.Join(built, "csharp.exe")},
		python: {"python3", filepath.Join(testkit.Root(), "clients", "testdata", "puppet.py")},
	}
	shell := []string{"-c", `echo $$ >pid; trap '' XFSZ; exec env "$@"`, "sh", "LOCPATH=" + built, "LC_ALL=de_DE.UTF-8"}
	return slices.Concat(shell, pythonEnv(), p.env, programs[p.client])
}

func (p *puppet) start(t testing.TB, s *script) *process.Process {
	t.Helper()
	p.write(t, "script", s.String())
	if p.machine != nil {
		p.machine.Env = p.env
		return p.machine.Start(t, p.dir, filepath.Join(built, "cpp.exe"))
	}
	return process.Start(t, p.dir, "sh", p.linuxArgs()...)
}

// run returns what the puppet printed.
func (p *puppet) run(t testing.TB, s *script) string {
	t.Helper()
	return finish(t, p.start(t, s))
}

// runWell is run for a script in which no call should fail.
func (p *puppet) runWell(t testing.TB, s *script) string {
	t.Helper()
	output := p.run(t, s)
	if strings.Contains(output, "trouble") {
		t.Fatal(output)
	}
	return output
}

func finish(t testing.TB, running *process.Process) string {
	t.Helper()
	running.Wait(t)
	return strings.ReplaceAll(running.Output(), "\r\n", "\n")
}

// write puts a file in the puppet's folder, whole or not at all.
func (p *puppet) write(t testing.TB, name, content string) {
	t.Helper()
	path := filepath.Join(p.dir, name)
	testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o750))
	testkit.Check(t, os.WriteFile(path+".new", []byte(content), 0o600))
	testkit.Check(t, os.Rename(path+".new", path))
}

// text returns what the log of the drive a1 holds so far.
func (p *puppet) text() string {
	data, _ := os.ReadFile(filepath.Join(p.logs, "a1.jsonl")) // A log that is not there yet holds nothing.
	return string(data)
}

type line = map[string]any

// lines returns the log of the drive a1, without the lines that only say that the writer is alive.
func (p *puppet) lines(t testing.TB) []line {
	t.Helper()
	var lines []line
	for text := range bytes.Lines([]byte(p.text())) {
		var l line
		if err := json.Unmarshal(text, &l); err != nil || !bytes.HasSuffix(text, []byte("\n")) {
			t.Fatalf("the log has the line %q: %v", text, err)
		}
		if len(l) > 0 {
			lines = append(lines, l)
		}
	}
	if len(lines) == 0 {
		t.Fatal("there is no log")
	}
	return lines
}

// valuesOf returns a member of each line that has it.
func valuesOf[T any](lines []line, member string) []T {
	var values []T
	for _, l := range lines {
		if value, ok := l[member].(T); ok {
			values = append(values, value)
		}
	}
	return values
}

// upTo returns 0, 1, ... n-1.
func upTo(n int) []float64 {
	numbers := make([]float64, n)
	for i := range numbers {
		numbers[i] = float64(i)
	}
	return numbers
}

// wantJSON fails the test unless a value is the same as some JSON.
func wantJSON(t testing.TB, got any, want string) {
	t.Helper()
	var wanted any
	testkit.Check(t, json.Unmarshal([]byte(want), &wanted))
	gotText, err := json.Marshal(got)
	testkit.Check(t, err)
	wantText, err := json.Marshal(wanted)
	testkit.Check(t, err)
	if !bytes.Equal(gotText, wantText) {
		t.Errorf("got  %s\nwant %s", gotText, wantText)
	}
}

func wantText(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("want %q in:\n%s", part, got)
		}
	}
}
