package pages_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestThePagesCallADriverByTheirName(t *testing.T) {
	t.Parallel()
	c := newCentre(t)
	c.enrolTrainees(t)
	const named = `<a href="/people/p1">Trainee 1</a>`
	for _, path := range []string{"/", "/drivers", "/find?when=speed>1"} {
		expectNoneOf(t, path, c.pageFor(t, "admin", path, named, ">a guest</a>"), "badge-11", "trainee 1")
	}
	grouped := c.pageFor(t, "admin", "/scenarios?scenario=town&by=driver", `<td class="text">Trainee 1</td>`)
	expectNoneOf(t, "the scenario", grouped, "badge-11", "trainee 1")
	c.pageFor(t, "admin", "/sessions/one-a", named, "sent as “badge-11”",
		`<option value="Trainee 4">`, `<option value="Hills &amp; bends">`, `href="/scenarios?scenario=town"`)
	for _, spelling := range []string{"badge-11", "TRAINEE+1", "p1"} {
		page := c.pageFor(t, "admin", "/drivers?name="+spelling, "<h1>Trainee 1</h1>", "town (2)", `id="standing">4 of 4`, "everyone")
		if dots := strings.Count(partOfPage(page, `class="standing"`, "</svg>"), "<circle"); dots != 4 {
			t.Errorf("the standing of %s has %d dots", spelling, dots)
		}
	}
	c.pageFor(t, "admin", "/drivers?name=p4", "<h1>Trainee 4</h1>", "No drives yet")
}

func TestEveryListFiltersByClassAndPerson(t *testing.T) {
	t.Parallel()
	c := newCentre(t)
	c.enrolTrainees(t)
	for path, want := range map[string][2]string{
		"/?":                        {`id="drives">3<`, `id="drives">2<`},
		"/drivers?":                 {`data-label="Drives">1<`, `data-label="Drives">2<`},
		"/scenarios?":               {`<td class="num">3</td>`, `<td class="num">2</td>`},
		"/scenarios?scenario=town&": {">3 drives</a>", ">2 drives</a>"},
		"/find?when=speed>1&":       {"search of 3 drives", "search of 2 drives"},
	} {
		page := c.pageFor(t, "admin", path+"class=monday", want[0], `value="monday" selected>Monday class`)
		expectNoneOf(t, path, page, "/people/p3")
		c.pageFor(t, "admin", path+"person=p1", want[1], "Person: Trainee 1 ✕")
		c.pageFor(t, "admin", path+"driver=badge-11", want[1], `value="Trainee 1" selected`)
	}
}

func TestALimitedTokenIsComparedOnlyWithWhomItSees(t *testing.T) {
	t.Parallel()
	c := newCentre(t)
	c.enrolTrainees(t)
	c.pageFor(t, "p1", "/", "Results of Trainee 1", "1 of 2 lessons done", "Next: <strong>Hills &amp; bends", `href="/people/p1"`)
	own := c.pageFor(t, "p1", "/drivers", "<h1>Trainee 1</h1>", "Red light")
	expectNoneOf(t, "a person's trends", own, "Standing", "everyone", "the class")
	class := c.pageFor(t, "monday", "/drivers?name=p1", "Standing in the class", `id="standing">2 of 2`, "the class 33%")
	expectNoneOf(t, "a class's trends", class, "everyone")

	for _, token := range []string{"p1", "monday"} {
		for _, path := range []string{"/", "/?driver=badge-33&person=p3&class=friday", "/scenarios", "/scenarios?scenario=town", "/find", "/sessions/one-a"} {
			expectNoneOf(t, path, c.pageFor(t, token, path), "Trainee 3", "Friday class", "a guest")
		}
		for _, route := range []string{"three", "absent"} {
			c.Ask(t, "GET /scenarios?scenario=town&route="+route, "", "Authorization", "Bearer "+c.secrets[token]).Is(t, 400, "there is no drive")
		}
	}
}

func TestAViewerIsOfferedNoEdit(t *testing.T) {
	t.Parallel()
	c := newCentre(t)
	expectNoneOf(t, "an empty page", c.pageFor(t, "viewer", "/", "No drives yet"), "tacho send", "Import")
	c.pageFor(t, "p1", "/", "not on the roster now")
	c.enrolTrainees(t)
	offers := map[string][]string{"/": {"Assign", "and assign"}, "/sessions/nobodys": {`href="#driver"`, `id="record"`, `id="delete"`}}
	for path, offered := range offers {
		c.pageFor(t, "admin", path, offered...)
		expectNoneOf(t, path, c.pageFor(t, "viewer", path), offered...)
	}
}

func TestTheFirstCommandNamesThisServer(t *testing.T) {
	t.Parallel()
	c := newCentre(t)
	port := c.URL[strings.LastIndex(c.URL, ":"):]
	for _, path := range []string{"/", "/drivers", "/scenarios"} {
		c.Ask(t, "GET "+path, "", "Authorization", "Bearer "+c.secrets["admin"], "Host", "tacho.example.org:81").
			Is(t, 200, "--server http://tacho.example.org:81 --nats nats://tacho.example.org"+port+" --token TOKEN", `href="/tokens"`)
	}
	open := newSite(t)
	open.Ask(t, "GET /", "").Is(t, 200, "--server "+open.Base+" --nats "+open.URL+"</code>")
}

func TestNamesAreInOrderWhateverTheirCase(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for i, name := range []string{"Charlie", "alpha", "Bravo"} {
		s.Send(t, markedDrive(fmt.Sprint("d", i), name, name, i+1))
	}
	inOrder := regexp.MustCompile(`(?s)>alpha<.*>Bravo<.*>Charlie<`)
	for path, part := range map[string][2]string{
		"/":          {`<select name="driver"`, "</select>"},
		"/drivers":   {"<tbody>", "</tbody>"},
		"/scenarios": {"<tbody>", "</tbody>"},
	} {
		if list := partOfPage(s.Ask(t, "GET "+path, "").Is(t, 200).Body, part[0], part[1]); !inOrder.MatchString(list) {
			t.Errorf("%s is out of order", path)
		}
	}
}
