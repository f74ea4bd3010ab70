package export

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/catalog"
)

// Library is a Source that can also say which sessions there are.
type Library interface {
	Source
	Exists(id string) error
	Sessions() ([]string, error)
}

// Choose reads a request and its choice of sessions from URL parameters, and
// prepares the job. A server and a command that reads the store both come
// through here, so they give the same result. It asks for the catalog only if
// there is a filter.
func Choose(ctx context.Context, library Library, index func() (*catalog.Catalog, error), table string, v url.Values) (*Job, error) {
	r, err := ParseRequest(table, v)
	if err != nil {
		return nil, err
	}
	var ids []string
	named := map[string]bool{}
	for _, id := range v["session"] {
		if err := library.Exists(id); err != nil {
			return nil, err
		} else if !named[id] {
			ids, named[id] = append(ids, id), true
		}
	}
	if len(ids) > 0 && !catalog.HasFilter(v) {
		return prepare(ctx, library, ids, r, byName)
	}
	if !catalog.HasFilter(v) {
		if ids, err = library.Sessions(); err != nil {
			return nil, err
		}
		return prepare(ctx, library, ids, r, everything)
	}
	c, err := index()
	if err != nil {
		return nil, err
	}
	filter, err := c.ParseFilter(v)
	if err != nil {
		return nil, err
	}
	if ids, err = c.IDs(ctx, filter); err != nil {
		return nil, err
	}
	j, err := prepare(ctx, library, slices.DeleteFunc(ids, func(id string) bool { return len(named) > 0 && !named[id] }), r, byFilter)
	if err != nil {
		return nil, err
	}
	unreadable := c.Unreadable()
	for _, id := range slices.Sorted(maps.Keys(unreadable)) {
		j.leaveOut(id, unreadable[id])
	}
	return j, nil
}

func (j *Job) leaveOut(id string, why error) {
	if !slices.Contains(j.Unreadable, id) {
		j.Unreadable = append(j.Unreadable, id)
		j.Warnings = append(j.Warnings, fmt.Sprintf("the session %s cannot be read, and is left out: %v", id, why))
	}
}

// Request returns what the job is to write.
func (j *Job) Request() Request { return j.request }
