package roster

import (
	"errors"
	"fmt"
	"maps"
	"net/mail"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

// The limits of a roster.
const (
	MaxPeople  = 20_000
	MaxClasses = 2000
	MaxCourses = 2000
	// MaxListed bounds a person's aliases and classes, and a course's lessons.
	MaxListed = 100
	MaxPasses = 100
)

var (
	// ErrInvalid marks a change that is wrong in itself.
	ErrInvalid = errors.New("invalid")
	// ErrConflict marks a change that does not fit the rest of the roster.
	ErrConflict = errors.New("conflict")
)

// Refusal says why a change cannot be made. errors.Is takes it for ErrInvalid or ErrConflict.
type Refusal struct {
	// ID is that of the person, the class or the course. Field is the JSON name of its field, if one is at fault.
	ID, Field string
	Reason    string
	kind      error
}

func (r *Refusal) Error() string {
	if r.Field == "" {
		return r.Reason
	}
	return r.Field + ": " + r.Reason
}

func (r *Refusal) Unwrap() error { return r.kind }

func invalid(id, field, format string, args ...any) error {
	return &Refusal{ID: id, Field: field, Reason: fmt.Sprintf(format, args...), kind: ErrInvalid}
}

func conflict(id, field, format string, args ...any) error {
	return &Refusal{ID: id, Field: field, Reason: fmt.Sprintf(format, args...), kind: ErrConflict}
}

// Change is some records to put in place of any with their ids, and some to remove. It is
// made whole or not at all. Its JSON form is a part of a stored entry.
type Change struct {
	People  []Person `json:"people,omitempty"`
	Classes []Class  `json:"classes,omitempty"`
	Courses []Course `json:"courses,omitempty"`

	RemovePeople []string `json:"remove_people,omitempty"`
	// RemoveClasses also takes their people out of them.
	RemoveClasses []string `json:"remove_classes,omitempty"`
	RemoveCourses []string `json:"remove_courses,omitempty"`
}

// IsEmpty reports whether the change has nothing in it.
func (c Change) IsEmpty() bool {
	return len(c.People)+len(c.Classes)+len(c.Courses)+len(c.RemovePeople)+len(c.RemoveClasses)+len(c.RemoveCourses) == 0
}

// With returns the roster as a change would leave it, or else a *Refusal.
func (r *Roster) With(change Change) (*Roster, error) {
	if err := change.checkRecords(); err != nil {
		return nil, err
	}
	if err := r.checkReserved(change); err != nil {
		return nil, err
	}
	next := r.clone()
	next.apply(change)
	next.index()
	if err := next.checkLinks(change); err != nil {
		return nil, err
	}
	return next, nil
}

// clone returns a copy to apply changes to, which lacks its index.
func (r *Roster) clone() *Roster {
	return &Roster{
		entries: r.entries,
		people:  copyOf(r.people),
		classes: copyOf(r.classes),
		courses: copyOf(r.courses),
		former:  copyOf(r.former),

		removedAt:   copyOf(r.removedAt),
		beforeMerge: copyOf(r.beforeMerge),
	}
}

// copyOf never returns nil.
func copyOf[Item any](items map[string]Item) map[string]Item {
	copied := make(map[string]Item, len(items))
	maps.Copy(copied, items)
	return copied
}

func (r *Roster) apply(change Change) {
	r.entries++
	r.noteMerges(change)
	for _, id := range change.RemovePeople {
		if person, found := r.people[id]; found {
			r.former[id] = person
			r.removedAt[id] = r.entries
		}
		delete(r.people, id)
	}
	for _, id := range change.RemoveClasses {
		r.removeClass(id)
	}
	for _, id := range change.RemoveCourses {
		delete(r.courses, id)
	}
	for _, person := range change.People {
		r.people[person.ID] = person
		delete(r.former, person.ID)
	}
	for _, class := range change.Classes {
		r.classes[class.ID] = class
	}
	for _, course := range change.Courses {
		r.courses[course.ID] = course
	}
}

func (r *Roster) removeClass(id string) {
	delete(r.classes, id)
	for _, person := range r.people {
		if i := slices.Index(person.Classes, id); i >= 0 {
			person.Classes = slices.Delete(slices.Clone(person.Classes), i, i+1)
			r.people[person.ID] = person
		}
	}
}

// index notes whose each key is. Of two people with one key, which checkLinks refuses, it takes the first by id.
func (r *Roster) index() {
	r.owners = make(map[string]string, 2*len(r.people))
	for _, person := range r.people {
		for _, spelling := range person.Spellings() {
			key := Key(spelling)
			if owner, taken := r.owners[key]; !taken || person.ID < owner {
				r.owners[key] = person.ID
			}
		}
	}
	r.reserveSpellings()
}

// checkRecords checks each record by itself.
func (c Change) checkRecords() error {
	var errs []error
	for _, person := range c.People {
		errs = append(errs, checkHeading(person.ID, person.Name), person.check())
	}
	for _, class := range c.Classes {
		errs = append(errs, checkHeading(class.ID, class.Name))
	}
	for _, course := range c.Courses {
		errs = append(errs, checkHeading(course.ID, course.Name), course.check())
	}
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	return nil
}

func checkHeading(id, name string) error {
	if err := tacho.CheckID(id); err != nil {
		return invalid(id, "id", "%v", err)
	}
	return checkName(id, "name", name)
}

func checkName(id, field, name string) error {
	if err := tacho.CheckText(name); err != nil {
		return invalid(id, field, "%v", err)
	}
	if Key(name) == "" {
		return invalid(id, field, "must not be empty")
	}
	return nil
}

func (p Person) check() error {
	if p.Email != "" {
		address, err := mail.ParseAddress(p.Email)
		if err != nil || address.Address != p.Email || tacho.CheckText(p.Email) != nil {
			return invalid(p.ID, "email", "%.80q is not an address such as name@example.org", p.Email)
		}
	}
	if len(p.Aliases) > MaxListed {
		return invalid(p.ID, "aliases", "%d are over the limit of %d", len(p.Aliases), MaxListed)
	}
	for _, alias := range p.Aliases {
		if err := checkName(p.ID, "aliases", alias); err != nil {
			return err
		}
	}
	if len(p.Classes) > MaxListed {
		return invalid(p.ID, "classes", "%d are over the limit of %d", len(p.Classes), MaxListed)
	}
	for i, class := range p.Classes {
		if slices.Contains(p.Classes[:i], class) {
			return invalid(p.ID, "classes", "has %.80q twice", class)
		}
	}
	return nil
}

func (c Course) check() error {
	if len(c.Lessons) == 0 || len(c.Lessons) > MaxListed {
		return invalid(c.ID, "lessons", "a course needs from 1 to %d", MaxListed)
	}
	for i, lesson := range c.Lessons {
		if checkName(c.ID, "lessons", lesson.Scenario) != nil {
			return invalid(c.ID, "lessons", "lesson %d needs the name of a scenario", i+1)
		}
		if lesson.Passes < 1 || lesson.Passes > MaxPasses {
			return invalid(c.ID, "lessons", "lesson %d needs from 1 to %d passes", i+1, MaxPasses)
		}
		if (Course{Lessons: c.Lessons[:i]}).LessonOf(lesson.Scenario) >= 0 {
			return invalid(c.ID, "lessons", "%.80q is there twice: give one lesson more passes instead", lesson.Scenario)
		}
	}
	return nil
}

// checkLinks checks that the roster fits together after a change.
func (r *Roster) checkLinks(change Change) error {
	if len(r.people) > MaxPeople || len(r.classes) > MaxClasses || len(r.courses) > MaxCourses {
		return conflict("", "", "a roster has room for %d people, %d classes and %d courses", MaxPeople, MaxClasses, MaxCourses)
	}
	for _, person := range change.People {
		for _, class := range person.Classes {
			if _, found := r.classes[class]; !found {
				return invalid(person.ID, "classes", "there is no class %.80q%s", class, nearestID(class, r.classes))
			}
		}
	}
	for _, class := range r.classes {
		_, found := r.courses[class.Course]
		switch {
		case found || class.Course == "":
		case slices.Contains(change.RemoveCourses, class.Course):
			return conflict(class.Course, "", "the class %.80q takes this course: give it another first", class.Name)
		default:
			return invalid(class.ID, "course", "there is no course %.80q%s", class.Course, nearestID(class.Course, r.courses))
		}
	}
	return r.checkSpellings(change)
}

func nearestID[Item any](id string, items map[string]Item) string {
	return hint.Nearest(id, slices.Sorted(maps.Keys(items)))
}

// checkSpellings refuses a text that would stand for two people, since nobody could say whose its drives are.
func (r *Roster) checkSpellings(change Change) error {
	for _, person := range r.people {
		for _, spelling := range person.Spellings() {
			key := Key(spelling)
			owner := r.people[r.owners[key]]
			if owner.ID == person.ID {
				continue
			}
			// The refusal is about the one of the two that the change has last.
			changed, other := person, owner
			if change.placeOf(owner.ID) > change.placeOf(person.ID) {
				changed, other = owner, person
			}
			return conflict(changed.ID, changed.fieldWith(key), "%.80q already stands for %.80q (%s), "+
				"and two people cannot share a name: add something that tells them apart", spelling, other.Name, other.ID)
		}
	}
	return nil
}

func (c Change) placeOf(person string) int {
	return slices.IndexFunc(c.People, func(p Person) bool { return p.ID == person })
}

// fieldWith returns the name of the field that has a spelling with a key.
func (p Person) fieldWith(key string) string {
	switch key {
	case Key(p.Name):
		return "name"
	case p.ID:
		return "id"
	}
	return "aliases"
}
