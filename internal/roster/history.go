package roster

import (
	"errors"
	"maps"
	"slices"
	"time"
)

// ErrNoHistory says that no entry of the journal has a person.
var ErrNoHistory = errors.New("the roster has never had this person")

// Tie says how a spelling is a person's.
type Tie int

// The ties, from the weakest.
const (
	// NotTheirs is for a spelling that was never theirs, or that has passed to somebody else.
	NotTheirs Tie = iota
	// EarlierAlias may have been taken from them because it was somebody else's all along.
	EarlierAlias
	EarlierName
	// InUse is for a spelling in their last record.
	InUse
)

// Revision is a person's record as one entry of the journal left it.
type Revision struct {
	At     time.Time `json:"at"`
	Author string    `json:"author,omitempty"`
	Person
	// Removed says that the entry took them off the roster. It then has only their id.
	Removed bool `json:"removed,omitempty"`
}

// History is all that the journal has of one person.
type History struct {
	// Person is their last record. It has only their id at the very end of an erasure.
	Person Person
	// Merged has the last record of each person who was merged into them.
	Merged []Person
	// Revisions are theirs and those of the people in Merged, oldest first.
	Revisions []Revision
	// Spellings and Emails are all that those have had, once each. A spelling
	// that has passed to somebody else is in Passed instead.
	Spellings, Emails, Passed []string

	ties map[string]Tie // by key
	// phrases has the spellings and the emails as Mentions looks for them.
	// namePhrases has only the spellings, and spokenPhrases only those with the given name first.
	phrases, namePhrases, spokenPhrases []string
	// possessives are the spokenPhrases of several words, with an "s" after each.
	possessives []string
	// othersPhrases are the spellings of other people that contain one of those.
	othersPhrases []string
	// othersWords has each word of other people's names.
	othersWords map[string]bool
	// sharedEmails has the keys of the person's emails that another has too, such as a parent's.
	sharedEmails []string
	// idParts are what MayBeInID looks for.
	idParts []string
	// outlines are those of the names and the aliases among the spellings.
	outlines []Outline
}

// History reads the whole journal for a person, who may have been taken off the roster.
func (b *Book) History(id string) (*History, error) {
	entries, err := b.readAll()
	if err != nil {
		return nil, err
	}
	return historyIn(entries, id)
}

func (b *Book) readAll() ([]entry, error) {
	b.mu.Lock()
	current, err := b.read()
	b.mu.Unlock()
	if err != nil {
		return nil, err
	}
	entries := make([]entry, current.entries)
	for i := range entries {
		if entries[i], err = b.readEntry(i + 1); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func historyIn(entries []entry, id string) (*History, error) {
	final := new(Roster).clone()
	for _, e := range entries {
		final.apply(e.Change)
	}
	final.index()
	holders := holdersIn(entries, final)

	h := &History{Person: Person{ID: id}, ties: map[string]Tie{}}
	if last, found := final.LastRecord(id); found {
		h.Person = last
	}
	h.findMerged(final, holders)
	ids := h.IDs()
	for _, e := range entries {
		for _, removed := range e.RemovePeople {
			if slices.Contains(ids, removed) {
				h.Revisions = append(h.Revisions, Revision{At: e.At, Author: e.Author, Person: Person{ID: removed}, Removed: true})
			}
		}
		for _, person := range e.People {
			if slices.Contains(ids, person.ID) {
				h.Revisions = append(h.Revisions, Revision{At: e.At, Author: e.Author, Person: person})
			}
		}
	}
	if len(h.Revisions) == 0 {
		return nil, ErrNoHistory
	}
	h.collectSpellings(holders)
	everybody := slices.Concat(final.People(), final.Removed())
	h.collectPhrases(slices.DeleteFunc(everybody, func(p Person) bool { return slices.Contains(ids, p.ID) }))
	return h, nil
}

// LastRecord returns a person as they are, or as they last were if they have been removed.
func (r *Roster) LastRecord(id string) (Person, bool) {
	if person, found := r.Person(id); found {
		return person, true
	}
	return r.Former(id)
}

// holdersIn returns the id of the person whose each key is, or last was. A person on the
// roster comes before one who left it with the key, and they before one who gave it up.
func holdersIn(entries []entry, final *Roster) map[string]string {
	holders := map[string]string{}
	hold := func(person Person) {
		for _, spelling := range person.Spellings() {
			holders[Key(spelling)] = person.ID
		}
	}
	for _, e := range entries {
		for _, person := range e.People {
			hold(person)
		}
	}
	maps.Copy(holders, final.reserved)
	for _, person := range final.people {
		hold(person)
	}
	return holders
}

// findMerged finds those who were taken off the roster, and whose id the person then took.
// A name is not enough, since it may have passed to a stranger.
func (h *History) findMerged(final *Roster, holders map[string]string) {
	former := slices.Sorted(maps.Keys(final.former))
	for i := 0; i <= len(h.Merged); i++ {
		taker := h.IDs()[i]
		for _, id := range former {
			other := final.former[id]
			if holders[id] == taker && !slices.Contains(h.IDs(), id) {
				h.Merged = append(h.Merged, other)
			}
		}
	}
}

func (h *History) collectSpellings(holders map[string]string) {
	ids := h.IDs()
	seen := map[string]bool{}
	add := func(spelling string, tie Tie) {
		key := Key(spelling)
		if key == "" {
			return
		}
		holder, isHeld := holders[key]
		isTheirs := !isHeld || slices.Contains(ids, holder)
		if isTheirs {
			h.ties[key] = max(h.ties[key], tie)
		}
		switch {
		case seen[key]:
		case isTheirs:
			h.Spellings = append(h.Spellings, spelling)
		default:
			h.Passed = append(h.Passed, spelling)
		}
		seen[key] = true
	}
	add(h.Person.Name, InUse)
	for _, spelling := range h.Person.Spellings() {
		add(spelling, InUse)
	}
	for _, revision := range h.Revisions {
		add(revision.ID, EarlierName)
		add(revision.Name, EarlierName)
		for _, alias := range revision.Aliases {
			add(alias, EarlierAlias)
		}
		if revision.Email != "" && !slices.Contains(h.Emails, revision.Email) {
			h.Emails = append(h.Emails, revision.Email)
		}
	}
	for _, spelling := range h.Spellings {
		// An id such as "t1" would resemble every short name.
		if !slices.Contains(ids, spelling) || spelling == h.Person.Name {
			h.outlines = append(h.outlines, OutlineOf(spelling))
		}
	}
}

// IDs returns the person's id, and then those of the people who were merged into them.
func (h *History) IDs() []string {
	ids := []string{h.Person.ID}
	for _, person := range h.Merged {
		ids = append(ids, person.ID)
	}
	return ids
}

// Tie says how a session's driver is the person.
func (h *History) Tie(driver string) Tie { return h.ties[Key(driver)] }

// Has reports whether a session's driver is the person in any way.
func (h *History) Has(driver string) bool { return h.Tie(driver) != NotTheirs }

// Resembles reports whether a text is one of the person's names or aliases, but for
// accents, punctuation, the order of its words and a number of typos.
func (h *History) Resembles(text string, typos int) bool {
	outline := OutlineOf(text)
	return outline != "" && slices.ContainsFunc(h.outlines, func(own Outline) bool { return own.Typos(outline) <= typos })
}

// LacksAnyOf reports whether anybody in an earlier roster is not in this one.
func (r *Roster) LacksAnyOf(earlier *Roster) bool {
	for id := range earlier.people {
		if _, found := r.people[id]; !found {
			return true
		}
	}
	return false
}

// OwnRevisions returns the revisions without what the person had of somebody else's for a
// while, as after a merge that was undone.
func (h *History) OwnRevisions(current *Roster) []Revision {
	othersEmails := map[string]bool{}
	for _, people := range []map[string]Person{current.people, current.former} {
		for _, other := range people {
			if !slices.Contains(h.IDs(), other.ID) {
				othersEmails[Key(other.Email)] = true
			}
		}
	}
	own := slices.Clone(h.Revisions)
	for i := range own {
		revision := &own[i]
		revision.Aliases = slices.DeleteFunc(slices.Clone(revision.Aliases), func(alias string) bool { return !h.Has(alias) })
		if !h.Has(revision.Name) {
			revision.Name = ""
		}
		if revision.Email != h.Person.Email && othersEmails[Key(revision.Email)] {
			revision.Email = ""
		}
	}
	return own
}
