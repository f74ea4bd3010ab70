package cli

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/params"
)

// deleteCommand has no settings: only the command line may choose what goes.
type deleteCommand struct {
	IDs       []string `arg:"" optional:"" name:"id"`
	OlderThan *string  `group:"Filters" placeholder:"AGE" help:"Started longer ago than this: 36h, 90d, 12w or 2y."`
	filterFlags
	Purge  bool `help:"Erase the samples and videos for good. The id cannot be used again. Filters then reach deleted sessions too."`
	DryRun bool `help:"Print the ids, and change nothing."`
}

func (c *deleteCommand) Run(e *env, s *sessionsCommand, line *kong.Context) error {
	ids, err := c.chosen(e, s, line)
	if err != nil {
		return err
	}
	byFilter := len(c.IDs) == 0
	listsSessions := byFilter || c.DryRun

	removed := map[string]bool{}
	var copies []string
	failure := forEach(e, ids, func(id string) error {
		forks, err := c.remove(e, s, id)
		if err != nil {
			return err
		}
		removed[id] = true
		copies = append(copies, forks...)
		if listsSessions {
			_, err = fmt.Fprintln(e.stdout, id)
		}
		return err
	})
	if listsSessions {
		e.note("Sessions %s: %d", c.outcome(), len(removed))
	}

	slices.Sort(copies)
	copies = slices.DeleteFunc(slices.Compact(copies), func(id string) bool { return removed[id] })
	if len(copies) > 0 {
		out := e.stdout
		if byFilter {
			out = e.stderr // Standard output is then the list of what is gone.
		}
		e.note("These forks keep a copy of some of the purged samples:")
		fmt.Fprintln(out, strings.Join(copies, "\n"))
	}
	return failure
}

// chosen returns the ids that were given, or else those that the filters choose, oldest first.
func (c *deleteCommand) chosen(e *env, s *sessionsCommand, line *kong.Context) ([]string, error) {
	filter := c.filter()
	if err := refuseEmptyFilters(line, filter); err != nil {
		return nil, err
	}
	if c.OlderThan != nil {
		if c.To != "" {
			return nil, usage("give --older-than or --to, not both")
		}
		cutoff, err := before(time.Now().UTC(), *c.OlderThan)
		if err != nil {
			return nil, err
		}
		filter.To = cutoff.Format(time.RFC3339)
	}
	switch {
	case len(c.IDs) > 0 && !filter.IsEmpty():
		return nil, usage("give ids or filters, not both")
	case len(c.IDs) > 0:
		return c.IDs, nil
	case filter.IsEmpty():
		return nil, usage("give ids, --older-than or another filter")
	}
	if c.Purge && len(filter.Statuses) == 0 {
		filter.Statuses = catalog.AllStatuses()
	}
	return s.listIDs(e, filter, "started_at")
}

// refuseEmptyFilters catches a value such as a script's unset variable. The API
// takes an empty one for no choice, which here would delete more than was meant.
func refuseEmptyFilters(line *kong.Context, filter catalog.Filter) error {
	isBlank := func(value string) bool { return strings.TrimSpace(value) == "" }
	sent := params.Encode(filter, params.Query)
	for _, p := range params.Of(reflect.TypeOf(filter)) {
		flag := strings.ReplaceAll(p.Name, "_", "-")
		values := sent[p.Name]
		if typed(line, flag) && (len(values) == 0 || slices.ContainsFunc(values, isBlank)) {
			return usage("--%s is empty", flag)
		}
	}
	for _, pair := range filter.Metadata {
		if key, value, ok := strings.Cut(pair, "="); ok && isBlank(value) {
			return usage("--meta has no value for %q", key)
		}
	}
	return nil
}

// ageSyntax has no unit "m": whoever meant months would lose all but the last minutes.
var ageSyntax = regexp.MustCompile(`^([1-9]\d{0,4}[hdw]|[1-9]\d{0,2}y)$`)

// before returns the moment that is an age before now.
func before(now time.Time, age string) (time.Time, error) {
	if !ageSyntax.MatchString(age) {
		return now, usage("--older-than: %q is not an age such as 36h, 90d, 12w or 2y", age)
	}
	digits, unit := age[:len(age)-1], age[len(age)-1]
	n, err := strconv.Atoi(digits)
	if err != nil {
		return now, err
	}
	const daysInWeek = 7
	switch unit {
	case 'h':
		return now.Add(-time.Duration(n) * time.Hour), nil
	case 'd':
		return now.AddDate(0, 0, -n), nil
	case 'w':
		return now.AddDate(0, 0, -n*daysInWeek), nil
	}
	return now.AddDate(-n, 0, 0), nil
}

// remove deletes or purges one session. It returns the forks that keep a copy of one that it purged.
func (c *deleteCommand) remove(e *env, s *sessionsCommand, id string) (forks []string, err error) {
	if c.DryRun {
		// The journal shows that the session exists, and needs none of its samples read.
		_, err := call(e, s, api.GetJournal, api.SessionRef{ID: id})
		return nil, err
	}
	request := api.DeleteRequest{SessionEdit: s.editOf(id)}
	if c.Purge {
		// No journal is left to name an author in. The server's log names the token.
		request = api.DeleteRequest{SessionEdit: api.SessionEdit{ID: id}, Purge: true}
	}
	purged, err := call(e, s, api.DeleteSession, request)
	if err != nil || purged == nil {
		return nil, err
	}
	return purged.Copies, nil
}

// outcome completes "Sessions ...".
func (c *deleteCommand) outcome() string {
	verb := "deleted"
	if c.Purge {
		verb = "purged"
	}
	if c.DryRun {
		return "that would be " + verb
	}
	return verb
}
