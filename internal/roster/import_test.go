package roster_test

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestASheetIsReadAsSpreadsheetsSaveIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("Name\tEmail\tClass\r\nÉlève 7\te@example.org\tA, B\r\n")
	testkit.Check(t, err)
	for _, c := range []struct {
		text, encoding string
		row            int
	}{
		{"Name,Email,Class\nÉlève 7,e@example.org,\"A, B\"", "", 2},
		{"\ufeffName;E-Mail;Class\r\n;;\r\n\r\n Élève\u00a07 ;e@example.org;A, B\r\n;;\r\n", "", 4},
		{"sep=;\rFirst Name;Last_name;Email address;Group\rÉlève;7\x00;e@example.org;A, B\r\x1a", "", 3},
		{"\"Spring\nintake\",,,\n,Name,Vorname,Mail,Klasse\n,7,Élève,e@example.org,\"A, B\"\n", "", 3},
		{"Name,Surname,Email,Class\nÉlève 7,7,e@example.org,\"A, B\"\n", "", 2},
		{"Name;Email;Class\n\xc9l\xe8ve 7;e@example.org;A, B\n", "windows-1252", 2},
		{"Name;Email;Class\r\x83l\x8fve 7;e@example.org;A, B\r", "macintosh", 2},
		{utf16, "", 2},
	} {
		sheet, err := roster.ReadSheet(t.Context(), []byte(c.text), c.encoding)
		want := fmt.Sprintf("[{%d Élève 7 e@example.org [A, B] [] }]", c.row)
		if got := fmt.Sprint(sheet.Rows); err != nil || got != want {
			t.Errorf("%q gives %s, %v", c.text, got, err)
		}
	}
}

func TestASheetThatCannotBeReadSaysWhy(t *testing.T) {
	for text, want := range map[string]string{
		"":                           "file: it needs a row of titles",
		"Trainee 1,a@example.org\n":  "file: it needs a row of titles",
		"Name\n":                     "no people",
		"Name\n\xc9l\xe8ve\n":        "encoding: the file is not Unicode",
		"PK\x03\x04":                 "save the sheet as CSV",
		"Name,Email,Mail\na,,\n":     `"Email" and "Mail" mean the same`,
		"Name\na\n\"b\nc\nd\n":       "row 3 has a \"",
		strings.Repeat("a\n", 2<<20): "over the limit",
	} {
		_, err := roster.ReadSheet(t.Context(), []byte(text), "")
		if !errors.Is(err, roster.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gives %v", text, err)
		}
	}
}

func planImport(t testing.TB, into *roster.Roster, text string) roster.Import {
	sheet, err := roster.ReadSheet(t.Context(), []byte(text), "")
	testkit.Check(t, err)
	return into.PlanImport(sheet, "")
}

func TestASecondImportChangesNothing(t *testing.T) {
	before, err := new(roster.Roster).With(school)
	testkit.Check(t, err)
	const text = "Name,Email,Class,Aliases\nSTRASSE 1,t1@example.org,秋,\nTrainee 3,,SPRING; 秋,T3\nt3,t3@example.org,,\nTrainee Two,,,\n"
	plan := planImport(t, before, text)
	after, err := before.With(plan.Change)
	testkit.Check(t, err)
	third, _ := after.Resolve("t3")
	first, _ := after.Person("t1")
	if plan.Added != 1 || plan.Changed != 1 || plan.Mistakes != 0 || len(after.Classes()) != 2 {
		t.Errorf("the plan is %+v", plan)
	}
	if len(third.Classes) != 2 || third.Email != "t3@example.org" || first.Name != "Élève Un" || len(first.Classes) != 2 {
		t.Errorf("the people are %+v and %+v", first, third)
	}
	if again := planImport(t, after, text); !again.Change.IsEmpty() || again.Mistakes > 0 {
		t.Errorf("the second plan is %+v", again)
	}
}

func TestAnImportNamesEachMistakeByItsRow(t *testing.T) {
	before, err := new(roster.Roster).With(school)
	testkit.Check(t, err)
	plan := planImport(t, before, "Name,Email,Aliases\na,a@example.org\nA,b@example.org\n,c@example.org\nd,nowhere\ne,,t2\n#REF!\nf,,,g\n---\n")
	for i, want := range []string{"row 2 has this name", "name: must not be empty", "not an address", "already stands for", "formula", "no title", "not a name"} {
		if row := plan.Rows[i+1]; row.Number != i+3 || !strings.Contains(row.Mistake, want) {
			t.Errorf("got %+v, want %q", row, want)
		}
	}
	if plan.Mistakes != 7 {
		t.Errorf("%d mistakes", plan.Mistakes)
	}
}

func TestAnImportRefusesWhatASpreadsheetHasDamaged(t *testing.T) {
	plan := planImport(t, new(roster.Roster), "Name;Aliases\n?l?ve 1;\nb;1.23457E+11\nc;1,23457E+11\nd;123457000000\n")
	for i, want := range []string{"lost a letter", "lost digits", "lost digits"} {
		if row := plan.Rows[i]; !strings.Contains(row.Mistake, want) {
			t.Errorf("got %+v, want %q", row, want)
		}
	}
	if effects := plan.Rows[3].Effects; fmt.Sprint(effects) != "[new person also spelled 123457000000]" {
		t.Errorf("a whole number gives %q", effects)
	}
}

func BenchmarkImportTheLargestRoster(b *testing.B) {
	var text strings.Builder
	text.WriteString("Name,Email,Class\n")
	for i := range roster.MaxPeople {
		fmt.Fprintf(&text, "Trainee %d,t%[1]d@example.org,Class %d\n", i, i/30)
	}
	for b.Loop() {
		empty := new(roster.Roster)
		_, err := empty.With(planImport(b, empty, text.String()).Change)
		testkit.Check(b, err)
	}
}

func TestAnImportSaysWhomARowIsTakenFor(t *testing.T) {
	before, err := new(roster.Roster).With(roster.Change{People: []roster.Person{
		{ID: "t1", Name: "Élève d'Un", Email: "home@example.org"},
		{ID: "t2", Name: "Trainee 2", Email: "t2@example.org"},
	}})
	testkit.Check(t, err)
	before, err = before.With(roster.Change{RemovePeople: []string{"t2"}})
	testkit.Check(t, err)
	for line, want := range map[string]string{
		"Élève d'Un,home@example.org":    `^false \[\] $`,
		"Élève d’Un,HOME@example.org":    `^false \[gets the spelling Élève d’Un\] This is taken for the existing person Élève d'Un`,
		`"d'Un, Eleve",home@example.org`: `^false \[gets the spelling d'Un, Eleve\] This is taken for`,
		"Élève d'Un,,Autumn":             `^false \[joins Autumn\] .* existing person Élève d'Un \(home@example.org\).* tells them apart`,
		"Élève Deux,home@example.org":    `^true \[new person\] Élève d'Un .* has this email too`,
		"Élève d’Un,":                    `^true \[new person\] Élève d'Un .* has nearly this name`,
		"Trainee 3,t3@example.org":       `^true \[new person\] $`,
		"Trainee Two,t2@example.org":     `^true \[new person\] Trainee 2 \(removed`,
		"trainee 2,other@example.org":    `who was removed`,
		`"2, Trainee",t2@example.org`:    `who was removed`,
		"Trainee 3,t3@example.org,,t2":   `who was removed`,
	} {
		plan := planImport(t, before, "Name,Email,Class,Aliases\n"+line)
		row := plan.Rows[0]
		if got := fmt.Sprintf("%v %v %s%s", row.IsNew, row.Effects, row.Doubt, row.Mistake); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s gives %s", line, got)
		}
		after, err := before.With(plan.Change)
		testkit.Check(t, err)
		if again := planImport(t, after, "Name,Email,Class,Aliases\n"+line); !again.Change.IsEmpty() {
			t.Errorf("%s changes something a second time: %+v", line, again)
		}
	}
}
