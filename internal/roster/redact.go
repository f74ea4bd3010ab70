package roster

import (
	"regexp"
	"slices"
	"strings"
)

// erasedName stands in somebody else's text where an erased person's name or email was.
const erasedName = "(erased)"

var (
	// emailOrWord matches those as they were typed. A word may have characters that cannot be seen.
	emailOrWord = regexp.MustCompile(`[\pL\pN._%+-]+@[\pL\pN-]+(?:\.[\pL\pN-]+)*|[\pL\pN\pM]+(?:\p{Cf}+[\pL\pN\pM]+)*`)
	// hyphenated matches the start of what follows the first half of a double name.
	hyphenated = regexp.MustCompile(`^-\pL`)
)

// RedactorFor returns what takes the person out of the texts in another driver's session. It
// puts "(erased)" for each mention that can only be of the person. So it leaves a spelling of
// one word, such as the "Max" in "max speed", and one that is a part of somebody else's name
// or email, such as the "Trainee 7" in "Trainee 7 B".
func (h *History) RedactorFor(driver string) func(text string) string {
	others := slices.Concat(h.othersPhrases, phrasesOfName(driver))
	return func(text string) string {
		if !h.Mentions(text) {
			return text
		}
		return h.redact(text, others)
	}
}

func (h *History) redact(text string, othersPhrases []string) string {
	places := emailOrWord.FindAllStringIndex(text, -1)
	words := make([]string, len(places))
	for i, place := range places {
		words[i] = Plain(text[place[0]:place[1]])
	}

	var redacted strings.Builder
	copied := 0 // bytes of the text
	erase := func(from, to int) {
		redacted.WriteString(text[copied:from])
		redacted.WriteString(erasedName)
		copied = to
	}
	for i := 0; i < len(words); {
		from := places[i][0]
		if typed := text[from:places[i][1]]; h.HasEmail(typed) && !slices.Contains(h.sharedEmails, Key(typed)) {
			erase(from, places[i][1])
		}
		own := longestAtStart(words[i:], h.namePhrases)
		others := longestAtStart(words[i:], othersPhrases)
		if own > 1 && own > others {
			to := places[i+own-1][1]
			isHalfOfAName := strings.Contains(text[from:to], " ") && hyphenated.MatchString(text[to:])
			if !isHalfOfAName {
				erase(from, to)
			}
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
