package cli

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/catalog"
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
	query, err := c.filter(line)
	byFilter := catalog.HasFilter(query)
	switch {
	case err != nil:
		return err
	case byFilter && len(c.IDs) > 0:
		return usage("give ids or filters, not both")
	case !byFilter && len(c.IDs) == 0:
		return usage("give ids, --older-than or another filter")
	case byFilter:
		if c.IDs, err = c.matching(e, s, query); err != nil {
			return err
		}
	}
	done, copies := map[string]bool{}, []string{}
	err = forEach(e, c.IDs, func(id string) error {
		forks, err := c.remove(e, s, id)
		if err != nil {
			return err
		}
		if done[id], copies = true, append(copies, forks...); byFilter || c.DryRun {
			_, err = fmt.Fprintln(e.stdout, id)
		}
		return err
	})
	if byFilter || c.DryRun {
		e.note("Sessions %s: %d", c.outcome(), len(done))
	}
	slices.Sort(copies)
	if copies = slices.DeleteFunc(slices.Compact(copies), func(id string) bool { return done[id] }); len(copies) > 0 {
		out := e.stdout
		if byFilter { // standard output is then the list of what is gone
			out = e.stderr
		}
		e.note("These forks keep a copy of some of the purged samples:")
		fmt.Fprintln(out, strings.Join(copies, "\n"))
	}
	return err
}

// filter refuses an empty value, such as a script's unset variable. The API
// takes one for no choice, which here would delete more than was meant.
func (c *deleteCommand) filter(line *kong.Context) (url.Values, error) {
	query := c.values()
	for _, p := range catalog.FilterParams {
		flag, values := strings.ReplaceAll(p.Name, "_", "-"), query[p.Name]
		if typed(line, flag) && (len(values) == 0 || slices.ContainsFunc(values, func(v string) bool { return strings.TrimSpace(v) == "" })) {
			return nil, usage("--%s is empty", flag)
		}
	}
	if c.OlderThan == nil {
		return query, nil
	} else if c.To != "" {
		return nil, usage("give --older-than or --to, not both")
	}
	cutoff, err := before(time.Now().UTC(), *c.OlderThan)
	return with(query, "to", cutoff.Format(time.RFC3339)), err
}

// There is no "m": whoever meant months would lose all but the last minutes.
var ageSyntax = regexp.MustCompile(`^([1-9]\d{0,4}[hdw]|[1-9]\d{0,2}y)$`)

// before returns the moment that is an age before now.
func before(now time.Time, age string) (time.Time, error) {
	if !ageSyntax.MatchString(age) {
		return now, usage("--older-than: %q is not an age such as 36h, 90d, 12w or 2y", age)
	}
	n, err := strconv.Atoi(age[:len(age)-1])
	switch age[len(age)-1] {
	case 'h':
		return now.Add(-time.Duration(n) * time.Hour), err
	case 'd':
		return now.AddDate(0, 0, -n), err
	case 'w':
		return now.AddDate(0, 0, -7*n), err
	}
	return now.AddDate(-n, 0, 0), err
}

// matching returns every session that the filter chooses, oldest first.
func (c *deleteCommand) matching(e *env, s *sessionsCommand, query url.Values) (ids []string, err error) {
	if c.Purge && len(c.Status) == 0 {
		query["status"] = []string{"recording", "complete", "interrupted", "deleted"}
	}
	page, err := s.list(e, with(query, "sort", "started_at"), 0)
	for _, item := range page.Items {
		ids = append(ids, fmt.Sprint(item["id"]))
	}
	return ids, err
}

// remove returns the forks that keep a copy of a session that it purged.
func (c *deleteCommand) remove(e *env, s *sessionsCommand, id string) (forks []string, err error) {
	var purged api.Purged
	switch {
	case c.DryRun:
		err = s.do(e, http.MethodGet, sessionPath(id)+"/journal", nil, nil, nil)
	case c.Purge:
		err = s.do(e, http.MethodDelete, sessionPath(id), url.Values{"purge": {"true"}}, nil, &purged)
	default:
		err = s.do(e, http.MethodDelete, sessionPath(id), signed(s.Author), nil, nil)
	}
	return purged.Copies, err
}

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
