package roster

import (
	"slices"

	"github.com/tacho-telemetry/tacho/internal/blob"
)

// TakeOff removes a person from the roster, if they are on it. The journal keeps their records.
func (b *Book) TakeOff(author, id string) error {
	_, err := b.Update(author, func(current *Roster) (Change, error) {
		if _, found := current.Person(id); !found {
			return Change{}, nil
		}
		return Change{RemovePeople: []string{id}}, nil
	})
	return err
}

// Erase rewrites the journal as if it had never had a person who has been taken off the
// roster. Each step leaves what History needs for the later ones, so an erasure that is cut
// off can be run again.
func (b *Book) Erase(h *History) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	current, err := b.read()
	if err != nil {
		return err
	}
	if _, found := current.Person(h.Person.ID); found {
		return conflict(h.Person.ID, "", "the person has been put on the roster again")
	}

	steps := []func(*entry) bool{func(e *entry) bool { return h.removeFromOthers(e, current) }}
	for _, id := range slices.Backward(h.IDs()) {
		steps = append(steps, func(e *entry) bool { return removeRecord(e, id) })
	}
	steps = append(steps, removalsOfNobody())
	for _, step := range steps {
		if err := b.rewrite(current.entries, step); err != nil {
			b.latest.Store(nil) // What is remembered may no longer be what is stored.
			return err
		}
	}
	_, err = b.append(func(*Roster) (entry, error) { return entry{Rewritten: true}, nil })
	return err
}

// rewrite gives change each entry in turn, oldest first, and replaces those that it says it has changed.
func (b *Book) rewrite(count int, change func(*entry) bool) error {
	for n := 1; n <= count; n++ {
		e, err := b.readEntry(n)
		if err != nil {
			return err
		}
		if !change(&e) {
			continue
		}
		if err := b.blobs.SaveJSON(entryPath(n), e, blob.Replace); err != nil {
			return err
		}
	}
	return nil
}

// removeFromOthers takes the person out of an entry's author, and out of what other people
// were once called. A spelling that another person still has is not among the history's.
func (h *History) removeFromOthers(e *entry, current *Roster) (changed bool) {
	if h.IsNamedBy(e.Author) {
		e.Author = ""
		changed = true
	}
	ids := h.IDs()
	for i := range e.People {
		other := &e.People[i]
		if slices.Contains(ids, other.ID) {
			continue
		}
		if slices.ContainsFunc(other.Aliases, h.Has) {
			other.Aliases = slices.DeleteFunc(other.Aliases, h.Has)
			changed = true
		}
		if h.Has(other.Name) {
			other.Name = other.ID
			changed = true
		}
		if last, _ := current.LastRecord(other.ID); other.Email != last.Email && h.HasEmail(other.Email) {
			other.Email = ""
			changed = true
		}
	}
	return changed
}

// HasEmail reports whether an address has ever been the person's.
func (h *History) HasEmail(address string) bool {
	return slices.ContainsFunc(h.Emails, func(own string) bool { return Key(own) == Key(address) })
}

func removeRecord(e *entry, id string) (changed bool) {
	count := len(e.People)
	e.People = slices.DeleteFunc(e.People, func(p Person) bool { return p.ID == id })
	return len(e.People) < count
}

// removalsOfNobody returns a step that drops each removal of a person whom no earlier entry has.
func removalsOfNobody() func(*entry) bool {
	known := map[string]bool{}
	return func(e *entry) bool {
		count := len(e.RemovePeople)
		e.RemovePeople = slices.DeleteFunc(e.RemovePeople, func(id string) bool { return !known[id] })
		for _, person := range e.People {
			known[person.ID] = true
		}
		return len(e.RemovePeople) < count
	}
}
