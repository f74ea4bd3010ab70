package roster

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/access"
)

// A person who is removed keeps their spellings until they are brought back, merged into
// somebody or erased. Otherwise a newcomer with the same name would get their drives.

// reserveSpellings notes the keys of those who were removed, and are not part of anybody.
// A person is removed after those who were merged into them, so the latest comes first.
func (r *Roster) reserveSpellings() {
	r.reserved = map[string]string{}
	latestFirst := func(a, b string) int { return cmp.Or(r.removedAt[b]-r.removedAt[a], cmp.Compare(a, b)) }
	isFree := func(key string) bool { return r.owners[key] == "" && r.reserved[key] == "" }
	for _, id := range slices.SortedFunc(maps.Keys(r.former), latestFirst) {
		if !isFree(id) {
			continue
		}
		for _, spelling := range r.former[id].Spellings() {
			if key := Key(spelling); isFree(key) {
				r.reserved[key] = id
			}
		}
	}
}

// ResolveRemoved returns the removed person for whom a spelling is kept.
func (r *Roster) ResolveRemoved(spelling string) (Person, bool) {
	return r.Former(r.reserved[Key(spelling)])
}

// Removed returns the people who were removed, and neither merged into another nor erased, in order of name.
func (r *Roster) Removed() []Person {
	everybody := byName(r.former, func(p Person) string { return p.Name })
	return slices.DeleteFunc(everybody, func(p Person) bool { return r.reserved[p.ID] != p.ID })
}

// Restore returns the change that brings back a person who was removed.
func (r *Roster) Restore(former Person) Change {
	return Change{People: []Person{r.withoutRemovedClasses(former)}}
}

// MergeRemoved is Merge for another who has been removed.
func (r *Roster) MergeRemoved(kept, former Person) Change {
	return Merge(kept, r.withoutRemovedClasses(former))
}

// CheckNotRemoved refuses a spelling that is kept for a removed person.
func (r *Roster) CheckNotRemoved(spelling string) error {
	if former, isKept := r.ResolveRemoved(spelling); isKept {
		return keptFor(former, "", "", spelling)
	}
	return nil
}

// checkReserved refuses a change that gives a removed person's spelling to another. To have
// their very id as an alias is to merge them, and that is allowed.
func (r *Roster) checkReserved(change Change) error {
	for _, person := range change.People {
		for _, spelling := range person.Spellings() {
			former, isKept := r.ResolveRemoved(spelling)
			if isKept && former.ID != person.ID && !slices.Contains(person.Aliases, former.ID) {
				return keptFor(former, person.ID, person.fieldWith(Key(spelling)), spelling)
			}
		}
	}
	return nil
}

func keptFor(former Person, id, field, spelling string) error {
	return conflict(id, field, "%.80q still stands for %.80q (%s), who was removed and keeps their drives. "+
		"If this is the same person, bring them back from Removed people, or merge them into somebody. "+
		"If not, add something that tells them apart, or have the removed one erased", spelling, former.Name, former.ID)
}

// ScopesEndedBy returns the scopes whose tokens must end with a change, so that none opens
// the drives of whoever has that id later. A merge ends none, since it can be undone.
func (r *Roster) ScopesEndedBy(change Change) []access.Scope {
	var ended []access.Scope
	for _, id := range change.RemoveClasses {
		ended = append(ended, access.Scope{Class: id})
	}
	for _, id := range change.RemovePeople {
		isMerged := slices.ContainsFunc(change.People, func(p Person) bool { return slices.Contains(p.Aliases, id) })
		if !isMerged {
			ended = append(ended, access.Scope{Person: id})
		}
	}
	for _, person := range change.People {
		former, wasRemoved := r.Former(person.ID)
		if wasRemoved && Key(former.Name) != Key(person.Name) {
			ended = append(ended, access.Scope{Person: person.ID})
		}
	}
	return ended
}
