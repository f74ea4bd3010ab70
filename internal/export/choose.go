package export

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/study"
)

// Choose finds the sessions of a query, and prepares the job. A server and a
// command that reads the store both come through here, so they give the same
// result. It calls openCatalog only if the query has a filter, or a steering baseline must be found.
func Choose(
	ctx context.Context, library *archive.Archive, openCatalog func() (*catalog.Catalog, error), q Query,
) (*Job, error) {
	r, err := q.Request()
	if err != nil {
		return nil, err
	}
	parsed, err := study.Parse(r.Study)
	if err != nil {
		return nil, err
	}
	measurer := &study.Measurer{Archive: library, OpenCatalog: openCatalog, Study: parsed, AsDriven: r.AsDriven}
	job := newJob(library, measurer, r)
	if err := job.choose(ctx, q); err != nil {
		return nil, err
	}
	return job, nil
}

func (j *Job) choose(ctx context.Context, q Query) error {
	library := j.measurer.Archive
	named, err := namedSessions(ctx, library, q.Sessions)
	if err != nil {
		return err
	}
	if filter := q.Filter; !filter.IsEmpty() || (len(named) == 0 && access.ScopeOf(ctx).IsLimited()) {
		index, err := j.measurer.OpenCatalog()
		if err != nil {
			return err
		}
		return j.chooseByFilter(ctx, index, q)
	}
	if len(named) > 0 {
		return j.prepare(ctx, named, byName)
	}
	all, err := library.Sessions()
	if err != nil {
		return err
	}
	return j.prepare(ctx, all, everything)
}

// namedSessions returns each id once, in the order given, and fails if any session does not exist.
func namedSessions(ctx context.Context, library *archive.Archive, ids []string) ([]string, error) {
	var named []string
	seen := map[string]bool{}
	for _, id := range ids {
		if seen[id] {
			continue
		}
		if err := library.ExistsFor(ctx, id); err != nil {
			return nil, err
		}
		seen[id] = true
		named = append(named, id)
	}
	return named, nil
}

// chooseByFilter takes the sessions that meet the query's filter and, if it names any, are named too.
func (j *Job) chooseByFilter(ctx context.Context, index *catalog.Catalog, q Query) error {
	ids, err := index.IDs(ctx, q.Filter)
	if err != nil {
		return err
	}
	if len(q.Sessions) > 0 {
		named := slices.Sorted(slices.Values(q.Sessions))
		ids = slices.DeleteFunc(ids, func(id string) bool {
			_, isNamed := slices.BinarySearch(named, id)
			return !isNamed
		})
	}
	if err := j.prepare(ctx, ids, byFilter); err != nil {
		return err
	}
	// Nobody can say whether these meet the filter.
	unreadable := index.UnreadableFor(ctx)
	for _, id := range slices.Sorted(maps.Keys(unreadable)) {
		j.leaveOut(id, unreadable[id])
	}
	return nil
}

// leaveOut warns, once, of a session that cannot be read.
func (j *Job) leaveOut(id string, why error) {
	if slices.Contains(j.Unreadable, id) {
		return
	}
	j.Unreadable = append(j.Unreadable, id)
	j.warn(fmt.Sprintf("the session %s cannot be read, and is left out: %v", id, why))
}

func (j *Job) warn(warnings ...string) { j.Warnings = append(j.Warnings, warnings...) }

// Request returns what the job is to write.
func (j *Job) Request() Request { return j.request }
