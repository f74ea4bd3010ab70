// Package wine runs Windows programs for the tests that have the tag "outside". It needs the Debian packages wine,
// wine64 and gcc-mingw-w64-x86-64.
package wine

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/process"
)

// These are MinGW's compilers. Link with -static, since a prefix has none of MinGW's libraries.
const (
	CC  = "x86_64-w64-mingw32-gcc"
	CXX = "x86_64-w64-mingw32-g++-posix"
)

// Machine is a Windows PC of one test's own, with its own registry, services and user folders.
// It shares the loopback interface with the test, and sees the test's files on the drive Z.
type Machine struct {
	// Env has more variables for the programs that are run, each as NAME=VALUE.
	Env []string

	prefix string
}

// New boots a machine. When the test ends, so does every program on it.
func New(t testing.TB) *Machine {
	t.Helper()
	from, err := template()
	testkit.Check(t, err)
	m := &Machine{prefix: t.TempDir()}
	testkit.Check(t, copyTemplate(from, m.prefix))

	// Wine's server and services start with the first program, take over its output, and end with the last program.
	// So the first is a shell that waits for input, and which also ends if the test's process is killed.
	shell := command(m.prefix, "wine", "cmd", "/q", "/k", "echo ready")
	_, err = shell.StdinPipe()
	testkit.Check(t, err)
	output, err := shell.StdoutPipe()
	testkit.Check(t, err)
	testkit.Check(t, shell.Start())
	t.Cleanup(func() {
		_ = command(m.prefix, "wineserver", "--kill").Run() // It fails only if the server has ended already.
		_ = shell.Wait()                                    // It reports that it was killed.
		testkit.Check(t, waitForServer(m.prefix))
	})
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.Contains(lines.Text(), "ready") {
			return m
		}
	}
	t.Fatal("Wine did not start")
	return nil
}

// Run runs a Windows program in the folder dir, and waits for it to end. The folder and the program are paths on
// this machine. Paths among the arguments go through Path.
func (m *Machine) Run(t testing.TB, dir, program string, args ...string) process.Result {
	t.Helper()
	// Wine leaves standard error open in whatever the program starts, so a pipe would stay open after it has ended.
	stderrFile := filepath.Join(t.TempDir(), "stderr")
	redirect := []string{"-c", `exec env "$@" 2>"$0"`, stderrFile}
	result := process.Run(t, dir, "sh", append(redirect, m.envArgs(dir, program, args)...)...)
	stderr, err := os.ReadFile(stderrFile)
	testkit.Check(t, err)
	result.Stderr = string(stderr)
	return result
}

// Output is Run for a program that must succeed. It returns the program's standard output.
func (m *Machine) Output(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	result := m.Run(t, dir, program, args...)
	if result.ExitCode != 0 {
		t.Fatalf("%s %q: exit code %d\n%s%s", program, args, result.ExitCode, result.Stderr, result.Stdout)
	}
	return result.Stdout
}

// Start is Run for a program that runs beside the test. Its Stop is Ctrl-C, and its Kill is a crash.
func (m *Machine) Start(t testing.TB, dir, program string, args ...string) *process.Process {
	t.Helper()
	return process.Start(t, dir, "env", m.envArgs(dir, program, args)...)
}

// envArgs returns the arguments with which env(1) becomes a Windows program, under the same process id.
func (m *Machine) envArgs(dir, program string, args []string) []string {
	spool := "TACHO_SPOOL=" + Path(filepath.Join(dir, "spool"))
	return slices.Concat(environment(m.prefix), []string{spool}, m.Env, []string{"wine", program}, args)
}

// Path returns the Windows form of an absolute path on this machine.
func Path(path string) string {
	return "Z:" + strings.ReplaceAll(path, "/", `\`)
}

// HostPath returns where a Windows path that starts with a drive is on this machine.
func (m *Machine) HostPath(path string) string {
	drive, rest, _ := strings.Cut(path, `\`)
	return filepath.Join(m.prefix, "dosdevices", strings.ToLower(drive), strings.ReplaceAll(rest, `\`, "/"))
}

// Share gives a folder on this machine a UNC path, and returns that. No network is involved.
func (m *Machine) Share(t testing.TB, dir string) string {
	t.Helper()
	server := filepath.Join(m.prefix, "dosdevices", "unc", "nas")
	testkit.Check(t, os.MkdirAll(server, 0o750))
	testkit.Check(t, os.Symlink(dir, filepath.Join(server, filepath.Base(dir))))
	return `\\nas\` + filepath.Base(dir)
}

// Build compiles one of the project's programs for Windows, such as "./cmd/tacho", and returns its path.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	out := t.TempDir()
	testkit.Check(t, process.BuildWith([]string{"GOOS=windows", "GOARCH=amd64"}, testkit.Root(), out, pkg))
	return filepath.Join(out, filepath.Base(pkg)+".exe")
}

// BuildTests compiles the tests of one of the project's packages for Windows, and returns the program's path.
func BuildTests(t testing.TB, pkg string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "tests.exe")
	testkit.Check(t, process.DependOn(testkit.Root()))
	process.Output(t, testkit.Root(), "env", "GOOS=windows", "GOARCH=amd64", "go", "test", "-c", "-o", program, pkg)
	return program
}

// environment keeps Wine inside a prefix, quiet, and away from any display.
func environment(prefix string) []string {
	return []string{
		"WINEPREFIX=" + prefix,
		"HOME=" + prefix,
		"WINEDEBUG=-all",
		// Wine would offer to download Mono and Gecko, add to the user's menus, and wait in its debugger after a crash.
		"WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
		"DISPLAY=",
		"LC_ALL=C.UTF-8", // Wine reads file names and arguments in the locale's encoding.
	}
}

// command prepares one of Wine's own programs to run on a prefix.
func command(prefix, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), program, args...)
	// A service takes its variables from the program that booted the machine.
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "TACHO_")
	})
	cmd.Env = append(cmd.Env, environment(prefix)...)
	return cmd
}
