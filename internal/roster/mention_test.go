package roster_test

import (
	"testing"

	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestRedactingTakesOutOnlyWhatIsSurelyThePerson(t *testing.T) {
	book := openBook(t, t.TempDir())
	_, err := put(book, roster.Change{People: []roster.Person{
		{ID: "t7", Name: "Trainee 7", Email: "seven@example.org", Aliases: []string{"Max", "Élève Straße", "Trainee 7 Senior", "Schüler D'Essai"}},
		{ID: "t8", Name: "Trainee 7 B", Email: "not-seven@example.org", Aliases: []string{"Old Trainee 7"}},
	}})
	testkit.Check(t, err)
	history, err := book.History("t7")
	testkit.Check(t, err)
	redact := history.RedactorFor("Trainee 7 Junior")
	for text, want := range map[string]string{
		"":                                          "",
		"Trainee 7":                                 "(erased)",
		"Behind TRAINEE  7's car.":                  "Behind (erased)'s car.",
		"trainee_7, trainee-7":                      "(erased), (erased)",
		"Trai\u200bnee 7 braked":                    "(erased) braked",
		"e\u0301le\u0300ve STRASSE: late":           "(erased): late",
		"Trainee 7 Senior led":                      "(erased) led",
		"Ask <Seven@example.org>":                   "Ask <(erased)>",
		"Trainee 70 and Trainee":                    "Trainee 70 and Trainee",
		"Eleve Strasse, or Straße, Élève":           "(erased), or (erased)",
		"Schueler D’Essai and schuler dessai":       "(erased) and (erased)",
		"On lap 7, trainee braked":                  "On lap 7, trainee braked",
		"Trainee 7 Junior did well":                 "Trainee 7 Junior did well",
		"Élève Straße-Nord":                         "Élève Straße-Nord",
		"a.seven@example.org, seven@example.org.uk": "a.seven@example.org, seven@example.org.uk",
		"trainee.7@example.org":                     "trainee.7@example.org",
		"Max speed":                                 "Max speed",
		"Trainee 7 B passed Trainee 7":              "Trainee 7 B passed (erased)",
		"Old Trainee 7":                             "Old Trainee 7",
		"not-seven@example.org":                     "not-seven@example.org",
	} {
		if got := redact(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestANameIsFoundInTheIDsThatFilesGet(t *testing.T) {
	book := openBook(t, t.TempDir())
	_, err := put(book, roster.Change{People: []roster.Person{{ID: "t7", Name: "Schülerin D'Essai", Aliases: []string{"Xi Wu"}}}})
	testkit.Check(t, err)
	history, err := book.History("t7")
	testkit.Check(t, err)
	for id, want := range map[string]bool{
		"sch-lerin-d-essai-lesson-1-a6b02e6b78": true,
		"sch-lerin-a6b02e6b78":                  true,
		"schulerindessai2":                      true,
		"schuelerin":                            true,
		"dessai_s":                              true,
		"wu-xi-3":                               true,
		"t7-town":                               false,
		"taxi-lesson-1":                         false,
	} {
		if got := history.MayBeInID(id); got != want {
			t.Errorf("%s: got %v", id, got)
		}
	}
}
