package pages_test

import (
	"context"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/study"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

// steadyDrive goes along x at one speed from a place to 400 m, and collides at 300 m.
func steadyDrive(id, driver, task string, from, speed float64) *tacho.Batch {
	drive := &tacho.Batch{Session: testkit.Header(id), Last: true}
	drive.Session.Driver = driver
	drive.Session.Metadata = fmt.Appendf(nil, `{"task": %q}`, task)
	var speeds, xs, ys []float64
	for i := 0.0; from+speed*i/10 <= 400; i++ {
		drive.Times = append(drive.Times, tacho.FromSeconds(i/10))
		speeds, xs, ys = append(speeds, speed), append(xs, from+speed*i/10), append(ys, 5)
	}
	drive.Columns = []tacho.Column{
		{Channel: tacho.DefaultChannel(tacho.Speed), Values: speeds},
		{Channel: tacho.DefaultChannel(tacho.PositionX), Values: xs},
		{Channel: tacho.DefaultChannel(tacho.PositionY), Values: ys},
	}
	drive.Marks = []tacho.Mark{{T: tacho.FromSeconds((300 - from) / speed), Kind: "collision"}}
	return drive
}

// steadySite has four drives of the scenario "town". The last joins the route halfway.
func steadySite(t *testing.T) *site {
	s := newSite(t)
	s.Send(t, steadyDrive("a1", "a", "none", 0, 8), steadyDrive("a2", "a", "none", 0, 16),
		steadyDrive("b1", "b", "none", 0, 20), steadyDrive("c1", "c", "phone", 200, 10))
	return s
}

const steadyStudy = `channels:
  twice: {expr: 2 * speed, unit: m/s}
measures:
  top_twice: {of: twice, stat: max}
regions:
  early: {when: "position_x >= 80 && position_x < 160"}
`

// csvRows returns the rows of a download, without its header.
func (s *site) csvRows(t *testing.T, address string) [][]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(s.Ask(t, "GET "+address, "").Is(t, 200).Body)).ReadAll()
	testkit.Check(t, err)
	return rows[1:]
}

// checkCells compares a row with cells between commas. Numbers may differ by a curve's tolerance.
func checkCells(t *testing.T, row []string, want string) {
	t.Helper()
	isAlike := func(a, b string) bool {
		x, errX := strconv.ParseFloat(a, 64)
		y, errY := strconv.ParseFloat(b, 64)
		return a == b || (errX == nil && errY == nil && math.Abs(x-y) <= 0.051)
	}
	if !slices.EqualFunc(row, strings.Split(want, ","), isAlike) {
		t.Errorf("got %s, and not %s", strings.Join(row, ","), want)
	}
}

func TestAScenariosNumbersAreAsWorkedOutByHand(t *testing.T) {
	t.Parallel()
	s := steadySite(t)
	const town = "/scenarios?scenario=town&"
	withStudy := town + "study=" + url.QueryEscape(steadyStudy) + "&"

	along := s.csvRows(t, town+"over=meta.task=phone&download=along.csv")
	checkCells(t, along[100], "All,100.5,100.5,5,speed,m/s,3,12,16,18")
	checkCells(t, along[300], "All,300.5,300.5,5,speed,m/s,4,9.5,13,17")
	checkCells(t, along[500], "task: phone,100.5,100.5,5,speed,m/s,0,,,")
	checkCells(t, along[700], "task: phone,300.5,300.5,5,speed,m/s,1,10,10,10")
	checkCells(t, s.csvRows(t, withStudy+"channel=twice&download=along.csv")[100], "All,100.5,100.5,5,twice,m/s,3,24,32,36")
	checkCells(t, s.csvRows(t, town+"route=c1&download=along.csv")[0], "All,0.5,200.5,5,speed,m/s,4,9.5,13,17")

	faults := s.csvRows(t, town+"kind=collision&download=faults.csv")
	checkCells(t, faults[3], "1,collision,4,4,300,c1,c,10,300,5,/sessions/c1/replay?t=10")

	// The drivers' means are 12 and 20, and Student's t for one degree of freedom is 12.706.
	groups := s.csvRows(t, town+"by=meta.task&download=groups.csv")
	checkCells(t, groups[0], "none,all,mean_speed_mps,2,16,5.657,-34.825,66.825,m/s")
	checkCells(t, groups[1], "phone,all,mean_speed_mps,1,10,,,,m/s")
	early := withStudy + "measure=top_twice&region=early"
	checkCells(t, s.csvRows(t, early+"&download=values.csv")[1], ",a,24,a2,early,1,5,top_twice,32,m/s,/sessions/a2/replay?t=5")
	s.Ask(t, "GET "+early, "").Is(t, 200, `href="/sessions/b1/replay?t=4"`, "1 drive has no value: it never entered the region")

	s.Ask(t, "GET "+town, "").Is(t, 200, "Speed (km/h)", "4 of 4 drives", "at 300 m", "matched by place")
	s.Ask(t, "GET "+town, "", "Cookie", "tacho-units=mph").Is(t, 200, "Speed (mph)", "at 984 ft", "<strong>31.3</strong>")
}

func TestAScenariosGroupsAreThoseOfTheExportedSummary(t *testing.T) {
	t.Parallel()
	s := steadySite(t)
	for region, text := range map[string]string{"all": "", "early": steadyStudy} {
		query := "scenario=town&by=meta.task&study=" + url.QueryEscape(text)
		exported := slices.DeleteFunc(s.csvRows(t, "/api/v1/export/summary?format=csv&"+query), func(row []string) bool {
			return row[1] != region || row[2] != "completion_time_s"
		})
		drawn := s.csvRows(t, "/scenarios?download=groups.csv&measure=completion_time_s&region="+region+"&"+query)
		// An export writes 20 as 20.0.
		isSame := func(a, b string) bool { return a == strings.TrimSuffix(b, ".0") }
		if len(drawn) == 0 || !slices.EqualFunc(slices.Concat(drawn...), slices.Concat(exported...), isSame) {
			t.Errorf("the page has %q, and the export %q", drawn, exported)
		}
	}
}

func TestASurveyStopsWithItsRequest(t *testing.T) {
	t.Parallel()
	ctx, hangUp := context.WithCancel(t.Context())
	hangUp()
	measurer := study.Measurer{Archive: steadySite(t).Server.Archive}
	if _, err := measurer.Survey(ctx, []string{"a1", "a2"}, study.Question{Faults: true}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestDrivesWithNoPositionsAreMatchedByDistance(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	unplaced := func(drive *tacho.Batch) *tacho.Batch {
		drive.Columns = drive.Columns[:1]
		return drive
	}
	s.Send(t, steadyDrive("a", "a", "", 0, 8), unplaced(steadyDrive("b", "b", "", 0, 16)))
	s.Ask(t, "GET /scenarios?scenario=town", "").Is(t, 200, "matched by place", "1 drive: no positions")
	s.Send(t, unplaced(steadyDrive("c", "c", "", 200, 10)))
	s.Ask(t, "GET /scenarios?scenario=town", "").Is(t, 200, "for want of positions", "Distance driven (m)", "at 100 m")
	checkCells(t, s.csvRows(t, "/scenarios?scenario=town&download=along.csv")[100], "All,100.5,,,speed,m/s,3,9,10,13")
}

// linksIn returns the addresses in a page that start in some way.
func linksIn(page, start string) []string {
	var links []string
	for _, found := range regexp.MustCompile(`href="(`+regexp.QuoteMeta(start)+`[^"]*)"`).FindAllStringSubmatch(page, -1) {
		links = append(links, html.UnescapeString(found[1]))
	}
	return links
}

func TestAnyScenarioHasAPageAndFilesInWhichTextStaysText(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	names := []string{"Hills & bends", "Lesson #2", "B+E trailer", "a/b", hostile, ""}
	for i, name := range names {
		drive := steadyDrive(fmt.Sprint("s", i), hostile, "", 0, 20)
		drive.Session.Scenario, drive.Session.Metadata = name, []byte(`{"task": "\u0001"}`)
		s.Send(t, drive)
	}
	pages := linksIn(s.Ask(t, "GET /scenarios", "").Is(t, 200).Body, "/scenarios?")
	files := 0
	for _, address := range pages {
		page := s.Ask(t, "GET "+address+"&by=meta.task&over=driver="+url.QueryEscape(hostile), "").Is(t, 200, ">1 drive<").Body
		if strings.Contains(page, "<img src=x") {
			t.Errorf("%s has the text as markup", address)
		}
		for _, file := range linksIn(page, "/scenarios?") {
			files++
			body := s.Ask(t, "GET "+file, "").Is(t, 200).Body
			if strings.Contains(file, ".svg") {
				testkit.Check(t, xml.Unmarshal([]byte(body), new(struct{})))
			}
			if strings.Contains(body, "NaN") || regexp.MustCompile(`(?m)(^|,)"?=`).MatchString(body) {
				t.Errorf("%s has a formula, or no number: %.300s", file, body)
			}
		}
	}
	if len(pages) != len(names) || files != 7*len(names) {
		t.Errorf("%d pages have %d files", len(pages), files)
	}
}

func TestAScenarioPageSaysWhatIsWrongAndKeepsWhatWasTyped(t *testing.T) {
	t.Parallel()
	s := steadySite(t)
	const town = "GET /scenarios?scenario=town&"
	mistyped := url.QueryEscape("regions:\r\n  fast: {when: sped > 3}")
	s.Ask(t, town+"region=fast&study="+mistyped, "").Is(t, 400, "line 2", "fast: {when: sped &gt; 3}</textarea>", `name="region" value="fast"`)
	s.Ask(t, town+"from=never", "").Is(t, 400, `id="from-mistake"`)
	s.Ask(t, town+"measure=gone", "").Is(t, 400, "none of these drives has the measure")
	s.Ask(t, town+"by=colour", "").Is(t, 400, "is not driver, rig, tag or meta.KEY")
	s.Ask(t, town+"over=a", "").Is(t, 400, "is not driver=NAME")
	s.Ask(t, town+"channel=gone", "").Is(t, 200, "4 drives: no channel")
	s.Ask(t, town+"channel=gone&download=along.svg", "").Is(t, 400, "nothing to draw")
	s.Ask(t, town+"download=along.png", "").Is(t, 400, "along.svg")
	s.Ask(t, town+"drivr=a&download=along.csv", "").Is(t, 400, "driver")
	s.Ask(t, town+"driver=nobody", "").Is(t, 200, "No finished drive matches")
}

func TestTheFindPageListsEveryMomentOnce(t *testing.T) {
	t.Parallel()
	s := steadySite(t)
	// This holds in the first half of each second. The drives last 50, 25, 20 and 20 s.
	address := "/find?for=0.3&when=" + url.QueryEscape("t - floor(t) < 0.45 && speed > 0")
	var listed []string
	for next := []string{address}; len(next) > 0; {
		page := s.Ask(t, "GET "+next[0], "").Is(t, 200).Body
		for _, link := range linksIn(page, "/sessions/") {
			if moment, _, isMoment := strings.Cut(link, "&expr=t+-+floor"); isMoment {
				listed = append(listed, moment)
			}
		}
		next = linksIn(page, "/find?after=")
	}
	var inFile []string
	for _, row := range s.csvRows(t, address+"&download=moments.csv") {
		inFile = append(inFile, row[len(row)-1])
	}
	if len(listed) != 115 || listed[114] != "/sessions/a1/replay?t=49" || !slices.Equal(listed, inFile) {
		t.Errorf("the pages have %d moments, and the file %d: %q", len(listed), len(inFile), listed)
	}

	withStudy := "GET /find?study=" + url.QueryEscape(steadyStudy)
	s.Ask(t, withStudy+"&meta=task=none&when=twice>35", "").Is(t, 200, "1 moment ", `href="/sessions/b1/replay?t=0&amp;expr=twice%3E35&amp;study=`, "<code>twice</code>")
	s.Ask(t, "GET /find?when=sped>3", "").Is(t, 400, `id="when-mistake"`, `value="sped&gt;3"`)
	s.Ask(t, "GET /find?when=speed>3&for=NaN", "").Is(t, 400, `id="for-mistake"`, `value="NaN"`)
	s.Ask(t, "GET /find?when=speed>3&study=regons:", "").Is(t, 400, "line 1", "regons:</textarea>")
	s.Ask(t, "GET /find?when=speed>3&after=0:gone", "").Is(t, 400, "search again")
	s.Ask(t, "GET /find?when=speed>99", "").Is(t, 200, "No moment was found")
}

func TestEachExampleOfTheFindPageFindsSomethingInTheDemo(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Teach(t, "careless-1")
	examples := linksIn(s.Ask(t, "GET /find", "").Is(t, 200, "<code>turn_signal</code>").Body, "/find?")
	if len(examples) == 0 {
		t.Error("there are no examples")
	}
	for _, example := range examples {
		if !strings.Contains(s.Ask(t, "GET "+example, "").Is(t, 200).Body, `class="moment"`) {
			t.Errorf("%s finds nothing", example)
		}
	}
}

func TestAViewOfAStudyFollowsEachChange(t *testing.T) {
	t.Parallel()
	s := steadySite(t)
	// expect asks twice, and the second answer comes from the cache.
	expect := func(study string, want float64) {
		t.Helper()
		page := "/scenarios?scenario=town&driver=c&measure=top_twice&channel=twice&study=" + url.QueryEscape(study)
		for _, file := range []string{"values.csv", "along.csv", "values.csv", "along.csv"} {
			rows := s.csvRows(t, page+"&download="+file)
			if !slices.Contains(rows[0], fmt.Sprint(want)) {
				t.Errorf("%s starts with %q, want %v in it", file, rows[0], want)
			}
		}
	}
	expect(steadyStudy, 20)
	expect(strings.Replace(steadyStudy, "2 * speed", "3 * speed", 1), 30)

	const distance = "/scenarios?scenario=town&driver=c&measure=distance_m&download=values.csv&study="
	before := s.csvRows(t, distance+url.QueryEscape(steadyStudy))[0]
	s.Ask(t, "POST /api/v1/sessions/c1/journal", `{"trim": {"end": 5}}`).Is(t, 200)
	after := s.csvRows(t, distance+url.QueryEscape(steadyStudy))[0]
	if !slices.Contains(before, "200") || !slices.Contains(after, "50") {
		t.Errorf("the distance is %q, and after a trim %q", before, after)
	}
}

// BenchmarkScenarioPage draws the page of 1,000 five-minute drives.
func BenchmarkScenarioPage(b *testing.B) {
	s := newSite(b)
	s.SendFleet(b, 0, 1000)
	const page = "GET /scenarios?scenario=town&by=meta.task&over=meta.task=none&over=meta.task=visual"
	s.Ask(b, page, "").Is(b, 200, ">1000 drives<")
	view := func(b *testing.B, address string) {
		b.ReportMetric(float64(len(s.Ask(b, address, "").Is(b, 200).Body)), "page-bytes")
	}
	b.Run("stored", func(b *testing.B) {
		for b.Loop() {
			view(b, page)
		}
	})
	// A channel of a new name makes a new study, of which nothing is cached.
	studies := 0
	withStudy := func() string {
		study := strings.Replace(rig.FleetStudy, "channels:\n", fmt.Sprintf("channels:\n  spare_%d: {expr: speed}\n", studies), 1)
		return page + "&channel=over&study=" + url.QueryEscape(study)
	}
	b.Run("new study", func(b *testing.B) {
		for b.Loop() {
			studies++
			view(b, withStudy()+"&region=fast")
		}
	})
	b.Run("another view of it", func(b *testing.B) {
		for b.Loop() {
			view(b, withStudy()+"&measure=max_speed_mps")
		}
	})
}
