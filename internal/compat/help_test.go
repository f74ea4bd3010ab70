package compat

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// command is what a command's help says that it takes.
type command struct {
	subcommands  []string
	flags        map[string]flag // by long name, without the dashes
	requiredArgs int
	allowedArgs  int  // the required and the optional ones together
	repeatsArg   bool // the last argument may be given any number of times
}

type flag struct {
	short      string // its one-letter form, if it has one
	takesValue bool
	required   bool
	values     []string // the only values that it takes, or nil if it is no enum
}

var (
	// A wrapped line of a description is indented further than a flag or a subcommand is.
	flagLine       = regexp.MustCompile(`(?m)^ {2,6}(?:-(\w), )?--([\w-]+)(=?)`)
	subcommandLine = regexp.MustCompile(`(?m)^  (?:[a-z][\w-]* )*([a-z][\w-]*)(?:  |$)`)

	enumRefusal = regexp.MustCompile(`must be one of "(.*)" but got`)
)

// parseHelp reads what "tacho COMMAND --help" prints.
func parseHelp(help string) command {
	c := command{flags: map[string]flag{}}
	usage, _, _ := strings.Cut(help, "\n")
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		name := match[2]
		c.flags[name] = flag{
			short:      match[1],
			takesValue: match[3] == "=",
			required:   strings.Contains(usage, " --"+name+"="),
		}
	}
	for _, word := range strings.Fields(usage) {
		switch {
		case strings.HasPrefix(word, "<"):
			c.requiredArgs++
			c.allowedArgs++
		case strings.HasPrefix(word, "[<"):
			c.allowedArgs++
		case strings.HasPrefix(word, "..."):
			c.repeatsArg = true
		}
	}
	_, list, _ := strings.Cut(help, "\nCommands:\n")
	for _, match := range subcommandLine.FindAllStringSubmatch(list, -1) {
		c.subcommands = append(c.subcommands, match[1])
	}
	return c
}

// parseEnum returns the values that are listed when an enum refuses another, and nil for any other message.
func parseEnum(message string) []string {
	match := enumRefusal.FindStringSubmatch(message)
	if match == nil {
		return nil
	}
	return strings.Split(match[1], `","`)
}

// compareCommands returns the ways in which a command line that a release took could be refused today. The maps are
// keyed by a command's full name, such as "tacho sessions list".
func compareCommands(released, today map[string]command) []string {
	var breaks []string
	for _, name := range slices.Sorted(maps.Keys(released)) {
		now, exists := today[name]
		if !exists {
			breaks = append(breaks, name+": the command has gone")
			continue
		}
		for _, change := range compareCommand(released[name], now) {
			breaks = append(breaks, name+": "+change)
		}
	}
	return breaks
}

func compareCommand(released, today command) []string {
	var breaks []string
	if today.requiredArgs > released.requiredArgs {
		breaks = append(breaks, "it needs more arguments")
	}
	if !today.repeatsArg && (released.repeatsArg || today.allowedArgs < released.allowedArgs) {
		breaks = append(breaks, "it takes fewer arguments")
	}
	for _, name := range slices.Sorted(maps.Keys(released.flags)) {
		now, exists := today.flags[name]
		if !exists {
			breaks = append(breaks, "--"+name+" has gone")
			continue
		}
		for _, change := range compareFlag(released.flags[name], now) {
			breaks = append(breaks, "--"+name+" "+change)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(today.flags)) {
		if today.flags[name].required && !released.flags[name].required {
			breaks = append(breaks, "--"+name+" has become required")
		}
	}
	return breaks
}

func compareFlag(released, today flag) []string {
	var breaks []string
	if released.short != "" && today.short != released.short {
		breaks = append(breaks, "has lost its short form -"+released.short)
	}
	if today.takesValue != released.takesValue {
		breaks = append(breaks, "has changed whether it takes a value")
	}
	if today.values == nil {
		return breaks
	}
	if released.values == nil {
		breaks = append(breaks, fmt.Sprintf("now takes only %q", today.values))
	}
	for _, value := range released.values {
		if !slices.Contains(today.values, value) {
			breaks = append(breaks, fmt.Sprintf("no longer takes %q", value))
		}
	}
	return breaks
}

const sampleHelp = `Usage: tacho token --role=ROLE <name> [<note>] [flags]

Flags:
  -o, --output=FILE    The file to write. It cannot go with
                       --wrapped or the like.
      --json           Print JSON.

Access
  --role=ROLE    Who it is for.

Commands:
  token create    Make a token, and
                  print it.
  token list      List the tokens.
`

func TestAChangeToACommandIsFound(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"Print JSON.", "Other words.\n      --added=N    A new flag.", ""},
		{"--wrapped", "--other", ""},
		{"[<note>]", "[<note> ...]", ""},
		{"--json ", "--yaml ", "--json has gone"},
		{"-o, ", "    ", "--output has lost its short form -o"},
		{"--json ", "--json=STYLE ", "--json has changed whether it takes a value"},
		{"<name>", "--output=FILE <name>", "--output has become required"},
		{"[<note>]", "<note>", "it needs more arguments"},
		{"[<note>]", "", "it takes fewer arguments"},
	} {
		today := parseHelp(replaceOnce(t, sampleHelp, c.from, c.to))
		expectBreak(t, compareCommand(parseHelp(sampleHelp), today), c.want)
	}
}

func TestACommandThatHasGoneIsFound(t *testing.T) {
	if got := parseHelp(sampleHelp).subcommands; !slices.Equal(got, []string{"create", "list"}) {
		t.Errorf("the subcommands are %q", got)
	}
	released := map[string]command{"tacho send": {}, "tacho token list": {}}
	today := map[string]command{"tacho send": {}, "tacho added": {}}
	expectBreak(t, compareCommands(released, today), "tacho token list: the command has gone")
}

func TestAValueThatAnEnumHasLostIsFound(t *testing.T) {
	enum := func(values string) flag {
		return flag{values: parseEnum("tacho: --clock must be one of " + values + ` but got "?"`)}
	}
	released := enum(`"file","steady"`)
	expectBreak(t, compareFlag(released, enum(`"added","file","steady"`)), "")
	expectBreak(t, compareFlag(released, enum(`"file"`)), `no longer takes "steady"`)
	expectBreak(t, compareFlag(flag{}, released), "now takes only")
}

// replaceOnce changes the first place where a text has old, and fails the test if there is none.
func replaceOnce(t *testing.T, text, old, replacement string) string {
	t.Helper()
	if !strings.Contains(text, old) {
		t.Fatalf("there is no %q to replace", old)
	}
	return strings.Replace(text, old, replacement, 1)
}

// expectBreak checks that a comparison found exactly one break, which has the text want. If want is empty, the
// comparison must have found none.
func expectBreak(t *testing.T, breaks []string, want string) {
	t.Helper()
	if want == "" && len(breaks) > 0 {
		t.Errorf("a compatible change gave %q", breaks)
	}
	if want != "" && (len(breaks) != 1 || !strings.Contains(breaks[0], want)) {
		t.Errorf("got %q, want one break with %q", breaks, want)
	}
}
