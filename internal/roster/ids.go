package roster

import (
	"crypto/rand"
	"regexp"
	"strings"
)

// NewPersonID returns an id that says nothing of its person, since an id can outlive an erasure in others' logs.
func NewPersonID() string { return "p-" + randomText(10) }

// NewID returns an id for a class or a course: what its name has of Latin letters and digits,
// and a random end.
func NewID(name string) string {
	const maxStem = 40
	stem := notInID.ReplaceAllString(Plain(name), "-")
	stem = stem[:min(len(stem), maxStem)]
	return strings.TrimPrefix(strings.Trim(stem, "-")+"-"+randomText(6), "-")
}

var notInID = regexp.MustCompile(`[^a-z0-9]+`)

func randomText(length int) string { return strings.ToLower(rand.Text()[:length]) }
