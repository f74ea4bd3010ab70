package catalog

import (
	"context"
	"database/sql"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// This file says whose each session is. A session's row has its driver as it was sent, so a
// change of the roster rewrites only a row for each spelling, and none of the sessions.

// peopleSchema has these tables:
//
//	drivers  each driver that a session has, with the roster's Identity and NameOf for it,
//	         that name made Plain, and its person's id or ''
//	members  who is in each class
const peopleSchema = `
	CREATE TABLE drivers (spelling PRIMARY KEY, identity, shown, shown_key, person) WITHOUT ROWID;
	CREATE INDEX drivers_by_identity ON drivers (identity);
	CREATE INDEX drivers_by_person ON drivers (person);
	CREATE TABLE members (member, class, PRIMARY KEY (member, class)) WITHOUT ROWID;
`

const insertDriver = "INSERT OR IGNORE INTO drivers VALUES (?, ?, ?, ?, ?)"

func driverCells(people *roster.Roster, driver string) []any {
	person, _ := people.Resolve(driver)
	name := people.NameOf(driver)
	return []any{driver, people.Identity(driver), name, roster.Plain(name), person.ID}
}

// Roster returns the roster that queries follow.
func (c *Catalog) Roster() (*roster.Roster, error) {
	if c.source.Roster == nil {
		return noRoster, nil
	}
	return c.source.Roster()
}

var noRoster = new(roster.Roster)

// followRoster writes the tables of people again if the roster has changed. The caller holds c.writing.
func (c *Catalog) followRoster(ctx context.Context) error {
	people, err := c.Roster()
	if err != nil || people == c.people {
		return err
	}
	if err := c.writePeople(ctx, people); err != nil {
		return err
	}
	c.people = people
	return nil
}

func (c *Catalog) writePeople(ctx context.Context, people *roster.Roster) error {
	return transact(ctx, c.db, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "DELETE FROM drivers; DELETE FROM members"); err != nil {
			return err
		}
		drivers, err := statement{text: "SELECT DISTINCT driver FROM sessions INDEXED BY by_driver"}.rows(ctx, tx)
		if err != nil {
			return err
		}
		var spellings, members [][]any
		for _, driver := range firstColumn(drivers) {
			spellings = append(spellings, driverCells(people, driver))
		}
		for _, person := range people.People() {
			for _, class := range person.Classes {
				members = append(members, []any{person.ID, class})
			}
		}
		if err := insertEach(ctx, tx, insertDriver, spellings); err != nil {
			return err
		}
		return insertEach(ctx, tx, "INSERT INTO members VALUES (?, ?)", members)
	})
}

// insertEach leaves its statement for the transaction to close.
func insertEach(ctx context.Context, tx *sql.Tx, insert string, rows [][]any) error {
	prepared, err := tx.PrepareContext(ctx, insert)
	if err != nil {
		return err
	}
	for _, cells := range rows {
		if _, err := prepared.ExecContext(ctx, cells...); err != nil {
			return err
		}
	}
	return nil
}

// choose returns the sessions that a filter chooses, of those that the request's scope has.
// Every query on sessions starts here.
func (c *Catalog) choose(ctx context.Context, f Filter) (selection, error) {
	people, err := c.Roster()
	if err != nil {
		return selection{}, err
	}
	chosen, err := f.selection(c.zone, people)
	if err != nil {
		return selection{}, err
	}
	return c.limitToScope(ctx, chosen)
}

func (c *Catalog) limitToScope(ctx context.Context, chosen selection) (selection, error) {
	scope := access.ScopeOf(ctx)
	if !scope.IsLimited() {
		return chosen, nil
	}
	people, err := c.Roster()
	if err != nil {
		return selection{}, err
	}
	// If the table of drivers could not be brought up to date, it might give a stranger's session.
	if _, err := c.current(ctx); err != nil {
		return selection{}, err
	}
	var seen []string
	for _, person := range people.SeenBy(scope) {
		seen = append(seen, person.ID)
	}
	return chosen.whereDriverHas("person", seen), nil
}

// everySeen returns all the sessions that the request's scope has, the deleted ones too.
func (c *Catalog) everySeen(ctx context.Context) (selection, error) {
	return c.limitToScope(ctx, selection{}.where("TRUE"))
}

// UnreadableFor is Unreadable for a request. Nobody can say whose those sessions are, so a limited scope has none.
func (c *Catalog) UnreadableFor(ctx context.Context) map[string]error {
	if access.ScopeOf(ctx).IsLimited() {
		return nil
	}
	return c.Unreadable()
}

// whereDriverHas adds the condition that a column of the table drivers has one of some
// values for the session's driver. With no values, no session meets it.
func (s selection) whereDriverHas(column string, values []string) selection {
	list := asJSON(append([]string{}, values...))
	return s.whereIndexed("driver", "IN (SELECT spelling FROM drivers WHERE "+column+" IN (SELECT value FROM json_each(?)))", list)
}

// wherePeople adds a filter's conditions on who drove.
func (s selection) wherePeople(f Filter, people *roster.Roster) selection {
	if len(f.Drivers) > 0 && people.HasPeople() {
		var identities []string
		for _, driver := range f.Drivers {
			identities = append(identities, people.Identity(driver))
		}
		s = s.whereDriverHas("identity", identities)
	} else {
		s = s.whereIn("driver", asArgs(f.Drivers))
	}
	if len(f.People) > 0 {
		s = s.whereDriverHas("person", f.People)
	}
	if len(f.Classes) > 0 {
		var members []string
		for _, person := range people.People() {
			if slices.ContainsFunc(person.Classes, func(class string) bool { return slices.Contains(f.Classes, class) }) {
				members = append(members, person.ID)
			}
		}
		s = s.whereDriverHas("person", members)
	}
	return s
}

// joinDrivers gives a session the columns of the table drivers.
const joinDrivers = "CROSS JOIN drivers ON spelling = driver"

// driverKey groups all the spellings of one driver, under their name.
func driverKey() groupKey {
	return groupKey{
		Column:       Column{string(ByDriver), Text},
		compared:     statement{text: "identity"},
		shown:        statement{text: "min(shown)"},
		needsDrivers: true,
		index:        "driver",
	}
}

func personKey() groupKey {
	person := statement{text: "person"}
	return groupKey{Column: Column{string(ByPerson), Text}, compared: person, shown: person, needsDrivers: true, index: "driver"}
}

func classKey() groupKey {
	class := statement{text: "coalesce(class, '')"}
	return groupKey{
		Column:       Column{string(ByClass), Text},
		compared:     class,
		shown:        class,
		needsDrivers: true,
		join:         "LEFT JOIN members ON member = person",
		index:        "driver",
	}
}

// PersonField has the id of the person whose a listed session is. A session that is nobody's lacks it.
const PersonField = "person"

func addPeople(rows []Row, people *roster.Roster) {
	for _, row := range rows {
		driver, _ := row["driver"].(string)
		if person, found := people.Resolve(driver); found {
			row[PersonField] = person.ID
		}
	}
}
