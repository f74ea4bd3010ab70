package roster

import (
	"cmp"
	"slices"
)

// A merge is one change that removes a person, and gives their id to another as an alias.
// The journal has both as they were before, so it needs no record of its own to be undone.

// Has reports whether a text is one of the person's spellings.
func (p Person) Has(spelling string) bool {
	key := Key(spelling)
	return slices.ContainsFunc(p.Spellings(), func(own string) bool { return Key(own) == key })
}

// WithSpellings returns the person with each of some texts that they lack as an alias.
func (p Person) WithSpellings(spellings ...string) Person {
	for _, spelling := range spellings {
		if !p.Has(spelling) {
			p.Aliases = append(slices.Clip(p.Aliases), spelling)
		}
	}
	return p
}

// WithoutSpellings returns the person with none of some texts as an alias.
func (p Person) WithoutSpellings(spellings ...string) Person {
	unwanted := Person{Aliases: spellings}
	p.Aliases = slices.DeleteFunc(slices.Clone(p.Aliases), unwanted.Has)
	return p
}

// WithClasses returns the person in some classes as well as their own.
func (p Person) WithClasses(classes ...string) Person {
	for _, class := range classes {
		if !slices.Contains(p.Classes, class) {
			p.Classes = append(slices.Clip(p.Classes), class)
		}
	}
	return p
}

// Renamed returns the person under another name. The old one becomes an alias, so that its drives stay theirs.
func (p Person) Renamed(name string) Person {
	old := p.Name
	p.Name = name
	if Key(old) == "" || Key(old) == Key(name) {
		return p
	}
	return p.WithoutSpellings(name).WithSpellings(old)
}

// Merge returns the change that makes two people one, with the spellings and the classes of both.
func Merge(kept, other Person) Change {
	kept = kept.WithSpellings(other.Spellings()...).WithClasses(other.Classes...)
	kept.Email = cmp.Or(kept.Email, other.Email)
	return Change{People: []Person{kept}, RemovePeople: []string{other.ID}}
}

// noteMerges remembers who a change merges, just before it is applied.
func (r *Roster) noteMerges(change Change) {
	for _, id := range change.RemovePeople {
		delete(r.beforeMerge, id)
		for _, kept := range change.People {
			if slices.Contains(kept.Aliases, id) {
				r.beforeMerge[id] = r.people[kept.ID]
			}
		}
	}
}

// MergedInto returns the people who have become part of a person, as they last were.
func (r *Roster) MergedInto(person Person) []Person {
	var merged []Person
	for _, alias := range person.Aliases {
		if former, found := r.former[alias]; found {
			merged = append(merged, former)
		}
	}
	return merged
}

// Unmerge returns the change that brings back one of the people who were merged into a
// person. That person loses what they had only from the merge, and keeps any later changes.
func (r *Roster) Unmerge(kept, merged Person) Change {
	before, known := r.beforeMerge[merged.ID]
	if !known || before.ID != kept.ID {
		before = kept
	}
	others := slices.DeleteFunc(r.MergedInto(kept), func(p Person) bool { return p.ID == merged.ID || merged.Has(p.ID) })
	kept.Classes = slices.DeleteFunc(slices.Clone(kept.Classes), func(class string) bool {
		isIn := func(p Person) bool { return slices.Contains(p.Classes, class) }
		return isIn(merged) && !isIn(before) && !slices.ContainsFunc(others, isIn)
	})
	if before.Email == "" && kept.Email == merged.Email {
		kept.Email = ""
	}
	if merged.Has(kept.Name) {
		kept.Name = before.Name
		kept = kept.WithoutSpellings(before.Name)
	}

	// Some of its classes may have been removed since, and some of its aliases given to others.
	merged = r.withoutRemovedClasses(merged)
	merged.Aliases = slices.DeleteFunc(slices.Clone(merged.Aliases), func(alias string) bool {
		return r.owners[Key(alias)] != kept.ID
	})
	return Change{People: []Person{kept.WithoutSpellings(merged.Spellings()...), merged}}
}

func (r *Roster) withoutRemovedClasses(p Person) Person {
	p.Classes = slices.DeleteFunc(slices.Clone(p.Classes), func(class string) bool {
		_, found := r.classes[class]
		return !found
	})
	return p
}
