//go:build outside

package compat

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/process"
)

// releasedCommits has a line for each release. Every test runs against every one.
var releasedCommits = []string{
	"11962b2f9430c776b040470ddb2af3bf7d77b892",
}

// scratch is a folder that outlives each test, for what the tests share.
var scratch string

func TestMain(m *testing.M) {
	var err error
	scratch, err = os.MkdirTemp("", "tacho-compat-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // it is only a temporary folder
	m.Run()
}

// version is a release of Tacho or today's source, with its programs built.
type version struct {
	source   string // the root of its module
	programs string // the folder of its programs
	store    string // a data folder that it wrote, or "" until a test has asked for one
}

// versions holds what has been built so far, by commit, and today's under "today". The tests that use it do not run in
// parallel, so it needs no lock.
var versions = map[string]*version{}

// forEachRelease runs a subtest for each release.
func forEachRelease(t *testing.T, test func(t *testing.T, released, today *version)) {
	for _, commit := range releasedCommits {
		t.Run(commit[:7], func(t *testing.T) {
			if versions[commit] == nil {
				versions[commit] = build(t, commit, checkOut(t, commit))
			}
			if versions["today"] == nil {
				versions["today"] = build(t, "today", testkit.Root())
			}
			test(t, versions[commit], versions["today"])
		})
	}
}

// checkOut copies a commit's files out of the git history, and returns their folder.
func checkOut(t *testing.T, commit string) string {
	t.Helper()
	result := process.Run(t, testkit.Root(), "git", "archive", "--format=zip", "-0", commit)
	if result.ExitCode != 0 {
		t.Fatalf("cannot read the released commit %s from git (a shallow clone needs git fetch --unshallow): %s",
			commit, result.Stderr)
	}
	files, err := zip.NewReader(strings.NewReader(result.Stdout), int64(len(result.Stdout)))
	testkit.Check(t, err)
	source := filepath.Join(scratch, commit+"-source")
	testkit.Check(t, os.RemoveAll(source)) // what an earlier test left when its build failed
	testkit.Check(t, os.CopyFS(source, files))
	return source
}

func build(t *testing.T, name, source string) *version {
	t.Helper()
	v := &version{source: source, programs: filepath.Join(scratch, name)}
	testkit.Check(t, process.Build(source, v.programs, "./cmd/..."))
	return v
}

// program returns the path of one of the programs under cmd/.
func (v *version) program(name string) string {
	return filepath.Join(v.programs, name)
}

// buildTestProgram builds a program under testdata/ with this version's packages, and returns its path.
func (v *version) buildTestProgram(t *testing.T, name string) string {
	t.Helper()
	const testdata = "./internal/compat/testdata/"
	if v.source != testkit.Root() {
		// The source is copied to where the release's module will supply its imports.
		copied := filepath.Join(v.source, testdata, name)
		testkit.Check(t, os.RemoveAll(copied))
		testkit.Check(t, os.CopyFS(copied, os.DirFS(filepath.Join("testdata", name))))
	}
	// It stays out of v.programs, all of which are taken for the product's own.
	dir := t.TempDir()
	testkit.Check(t, process.Build(v.source, dir, testdata+name))
	return filepath.Join(dir, name)
}

// tacho runs a command that must succeed in the folder dir, and returns its standard output.
func (v *version) tacho(t *testing.T, dir string, args ...string) string {
	t.Helper()
	return process.Output(t, dir, v.program("tacho"), args...)
}

// copyOf returns a copy of a folder that is removed when the test ends.
func copyOf(t *testing.T, dir string) string {
	t.Helper()
	copied := t.TempDir()
	testkit.Check(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

// report fails the test if there are any breaks of a promise, and shows the first of them.
func report(t *testing.T, what string, breaks []string) {
	t.Helper()
	const mostShown = 40
	if len(breaks) > 0 {
		shown := breaks[:min(len(breaks), mostShown)]
		t.Errorf("%s differs from the release in %d ways:\n%s", what, len(breaks), strings.Join(shown, "\n"))
	}
}
