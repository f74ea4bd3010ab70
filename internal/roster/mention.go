package roster

import (
	"slices"
	"strings"
	"unicode"
)

// This file finds a person's name or email in free text and in ids. redact.go takes it out.

// wordsOf returns the words of a text, without accents or letter case.
func wordsOf(text string) []string {
	return strings.FieldsFunc(Plain(text), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) })
}

// phraseOf returns the words of a text, each with a space on both sides.
func phraseOf(text string) string { return " " + strings.Join(wordsOf(text), " ") + " " }

// spelledOut writes letters as those who lack them on their keyboard often do.
var spelledOut = strings.NewReplacer("ä", "ae", "ö", "oe", "ü", "ue", "ø", "oe", "å", "aa")

// formsOf returns a name as it is, with its umlauts spelled out, and without its apostrophes.
func formsOf(name string) []string {
	return []string{name, spelledOut.Replace(Key(name)), strings.ReplaceAll(Plain(name), "'", "")}
}

// spokenPhrases returns a name's forms in the order in which it is said, which for "Last, First" is "First Last".
func spokenPhrases(name string) []string {
	if surname, given, hasComma := strings.Cut(name, ","); hasComma {
		name = given + " " + surname
	}
	var phrases []string
	for _, form := range formsOf(name) {
		phrases = append(phrases, phraseOf(form))
	}
	return phrases
}

// phrasesOfName returns a name's forms, also with the surname first. That may have any number of words.
func phrasesOfName(name string) []string {
	phrases := spokenPhrases(name)
	for _, form := range formsOf(name) {
		phrases = append(phrases, phraseOf(form))
		if strings.ContainsFunc(form, unicode.IsNumber) {
			continue // "7 Trainee" is no way to write "Trainee 7".
		}
		parts := strings.Fields(form)
		for surname := 1; surname < len(parts); surname++ {
			phrases = append(phrases, phraseOf(strings.Join(slices.Concat(parts[surname:], parts[:surname]), " ")))
		}
	}
	slices.Sort(phrases)
	return slices.Compact(phrases)
}

// isDistinct is false for an id such as "7" or "t1", which would be found everywhere.
func isDistinct(text string) bool {
	const fewestBytes = 3
	return len(strings.TrimSpace(text)) >= fewestBytes && strings.ContainsFunc(text, unicode.IsLetter)
}

// collectPhrases notes what to look for, and what of it other people share.
func (h *History) collectPhrases(others []Person) {
	for _, spelling := range h.Spellings {
		if isDistinct(phraseOf(spelling)) {
			h.namePhrases = append(h.namePhrases, phrasesOfName(spelling)...)
			h.spokenPhrases = append(h.spokenPhrases, spokenPhrases(spelling)...)
		}
		h.idParts = append(h.idParts, idPartsOf(spelling)...)
	}
	for _, phrase := range h.spokenPhrases {
		if len(strings.Fields(phrase)) > 1 {
			h.possessives = append(h.possessives, strings.TrimSuffix(phrase, " ")+"s ")
		}
	}
	h.phrases = slices.Clone(h.namePhrases)
	for _, email := range h.Emails {
		h.phrases = append(h.phrases, phraseOf(email))
		mailbox, _, _ := strings.Cut(email, "@")
		h.idParts = append(h.idParts, idPartsOf(mailbox)...)
	}

	h.othersWords = map[string]bool{}
	for _, other := range others {
		if h.HasEmail(other.Email) {
			h.sharedEmails = append(h.sharedEmails, Key(other.Email))
		}
		for _, word := range wordsOf(other.Name) {
			h.othersWords[word] = true
		}
		for _, spelling := range other.Spellings() {
			if h.Mentions(spelling) {
				h.othersPhrases = append(h.othersPhrases, phrasesOfName(spelling)...)
			}
		}
	}
}

// IsNamedBy reports whether a text is one of the person's spellings or emails, whatever stands between its words.
func (h *History) IsNamedBy(text string) bool { return slices.Contains(h.phrases, phraseOf(text)) }

// Mentions reports whether a text has one of the person's spellings or emails among its
// words. So "trainee-7-parking" mentions Trainee 7, and "Trainee 70" does not.
func (h *History) Mentions(text string) bool { return hasAnyPhrase(phraseOf(text), h.phrases) }

func hasAnyPhrase(words string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(words, phrase) })
}

// MayMention is Mentions, but also for a full name with an "s" after it. That is a possessive
// in many languages, and may as well be somebody else's surname.
func (h *History) MayMention(text string) bool {
	words := phraseOf(text)
	return hasAnyPhrase(words, h.phrases) || hasAnyPhrase(words, h.possessives)
}

// MayBeInID reports whether a session's id has any word of the person's names. It is
// generous, since an id is often what is left of a file's name, and hiding one harms nobody.
func (h *History) MayBeInID(id string) bool {
	letters := idLetters(id)
	return slices.ContainsFunc(h.idParts, func(part string) bool { return strings.Contains(letters, part) })
}

// idPartsOf returns what an id may have of a name: each of its words, or all of them in a row.
func idPartsOf(name string) []string {
	var parts []string
	for _, form := range []string{Key(name), Plain(name), Plain(spelledOut.Replace(Key(name)))} {
		words := strings.FieldsFunc(form, func(r rune) bool { return strings.ContainsRune(" ,._-", r) })
		reversed := slices.Clone(words)
		slices.Reverse(reversed)
		for _, word := range append(words, form, strings.Join(reversed, "")) {
			if part := idLetters(word); isDistinct(part) {
				parts = append(parts, part)
			}
		}
	}
	return parts
}

// idLetters keeps the letters and digits that an id can have. An id that is made from a
// file's name has a dash for any other, such as "é".
func idLetters(text string) string { return notInID.ReplaceAllString(text, "") }
