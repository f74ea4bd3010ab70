// Package process builds Tacho's programs for a test, and runs them as a user would.
package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// Build compiles some packages of the module in the folder source, and puts the programs in the folder out.
func Build(source, out string, packages ...string) error {
	return BuildWith(nil, source, out, packages...)
}

// BuildWith is Build with more variables for the go command, such as GOOS=windows.
func BuildWith(env []string, source, out string, packages ...string) error {
	if err := DependOn(source); err != nil {
		return fmt.Errorf("list the source: %w", err)
	}
	// Leaving out the symbols halves the time that linking takes.
	args := []string{"build", "-C", source, "-buildvcs=false", "-ldflags=-s -w", "-o", out + string(filepath.Separator)}
	cmd := exec.CommandContext(context.Background(), "go", append(args, packages...)...)
	cmd.Env = append(cmd.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("build %s in %s: %w\n%s", packages, source, err, output)
	}
	return nil
}

// DependOn lists every folder of the source. The go command reuses a test's result until something that the test
// itself has read changes, and it does not see what the compiler reads on the test's behalf.
func DependOn(source string) error {
	return filepath.WalkDir(source, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		return nil
	})
}

// Result is what a program printed, and how it ended.
type Result struct {
	Stdout   string
	Stderr   string
	ExitCode int
}

// Run runs a program in the folder dir, and waits for it to end.
func Run(t testing.TB, dir, program string, args ...string) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := command(t, dir, program, args)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		testkit.Check(t, err)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()}
}

// Output runs a program that must succeed, and returns its standard output.
func Output(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	result := Run(t, dir, program, args...)
	if result.ExitCode != 0 {
		t.Fatalf("%s %q: exit code %d\n%s%s", program, args, result.ExitCode, result.Stderr, result.Stdout)
	}
	return result.Stdout
}

// command prepares a program to run in UTC, with none of the user's settings and with its spool inside dir.
func command(t testing.TB, dir, program string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "TACHO_")
	})
	cmd.Env = append(cmd.Env, "TZ=UTC", "TACHO_SPOOL="+filepath.Join(dir, "spool"))
	return cmd
}

// Process is a program that runs beside a test. It is killed when the test ends.
type Process struct {
	cmd    *exec.Cmd
	output lockedBuffer  // standard output and standard error together
	ended  chan struct{} // closed once the program has ended and its output is complete
}

// Start starts a program in the folder dir.
func Start(t testing.TB, dir, program string, args ...string) *Process {
	t.Helper()
	p := &Process{cmd: command(t, dir, program, args), ended: make(chan struct{})}
	p.cmd.Stdout = &p.output
	p.cmd.Stderr = &p.output
	testkit.Check(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // Process.Wait looks at the exit code
		close(p.ended)
	}()
	t.Cleanup(p.Kill)
	return p
}

// Output returns what the program has printed so far, on standard output and standard error.
func (p *Process) Output() string {
	return p.output.String()
}

// WaitFor waits until the program has printed some text, and fails the test if it ends without doing so.
func (p *Process) WaitFor(t testing.TB, text string) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprintf("%s to print %q", p.cmd.Path, text), func() bool {
		return p.hasEnded() || strings.Contains(p.Output(), text)
	})
	if !strings.Contains(p.Output(), text) {
		t.Fatalf("%s ended without printing %q:\n%s", p.cmd, text, p.Output())
	}
}

// Stop interrupts the program as Ctrl-C does, and fails the test unless it then ends well.
func (p *Process) Stop(t testing.TB) {
	t.Helper()
	testkit.Check(t, p.cmd.Process.Signal(os.Interrupt))
	p.Wait(t)
}

// Wait waits for the program to end, and fails the test unless it ends well.
func (p *Process) Wait(t testing.TB) {
	t.Helper()
	testkit.Eventually(t, p.cmd.Path+" to end", p.hasEnded)
	if !p.cmd.ProcessState.Success() {
		t.Fatalf("%s: %s\n%s", p.cmd, p.cmd.ProcessState, p.Output())
	}
}

// Kill ends the program at once, as a crash would.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if the program has ended already
	<-p.ended
}

func (p *Process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// lockedBuffer is a buffer that a test can read while a program writes to it.
type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
