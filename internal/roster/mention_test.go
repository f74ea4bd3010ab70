package roster_test

import (
	"testing"

	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// historyOfFirst puts some people on a new roster, and returns the first one's history.
func historyOfFirst(t *testing.T, people []roster.Person) *roster.History {
	book := openBook(t, t.TempDir())
	_, err := put(book, roster.Change{People: people})
	testkit.Check(t, err)
	history, err := book.History(people[0].ID)
	testkit.Check(t, err)
	return history
}

func TestRedactingTakesOutOnlyWhatIsSurelyThePerson(t *testing.T) {
	history := historyOfFirst(t, []roster.Person{
		{ID: "t7", Name: "Trainee 7", Email: "seven@example.org", Aliases: []string{"Max", "Élève Straße", "Trainee 7 Senior", "Schüler D'Essai"}},
		{ID: "t8", Name: "Trainee 7 B", Email: "not-seven@example.org", Aliases: []string{"Old Trainee 7"}},
	})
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

func TestANameThatMayBeTwoOtherPeoplesIsLeftAndReported(t *testing.T) {
	history := historyOfFirst(t, []roster.Person{
		{ID: "t7", Name: "Red Learner", Aliases: []string{"Blue van der Pupil", "Driver, Green", "R. Novice"}},
		{ID: "t8", Name: "Gold Learner"},
		{ID: "t9", Name: "Red Student"},
	})
	redact := history.RedactorFor("Somebody")
	for text, want := range map[string]string{
		"Swapped with van der Pupil, Blue":    "Swapped with (erased)",
		"Swapped with Learner, Red. Then not": "Swapped with (erased). Then not",
		"Passenger Red Learner, Gold Learner": "Passenger (erased), Gold Learner",
		"Passenger Green Driver":              "Passenger (erased)",
		"With Driver, Green":                  "With Driver, Green",
		"Led by Driver, Green":                "Led by (erased)",
		"Ask R. Novice, or r novice":          "Ask (erased), or (erased)",
		"LEARNER_Red_lesson":                  "(erased)_lesson",
	} {
		if got := redact(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{
		"It was Gold Learner. Red Student assessed.",
		"It was the learner. Red lights were missed.",
		"gold learner, red student",
		"with learner, red student",
		"White Learner, Red Tutor",
		"Stopped at red, learner stalled",
		"Stopped at red\nlearner stalled",
		"Red Learners tur",
	} {
		if got := redact(text); got != text || !history.MayMention(text) {
			t.Errorf("%q gives %q, and is reported: %v", text, got, history.MayMention(text))
		}
	}
	if history.Mentions("Red Learners") || history.MayMention("Red Learnership") {
		t.Error("a longer word is taken for the name")
	}
}

func TestANameIsFoundInTheIDsThatFilesGet(t *testing.T) {
	history := historyOfFirst(t, []roster.Person{{ID: "t7", Name: "Schülerin D'Essai", Aliases: []string{"Xi Wu"}}})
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
