package roster

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Import is what a sheet would do to a roster. It only adds: nobody loses a class or a
// spelling, and an empty cell leaves an email as it is.
type Import struct {
	Rows []ImportedRow
	// Change makes the import, if there are no Mistakes. Its classes are those that do not exist yet.
	Change Change
	// Added and Changed count people, and Mistakes rows.
	Added, Changed, Mistakes int
	// Doubts counts the rows that have a doubt, and change something.
	Doubts int
}

// ImportedRow is a row with what it would do.
type ImportedRow struct {
	SheetRow
	// IsNew says that the row adds a person.
	IsNew bool
	// Effects are phrases such as "joins Spring". A row that changes nothing has none.
	Effects []string
	// Doubt says, in sentences, that the row may be meant for another person than it is taken for.
	Doubt string
}

// importer works out an Import, a row at a time.
type importer struct {
	roster *Roster
	// people are those whom the rows so far have named, as those rows leave them.
	people map[string]Person
	// owners is Roster.owners with the rows so far, and classes has the classes by the keys of their names.
	owners  map[string]string
	classes map[string][]Class
	// emailRows has the row that gave each person their email.
	emailRows  map[string]int
	newClasses []Class
	alike      lookalikes
}

// PlanImport works out what a sheet would change. A row is the person whom personOf finds,
// or else a new one. Everybody also joins the class with the id intoClass, unless that is empty.
func (r *Roster) PlanImport(sheet Sheet, intoClass string) Import {
	im := importer{roster: r, people: map[string]Person{}, owners: copyOf(r.owners), emailRows: map[string]int{}}
	im.alike = lookalikesIn(r)
	im.classes = map[string][]Class{}
	for _, class := range r.classes {
		im.classes[Key(class.Name)] = append(im.classes[Key(class.Name)], class)
	}

	var plan Import
	for _, row := range sheet.Rows {
		imported := ImportedRow{SheetRow: row}
		var err error
		if row.Mistake == "" {
			imported, err = im.add(row, intoClass)
		}
		if err != nil {
			imported = ImportedRow{SheetRow: row}
			imported.Mistake = err.Error()
		}
		if imported.Mistake != "" {
			plan.Mistakes++
		}
		if imported.Doubt != "" && len(imported.Effects) > 0 {
			plan.Doubts++
		}
		plan.Rows = append(plan.Rows, imported)
	}
	plan.Change.Classes = im.newClasses
	for _, id := range slices.Sorted(maps.Keys(im.people)) {
		before, existed := r.people[id]
		switch {
		case !existed:
			plan.Added++
		case before.Equal(im.people[id]):
			continue
		default:
			plan.Changed++
		}
		plan.Change.People = append(plan.Change.People, im.people[id])
	}
	return plan
}

// personCalled returns whose a spelling is, after the rows so far.
func (im *importer) personCalled(spelling string) (Person, bool) {
	id := im.owners[Key(spelling)]
	if person, found := im.people[id]; found {
		return person, true
	}
	return im.roster.Person(id)
}

func (im *importer) add(row SheetRow, intoClass string) (ImportedRow, error) {
	if err := checkName("", "name", row.Name); err != nil {
		return ImportedRow{}, err
	}
	if len(row.Classes) > MaxListed || len(row.Aliases) > MaxListed {
		return ImportedRow{}, fmt.Errorf("a person can have %d classes and %[1]d other spellings", MaxListed)
	}
	if err := checkUndamaged(row); err != nil {
		return ImportedRow{}, err
	}
	person, found, err := im.personOf(row)
	if err != nil {
		return ImportedRow{}, err
	}
	imported := ImportedRow{SheetRow: row, IsNew: !found, Doubt: im.doubtAboutKnown(row, person.ID)}
	switch _, repeated := im.people[person.ID]; {
	case !found:
		person = Person{ID: NewPersonID(), Name: row.Name}
		imported.Effects = []string{"new person"}
		imported.Doubt = im.doubtAboutNew(row)
	case repeated && im.roster.people[person.ID].ID == "":
		imported.Effects = []string{"taken as the same person as an earlier row"}
	}

	changes, err := im.takeContacts(&person, row)
	if err != nil {
		return ImportedRow{}, err
	}
	if found {
		imported.Effects = append(imported.Effects, changes...)
	} else if len(person.Aliases) > 0 {
		imported.Effects = append(imported.Effects, "also spelled "+strings.Join(person.Aliases, "; "))
	}
	classes, err := im.classesOf(row, intoClass)
	if err != nil {
		return ImportedRow{}, err
	}
	for _, class := range classes {
		if !slices.Contains(person.Classes, class.ID) {
			person = person.WithClasses(class.ID)
			imported.Effects = append(imported.Effects, "joins "+class.Name)
		}
	}
	if err := person.check(); err != nil {
		return ImportedRow{}, err
	}
	im.keep(person, row)
	return imported, nil
}

// shortenedNumber matches a long number, such as a staff number, as a spreadsheet shows and saves it.
var shortenedNumber = regexp.MustCompile(`^\d([.,]\d+)?E\+\d+$`)

// checkUndamaged refuses a spelling of which the spreadsheet has lost a part, since it would match no drive.
func checkUndamaged(row SheetRow) error {
	for _, spelling := range append([]string{row.Name}, row.Aliases...) {
		if strings.ContainsAny(spelling, "?\uFFFD") {
			return fmt.Errorf(`%.80q has lost a letter that the file's alphabet lacks: save the sheet as "CSV UTF-8"`, spelling)
		}
		if shortenedNumber.MatchString(spelling) {
			return fmt.Errorf("%.80q is a number that has lost digits: format its column as text, and save the sheet again", spelling)
		}
	}
	return nil
}

// keep notes a person as a row leaves them, for the rows after it.
func (im *importer) keep(person Person, row SheetRow) {
	im.people[person.ID] = person
	im.alike.add(person)
	for _, spelling := range person.Spellings() {
		im.owners[Key(spelling)] = person.ID
	}
	if row.Email != "" {
		im.emailRows[person.ID] = row.Number
	}
}

// takeContacts gives a person a row's email and spellings, and says what that changes.
func (im *importer) takeContacts(person *Person, row SheetRow) (changes []string, err error) {
	if row.Email != "" && !strings.EqualFold(row.Email, person.Email) {
		if earlier, given := im.emailRows[person.ID]; given {
			return nil, fmt.Errorf("row %d has this name with another email, and two people cannot share a name: "+
				"add something that tells them apart", earlier)
		}
		change := "gets this email"
		if person.Email != "" {
			change += " in place of " + person.Email
		}
		changes = append(changes, change)
		person.Email = row.Email
	}
	for _, alias := range append([]string{row.Name}, row.Aliases...) {
		if owner, taken := im.personCalled(alias); taken && owner.ID != person.ID {
			return nil, fmt.Errorf("%.80q already stands for %.80q", alias, owner.Name)
		}
		if !person.Has(alias) {
			*person = person.WithSpellings(alias)
			changes = append(changes, "gets the spelling "+alias)
		}
	}
	return changes, nil
}

// classesOf finds a row's classes by name or by id, and makes those that there are not.
func (im *importer) classesOf(row SheetRow, intoClass string) ([]Class, error) {
	var classes []Class
	for _, name := range row.Classes {
		if err := checkName("", "class", name); err != nil {
			return nil, err
		}
		named := im.classes[Key(name)]
		class, isID := im.roster.Class(name)
		switch {
		case len(named) == 1:
			class = named[0]
		case len(named) > 1:
			return nil, fmt.Errorf("%d classes are called %.80q: rename one", len(named), name)
		case isID:
		case len(im.roster.classes)+len(im.newClasses) >= MaxClasses:
			return nil, errors.New("the roster has no room for another class")
		default:
			class = Class{ID: NewID(name), Name: name}
			im.classes[Key(name)] = []Class{class}
			im.newClasses = append(im.newClasses, class)
		}
		classes = append(classes, class)
	}
	if class, found := im.roster.Class(intoClass); found {
		classes = append(classes, class)
	}
	return classes, nil
}
