package roster

import (
	"crypto/rand"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// NewPersonID returns an id that says nothing of its person, since an id can outlive an erasure in others' logs.
func NewPersonID() string { return "p-" + randomText(10) }

// NewID returns an id for a class or a course: what its name has of Latin letters and digits,
// and a random end. So a token for a class that was removed never opens a later one of that name.
func NewID(name string) string {
	const maxStem = 40
	unaccented := accents.ReplaceAllString(norm.NFD.String(Key(name)), "")
	stem := notInID.ReplaceAllString(unaccented, "-")
	stem = stem[:min(len(stem), maxStem)]
	return strings.TrimPrefix(strings.Trim(stem, "-")+"-"+randomText(6), "-")
}

var (
	accents = regexp.MustCompile(`\p{Mn}`)
	notInID = regexp.MustCompile(`[^a-z0-9]+`)
)

func randomText(length int) string { return strings.ToLower(rand.Text()[:length]) }
