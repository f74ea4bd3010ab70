package roster_test

import (
	"testing"

	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestRedactingTakesOutOnlyWhatIsSurelyThePerson(t *testing.T) {
	book := openBook(t, t.TempDir())
	_, err := put(book, roster.Change{People: []roster.Person{
		{ID: "t7", Name: "Trainee 7", Email: "seven@example.org", Aliases: []string{"Max", "Élève Straße", "Trainee 7 Senior"}},
		{ID: "t8", Name: "Trainee 7 B", Email: "not-seven@example.org", Aliases: []string{"Old Trainee 7"}},
	}})
	testkit.Check(t, err)
	history, err := book.History("t7")
	testkit.Check(t, err)
	for text, want := range map[string]string{
		"":                                "",
		"Trainee 7":                       "(erased)",
		"Behind TRAINEE  7's car.":        "Behind (erased)'s car.",
		"trainee_7, trainee-7":            "(erased), (erased)",
		"Trai\u200bnee 7 braked":          "(erased) braked",
		"e\u0301le\u0300ve STRASSE: late": "(erased): late",
		"Trainee 7 Senior led":            "(erased) led",
		"Ask <Seven@example.org>":         "Ask <(erased)>",
		"Trainee 70 and Trainee":          "Trainee 70 and Trainee",
		"Max speed":                       "Max speed",
		"Trainee 7 B passed Trainee 7":    "Trainee 7 B passed (erased)",
		"Old Trainee 7":                   "Old Trainee 7",
		"not-seven@example.org":           "not-seven@example.org",
	} {
		if got := history.Redact(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
