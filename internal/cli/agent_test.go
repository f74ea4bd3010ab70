package cli_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// agent starts a real "tacho agent" on a folder of logs.
func (s *tacho) agent(t testing.TB, logs string) *process {
	return spawn(t, "agent", "--logs", logs, "--nats", "nats://"+s.listen, "--server", s.http)
}

// resultOf returns the result of a log, and reports whether there is one.
func resultOf(logs, name string) (result wire.Notice, found bool) {
	content, err := os.ReadFile(filepath.Join(logs, name+".result.json"))
	return result, err == nil && json.Unmarshal(content, &result) == nil
}

// writeSlowly writes a log in pieces that stop anywhere in a line, over about a second.
func writeSlowly(path, text string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	const pieces = 20
	for i := 0; i < pieces && err == nil; i++ {
		_, err = file.WriteString(text[len(text)*i/pieces : len(text)*(i+1)/pieces])
		time.Sleep(time.Second / pieces)
	}
	return errors.Join(err, file.Close())
}

func TestKillingTheAgentAndTheServer(t *testing.T) {
	s := serve(t)
	logs := t.TempDir()
	const streams = 2
	var texts, want [streams]string
	for i := range streams {
		texts[i] = strings.Join(testkit.LogLines(t, testkit.Scene("its-id", 7000+4000*i, uint64(i))), "")
		id := fmt.Sprint("calm-", i)
		s.send(t, testkit.WriteFile(t, "a.jsonl", texts[i]), "--id", id).ok(t)
		want[i] = s.essence(t, id)
	}

	// Each round kills both, each at a moment of its own, while new drives are being written.
	agent := s.agent(t, logs)
	var writing sync.WaitGroup
	var names []string
	var busy atomic.Int32
	unsaved := func() int {
		left, err := filepath.Glob(filepath.Join(logs, "*.jsonl"))
		testkit.Check(t, err)
		return len(left)
	}
	killAfter := func(p *process, wait time.Duration) {
		time.Sleep(wait)
		p.kill(t)
		if unsaved() > 0 {
			busy.Add(1)
		}
	}
	random := rand.New(rand.NewPCG(2, uint64(*kills)))
	for round := range *kills {
		for i := range streams {
			name := fmt.Sprintf("d%d-%d", round, i)
			names = append(names, name)
			writing.Go(func() {
				if err := writeSlowly(filepath.Join(logs, name+".jsonl"), strings.Replace(texts[i], "its-id", name, 1)); err != nil {
					t.Error(err)
				}
			})
		}
		agentWait := time.Duration(random.IntN(1500)) * time.Millisecond
		var killing sync.WaitGroup
		killing.Go(func() {
			killAfter(agent, agentWait)
			agent = s.agent(t, logs)
		})
		killAfter(s.process, time.Duration(random.IntN(1500))*time.Millisecond)
		s.start(t)
		killing.Wait()
		testkit.Eventually(t, "room for more drives", func() bool { return unsaved() <= 2*streams })
	}
	writing.Wait()
	testkit.Eventually(t, "every log to be saved", func() bool { return unsaved() == 0 })
	s.ready(t)

	for n, name := range names {
		if result, _ := resultOf(logs, name); result.Status != "complete" || s.essence(t, name) != want[n%streams] {
			t.Errorf("%s differs from an undisturbed run: %+v", name, result)
		}
	}
	run(t, "", "verify", "--data", s.data).ok(t)
	t.Logf("%d kills of each, %d in all with drives under way; %d sessions", *kills, busy.Load(), len(names))
	if busy.Load() == 0 {
		t.Error("no kill met a drive")
	}
}

// steadyLog is a drive that passes, with a place for one more line.
func steadyLog(id, more string) string {
	var text strings.Builder
	fmt.Fprintf(&text, `{"session": {"id": %q, "reports": ["collision"]}}`+"\n", id)
	for i := range 300 {
		fmt.Fprintf(&text, `{"time": %g, "speed": 10}`+"\n", float64(i)/10)
	}
	return text.String() + more + "\n" + `{"end": true}` + "\n"
}

func TestALineThatCannotBeReadCostsThePass(t *testing.T) {
	s := serve(t)
	logs := t.TempDir()
	s.agent(t, logs)
	for id, c := range map[string]struct{ line, verdict string }{
		"whole":   {"{}", "passed"},
		"crashed": {`{"mark": "collision"}`, "failed"},
		"torn":    {`{"mark": "collis`, ""},
	} {
		testkit.Check(t, os.WriteFile(filepath.Join(logs, id+".jsonl"), []byte(steadyLog(id, c.line)), 0o600))
		var result wire.Notice
		testkit.Eventually(t, "the result", func() (found bool) {
			result, found = resultOf(logs, id)
			return found
		})
		if result.Verdict != c.verdict || (result.Score == nil) != (c.verdict == "") {
			t.Errorf("%s: %+v", id, result)
		}
	}
	s.do(t, "sessions", "show", "torn").has(t, "line 302")

	// Sending the same log by hand changes nothing, and says the same.
	again := s.send(t, testkit.WriteFile(t, "torn.jsonl", steadyLog("torn", `{"mark": "collis`)))
	if again.ok(t) != "torn\n" || !strings.Contains(again.stderr, "1 line cannot be read, so the drive gets no pass") {
		t.Errorf("%+v", again)
	}
}

func TestDatagramsAreTheLinesOfALog(t *testing.T) {
	s := serve(t)
	lines := testkit.LogLines(t, testkit.Scene("its-id", 100, 1))
	lines[0] = strings.Replace(lines[0], "{", `{"frame": "unity", "channels": [{"name": "oil"}], `, 1)
	lines[len(lines)-1] = `{"rpm": 900, "oil": 2, "mark": ["collision:lorry", "off_road"], "end": true}` + "\n"
	s.send(t, testkit.WriteFile(t, "a.jsonl", strings.Join(lines, "")), "--id", "file", "--driver", "d-1").ok(t)

	b := s.bridge(t, "json", "1m")
	for _, line := range lines {
		b.say(t, line)
	}
	answer := make([]byte, 1000)
	testkit.Check(t, b.SetReadDeadline(time.Now().Add(time.Minute)))
	n, err := b.Read(answer)
	testkit.Check(t, err)
	if !strings.Contains(string(answer[:n]), `"faults":`) || s.last(t, "its-id", "rpm", "oil") != "rpm=900 oil=2" {
		t.Errorf("the answer is %s", answer[:n])
	}
	for _, table := range []string{"raw", "events", "marks"} {
		fromFile := s.table(t, table, "--session", "file", "--road-user", "all")
		fromBridge := s.table(t, table, "--session", "its-id", "--road-user", "all")
		delete(fromFile, "session_id")
		delete(fromBridge, "session_id")
		if fmt.Sprint(fromFile) != fmt.Sprint(fromBridge) || !strings.Contains(fmt.Sprint(fromFile), "lorry") {
			t.Errorf("%s differs:\n%v\n%v", table, fromFile, fromBridge)
		}
	}
}
