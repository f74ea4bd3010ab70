package agent_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/agent"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

func TestALogIsSentAsItGrows(t *testing.T) {
	s := newStation(t)
	s.startServer(t)
	s.startAgent(t)
	live, err := s.broker.JS.Conn().SubscribeSync(wire.LiveSubjectPrefix + "a")
	testkit.Check(t, err)
	drive := testkit.Scene("a", 7000, 1)
	lines := testkit.LogLines(t, drive)
	text := strings.Join(lines, "")

	// A write may stop in the middle of a line.
	cut := len(text) * 2 / 3
	s.write(t, "a", text[:cut])
	testkit.Eventually(t, "the first batch", func() bool { return s.broker.Notice(t, "a", drive.Session.Drive).Samples == 3000 })
	message, err := live.NextMsg(time.Minute)
	if err != nil || !strings.Contains(string(message.Data), `"rig":"rig-1"`) {
		t.Errorf("the live state is %s, %v", message.Data, err)
	}
	s.write(t, "a", text[cut:])

	r := s.awaitResult(t, "a", tacho.Complete)
	report := s.ingester.Result(t, "a").Performance
	if *r.Score != *report.Score || r.Verdict != "failed" || r.Faults != len(report.Faults) {
		t.Errorf("the result is %+v", r)
	}
	if r.URL != "http://tacho.example/sessions/a" || r.Samples != 7000 || r.Batches != 3 || r.LogBytes != len(text) {
		t.Errorf("the result is %+v", r)
	}
	s.awaitRemoved(t, "a")
	s.checkSameAs(t, "a", drive)
}

func TestASilentLogIsInterruptedAndThenCompleted(t *testing.T) {
	s := newStation(t)
	s.config.Silence = 100 * time.Millisecond
	s.startServer(t)
	stop := s.startAgent(t)
	drive := testkit.Scene("a", 7000, 2)
	text := strings.Join(testkit.LogLines(t, drive), "")

	// The last stop leaves the end whole, but for its line end.
	random := rand.New(rand.NewPCG(1, 2))
	written := 0
	for _, upTo := range []int{400, random.IntN(len(text) / 2), len(text)/2 + random.IntN(len(text)/2), len(text) - 1} {
		s.write(t, "a", text[written:upTo])
		written = upTo
		testkit.Eventually(t, "the result so far", func() bool { return s.awaitResult(t, "a", tacho.Interrupted).LogBytes == written })
	}

	if r := s.awaitResult(t, "a", tacho.Interrupted); !strings.Contains(r.Error, "has no line end") {
		t.Errorf("the result does not name the cause: %+v", r)
	}

	// A new agent leaves alone what has not grown.
	stop()
	sent := s.said("msg=sending")
	s.startAgent(t)
	s.write(t, "b", testkit.LogLines(t, testkit.Drive("b", 10, 1))...)
	s.awaitRemoved(t, "b")
	if s.said("msg=sending") != sent+1 || !exists(s.logPath("a")) {
		t.Error("the interrupted log was sent again, or removed")
	}

	s.write(t, "a", text[written:])
	s.awaitResult(t, "a", tacho.Complete)
	s.checkSameAs(t, "a", drive)
}

func TestTheTagsOfADriveThatIsGivenUpAfterASilenceAreKept(t *testing.T) {
	s := newStation(t)
	s.config.Silence = 50 * time.Millisecond
	s.startServer(t)
	s.startAgent(t)
	s.write(t, "A-1", `{"session": {}}`+"\n", `{"time": 0, "speed": 1}`+"\n")
	s.awaitResult(t, "A-1", tacho.Interrupted)
	s.write(t, "A-1", `{"end": true, "interrupted": true, "tags": ["sick"]}`+"\n")
	s.awaitRemoved(t, "A-1")
	if info := s.ingester.Result(t, "a-1").Session; fmt.Sprint(info.Status, info.Tags) != "interrupted[sick]" {
		t.Errorf("it is %s, with the tags %q", info.Status, info.Tags)
	}
}

func TestAnAgentThatIsStoppedInMidDriveDoesNotEndIt(t *testing.T) {
	s := newStation(t)
	s.startServer(t)
	drive := testkit.Scene("a", 7000, 3)
	lines := testkit.LogLines(t, drive)
	s.write(t, "a", lines[:5000]...)
	stop := s.startAgent(t)
	testkit.Eventually(t, "the first batch", func() bool { return s.broker.Notice(t, "a", drive.Session.Drive).Batches == 1 })
	stop()

	s.write(t, "a", lines[5000:]...)
	s.startAgent(t)
	s.awaitResult(t, "a", tacho.Complete)
	s.checkSameAs(t, "a", drive)
}

func TestDrivesWaitInTheirLogsWhileTheServerIsAway(t *testing.T) {
	s := newStation(t)
	s.config.DiskLimit = 1 << 10
	const drives = 3 * agent.MaxBacklog
	for i := range drives {
		drive := testkit.Drive(fmt.Sprint("d", i), 500, uint64(i))
		s.write(t, drive.Session.ID, testkit.LogLines(t, drive)...)
	}
	s.write(t, "fork", `{"session": {"fork": {"id": "d11", "t_us": 2000000}}}`+"\n", `{"time": 9, "speed": 1, "end": true}`+"\n")
	s.startAgent(t)
	s.awaitSaid(t, "over its limit")
	testkit.Eventually(t, "the first tries", func() bool { return s.said("Is the server running?") >= agent.MaxBacklog })
	if tries := s.said("msg=sending"); tries != agent.MaxBacklog {
		t.Errorf("%d logs are being sent at once", tries)
	}

	s.startServer(t)
	for i := range drives {
		if r := s.awaitResult(t, fmt.Sprint("d", i), tacho.Complete); r.Samples != 500 {
			t.Errorf("the result is %+v", r)
		}
	}
	s.awaitResult(t, "fork", tacho.Complete)
	if info := s.ingester.Result(t, "fork").Session; info.Duration != 2 || info.Inherited == 0 {
		t.Errorf("the fork ends at %v s, with %d samples of its original", info.Duration, info.Inherited)
	}
}

func TestDrivesThatEndWhileTheServerIsAwayDoNotPileUpInMemory(t *testing.T) {
	s := newStation(t)
	s.config.Hurry(time.Minute, time.Millisecond)
	s.startAgent(t)
	const drives = agent.MaxBacklog + 3
	for i := range drives {
		name := fmt.Sprint("d", i)
		lines := testkit.LogLines(t, testkit.Drive(name, 100, 1))
		s.write(t, name, lines[:50]...)
		s.awaitSaid(t, "session="+name)
		s.write(t, name, lines[50:]...)
	}
	testkit.Eventually(t, "the tries to be put off", func() bool { return s.said("until older drives") >= 3 })

	s.startServer(t)
	for i := range drives {
		s.awaitResult(t, fmt.Sprint("d", i), tacho.Complete)
	}
	if putOff := s.said("until older drives"); putOff != 3 {
		t.Errorf("%d tries were put off", putOff)
	}
}

func TestALogThatIsRefusedIsKeptAndStopsNoOther(t *testing.T) {
	s := newStation(t)
	s.config.Silence = 100 * time.Millisecond
	s.startServer(t)
	s.broker.Send(t, testkit.Drive("taken", 10, 1))
	const sample, end = `{"time": 0, "speed": 1}` + "\n", `{"end": true}` + "\n"
	refused := map[string][2]string{
		"table":  {sample, `the first line must have "session"`},
		"bad-id": {`{"session": {"id": "../a"}}` + "\n" + sample + end, "session.id"},
		"taken":  {`{"session": {"id": "taken"}}` + "\n" + sample + end, "Give each drive an id of its own"},
		"empty":  {`{"session": {}}` + "\n", "no line with a time"},
	}
	for name, c := range refused {
		s.write(t, name, c[0])
	}
	s.write(t, "two", `{"session": {}}`+"\n", sample, end, `{"session": {}}`+"\n", sample, end)
	s.write(t, "good", `{"session": {}}`+"\n", sample, end)
	s.startAgent(t)

	s.awaitRemoved(t, "good")
	for name, c := range refused {
		r := s.awaitResult(t, name, tacho.Refused)
		if !strings.Contains(r.Error, c[1]) || r.URL != "" || !exists(s.logPath(name)) {
			t.Errorf("%s: %+v", name, r)
		}
	}
	if r := s.awaitResult(t, "two", tacho.Complete); !strings.Contains(r.Error, "line 4: the log goes on") {
		t.Errorf("a log of two drives has the result %+v", r)
	}

	// The one that had no time is sent once it has.
	s.write(t, "empty", sample, end)
	s.awaitResult(t, "empty", tacho.Complete)
	if !exists(s.logPath("two")) {
		t.Error("a drive that was not sent was removed")
	}
}

func TestARefusalIsToldBeforeALongDriveEnds(t *testing.T) {
	s := newStation(t)
	s.config.Hurry(time.Second, time.Minute)
	s.startServer(t)
	s.broker.Send(t, testkit.Drive("taken", 10, 1))

	// Random values do not compress, so these fill the memory that a drive may hold.
	var channels, text strings.Builder
	const columns = 200
	for i := range columns {
		fmt.Fprintf(&channels, `,{"name":"c%d"}`, i)
	}
	fmt.Fprintf(&text, `{"session":{"id":"taken"},"channels":[%s]}`+"\n", channels.String()[1:])
	random := rand.New(rand.NewPCG(3, 4))
	for row := range 13_000 {
		fmt.Fprintf(&text, `{"time":%d`, row)
		for i := range columns {
			fmt.Fprintf(&text, `,"c%d":%de-9`, i, random.Int64())
		}
		text.WriteString("}\n")
	}
	s.write(t, "taken", text.String())
	s.startAgent(t)
	if r := s.awaitResult(t, "taken", tacho.Refused); r.LogBytes != text.Len() {
		t.Errorf("the result is %+v", r)
	}
}

func TestALogThatIsStartedAgainIsNotMixedWithTheOld(t *testing.T) {
	s := newStation(t)
	s.startServer(t)
	s.startAgent(t)
	// This is so short that the agent has read all of it when it has read its head.
	first := []string{`{"session": {"id": "first"}}` + "\n"}
	for i := range 49 {
		first = append(first, fmt.Sprintf(`{"time": %d, "speed": 1}`+"\n", i))
	}
	s.write(t, "drive", first...)
	s.awaitSaid(t, "session=first")

	second := testkit.Drive("second", 500, 2)
	testkit.Check(t, os.WriteFile(s.logPath("drive"), []byte(strings.Join(testkit.LogLines(t, second), "")), 0o600))
	if r := s.awaitResult(t, "drive", tacho.Complete); r.ID != "second" {
		t.Errorf("the result is %+v", r)
	}
	s.checkSameAs(t, "second", second)
	if info := s.ingester.Result(t, "first").Session; info.Status != tacho.Interrupted || info.Samples != 49 {
		t.Errorf("the first drive is %s, with %d samples", info.Status, info.Samples)
	}
}

func TestALogWhoseSuffixIsInUpperCaseIsToldOfOnce(t *testing.T) {
	s := newStation(t)
	testkit.Check(t, os.WriteFile(filepath.Join(s.config.Logs, "upper.JSONL"), []byte("{}\n"), 0o600))
	s.startAgent(t)
	s.write(t, "later", "junk\n")
	s.awaitResult(t, "later", tacho.Refused)
	if warnings := s.said("upper.JSONL"); warnings != 1 {
		t.Errorf("it was named %d times", warnings)
	}
}

func TestALinkIsNotFollowedOutOfTheFolders(t *testing.T) {
	s := newStation(t)
	s.config.Silence = 20 * time.Millisecond
	s.config.Watch = t.TempDir()
	outside := testkit.WriteFile(t, "private.jsonl", strings.Join(testkit.LogLines(t, testkit.Drive("private", 10, 1)), ""))
	testkit.Check(t, os.Symlink(outside, s.logPath("a")))
	testkit.Check(t, os.Symlink(outside, filepath.Join(s.config.Watch, "a.jsonl")))
	s.write(t, "b", testkit.LogLines(t, testkit.Drive("b", 10, 1))...)
	testkit.Check(t, os.WriteFile(filepath.Join(s.config.Watch, "b.csv"), []byte("time,speed\n0,1\n"), 0o600))
	s.startServer(t)
	s.startAgent(t)
	s.awaitRemoved(t, "b")
	awaitResult(t, filepath.Join(s.config.Watch, "b.csv.result.json"), tacho.Complete)
	if s.said("private") > 0 {
		t.Error("a file outside the folders was sent")
	}
}

func TestOldResultsAndSavedLogsWithNoEndAreRemoved(t *testing.T) {
	s := newStation(t)
	s.config.Silence = 20 * time.Millisecond
	s.startServer(t)
	lastMonth := time.Now().AddDate(0, -1, 0)
	age := func(name string) {
		testkit.Check(t, os.Chtimes(filepath.Join(s.config.Logs, name), lastMonth, lastMonth))
	}
	s.write(t, "crashed", testkit.LogLines(t, testkit.Drive("crashed", 10, 1))[:5]...)
	s.write(t, "refused", "junk\n")
	s.write(t, "done", testkit.LogLines(t, testkit.Drive("done", 10, 1))...)
	age("crashed.jsonl")
	age("refused.jsonl")
	stop := s.startAgent(t)
	s.awaitResult(t, "crashed", tacho.Interrupted)
	s.awaitResult(t, "refused", tacho.Refused)
	s.awaitRemoved(t, "done")
	stop()

	age("done.result.json")
	s.startAgent(t)
	s.awaitRemoved(t, "crashed")
	if exists(filepath.Join(s.config.Logs, "done.result.json")) || !exists(s.logPath("refused")) {
		t.Error("an old result was kept, or a drive that is not saved was removed")
	}
}

func TestFinishedFilesOfAWatchedFolderAreSentOnceAndKept(t *testing.T) {
	s := newStation(t)
	s.config.Silence = 50 * time.Millisecond
	s.config.Watch = t.TempDir()
	var err error
	s.config.Profile, err = logfile.ParseProfile([]byte("time: {column: ms, unit: ms}\nchannels: {speed: {column: v, unit: km/h}}"))
	testkit.Check(t, err)
	put := func(name, content string) {
		testkit.Check(t, os.WriteFile(filepath.Join(s.config.Watch, name), []byte(content), 0o600))
	}
	put("lap 1.csv", "ms,v\n0,36\n1000,36\n")
	put("lap 1.txt", "ms,v\nnothing,here\n")
	s.startServer(t)
	stop := s.startAgent(t)

	r := awaitResult(t, filepath.Join(s.config.Watch, "lap 1.csv.result.json"), tacho.Complete)
	saved := s.ingester.Result(t, r.ID)
	if saved.Session.Name != "lap 1" || saved.Session.Rig != "rig-1" || *saved.Performance.Distance != 10 {
		t.Errorf("the session is %+v", saved.Session)
	}
	if r := awaitResult(t, filepath.Join(s.config.Watch, "lap 1.txt.result.json"), tacho.Refused); !strings.Contains(r.Error, "line 2") {
		t.Errorf("the refusal is %+v", r)
	}

	stop()
	put("lap 2.csv", "ms,v\n0,18\n1000,18\n")
	s.startAgent(t)
	s.awaitSaid(t, "session=lap-2")
	if s.said("session="+r.ID) != 1 || !exists(filepath.Join(s.config.Watch, "lap 1.csv")) {
		t.Error("a file was sent again, or removed")
	}
}

func TestWhatStopsAnAgentAtItsStart(t *testing.T) {
	s := newStation(t)
	s.startAgent(t)
	file := testkit.WriteFile(t, "file", "")
	for want, change := range map[string]func(*agent.Config){
		"another agent is following": func(*agent.Config) {},
		"cannot be made":             func(c *agent.Config) { c.Logs = filepath.Join(file, "logs") },
		"the folder to watch":        func(c *agent.Config) { c.Watch = filepath.Join(c.Logs, "absent") },
		"another than that":          func(c *agent.Config) { c.Watch = c.Logs },
		"the broker's address":       func(c *agent.Config) { c.Sampler.URL = "nats://127.0.0.1:port" },
	} {
		config := s.config
		change(&config)
		if err := agent.Run(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, and not %q", err, want)
		}
	}
}
