package pages_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
)

func TestFailingOnRedLightsIsNoImprovementAndNoStrength(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for driver, drives := range map[string][][]string{
		// These score 80, 90 and 90, and then fail twice with 100.
		"slipping": {{"off_road", "off_road"}, {"off_road"}, {"off_road"}, {"red_light"}, {"red_light"}},
		"mending":  {{"red_light"}, {"red_light"}, {"off_road"}, {"off_road"}, {"off_road", "off_road"}},
		"learning": {{"off_road", "off_road"}, {"off_road"}, {"off_road"}, {}, {}},
	} {
		for i, marks := range drives {
			s.Send(t, markedDrive(fmt.Sprint(driver, i), driver, "town", i+1, marks...))
		}
	}
	scoreTrend := func(driver string) string {
		return partOfPage(s.Ask(t, "GET /drivers?name="+driver, "").Is(t, 200).Body, "trend-card", "</p>")
	}
	for driver, want := range map[string]string{
		"slipping": "5 a drive, but the latest drive failed",
		"mending":  "5 a drive, but more drives are passing",
		"learning": "Improving",
	} {
		if got := scoreTrend(driver); !strings.Contains(got, want) {
			t.Errorf("%s has %q, without %q", driver, got, want)
		}
	}

	// One driver runs a red light a third of the time, and the other always does, with a better mean score.
	for i := range 7 {
		driver, marks := "reckless", []string{"red_light"}
		if i < 3 {
			driver = "once"
		}
		if i < 2 {
			marks = []string{"off_road"}
		}
		s.Send(t, markedDrive(fmt.Sprint("lights", i), driver, "lights", i+1, marks...))
	}
	page := s.Ask(t, "GET /drivers?name=once", "").Is(t, 200, `id="standing">1 of 2`).Body
	expectNoneOf(t, "the strengths", partOfPage(page, `id="strengths"`, "</section>"), "Red light")
	if first := partOfPage(page, `id="weaknesses"`, "</li>"); !strings.Contains(first, "Red light") {
		t.Errorf("the first weakness is %s", first)
	}
}

func TestEveryLinkFromUsersTextLeadsToItsDrive(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	names := []string{"Hills & bends", "Lesson #2", "B+E trailer", "50% a/b?c=d;e"}
	pages := []string{"/", "/drivers", "/scenarios", "/find?when=speed>1"}
	for i, name := range names {
		drive := markedDrive(fmt.Sprint("d", i), name, name, i+1, "off_road")
		drive.Session.Rig, drive.Tags = name, []string{name}
		drive.Session.Metadata = fmt.Appendf(nil, `{"task": %q}`, name)
		s.Send(t, drive)
		pages = append(pages, fmt.Sprint("/sessions/d", i), "/drivers?name="+url.QueryEscape(name), "/scenarios?scenario="+url.QueryEscape(name))
	}
	tried := map[string]bool{}
	for _, page := range pages {
		for _, address := range linksOfPage(s.Ask(t, "GET "+page, "").Is(t, 200).Body) {
			isFromText := strings.ContainsAny(address, "%+") && !strings.HasPrefix(address, "/api/")
			if isFromText && !tried[address] {
				tried[address] = true
				expectNoneOf(t, address, s.Ask(t, "GET "+address, "").Is(t, 200).Body, "No drive matches", "No finished drive")
			}
		}
	}
	for _, name := range names {
		if text := url.QueryEscape(name); !tried["/drivers?name="+text+"&scenario="+text] {
			t.Errorf("nothing leads to the trends of %q", name)
		}
	}
}
