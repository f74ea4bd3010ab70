package tutorial

import (
	"regexp"
	"strings"
	"testing"
)

// step is one fenced block of the page that asks the reader to do something.
type step struct {
	prose    string // the text between the step before and this one
	language string // sh for a command, csv for a file to save, yaml for one that is there already, or python
	code     string
	output   string // the text block that follows it. With none, the step must print nothing
}

var fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```\n")

// parsePage returns the steps of a page, and the prose after the last one.
func parsePage(t *testing.T, page string) (steps []step, closing string) {
	t.Helper()
	end := 0
	for _, at := range fencedBlock.FindAllStringSubmatchIndex(page, -1) {
		block := step{prose: page[end:at[0]], language: page[at[2]:at[3]], code: page[at[4]:at[5]]}
		end = at[1]
		if block.language != "text" {
			steps = append(steps, block)
			continue
		}
		if len(steps) == 0 || strings.TrimSpace(block.prose) != "" {
			t.Fatalf("this output does not follow a step directly:\n%s", block.code)
		}
		steps[len(steps)-1].output = block.code
	}
	return steps, page[end:]
}

var spaces = regexp.MustCompile(` +`)

// matches reports whether what was printed is what the page shows. There, three dots stand for any text within a line,
// or for any lines if they are a line of their own. Columns may be padded by any number of spaces.
func matches(shown, printed string) bool {
	var pattern strings.Builder
	for line := range strings.Lines(shown) {
		if line == "...\n" {
			pattern.WriteString(`(?:.*\n)*`)
			continue
		}
		quoted := regexp.QuoteMeta(spaces.ReplaceAllString(line, " "))
		pattern.WriteString(strings.ReplaceAll(quoted, `\.\.\.`, `.*`))
	}
	return regexp.MustCompile(`\A` + pattern.String() + `\z`).MatchString(spaces.ReplaceAllString(printed, " "))
}

func TestOutputMatchesOnlyWhatThePageShows(t *testing.T) {
	for _, c := range []struct {
		shown, printed string
		want           bool
	}{
		{"score  97\n", "score      97\n", true},
		{"score 97\n", "score 94\n", false},
		{"score 9.5\n", "score 945\n", false},
		{"score 97\n", "score 97\nwarning\n", false},
		{"", "warning\n", false},
		{"hash ...\n", "hash 89a0\n", true},
		{"hash ...\n", "hash 89a0\nwarning\n", false},
		{"...\nready\n", "one\ntwo\nready\n", true},
		{"...\nready\n", "one\nnot ready\n", false},
	} {
		if got := matches(c.shown, c.printed); got != c.want {
			t.Errorf("matches(%q, %q) = %v", c.shown, c.printed, got)
		}
	}
}
