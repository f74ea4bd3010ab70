package tutorial

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/process"
)

// The page uses the default addresses. The test never does, since a real service may be running there.
const (
	defaultHTTP = "127.0.0.1:8420"
	defaultNATS = "127.0.0.1:4222"
)

// This test needs only Go, so it leaves out the step in Python and opens the Parquet file itself.
func TestTheTutorial(t *testing.T) {
	folder := follow(t, "tutorial.md", "")

	type sample struct {
		Speed *float64 `parquet:"speed"`
	}
	samples, err := parquet.ReadFile[sample](filepath.Join(folder, "first-drive.parquet"))
	testkit.Check(t, err)
	if len(samples) != 12 {
		t.Fatalf("the Parquet file has %d rows, want the 12 of the CSV file", len(samples))
	}
	if speed := samples[10].Speed; speed == nil || *speed != 5 {
		t.Error("the speed at 10 s is not 5 m/s, which is the 18 km/h of the CSV file")
	}
}

// reader does what the page says.
type reader struct {
	t           *testing.T
	folder      string           // where the reader works
	programs    string           // where "go install" puts programs
	python      string           // the Python to run, or "" to leave out its steps
	service     *process.Process // what is running in the first terminal, or nil
	httpAddress string           // stands in for defaultHTTP
	natsAddress string           // stands in for defaultNATS
}

// follow goes through the whole of a page under docs, and returns the folder that it worked in.
func follow(t *testing.T, name, python string) string {
	page, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", name))
	testkit.Check(t, err)
	r := &reader{
		t:           t,
		folder:      t.TempDir(),
		programs:    t.TempDir(),
		python:      python,
		httpAddress: testkit.FreeAddress(t),
		natsAddress: testkit.FreeAddress(t),
	}
	steps, closing := parsePage(t, string(page))
	for _, s := range steps {
		r.openLinks(s.prose)
		r.do(s)
	}
	r.openLinks(closing)
	r.stopService()
	return r.folder
}

var fileToSave = regexp.MustCompile("Save it as `([\\w.-]+)`")

func (r *reader) do(s step) {
	switch s.language {
	case "sh":
		r.runCommand(s)
	case "csv":
		match := fileToSave.FindStringSubmatch(s.prose)
		if match == nil {
			r.t.Fatalf("the page does not say what to save this as:\n%s", s.code)
		}
		testkit.Check(r.t, os.WriteFile(filepath.Join(r.folder, match[1]), []byte(s.code), 0o600))
	case "yaml":
		r.checkShownFile(s)
	case "python":
		if r.python != "" {
			r.runToEnd(s, r.python, "-c", s.code)
		}
	default:
		r.t.Fatalf("the test cannot follow a block of %q:\n%s", s.language, s.code)
	}
}

var fileShown = regexp.MustCompile("`([\\w.-]+)`:\\s*$")

// checkShownFile checks that a block is the content of the file that is named just before it.
func (r *reader) checkShownFile(s step) {
	match := fileShown.FindStringSubmatch(s.prose)
	if match == nil {
		r.t.Fatalf("the page does not say which file this is:\n%s", s.code)
	}
	content, err := os.ReadFile(filepath.Join(r.folder, match[1]))
	testkit.Check(r.t, err)
	if string(content) != s.code {
		r.t.Errorf("%s has:\n%s\nbut the page shows:\n%s", match[1], content, s.code)
	}
}

var quotedWord = regexp.MustCompile(` "([^\s"]+)"`)

// runCommand runs a block of one command. It uses no shell, so the command must need none.
func (r *reader) runCommand(s step) {
	command := quotedWord.ReplaceAllString(strings.TrimSpace(s.code), " $1")
	if strings.ContainsAny(command, "\n\"'$|&<>;*\\") {
		r.t.Fatalf("the test cannot run this without a shell: %s", command)
	}
	if source, isInstall := strings.CutPrefix(command, "go install "); isInstall {
		testkit.Check(r.t, process.Build(testkit.Root(), r.programs, strings.Fields(source)...))
		return
	}
	words := strings.Fields(command)
	program := filepath.Join(r.programs, words[0])
	args := words[1:]
	if words[0] != "tacho" {
		r.runToEnd(s, program, args...)
		return
	}
	switch args[0] {
	case "demo", "ingest":
		r.startService(s, program, append(args, "--http", r.httpAddress, "--listen", r.natsAddress)...)
	case "send":
		r.runToEnd(s, program, append(args, "--server", "http://"+r.httpAddress, "--nats", "nats://"+r.natsAddress)...)
	default:
		r.runToEnd(s, program, append(args, "--server", "http://"+r.httpAddress)...)
	}
}

func (r *reader) runToEnd(s step, program string, args ...string) {
	p := process.Start(r.t, r.folder, program, args...)
	p.Wait(r.t)
	r.checkOutput(s, p)
}

// startService replaces what runs in the first terminal, and waits for the last line that the page shows of it.
func (r *reader) startService(s step, program string, args ...string) {
	r.stopService()
	r.service = process.Start(r.t, r.folder, program, args...)
	lines := strings.Split(strings.TrimSpace(s.output), "\n")
	lastLine := strings.Trim(lines[len(lines)-1], ". ")
	r.service.WaitFor(r.t, lastLine)
	r.checkOutput(s, r.service)
}

func (r *reader) stopService() {
	if r.service != nil {
		r.service.Stop(r.t)
		r.service = nil
	}
}

func (r *reader) checkOutput(s step, p *process.Process) {
	printed := strings.NewReplacer(r.httpAddress, defaultHTTP, r.natsAddress, defaultNATS).Replace(p.Output())
	if !matches(s.output, printed) {
		r.t.Errorf("%s\nprints:\n%s\nbut the page shows:\n%s", s.code, printed, s.output)
	}
}

var serviceLink = regexp.MustCompile(`http://` + regexp.QuoteMeta(defaultHTTP) + `([^\s)>]*)`)

// openLinks checks that each link to the service leads to a page, at the point where the reader would follow it.
func (r *reader) openLinks(prose string) {
	for _, match := range serviceLink.FindAllStringSubmatch(prose, -1) {
		if r.service == nil {
			r.t.Fatalf("the page links to %s before it has started a service", match[0])
		}
		request, err := http.NewRequestWithContext(r.t.Context(), http.MethodGet, "http://"+r.httpAddress+match[1], nil)
		testkit.Check(r.t, err)
		response, err := http.DefaultClient.Do(request)
		testkit.Check(r.t, err)
		response.Body.Close()
		if response.StatusCode != http.StatusOK {
			r.t.Errorf("%s answers %s", match[0], response.Status)
		}
	}
}
