//go:build outside

package pages_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// axeScript is where npm ci puts axe-core.
const axeScript = "../../.ci/node_modules/axe-core/axe.min.js"

// The widths of a phone, a tablet and a desktop, in CSS pixels.
const phoneWidth, tabletWidth, desktopWidth = 390, 820, 1280

// paperWidth is that of an A4 sheet within its margins.
const paperWidth = 695

const nextFrame = "new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))"

// pageVisit is one address of a page. Its token is the admin's, unless it names another of the centre's.
type pageVisit struct{ name, address, token string }

// pageVisits has the addresses to judge of each route that answers GET outside the API.
// A route that is not here fails the test. One with no address is no page.
var pageVisits = map[string][]pageVisit{
	"GET /healthz": nil, "GET /readyz": nil, "GET /metrics": nil, "GET /static/{name}": nil,
	"GET /live/stream": nil, "GET /sessions/{id}/stream": nil,

	"GET /{$}": {
		{name: "results", address: "/"},
		{name: "results-mistake", address: "/?from=2026-02-01&to=2026-01-01&person=p1"},
		{name: "results-trainee", address: "/", token: "p1"},
	},
	"GET /drivers":   {{name: "drivers", address: "/drivers"}, {name: "driver", address: "/drivers?name=sim-learner"}},
	"GET /scenarios": {{name: "scenarios", address: "/scenarios"}, {name: "scenario", address: "/scenarios?scenario=town&by=driver"}},
	"GET /find":      {{name: "find", address: "/find?when=speed>9&class=monday"}},
	"GET /sessions/{id}": {
		{name: "session", address: "/sessions/sim-learner-1"},
		{name: "session-deleted", address: "/sessions/guest"},
		{name: "problem", address: "/sessions/absent"},
	},
	"GET /sessions/{id}/replay": {{name: "replay", address: "/sessions/sim-learner-1/replay?t=20"}},
	"GET /live":                 {{name: "live", address: "/live"}},
	"GET /login":                {{name: "login", address: "/login", token: "none"}},
	"GET /rules":                {{name: "rules", address: "/rules"}},
	"GET /tokens":               {{name: "tokens", address: "/tokens?person=p1"}},
	"GET /outbox":               {{name: "outbox", address: "/outbox"}},

	"GET /people":                 {{name: "people", address: "/people"}},
	"GET /people/{id}":            {{name: "person", address: "/people/p1"}},
	"GET /people/{id}/transcript": {{name: "transcript", address: "/people/p1/transcript"}},
	"GET /people/{id}/erase":      {{name: "erase", address: "/people/p1/erase"}},
	"GET /classes":                {{name: "classes", address: "/classes"}},
	"GET /classes/{id}":           {{name: "class", address: "/classes/monday"}, {name: "class-long", address: "/classes/long"}},
	"GET /courses":                {{name: "courses", address: "/courses"}},
	"GET /courses/{id}":           {{name: "course", address: "/courses/basics"}},
	"GET /roster/import":          {{name: "roster-import", address: "/roster/import"}},
	"GET /rigs":                   {{name: "rigs", address: "/rigs"}},
}

func TestEveryPageIsAccessibleAndFitsItsWindow(t *testing.T) {
	axe, err := os.ReadFile(axeScript)
	testkit.Check(t, err)
	c := newCentre(t)
	c.enrolTrainees(t)
	c.Teach(t, "sim-learner-[123]$")
	c.Send(t, crowdedDrive())
	c.addLongCourse(t)
	c.Ask(t, "DELETE /api/v1/sessions/guest", "", "Authorization", "Bearer "+c.secrets["admin"]).Is(t, 204)
	b := c.browse(t)
	b.refusals.Store(true)
	b.notFound.Store(true)

	for _, pattern := range c.Server.Patterns() {
		if !strings.HasPrefix(pattern, "GET ") || strings.Contains(pattern, api.Prefix) {
			continue
		}
		visits, isListed := pageVisits[pattern]
		if !isListed {
			t.Errorf("pageVisits has no address for %s", pattern)
		}
		for _, visit := range visits {
			b.actAs(c.secrets[cmp.Or(visit.token, "admin")])
			b.open(visit.address)
			isProblem := b.eval(`document.body.matches(".page-problem")`) == "true"
			if at := b.eval("location.pathname"); !strings.HasPrefix(visit.address, at) || isProblem != (visit.name == "problem") {
				t.Errorf("%s is not the page %s, but %s at %s", visit.address, visit.name, b.eval("document.title"), at)
			}
			b.judgePage(visit.name, string(axe))
		}
	}

	b.eval(`$("main").append(document.createElement("input"))`)
	if faults := b.eval(axeFaults + "({})"); !strings.Contains(faults, "label in 1") {
		t.Errorf("in a page with a field that has no label, axe-core finds %q", faults)
	}

	b.actAs(c.secrets["admin"])
	b.open("/sessions/crowded")
	expectWholeReportOnPaper(t, b)
}

// addLongCourse adds a class whose grid has 24 lessons, one of them passed.
func (s *site) addLongCourse(t *testing.T) {
	lessons := []roster.Lesson{{Scenario: "town", Passes: 1}}
	for len(lessons) < 24 {
		lessons = append(lessons, roster.Lesson{Scenario: fmt.Sprint("Roundabouts at night ", len(lessons)), Passes: 2})
	}
	_, err := s.Ingester.Archive.Roster().Update("", func(now *roster.Roster) (roster.Change, error) {
		person, _ := now.Person("p2")
		return roster.Change{
			Courses: []roster.Course{{ID: "long", Name: "Long course", Lessons: lessons}},
			Classes: []roster.Class{{ID: "long", Name: "Long class", Course: "long"}},
			People:  []roster.Person{person.WithClasses("long")},
		}, nil
	})
	testkit.Check(t, err)
}

// actAs sends a token with each request from now on.
func (b *tab) actAs(secret string) {
	headers := network.SetExtraHTTPHeadersParams{Headers: network.Headers{"Authorization": "Bearer " + secret}}
	_, err := chromedp.Call(b.ctx, network.SetExtraHTTPHeaders, headers)
	testkit.Check(b.t, err)
}

// emulateMedia takes "screen" or "print", and "light" or "dark".
func (b *tab) emulateMedia(media, scheme string) {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: media, Features: features})
	testkit.Check(b.t, err)
}

// judgePage runs axe-core on the open page, and checks its layout at each width.
func (b *tab) judgePage(name, axe string) {
	_, err := b.engine.evaluate(axe + `;""`)
	testkit.Check(b.t, err)
	for _, width := range []int64{phoneWidth, tabletWidth, desktopWidth} {
		b.do(chromedp.EmulateViewport(width, 900))
		b.emulateMedia("screen", "light")
		b.eval(nextFrame)
		sized := fmt.Sprintf("%s-%d", name, width)
		b.look(sized)
		b.expectNothingFrom(sized, layoutFaults)
		if width == tabletWidth {
			continue
		}
		b.expectNothingFrom(sized, axeFaults+"({})")
		// The theme changes only colours, so the other rules would find the same again.
		b.emulateMedia("screen", "dark")
		b.expectNothingFrom(sized+" in the dark", axeFaults+`({runOnly: ["color-contrast", "link-in-text-block"]})`)
	}
	if *screenshots != "" {
		b.look(name + "-dark")
		b.printOnPaper(name)
	}
	b.do(chromedp.EmulateViewport(paperWidth, 900))
	b.emulateMedia("print", "light")
	b.eval(nextFrame)
	b.expectNothingFrom(name+" on paper", paperFaults)
}

func (b *tab) expectNothingFrom(name, script string) {
	b.t.Helper()
	if faults := b.eval(script); faults != "" {
		b.t.Errorf("%s:\n%s", name, faults)
	}
}

// axeFaults is a function of axe-core's options, which gives a line for each serious or critical finding.
const axeFaults = `(async (options) => {
	const { violations } = await axe.run({ ...options, resultTypes: ["violations"], preload: false });
	return violations
		.filter(({ impact }) => impact === "serious" || impact === "critical")
		.map(({ id, nodes }) => id + " in " + nodes.length + ", such as " + nodes[0].html.slice(0, 200) + " " + nodes[0].failureSummary)
		.join("\n");
})`

// layoutFaults gives a line for each part of a page that is out of place or too small to read.
const layoutFaults = `(() => {
	const faults = [];
	const check = (selector, fault, isWrong) => {
		const wrong = [...document.querySelectorAll(selector)].find((e) => e.checkVisibility() && isWrong(e, e.getBoundingClientRect()));
		if (wrong) faults.push(fault + ": " + wrong.outerHTML.slice(0, 120));
	};
	const closed = document.querySelectorAll("details:not([open])");
	for (const details of closed) details.open = true;
	$("#page-options").showPopover();
	check(".menu > .card, #page-options", "a menu is off the screen", (_, box) => box.left < 0 || box.right > innerWidth);
	check("label > :is(input, select)", "a field is wider than its label", (e, box) => box.right > e.parentElement.getBoundingClientRect().right + 1);
	check("html", "the page is too wide with its folds open", (e) => e.scrollWidth > innerWidth);
	$("#page-options").hidePopover();
	for (const details of closed) details.open = false;
	check(".chart text", "a chart's label is tiny", (_, box) => box.height > 0 && box.height < 11);
	check("td > .badge, .outcome-cell", "a result needs sideways scrolling", (_, box) => box.right > innerWidth);
	check(".top nav a", "the navigation has two rows", (e, box) => box.top > e.parentElement.getBoundingClientRect().top + 1);
	return faults.join("\n");
})()`

// paperFaults gives a line for each part of a page that paper would cut off, since nobody can scroll there.
const paperFaults = `[...document.querySelectorAll("html, main *")]
	.filter((e) => e.checkVisibility() && !e.matches("input, select, textarea"))
	.filter((e) => {
		const scrolls = /auto|scroll/.test(getComputedStyle(e).overflow);
		if (e.matches("html")) return e.scrollWidth > innerWidth;
		return scrolls && (e.scrollHeight > e.clientHeight + 1 || e.scrollWidth > e.clientWidth + 1);
	})
	.map((e) => "a part is cut off: " + e.outerHTML.slice(0, 120))
	.join("\n")`

// printOnPaper returns how many sheets the open page takes, and may keep them as a PDF.
func (b *tab) printOnPaper(name string) int {
	b.emulateMedia("print", "light")
	pdf, err := chromedp.Run(b.ctx, chromedp.PrintToPDF())
	testkit.Check(b.t, err)
	if *screenshots != "" {
		testkit.Check(b.t, os.WriteFile(filepath.Join(*screenshots, name+".pdf"), pdf, 0o600))
	}
	return len(regexp.MustCompile(`/Type\s*/Page\b`).FindAll(pdf, -1))
}

// crowdedDrive has 30 hazards, and over 100 faults of which a collision is the last.
func crowdedDrive() *tacho.Batch {
	drive := testkit.Drive("crowded", 30_000, 1)
	drive.Session.Driver, drive.Session.Scenario = "badge-33", "Hills & bends"
	drive.Marks = drive.Marks[:30]
	for i := range 100 {
		drive.Marks = append(drive.Marks, tacho.Mark{T: tacho.Micros(i) * 5900 * tacho.Second / 1000, Kind: "off_road"})
	}
	drive.Marks = append(drive.Marks, tacho.Mark{T: drive.Times[len(drive.Times)-1], Kind: "collision"})
	slices.SortStableFunc(drive.Marks, func(a, b tacho.Mark) int { return cmp.Compare(a.T, b.T) })
	return drive
}

func expectWholeReportOnPaper(t *testing.T, b *tab) {
	if sheets := b.printOnPaper("crowded"); sheets < 3 {
		t.Errorf("the crowded report has only %d sheets", sheets)
	}
	printed := func(selector string) string {
		return `[...document.querySelectorAll("` + selector + `")].filter((row) => row.checkVisibility())`
	}
	for what, condition := range map[string]string{
		"100 faults":    printed("#faults tbody tr") + ".length > 100",
		"the collision": printed("#faults tbody tr") + `.at(-1).textContent.includes("collision")`,
		"30 hazards":    printed("#hazards tbody tr") + ".length === 30",
		"a running head with the name": `getComputedStyle($(".running-head")).display === "table-header-group" &&
			$(".running-head").innerText.includes("Trainee 3")`,
	} {
		if b.eval(condition) != "true" {
			t.Errorf("the printed report lacks %s", what)
		}
	}
}
