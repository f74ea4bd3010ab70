// Package roster keeps the people who drive, their classes and their courses, as a journal
// in the store. A session keeps the driver that it was sent with, and the roster says
// whose that is when the session is read.
package roster

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/tacho-telemetry/tacho/internal/access"
)

// Person is somebody who drives. A session is theirs if its driver has the Key of their
// id, of their name or of one of their aliases. No two people share such a key.
type Person struct {
	ID      string   `json:"id"`
	Name    string   `json:"name"`
	Email   string   `json:"email,omitempty"`
	Aliases []string `json:"aliases,omitempty"`
	Classes []string `json:"classes,omitempty"`
}

// Spellings returns the texts that a session's driver may be to be the person's.
func (p Person) Spellings() []string { return append([]string{p.ID, p.Name}, p.Aliases...) }

// Equal reports whether two records say the same.
func (p Person) Equal(q Person) bool {
	sameLists := slices.Equal(p.Aliases, q.Aliases) && slices.Equal(p.Classes, q.Classes)
	return p.ID == q.ID && p.Name == q.Name && p.Email == q.Email && sameLists
}

// Class is some people who take one course. Each person lists their classes.
type Class struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Course is empty for a class that has none.
	Course string `json:"course,omitempty"`
}

// Course is the lessons that a person must pass.
type Course struct {
	ID      string   `json:"id"`
	Name    string   `json:"name"`
	Lessons []Lesson `json:"lessons"`
}

// Lesson is a scenario, and how many drives of it must pass.
type Lesson struct {
	Scenario string `json:"scenario"`
	Passes   int    `json:"passes"`
}

// Key returns what all the spellings of a name share, whatever their letter case, their
// spaces and their Unicode form.
func Key(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		return strings.Join(strings.Fields(strings.ToLower(name)), " ") // This is the same, and much quicker.
	}
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) { // such as a byte order mark, or a space of no width
			return -1
		}
		return r
	}, name)
	folded := norm.NFKC.String(cases.Fold().String(norm.NFKC.String(visible)))
	return strings.Join(strings.Fields(folded), " ")
}

// Roster is the people, the classes and the courses at one moment. It never changes, and
// nobody may change what its methods return. The zero value is empty.
type Roster struct {
	// entries counts those of the journal that it was built from.
	entries int
	people  map[string]Person
	classes map[string]Class
	courses map[string]Course
	// former has each person who was removed and not erased, as they last were.
	former map[string]Person
	// removedAt has the number of the entry that last removed each of them.
	removedAt map[string]int
	// reserved has the id of the removed person for whom each key is kept.
	reserved map[string]string
	// owners has the id of the person whose spelling has each key.
	owners map[string]string
	// beforeMerge has, by the id of a person who was merged, the one they joined as they were until then.
	beforeMerge map[string]Person
	// sorted has the people in order, once anybody has asked for that.
	sorted   []Person
	sortOnce sync.Once
	// seated is Book.SeatedAt's cache. It is here so that any change of the roster empties it.
	seated seatAnswers
}

// Version rises with each change.
func (r *Roster) Version() int { return r.entries }

// HasPeople reports whether there is anybody. Until there is, drivers are told apart by their exact text.
func (r *Roster) HasPeople() bool { return len(r.people) > 0 }

// Person returns the person with an id.
func (r *Roster) Person(id string) (Person, bool) {
	person, found := r.people[id]
	return person, found
}

// Former returns a person who was removed. The journal has them until they are erased.
func (r *Roster) Former(id string) (Person, bool) {
	person, found := r.former[id]
	return person, found
}

// Class returns the class with an id.
func (r *Roster) Class(id string) (Class, bool) {
	class, found := r.classes[id]
	return class, found
}

// Course returns the course with an id.
func (r *Roster) Course(id string) (Course, bool) {
	course, found := r.courses[id]
	return course, found
}

// People returns everybody, in order of name.
func (r *Roster) People() []Person {
	r.sortOnce.Do(func() { r.sorted = byName(r.people, func(p Person) string { return p.Name }) })
	return slices.Clone(r.sorted)
}

// Classes returns them all, in order of name.
func (r *Roster) Classes() []Class { return byName(r.classes, func(c Class) string { return c.Name }) }

// Courses returns them all, in order of name.
func (r *Roster) Courses() []Course {
	return byName(r.courses, func(c Course) string { return c.Name })
}

// Members returns the people in a class, in order of name.
func (r *Roster) Members(class string) []Person {
	return slices.DeleteFunc(r.People(), func(p Person) bool { return !slices.Contains(p.Classes, class) })
}

// Resolve returns whose a session with a driver is.
func (r *Roster) Resolve(driver string) (Person, bool) {
	if !r.HasPeople() {
		return Person{}, false
	}
	return r.Person(r.owners[Key(driver)])
}

// Identity returns a text that all the spellings of one driver share, and no other's do.
// It is for comparing, and not for showing.
func (r *Roster) Identity(driver string) string {
	if !r.HasPeople() {
		return driver
	}
	key := Key(driver)
	if owner, found := r.owners[key]; found {
		return owner // A person's id is the key of one of their spellings.
	}
	return key
}

// NameOf returns what to call a driver: their name if they are a person, and otherwise their own text.
func (r *Roster) NameOf(driver string) string {
	if !r.HasPeople() {
		return driver
	}
	if person, found := r.Resolve(driver); found {
		return person.Name
	}
	return strings.TrimSpace(driver)
}

// Sees reports whether a scope has the sessions of a driver. It is the one rule for who may see what.
func (r *Roster) Sees(scope access.Scope, driver string) bool {
	if !scope.IsLimited() {
		return true
	}
	person, found := r.Resolve(driver)
	return found && person.isIn(scope)
}

// SeenBy returns the people whose sessions a scope has, in order of name.
func (r *Roster) SeenBy(scope access.Scope) []Person {
	return slices.DeleteFunc(r.People(), func(p Person) bool { return !p.isIn(scope) })
}

// Within returns the part of the roster that a scope may know of: its people, their classes
// and those classes' courses. It is for reading, and never the base of a change.
func (r *Roster) Within(scope access.Scope) *Roster {
	if !scope.IsLimited() {
		return r
	}
	part := new(Roster).clone()
	classes := []string{scope.Class}
	for id, person := range r.people {
		if person.isIn(scope) {
			part.people[id] = person
			classes = append(classes, person.Classes...)
		}
	}
	for _, id := range classes {
		class, found := r.classes[id]
		if !found {
			continue
		}
		part.classes[id] = class
		if course, found := r.courses[class.Course]; found {
			part.courses[course.ID] = course
		}
	}
	part.index()
	return part
}

func (p Person) isIn(scope access.Scope) bool {
	return (scope.Person == "" || scope.Person == p.ID) && (scope.Class == "" || slices.Contains(p.Classes, scope.Class))
}
