package export

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/catalog"
)

// Library is a Source that can also say which sessions there are.
type Library interface {
	Source
	Exists(id string) error
	Sessions() ([]string, error)
}

// Choose finds the sessions of a query, and prepares the job. A server and a
// command that reads the store both come through here, so they give the same
// result. It calls openCatalog only if the query has a filter.
func Choose(ctx context.Context, library Library, openCatalog func() (*catalog.Catalog, error), q Query) (*Job, error) {
	r, err := q.Request()
	if err != nil {
		return nil, err
	}
	named, err := namedSessions(library, q.Sessions)
	if err != nil {
		return nil, err
	}
	if filter := q.Filter; !filter.IsEmpty() {
		index, err := openCatalog()
		if err != nil {
			return nil, err
		}
		return chooseByFilter(ctx, library, index, q, r)
	}
	if len(named) > 0 {
		return prepare(ctx, library, named, r, byName)
	}
	all, err := library.Sessions()
	if err != nil {
		return nil, err
	}
	return prepare(ctx, library, all, r, everything)
}

// namedSessions returns each id once, in the order given, and fails if any session does not exist.
func namedSessions(library Library, ids []string) ([]string, error) {
	var named []string
	seen := map[string]bool{}
	for _, id := range ids {
		if seen[id] {
			continue
		}
		if err := library.Exists(id); err != nil {
			return nil, err
		}
		seen[id] = true
		named = append(named, id)
	}
	return named, nil
}

// chooseByFilter takes the sessions that meet the query's filter and, if it names any, are named too.
func chooseByFilter(ctx context.Context, library Library, index *catalog.Catalog, q Query, r Request) (*Job, error) {
	ids, err := index.IDs(ctx, q.Filter)
	if err != nil {
		return nil, err
	}
	if len(q.Sessions) > 0 {
		named := slices.Sorted(slices.Values(q.Sessions))
		ids = slices.DeleteFunc(ids, func(id string) bool {
			_, isNamed := slices.BinarySearch(named, id)
			return !isNamed
		})
	}
	job, err := prepare(ctx, library, ids, r, byFilter)
	if err != nil {
		return nil, err
	}
	// Nobody can say whether these meet the filter.
	unreadable := index.Unreadable()
	for _, id := range slices.Sorted(maps.Keys(unreadable)) {
		job.leaveOut(id, unreadable[id])
	}
	return job, nil
}

// leaveOut warns, once, of a session that cannot be read.
func (j *Job) leaveOut(id string, why error) {
	if slices.Contains(j.Unreadable, id) {
		return
	}
	j.Unreadable = append(j.Unreadable, id)
	j.Warnings = append(j.Warnings, fmt.Sprintf("the session %s cannot be read, and is left out: %v", id, why))
}

// Request returns what the job is to write.
func (j *Job) Request() Request { return j.request }
