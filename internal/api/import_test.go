package api_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/cli"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/sampler"
)

const importRoute = "POST /api/v1/sessions?"

// inKMH states no unit, and in m/s it would be impossible.
const inKMH = "time,speed,comment\n0,162,a\n1,171,b\n2,180,c\n3,180,d\n"

func csvOf(t *testing.T, drive *tacho.Batch) string {
	content, err := os.ReadFile(testkit.WriteCSV(t, drive))
	testkit.Check(t, err)
	return string(content)
}

func importFile(t *testing.T, s *apitest.Site, query, content string) (answer api.Import) {
	t.Helper()
	s.Ask(t, importRoute+query, content).Into(t, &answer)
	return answer
}

func refusedFile(t *testing.T, s *apitest.Site, query, content string) (refusal api.Refusal) {
	t.Helper()
	answer := s.Ask(t, importRoute+query, content).Is(t, http.StatusBadRequest)
	testkit.Check(t, json.Unmarshal([]byte(answer.Body), &refusal))
	return refusal
}

func sessionsOf(t *testing.T, s *apitest.Site) []string {
	ids, err := s.Ingester.Store().Sessions()
	testkit.Check(t, err)
	return ids
}

// uploadsOf counts the files that requests have on the server's disk.
func uploadsOf(t *testing.T, s *apitest.Site) (count int) {
	entries, err := os.ReadDir(s.Ingester.Store().Blobs().LocalPath("tmp"))
	testkit.Check(t, err)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".upload") {
			count++
		}
	}
	return count
}

func checkSpeed(t *testing.T, s *apitest.Site, id string, at, want float64) {
	t.Helper()
	var moment struct{ Values map[string]float64 }
	s.Ask(t, fmt.Sprintf("GET /api/v1/sessions/%s/state?t=%g", id, at), "").Into(t, &moment)
	if got := moment.Values[tacho.Speed]; math.Abs(got-want) > tacho.DefaultChannel(tacho.Speed).Tolerance {
		t.Errorf("the speed at %g s is %g; want %g", at, got, want)
	}
}

func TestAnImportIsTheDriveThatSendMakes(t *testing.T) {
	t.Parallel()
	table := csvOf(t, testkit.Drive("a", 7000, 1))
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := io.WriteString(packer, table)
	testkit.Check(t, err)
	testkit.Check(t, packer.Close())
	log := strings.Join(testkit.LogLines(t, testkit.Scene("logged", 400, 2)), "")
	labels := []string{
		"name=Ünï & co", "driver=d 7", "scenario=town", "rig=r1", "reports=collision,red_light", "tag=night", "tag=a,b",
		"meta=run=3", "meta=who=x=y", "tolerance=speed=0.5", "started_at=2026-01-05T09:00:00Z", "clock=steady", "encoding=utf-8",
	}

	imported, sent := apitest.NewSite(t), apitest.NewSite(t)
	for _, c := range []struct {
		name, content string
		flags         []string
	}{
		{"Lesson 1.csv", table, nil},
		{"labelled.csv", table, labels},
		{"packed.csv.gz", packed.String(), []string{"id=given"}},
		{"unreal.csv", "time,speed\n0,1000\n1,1100\n", []string{"profile=unreal"}},
		{"rig.jsonl", log, nil},
	} {
		path := testkit.WriteFile(t, c.name, c.content)
		modified := time.Date(2026, 2, 3, 4, 5, 6, 0, time.UTC)
		testkit.Check(t, os.Chtimes(path, modified, modified))
		query := url.Values{"file": {c.name}, "modified": {modified.Format(time.RFC3339)}}
		args := []string{"send", path, "--spool", t.TempDir()}
		for _, flag := range c.flags {
			name, value, _ := strings.Cut(flag, "=")
			query.Add(name, value)
			args = append(args, "--"+strings.ReplaceAll(name, "_", "-"), value)
		}
		send := func(to *apitest.Site) string {
			var stdout, stderr strings.Builder
			if code := cli.Run(t.Context(), slices.Concat(args, []string{"--nats", to.URL}), nil, &stdout, &stderr); code != 0 {
				t.Fatalf("%s: %s", c.name, &stderr)
			}
			return strings.TrimSpace(stdout.String())
		}

		answer := importFile(t, imported, query.Encode(), c.content)
		id := send(sent)
		if answer.ID != id || answer.URL != imported.Base+"/sessions/"+id || answer.Existed || answer.Status != tacho.Complete {
			t.Fatalf("%s is sent as %s, and imported as %+v", c.name, id, answer)
		}
		got, want := imported.Ingester.Result(t, id), sent.Ingester.Result(t, id)
		if rig.Essence(t, got) != rig.Essence(t, want) {
			t.Errorf("%s has other results when it is imported", c.name)
		}
		description := "GET /api/v1/sessions/" + id
		before := imported.Ask(t, description, "").Body
		if other := sent.Ask(t, description, "").Body; before != other {
			t.Errorf("%s is imported as\n%s\nand sent as\n%s", c.name, before, other)
		}
		report := want.Performance
		if (answer.Score == nil) != (report.Score == nil) || report.Score != nil && *answer.Score != *report.Score ||
			answer.Faults != len(report.Faults) || answer.Verdict != report.Verdict() {
			t.Errorf("%s is answered with %v, %q and %d faults", c.name, answer.Score, answer.Verdict, answer.Faults)
		}

		count := len(sessionsOf(t, imported))
		send(imported)
		again := importFile(t, imported, query.Encode(), c.content)
		if !again.Existed || len(sessionsOf(t, imported)) != count || imported.Ask(t, description, "").Body != before {
			t.Errorf("%s changes something when it comes again", c.name)
		}
	}
}

func TestADryRunDescribesAFileAndStoresNothing(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	const file = "time,Speed (mph),steering,comment\n0,10,-30,go\n1,12,45,\n"
	s.Ask(t, importRoute+"dry_run", file).Is(t, 200,
		`{"position":2,"title":"Speed (mph)","read_as":"speed","unit":"mph","assumed":false,"scale":1,"offset":0,"low":10,"high":12,`,
		`"read_as":"steering","unit":"deg","assumed":true,"scale":1,"offset":0,"low":-30,"high":45,`,
		`"title":"comment","read_as":"","unit":"","assumed":false,"scale":1,"offset":0,"low":null,"high":null,"example":"go"`,
		`"rows":2,"duration_s":1,`, "steering in deg", `"profile":"time: {`)
	if s.Backlog(t) != 0 || len(sessionsOf(t, s)) != 0 || uploadsOf(t, s) != 0 {
		t.Error("something is stored")
	}
}

func TestARefusalLeadsToTheRightDrive(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	refusal := refusedFile(t, s, "", inKMH)
	if !strings.Contains(refusal.Detail, `"speed"`) || len(refusal.Columns) != 3 || !refusal.ProfileWorks || len(sessionsOf(t, s)) != 0 {
		t.Fatalf("%+v", refusal)
	}

	suggested := importFile(t, s, "name=a&profile="+url.QueryEscape(refusal.Profile), inKMH)
	checkSpeed(t, s, suggested.ID, 2, 50)

	corrected := importFile(t, s, "name=b&column=2:speed:mph", inKMH)
	checkSpeed(t, s, corrected.ID, 2, 80.4672)
	if again := importFile(t, s, "name=b&profile="+url.QueryEscape(corrected.Profile), inKMH); again.ID != corrected.ID {
		t.Errorf("the corrected profile gives %s, and not %s", again.ID, corrected.ID)
	}
}

func TestLocalTimesAreInTheZoneOfTheRequest(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	const dated, undated = "time,speed\n2025-07-01 12:00:00,5\n2025-07-01 12:00:01,5\n", "time,speed\n0,5\n1,5\n"
	for _, c := range []struct{ query, file, want string }{
		{"", dated, "2025-07-01T03:00:00Z"},
		{"timezone=America/New_York", dated, "2025-07-01T16:00:00Z"},
		{"timezone=Europe/Berlin&started_at=2025-07-02T09:00", undated, "2025-07-02T07:00:00Z"},
		{"modified=2025-07-03T09:00:00.250Z", undated, "2025-07-03T09:00:00.25Z"},
	} {
		s.Ask(t, importRoute+"dry_run&"+c.query, c.file).Is(t, 200, `"started_at":"`+c.want)
	}
}

func TestAWrongImportNamesItsCauseAndLeavesNothing(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	const file = "time,speed\n0,5\n1,5\n"
	onDisk := testkit.WriteFile(t, "profile.yaml", "time: {column: time}\nchannels: {speed: {column: speed}}\n")
	for query, cause := range map[string]string{
		"dry-run=true":                       "nearest: dry_run",
		"profile=" + url.QueryEscape(onDisk): "profile: ",
		"profile=../profiles/unity":          "neither the text of a profile nor one of airsim",
		"profile=tim:+1":                     "profile: line 1",
		"profile=" + url.QueryEscape("time: {column: [&a [x, x], [*a, *a]]}"): "no alias",
		"profile=time:+" + strings.Repeat("[", 100):                           "nested deeper",
		"profile=time:%0A" + strings.Repeat("-+", 100):                        "nested deeper",
		"timezone=Mars/Base":                  "timezone: ",
		"encoding=klingon":                    "encoding: ",
		"clock=fast":                          "clock: ",
		"id=A+B":                              "id: ",
		"tag=" + strings.Repeat("x", 2000):    "tag: ",
		"meta=x":                              "meta: ",
		"tolerance=speed":                     "tolerance: ",
		"tolerance=sped=1":                    "sped",
		"started_at=soon":                     "started_at: ",
		"modified=soon":                       "modified: ",
		"driver=" + strings.Repeat("x", 2000): "driver: ",
		"column=speed":                        "column: ",
		"column=2:speed:km/h:up":              "column: ",
		"column=3:speed":                      "no column 3",
		"column=1:":                           "no column is the time",
		"column=2:speed:furlongs":             "furlongs",
		"column=2:No+Name":                    "No Name",
		"frame=sideways":                      "frame: ",
		"rate=0":                              "rate: ",
	} {
		s.Ask(t, importRoute+query, file).Is(t, 400, cause)
	}
	s.Ask(t, importRoute, "").Is(t, 400, `"columns":[]`)
	s.Ask(t, importRoute, "PK\x03\x04").Is(t, 400, "save it as CSV")
	s.Ask(t, importRoute, file, "Origin", "https://elsewhere.example").Is(t, 403, "another origin")
	s.Ask(t, importRoute, file, "Sec-Fetch-Site", "cross-site", "Content-Type", "text/plain").Is(t, 403, "another origin")
	if ids := sessionsOf(t, s); len(ids) != 0 || uploadsOf(t, s) != 0 {
		t.Errorf("there are %q, and %d uploads", ids, uploadsOf(t, s))
	}

	importFile(t, s, "id=taken", file)
	s.Ask(t, importRoute+"id=taken", file+"2,6\n").Is(t, 409, "belongs to another drive")
	s.Ask(t, "DELETE /api/v1/sessions/taken", "").Is(t, 204)
	s.Ask(t, importRoute+"id=taken", file).Is(t, 409, "deleted")
	s.Ask(t, "DELETE /api/v1/sessions/taken?purge", "").Is(t, 200)
	s.Ask(t, importRoute+"id=taken", file).Is(t, 409, "purged for good")
}

func TestWithNoBrokerAFileCanOnlyBeTried(t *testing.T) {
	t.Parallel()
	const file = "time,speed\n0,5\n1,5\n"
	without := apitest.NewSite(t, func(c *api.Config) { c.Sampler = nil })
	without.Ask(t, importRoute, file).Is(t, 503, "has no broker")
	without.Ask(t, importRoute+"dry_run", file).Is(t, 200)

	s := apitest.NewSite(t)
	s.Stop()
	testkit.Eventually(t, "the loss of the broker", func() bool { return s.Ingester.Ready() != nil })
	s.Ask(t, importRoute, file).Is(t, 503, "send the file again later")
}

// startUpload sends a request's headers and some of a body of the given size.
func startUpload(t *testing.T, s *apitest.Site, query string, size int, start string) net.Conn {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.Base, "http://"))
	testkit.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "%s%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", importRoute, query, size, start)
	testkit.Check(t, err)
	return conn
}

func TestUploadsThatAreCutOffLeaveNothingAndFreeTheirPlaces(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	const start, places = "time,speed\n0,5\n1,5\n", 8
	var clients []net.Conn
	for range places + 3 {
		clients = append(clients, startUpload(t, s, "", 1000, start))
	}
	testkit.Eventually(t, "the uploads", func() bool { return uploadsOf(t, s) >= places })
	s.Ask(t, "GET /api/v1/sessions", "").Is(t, 200)
	if count := uploadsOf(t, s); count != places {
		t.Errorf("%d files are received at once", count)
	}
	for _, client := range clients {
		testkit.Check(t, client.Close())
	}

	importFile(t, s, "id=whole", start)
	testkit.Eventually(t, "an empty folder", func() bool { return uploadsOf(t, s) == 0 })
	if ids := sessionsOf(t, s); !slices.Equal(ids, []string{"whole"}) {
		t.Error(ids)
	}
}

func TestAFileOverTheLimitIsRefusedBeforeItIsRead(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	client := startUpload(t, s, "", api.MaxImportBytes+1, "time,speed\n")
	response, err := http.ReadResponse(bufio.NewReader(client), nil)
	testkit.Check(t, err)
	defer response.Body.Close()
	var problem api.Problem
	testkit.Check(t, json.NewDecoder(response.Body).Decode(&problem))
	if problem.Status != http.StatusRequestEntityTooLarge || !strings.Contains(problem.Detail, "256") || uploadsOf(t, s) != 0 {
		t.Errorf("%+v, with %d uploads", problem, uploadsOf(t, s))
	}
}

// heldSite is a site whose import waits, once it has checked its file, until release is called.
func heldSite(t *testing.T) (s *apitest.Site, waiting <-chan struct{}, release func()) {
	arrived, released := make(chan struct{}), make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	s = apitest.NewSite(t, func(c *api.Config) {
		hold := func(*nats.Options) error {
			close(arrived)
			<-released
			return nil
		}
		c.Sampler = &sampler.Config{URL: c.Sampler.URL, NATS: []nats.Option{hold}}
	})
	t.Cleanup(release)
	return s, arrived, release
}

func TestADriveIsSavedWholeThoughItsClientHangsUp(t *testing.T) {
	t.Parallel()
	s, waiting, release := heldSite(t)
	const rows = 20_000
	file := csvOf(t, testkit.Drive("a", rows, 1))
	client := startUpload(t, s, "id=left", len(file), file)
	<-waiting
	testkit.Check(t, client.Close())
	release()

	testkit.Eventually(t, "the end of the request", func() bool { return uploadsOf(t, s) == 0 })
	if stored := s.Ingester.Result(t, "left").Session; stored.Status != tacho.Complete || stored.Samples != rows {
		t.Errorf("it is %s, with %d samples", stored.Status, stored.Samples)
	}
}

func TestAServerThatStopsSaysThatADriveIsNotSaved(t *testing.T) {
	t.Parallel()
	s, waiting, release := heldSite(t)
	go func() {
		<-waiting
		s.Ingester.Stop()
		s.Server.StopImports()
		release()
	}()
	s.Ask(t, importRoute+"id=late", "time,speed\n0,5\n1,5\n").Is(t, 503, "late is not known to be saved")
}

func TestManyImportsAtOnceThroughTheClient(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	client, err := api.NewClient(s.Base, "", nil)
	testkit.Check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	const drivers = 6
	var imports sync.WaitGroup
	for i := range 2 * drivers {
		imports.Go(func() {
			request := api.ImportRequest{Content: strings.NewReader(inKMH), Driver: fmt.Sprint("d", i/2), Columns: []string{"2:speed:km/h"}}
			if answer, err := api.ImportSession.Call(ctx, client, request); err != nil || answer.Status != tacho.Complete {
				t.Errorf("%+v, %v", answer, err)
			}
		})
	}
	imports.Wait()
	if ids := sessionsOf(t, s); len(ids) != drivers {
		t.Error(ids)
	}
}

func TestAnImportWithNoDriverNamesWhoeverIsSeatedAtItsRig(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	s.Ask(t, "PUT /api/v1/people/trainee-7", `{"name":"Trainee 7"}`).Is(t, http.StatusOK)
	testkit.Check(t, s.Ingester.Roster().Seat("bay-1", "trainee-7", time.UTC))
	now := "&started_at=" + time.Now().UTC().Format(time.RFC3339Nano)
	for query, want := range map[string]string{
		"id=a&rig=bay-1":              "Trainee 7",
		"id=b&rig=bay-1&driver=Guest": "Guest",
		"id=c&rig=bay-2":              "",
		"dry_run&rig=bay-1":           "Trainee 7",
	} {
		if got := importFile(t, s, query+now, "time,speed\n0,1\n1,2\n").Driver; got != want {
			t.Errorf("%s: the driver is %q, want %q", query, got, want)
		}
	}
}

func TestAFileThatIsSentAgainWithAnotherDriverNamesItsFirstSession(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	const drive = "time,speed\n0,1\n1.3,2\n"
	const file = "file=lesson.csv&modified=2026-01-05T09:00:00.123Z"
	first := importFile(t, s, file, drive)
	for query, isTwin := range map[string]bool{
		file:                   false,
		file + "&driver=Guest": true,
		"file=lesson-2.csv&modified=2026-01-05T09:00:00.123Z": false,
		"file=lesson.csv&modified=2026-01-05T10:00:00Z":       false,
	} {
		warnings := importFile(t, s, query+"&dry_run", drive).Warnings
		if strings.Contains(fmt.Sprint(warnings), first.ID) != isTwin {
			t.Errorf("%s warns %q", query, warnings)
		}
	}
	if warnings := importFile(t, s, file+"&driver=Guest", drive).Warnings; !strings.Contains(fmt.Sprint(warnings), first.ID) {
		t.Errorf("the second import warns %q", warnings)
	}
}
