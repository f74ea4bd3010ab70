package roster

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// erasedName stands in somebody else's text where an erased person's name or email was.
const erasedName = "(erased)"

var (
	// emailOrWord matches those as they were typed. A word may have characters that cannot be seen.
	emailOrWord = regexp.MustCompile(`[\pL\pN._%+-]+@[\pL\pN-]+(?:\.[\pL\pN-]+)*|[\pL\pN\pM]+(?:\p{Cf}+[\pL\pN\pM]+)*`)
	// hyphenated matches the start of what follows the first half of a double name.
	hyphenated = regexp.MustCompile(`^-\pL`)

	// These match the whole of what stands between two words.
	onlySpaces   = regexp.MustCompile(`^[\pZ\t]+$`)
	joiningMark  = regexp.MustCompile("^[._'’‘`‐–-]$")
	afterSurname = regexp.MustCompile(`^,\pZ*$`)
)

// RedactorFor returns what takes the person out of the texts in another driver's session. It
// puts "(erased)" for each mention that can only be of the person. So it leaves a spelling of
// one word, such as the "Max" in "max speed", and one that is a part of somebody else's name
// or email, such as the "Trainee 7" in "Trainee 7 B". It also leaves words that may only
// happen to be next to each other, as at the end of a sentence or in a list of names.
func (h *History) RedactorFor(driver string) func(text string) string {
	others := slices.Concat(h.othersPhrases, phrasesOfName(driver))
	return func(text string) string {
		if !h.Mentions(text) {
			return text
		}
		return h.redact(splitWords(text), others)
	}
}

// splitText is a text with its words, which are plain, and the place of each.
type splitText struct {
	text   string
	words  []string
	places [][]int
}

func splitWords(text string) splitText {
	s := splitText{text: text, places: emailOrWord.FindAllStringIndex(text, -1)}
	for i := range s.places {
		s.words = append(s.words, Plain(s.typed(i, i)))
	}
	return s
}

// typed returns the text from one word to another, with both.
func (s splitText) typed(first, last int) string {
	return s.text[s.places[first][0]:s.places[last][1]]
}

// gapAfter returns what stands between a word and the next.
func (s splitText) gapAfter(word int) string {
	return s.text[s.places[word][1]:s.places[word+1][0]]
}

func (h *History) redact(s splitText, othersPhrases []string) string {
	var redacted strings.Builder
	copied := 0 // bytes of the text
	erase := func(first, last int) {
		redacted.WriteString(s.text[copied:s.places[first][0]])
		redacted.WriteString(erasedName)
		copied = s.places[last][1]
	}
	for i := 0; i < len(s.words); {
		if typed := s.typed(i, i); h.HasEmail(typed) && !slices.Contains(h.sharedEmails, Key(typed)) {
			erase(i, i)
		}
		own := longestAtStart(s.words[i:], h.namePhrases)
		others := longestAtStart(s.words[i:], othersPhrases)
		if own > 1 && own > others && h.isOneName(s, i, i+own-1) {
			erase(i, i+own-1)
			i += own
		} else {
			i += max(others, 1)
		}
	}
	return redacted.String() + s.text[copied:]
}

// isOneName reports whether a run of the person's words is surely their name.
func (h *History) isOneName(s splitText, first, last int) bool {
	typed := s.typed(first, last)
	isHalfOfAName := strings.Contains(typed, " ") && hyphenated.MatchString(s.text[s.places[last][1]:])
	if isHalfOfAName {
		return false
	}
	isSpoken := slices.Contains(h.spokenPhrases, phraseOf(typed))
	// A spelling may have any mark in it, such as the full stop after an initial.
	isAsSpelled := h.Has(typed) && !strings.Contains(typed, "\n")
	for word := first; word < last; word++ {
		gap := s.gapAfter(word)
		isJoined := onlySpaces.MatchString(gap) || joiningMark.MatchString(gap) || (!isSpoken && afterSurname.MatchString(gap))
		if !isJoined && !isAsSpelled {
			return false
		}
	}
	// With the surname first, they may be the end of one name and the start of the next.
	mayEndAName := first > 0 && onlySpaces.MatchString(s.gapAfter(first-1)) && h.mayBeOfAName(s, first-1)
	mayStartAName := last+1 < len(s.words) && onlySpaces.MatchString(s.gapAfter(last)) && h.mayBeOfAName(s, last+1)
	return isSpoken || (!mayEndAName && !mayStartAName)
}

func (h *History) mayBeOfAName(s splitText, word int) bool {
	initial, _ := utf8.DecodeRuneInString(s.typed(word, word))
	return unicode.IsUpper(initial) || h.othersWords[s.words[word]]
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
