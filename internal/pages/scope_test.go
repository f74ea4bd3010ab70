package pages_test

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// pathIDs has, by the segment before {id}, the trainee's own ids and then others: theirs, and some near theirs.
var pathIDs = map[string]struct{ own, others []string }{
	"sessions": {
		[]string{"own-1"},
		[]string{"zq-1", "zq-0", "zq-fork", "zq-nobody", "zq-deleted", "zq-purged", "zq-damaged", "zq-recording", "zq-live"},
	},
	"people":  {[]string{"p1"}, []string{"zq-person", "zq-persom"}},
	"classes": {[]string{"c1"}, []string{"zq-class", "zq-clash"}},
	"courses": {[]string{"car"}, []string{"zq-course", "zq-cours"}},
}

// trial is one request to a route.
type trial struct{ pattern, what, body string }

var beforeID = regexp.MustCompile(`(\w+)/\{id\}`)

// trialsOf returns the requests of a route's row. None may change anything for a limited token.
func trialsOf(pattern string) []trial {
	fillings := []string{"any"}
	if match := beforeID.FindStringSubmatch(pattern); match != nil && pathIDs[match[1]].own != nil {
		ids := pathIDs[match[1]]
		fillings = ids.others
		if strings.HasPrefix(pattern, "GET") || match[1] != "sessions" {
			fillings = slices.Concat(ids.own, ids.others)
		}
	}
	if strings.Contains(pattern, "{table}") {
		fillings = []string{"events", "performance", "summary"}
	}
	var trials []trial
	for _, filling := range fillings {
		what := strings.NewReplacer("{id}", filling, "{table}", filling, "{name}", "main", "{n}", "1", "{$}", "").Replace(pattern)
		for _, p := range scopeRows[pattern].probes {
			trials = append(trials, trial{pattern: pattern, what: what + "?" + p.query, body: p.body})
		}
	}
	return trials
}

// changing matches what differs between two answers only because time has passed.
var changing = regexp.MustCompile(`"age_s":[^,]*|<span>As of [^<]*|Date:\[[^]]*]|Content-Length:\[\d*]`)

// try returns a whole answer as text, or the first event of a stream.
func (c *school) try(who string, tr trial) string {
	c.keepDriving()
	method, path, _ := strings.Cut(tr.what, " ")
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.Base+path, strings.NewReader(tr.body))
	testkit.Check(c.t, err)
	request.Header.Set("Authorization", "Bearer "+c.secrets[who])
	request.Header.Set("Accept", "text/html, text/event-stream")
	if !strings.HasPrefix(path, "/api/") {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	testkit.Check(c.t, err)
	defer response.Body.Close()

	var body string
	if response.Header.Get("Content-Type") == "text/event-stream" {
		body = firstEvent(c.t, response.Body)
	} else {
		data, err := io.ReadAll(response.Body)
		testkit.Check(c.t, err)
		body = string(data)
		if response.Header.Get("Content-Type") == "application/zip" {
			body = textOfZip(c.t, data)
		}
	}
	return changing.ReplaceAllString(fmt.Sprintf("%d %v\n%s", response.StatusCode, response.Header, body), "")
}

// firstEvent returns a stream's text up to its first data. That of a session which cannot be read ends with none.
func firstEvent(t *testing.T, stream io.Reader) string {
	var text strings.Builder
	lines := bufio.NewReader(stream)
	for {
		line, err := lines.ReadString('\n')
		text.WriteString(line)
		if errors.Is(err, io.EOF) || strings.HasPrefix(line, "data: ") {
			return text.String()
		}
		testkit.Check(t, err)
	}
}

// textOfZip returns the name and the content of each file in a zip.
func textOfZip(t *testing.T, data []byte) string {
	files, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	testkit.Check(t, err)
	var text strings.Builder
	for _, file := range files.File {
		content, err := fs.ReadFile(files, file.Name)
		testkit.Check(t, err)
		fmt.Fprintf(&text, "%s\n%s\n", file.Name, content)
	}
	return text.String()
}

// tryAll returns the answer to every trial of every route. An admin only reads.
func (c *school) tryAll(who string) map[trial]string {
	answers := map[trial]string{}
	for _, pattern := range c.Server.Patterns() {
		if who == "admin" && !strings.HasPrefix(pattern, "GET") {
			continue
		}
		for _, tr := range trialsOf(pattern) {
			answers[tr] = c.try(who, tr)
		}
	}
	return answers
}

// firstDifference returns a little of two texts, from just before where they part.
func firstDifference(a, b string) string {
	i := 0
	for i < min(len(a), len(b)) && a[i] == b[i] {
		i++
	}
	from := max(i-60, 0)
	return fmt.Sprintf("%.160q became %.160q", a[from:], b[from:])
}

// Each request is made before anybody else exists, and again afterwards. If the two answers are the
// same to the byte, then no name, count, standing, hint or status can have come from the others.
func TestALimitedTokenFindsNoTraceOfAnybodyElse(t *testing.T) {
	t.Parallel()
	c := newSchool(t)
	if patterns := c.Server.Patterns(); !slices.Equal(patterns, slices.Sorted(maps.Keys(scopeRows))) {
		t.Errorf("scopeRows must have a row for each route and no others, and lacks %q",
			slices.DeleteFunc(patterns, func(pattern string) bool { return scopeRows[pattern].probes != nil }))
	}
	c.drive("own-live", "p1", "")
	limited := []string{"trainee", "teacher"}
	before := map[string]map[trial]string{"admin": c.tryAll("admin")}
	for _, who := range limited {
		before[who] = c.tryAll(who)
	}

	c.addOthers()
	sessions := c.Ingester.Store().Blobs().LocalPath("sessions")
	stored := testkit.Snapshot(t, sessions)
	for _, who := range limited {
		for tr, after := range c.tryAll(who) {
			if after != before[who][tr] {
				t.Errorf("%s, %s: %s", who, tr.what, firstDifference(before[who][tr], after))
			}
			asksForOwn := strings.HasSuffix(tr.what, "?") && strings.Contains(tr.what, "/own-1")
			isEmptyStream := strings.Contains(after, "text/event-stream]") && !strings.Contains(after, "data: ")
			if strings.HasPrefix(after, "5") || isEmptyStream || (asksForOwn && !strings.HasPrefix(after, "200")) {
				t.Errorf("%s, %s: %.900s", who, tr.what, after)
			}
		}
	}
	if !reflect.DeepEqual(stored, testkit.Snapshot(t, sessions)) {
		t.Error("a limited token has changed what is stored")
	}
	c.checkThatTrialsCanFail(before["admin"])
	c.checkSharedHistory(limited)
}

// checkThatTrialsCanFail requires each route that is read to show the others to a token with no limit.
func (c *school) checkThatTrialsCanFail(before map[trial]string) {
	showsOthers := map[string]bool{}
	for tr, answer := range before {
		hasChanged := c.try("admin", tr) != answer
		showsOthers[tr.pattern] = showsOthers[tr.pattern] || hasChanged
	}
	for pattern, shows := range showsOthers {
		if shows == scopeRows[pattern].isImpersonal {
			c.t.Errorf("%s shows the others to an admin: %v, which its row does not expect", pattern, shows)
		}
	}
}

// checkSharedHistory adds sessions of the trainee's that could not exist without the others, and looks for their names.
func (c *school) checkSharedHistory(limited []string) {
	c.Send(c.t, forkBy("own-fork", "p1", "zq-1"), driveBy("own-later", ""))
	for _, driver := range []string{"Zq Trainee", "Trainee 1"} {
		c.as("admin", "PATCH /api/v1/sessions/own-later", `{"driver": "`+driver+`"}`).Is(c.t, http.StatusOK)
	}
	asked := map[string]bool{"GET /api/v1/sessions/own-later/journal": true, "GET /sessions/own-later": true}
	for _, pattern := range c.Server.Patterns() {
		for _, tr := range trialsOf(pattern) {
			if strings.HasPrefix(pattern, "GET") && !strings.Contains(strings.ToLower(tr.what), "zq") {
				for _, id := range []string{"own-fork", "own-live"} {
					asked[strings.ReplaceAll(tr.what, "own-1", id)] = true
				}
			}
		}
	}
	for what := range asked {
		for _, who := range limited {
			answer := strings.ToLower(c.try(who, trial{what: what}))
			if i := strings.Index(answer, "zq"); i >= 0 {
				c.t.Errorf("%s, %s: %.160q", who, what, answer[max(i-80, 0):])
			}
		}
	}
}

func TestATraineeSeesNoClassmateAndAnInstructorKeepsDrivesInTheClass(t *testing.T) {
	t.Parallel()
	c := newSchool(t)
	c.addOthers()
	c.change(roster.Change{People: []roster.Person{{ID: "p2", Name: "Trainee 2", Classes: []string{"c1"}}}})
	const own = "/api/v1/sessions/own-2"
	for _, driver := range []string{"Zq Trainee", "Nobody at all", ""} {
		c.as("teacher", "PATCH "+own, `{"driver": "`+driver+`"}`).Is(t, 403, "limited to the class c1")
	}
	c.as("tutor", "PATCH "+own, `{"driver": "Trainee 2"}`).Is(t, 403, "limited to the person p1")
	c.as("tutor", "POST "+own+"/journal", `{"note": {"t": 1, "text": "x"}}`).Is(t, 200)
	c.as("teacher", "PATCH "+own, `{"driver": "Trainee 2"}`).Is(t, 200)
	c.as("trainee", "GET "+own, "").Is(t, 404)
	for _, path := range []string{"/", "/drivers", "/api/v1/people", "/api/v1/classes/c1/progress", "/api/v1/aggregates?by=driver"} {
		c.as("teacher", "GET "+path, "").Is(t, 200, "Trainee 2")
		if body := c.as("trainee", "GET "+path, "").Body; strings.Contains(body, "Trainee 2") {
			t.Errorf("%s shows a trainee their classmate", path)
		}
	}
	c.as("teacher", "POST "+own+"/journal/2/undo", "").Is(t, 200)
	c.as("tutor", "POST "+own+"/journal/2/redo", "").Is(t, 403)
	c.as("admin", "PATCH /api/v1/sessions/zq-guest", `{"driver": "p2"}`).Is(t, 200)
	c.as("teacher", "POST /api/v1/sessions/zq-guest/journal/1/undo", "").Is(t, 403)

	const send = "POST /api/v1/sessions?driver=p2&id="
	c.as("teacher", send+"new", smallDrive).Is(t, 200, `"status":"complete"`)
	for _, id := range []string{"zq-1", "zq-purged", "zq-live"} {
		c.as("teacher", send+id, smallDrive).Is(t, 409, "this token cannot use")
	}
	forkOf := func(original string) string {
		return strings.Join(testkit.LogLines(t, forkBy("again", "p2", original)), "\n") + "\n"
	}
	c.as("teacher", "POST /api/v1/sessions", forkOf("zq-1")).Is(t, 404)
	c.as("teacher", "POST /api/v1/sessions", forkOf("own-1")).Is(t, 200)

	// The fork's copy is its own, so a search reads it even where its original is hidden.
	c.as("admin", "PATCH /api/v1/sessions/own-1", `{"driver": "Zq Trainee"}`).Is(t, 200)
	const search = "GET /api/v1/moments?q=again&when=speed>=0"
	c.as("teacher", search, "").Is(t, 200, c.as("admin", search, "").Is(t, 200, `"again"`).Body)
}

func TestTheWallNamesWhoeverIsSeatedAndStreamsEndWithTheScope(t *testing.T) {
	t.Parallel()
	c := newSchool(t)
	testkit.Check(t, c.Ingester.Roster().Seat("bay-1", "p1", time.UTC))
	c.drive("seated", "", "bay-1")
	c.drive("spelt", "TRAINEE  1", "bay-2")
	c.drive("unseated", "", "bay-3")
	c.as("trainee", "GET /api/v1/sessions/seated", "").Is(t, 200, `"driver":"Trainee 1"`)
	c.as("tutor", "POST /api/v1/sessions/seated/journal", `{"note": {"t": 0, "text": "x"}}`).Is(t, 200)
	c.as("trainee", "GET /api/v1/sessions/unseated", "").Is(t, 404)

	wall := c.listen(t, "/live/stream", c.secrets["teacher"])
	_, cards := wall.next()
	if !strings.Contains(cards, `"order":["seated","spelt"]`) || strings.Count(cards, `"driver":"Trainee 1"`) != 2 {
		t.Errorf("the class's wall has %s", cards)
	}
	streams := []events{
		c.listen(t, "/sessions/seated/stream?follow", c.secrets["teacher"]),
		c.listen(t, "/sessions/own-1/stream", c.secrets["teacher"]),
	}
	for _, stream := range streams {
		stream.next()
	}

	c.change(roster.Change{People: []roster.Person{{ID: "p1", Name: "Trainee 1"}}})
	for !strings.Contains(cards, `"order":[]`) {
		_, cards = wall.next()
	}
	c.as("admin", "PATCH /api/v1/sessions/own-1", `{"name": "Later"}`).Is(t, 200)
	for _, stream := range streams {
		if rest, err := io.ReadAll(stream.lines); err != nil || strings.Contains(string(rest), `"edits":4`) {
			t.Errorf("a stream went on with %q: %v", rest, err)
		}
	}
}
