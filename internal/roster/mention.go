package roster

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// This file finds a person's name or email in free text.

// erasedName stands in somebody else's text where an erased person's name or email was.
const erasedName = "(erased)"

// typedWord is a word as it was typed. It may have characters that cannot be seen, which its key has not.
var typedWord = regexp.MustCompile(`[\pL\pN\pM]+(?:\p{Cf}+[\pL\pN\pM]+)*`)

// phraseOf returns the words of a text's key, each with a space on both sides.
func phraseOf(text string) string {
	words := strings.FieldsFunc(Key(text), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) })
	return " " + strings.Join(words, " ") + " "
}

// collectPhrases notes what to look for. others are the spellings and the emails of everybody else.
func (h *History) collectPhrases(others []string) {
	for _, text := range slices.Concat(h.Spellings, h.Emails) {
		// An id such as "7" or "t1" would be found everywhere.
		if phrase := phraseOf(text); len(phrase) >= len(" abc ") && strings.ContainsFunc(phrase, unicode.IsLetter) {
			h.phrases = append(h.phrases, phrase)
		}
	}
	for _, text := range others {
		if h.Mentions(text) {
			h.othersPhrases = append(h.othersPhrases, phraseOf(text))
		}
	}
}

// IsNamedBy reports whether a text is one of the person's spellings or emails, whatever stands between its words.
func (h *History) IsNamedBy(text string) bool { return slices.Contains(h.phrases, phraseOf(text)) }

// Mentions reports whether a text has one of the person's spellings or emails among its
// words. So "trainee-7-parking" mentions Trainee 7, and "Trainee 70" does not.
func (h *History) Mentions(text string) bool {
	words := phraseOf(text)
	return slices.ContainsFunc(h.phrases, func(phrase string) bool { return strings.Contains(words, phrase) })
}

// Redact returns a text with "(erased)" for each mention that can only be of the person.
// It leaves a spelling of one word, such as the "Max" in "max speed", and one that is a part
// of somebody else's, such as the "Trainee 7" in "Trainee 7 B".
func (h *History) Redact(text string) string {
	if !h.Mentions(text) {
		return text
	}
	places := typedWord.FindAllStringIndex(text, -1)
	words := make([]string, len(places))
	for i, place := range places {
		words[i] = Key(text[place[0]:place[1]])
	}

	var redacted strings.Builder
	copied := 0 // bytes of the text
	for i := 0; i < len(words); {
		own := longestAtStart(words[i:], h.phrases)
		others := longestAtStart(words[i:], h.othersPhrases)
		if own > 1 && own > others {
			redacted.WriteString(text[copied:places[i][0]])
			redacted.WriteString(erasedName)
			copied = places[i+own-1][1]
		}
		i += max(own, others, 1)
	}
	return redacted.String() + text[copied:]
}

// longestAtStart counts the words of the longest phrase that some words start with.
func longestAtStart(words, phrases []string) int {
	longest := 0
	for _, phrase := range phrases {
		wanted := strings.Fields(phrase)
		if len(wanted) <= len(words) && slices.Equal(words[:len(wanted)], wanted) {
			longest = max(longest, len(wanted))
		}
	}
	return longest
}
