package pages_test

import (
	"html"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

// markedDrive is a steady drive on a day of January 2026, whose only faults are its marks.
func markedDrive(id, driver, scenario string, day int, marks ...string) *tacho.Batch {
	drive := steadyDrive(id, driver, "any", 0, 10)
	drive.Session.Scenario = scenario
	drive.Session.StartedAt = time.Date(2026, 1, day, 3, 0, 0, 0, time.UTC)
	drive.Session.Reports = []string{"red_light", "off_road"}
	drive.Marks = nil
	for i, kind := range marks {
		drive.Marks = append(drive.Marks, tacho.Mark{T: tacho.Micros(i+1) * 5 * tacho.Second, Kind: kind})
	}
	return drive
}

// centre is a site with tokens, two classes and a few drives.
type centre struct {
	*site
	// secrets has the tokens admin and viewer, one for the person p1, and one for the class monday.
	secrets map[string]string
}

func newCentre(t *testing.T) *centre {
	c := &centre{secrets: map[string]string{}}
	var tokens []access.Token
	for _, wanted := range []access.Token{
		{Name: "admin", Role: access.Admin},
		{Name: "viewer", Role: access.Viewer},
		{Name: "p1", Role: access.Viewer, Scope: access.Scope{Person: "p1"}},
		{Name: "monday", Role: access.Instructor, Scope: access.Scope{Class: "monday"}},
	} {
		token, secret := access.NewToken(wanted.Name, wanted.Role)
		token.Scope = wanted.Scope
		tokens = append(tokens, token)
		c.secrets[wanted.Name] = secret
	}
	c.site = newSite(t, func(config *api.Config) {
		config.Gate = access.NewGate(func() ([]access.Token, error) { return tokens, nil }, rig.Quiet)
	})
	return c
}

// enrolTrainees adds the people p1 to p4, and sends the drives of the first three and of a guest.
func (s *site) enrolTrainees(t *testing.T) {
	lessons := []roster.Lesson{{Scenario: "town", Passes: 1}, {Scenario: "Hills & bends", Passes: 2}}
	_, err := s.Ingester.Archive.Roster().Update("", func(*roster.Roster) (roster.Change, error) {
		return roster.Change{
			Courses: []roster.Course{{ID: "basics", Name: "Basics", Lessons: lessons}},
			Classes: []roster.Class{{ID: "monday", Name: "Monday class", Course: "basics"}, {ID: "friday", Name: "Friday class"}},
			People: []roster.Person{
				{ID: "p1", Name: "Trainee 1", Email: "one@example.org", Aliases: []string{"badge-11"}, Classes: []string{"monday"}},
				{ID: "p2", Name: "Trainee 2", Classes: []string{"monday"}},
				{ID: "p3", Name: "Trainee 3", Aliases: []string{"badge-33"}, Classes: []string{"friday"}},
				{ID: "p4", Name: "Trainee 4", Classes: []string{"monday"}},
			},
		}, nil
	})
	testkit.Check(t, err)
	s.Send(t, markedDrive("one-a", "badge-11", "town", 1, "red_light"))
	s.Send(t, markedDrive("one-b", "trainee 1 ", "town", 2))
	s.Send(t, markedDrive("two", "p2", "town", 3))
	s.Send(t, markedDrive("three", "badge-33", "town", 4, "off_road"))
	s.Send(t, markedDrive("guest", "a guest", "town", 5))
	s.Send(t, markedDrive("nobodys", "", "town", 6))
}

// pageFor returns the text of a page that a token gets with status 200, and checks that it has some parts.
func (c *centre) pageFor(t *testing.T, token, path string, parts ...string) string {
	t.Helper()
	return c.Ask(t, "GET "+path, "", "Authorization", "Bearer "+c.secrets[token]).Is(t, 200, parts...).Body
}

func expectNoneOf(t *testing.T, what, page string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(page, part) {
			t.Errorf("%s has %q", what, part)
		}
	}
}

// partOfPage returns a page from one text to the next of another.
func partOfPage(page, from, to string) string {
	_, part, _ := strings.Cut(page, from)
	part, _, _ = strings.Cut(part, to)
	return part
}

var linkPattern = regexp.MustCompile(`<a [^>]*href="(/[^"]*)"`)

// linksOfPage returns the addresses on the same site that a page leads to, as a browser would ask for them.
func linksOfPage(page string) []string {
	var addresses []string
	for _, match := range linkPattern.FindAllStringSubmatch(page, -1) {
		address, _, _ := strings.Cut(html.UnescapeString(match[1]), "#")
		addresses = append(addresses, address)
	}
	return addresses
}
