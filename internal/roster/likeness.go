package roster

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/unicode/norm"
)

// This file compares names more loosely than Key does. That is for searching, suggesting
// and warning. By itself it never says whose a drive is.

// MaxTypos is by how many letters two outlines may differ and still look alike.
const MaxTypos = 2

// plainLetters has the letters that Unicode does not take apart, and the kinds of apostrophe.
var plainLetters = strings.NewReplacer(
	"ø", "o", "ł", "l", "đ", "d", "ð", "d", "ħ", "h", "ı", "i", "æ", "ae", "œ", "oe", "þ", "th",
	"’", "'", "‘", "'", "ʼ", "'", "`", "'",
)

// Plain returns a text's Key with no accents, as somebody would type it on an English keyboard.
func Plain(text string) string {
	unaccented := strings.Map(func(r rune) rune {
		if r >= '\u0300' && r <= '\u036f' { // The marks of other scripts, such as vowels, are not accents.
			return -1
		}
		return r
	}, norm.NFD.String(Key(text)))
	return plainLetters.Replace(norm.NFC.String(unaccented))
}

var hyphensToSpaces = strings.NewReplacer("-", " ", "‐", " ", "–", " ")

// Searchable returns a text as a search compares it: Plain, and with a space for each hyphen.
func Searchable(text string) string { return hyphensToSpaces.Replace(Plain(text)) }

// Outline is a name's plain words in order, so that "Last, First" has that of "First Last".
type Outline string

// OutlineOf returns a name's outline.
func OutlineOf(name string) Outline {
	plain := strings.ReplaceAll(Plain(name), "'", "")
	words := strings.FieldsFunc(plain, func(r rune) bool { return strings.ContainsRune(" ,._-‐–", r) })
	slices.Sort(words)
	return Outline(strings.Join(words, " "))
}

// Typos counts the letters by which the starts of two outlines differ.
func (o Outline) Typos(other Outline) int {
	const comparedBytes = 48
	return levenshtein.ComputeDistance(string(o[:min(len(o), comparedBytes)]), string(other[:min(len(other), comparedBytes)]))
}
