package roster

import (
	"fmt"
	"slices"
	"strings"
)

// This file says whom a row of a sheet stands for, and where that is in doubt.

// lookalikes finds people by what only suggests who they are. Its values are ids.
type lookalikes struct {
	// byEmail and byOutline have the first person with each, and byBoth the first with the two together.
	byEmail   map[string]string
	byOutline map[Outline]string
	byBoth    map[emailAndOutline]string
}

type emailAndOutline struct {
	email   string
	outline Outline
}

func lookalikesIn(r *Roster) lookalikes {
	l := lookalikes{byEmail: map[string]string{}, byOutline: map[Outline]string{}, byBoth: map[emailAndOutline]string{}}
	for _, person := range slices.Concat(r.People(), r.Removed()) {
		l.add(person)
	}
	return l
}

func (l lookalikes) add(person Person) {
	email := Key(person.Email)
	if email != "" {
		putFirst(l.byEmail, email, person.ID)
	}
	for _, spelling := range append([]string{person.Name}, person.Aliases...) {
		outline := OutlineOf(spelling)
		putFirst(l.byOutline, outline, person.ID)
		if email != "" {
			putFirst(l.byBoth, emailAndOutline{email, outline}, person.ID)
		}
	}
}

func putFirst[K comparable](ids map[K]string, key K, id string) {
	if _, taken := ids[key]; !taken {
		ids[key] = id
	}
}

// personOf returns whom a row stands for: the person with its name, or else the one who has
// its email and nearly its name. An email alone is not enough, since a family may share one.
func (im *importer) personOf(row SheetRow) (person Person, found bool, err error) {
	for _, spelling := range append([]string{row.Name}, row.Aliases...) {
		if err := im.roster.CheckNotRemoved(spelling); err != nil {
			return Person{}, false, err
		}
	}
	if person, found := im.personCalled(row.Name); found {
		return person, true, nil
	}
	id := im.alike.byBoth[emailAndOutline{Key(row.Email), OutlineOf(row.Name)}]
	if former, isRemoved := im.roster.Former(id); isRemoved {
		return Person{}, false, keptFor(former, "", "", row.Name)
	}
	person, found = im.personCalled(id)
	return person, found, nil
}

// doubtAboutKnown says that a row is taken for a person on the roster, unless both its name and its email are theirs.
func (im *importer) doubtAboutKnown(row SheetRow, id string) string {
	person, existed := im.roster.Person(id)
	isConfirmed := row.Email != "" && strings.EqualFold(row.Email, person.Email) && person.Has(row.Name)
	if !existed || isConfirmed {
		return ""
	}
	return "This is taken for the existing person " + im.describe(id) +
		". If it is somebody else, add something to the name that tells them apart."
}

// doubtAboutNew says whom a row that adds a person may stand for instead.
func (im *importer) doubtAboutNew(row SheetRow) string {
	const advice = " If this is the same person, they would be there twice: " +
		"give them this name on their page first, or use their name in the file."
	if id, found := im.alike.byEmail[Key(row.Email)]; found {
		return im.describe(id) + " has this email too." + advice
	}
	if id, found := im.alike.byOutline[OutlineOf(row.Name)]; found {
		return im.describe(id) + " has nearly this name." + advice
	}
	return ""
}

// describe returns a person's name, with what helps a reader to know them.
func (im *importer) describe(id string) string {
	if former, isRemoved := im.roster.Former(id); isRemoved {
		return former.Name + " (removed, and can be brought back)"
	}
	person, existed := im.roster.Person(id)
	if !existed {
		return im.people[id].Name + " (in an earlier row)"
	}
	var details []string
	if person.Email != "" {
		details = append(details, person.Email)
	}
	for _, class := range person.Classes {
		details = append(details, "in "+im.roster.classes[class].Name)
	}
	if len(details) == 0 {
		return person.Name
	}
	return fmt.Sprintf("%s (%s)", person.Name, strings.Join(details, ", "))
}
