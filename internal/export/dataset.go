package export

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/disk"
)

// partName matches a session's file, and captures the session's id.
// The name holds the session's version, so the folder needs no other
// record of what it has, and a run that is cut off leaves nothing to repair.
var partName = regexp.MustCompile(`^date=[0-9-]{10}/([a-z0-9_-]+)\.[0-9a-f]{12}\.(parquet|csv|jsonl)$`)

// Synced counts what a run did to a dataset's sessions.
type Synced struct {
	Written, Kept, Removed int
	// Outdated lists the sessions that cannot be read, and whose files from an earlier run stay.
	Outdated []string
}

// SyncDataset makes dir hold a file for each session of the plan and for no
// other, in a folder for each date. It calls write for those that are new or
// changed, and done after each session.
func SyncDataset(
	ctx context.Context, dir string, r Request, plan Plan, write func(id string, w io.Writer) error, done func(),
) (Synced, error) {
	var synced Synced
	release, err := claimDataset(ctx, dir, r)
	if err != nil {
		return synced, err
	}
	defer release()
	existing, err := listParts(dir)
	if err != nil {
		return synced, err
	}
	_, extension := r.MediaType()
	for _, s := range plan.Sessions {
		// The plan may come from a server, so it is not trusted to name a path.
		name := path.Join("date="+s.Date, s.ID+"."+plan.fileVersion(s)+extension)
		if tacho.CheckID(s.ID) != nil || !partName.MatchString(name) {
			return synced, fmt.Errorf("the plan has a malformed session %q", name)
		}
		if slices.Equal(existing[s.ID], []string{name}) {
			synced.Kept++
		} else {
			writeSession := func(w io.Writer) error { return write(s.ID, w) }
			if err := replacePart(dir, name, existing[s.ID], writeSession); err != nil {
				return synced, err
			}
			synced.Written++
		}
		delete(existing, s.ID)
		done()
		if err := ctx.Err(); err != nil {
			return synced, err
		}
	}

	// What is left belongs to sessions that the plan does not have.
	for id, names := range existing {
		if slices.Contains(plan.Unreadable, id) {
			synced.Outdated = append(synced.Outdated, id)
			continue // Its last good file is worth more than none.
		}
		if err := removeParts(dir, names); err != nil {
			return synced, err
		}
		synced.Removed++
	}
	slices.Sort(synced.Outdated)
	return synced, nil
}

// fileVersion changes with the plan's columns too, so that all the files have the same once a run has ended.
func (p Plan) fileVersion(s Planned) string {
	if len(p.Columns) == 0 {
		return s.Version
	}
	return shortHash(fmt.Appendf(nil, "%s %q", s.Version, p.Columns))
}

// listParts returns the names of the dataset's files, by the id of their session.
func listParts(dir string) (map[string][]string, error) {
	names, err := fs.Glob(os.DirFS(dir), "date=*/*")
	if err != nil {
		return nil, err
	}
	parts := map[string][]string{}
	for _, name := range names {
		if match := partName.FindStringSubmatch(name); match != nil {
			id := match[1]
			parts[id] = append(parts[id], name)
		}
	}
	return parts, nil
}

// replacePart removes a session's old files before its new one appears, so that a reader never sees it twice.
func replacePart(dir, name string, old []string, write func(io.Writer) error) error {
	draft, err := disk.WriteDraft(disk.OS{}, dir, write)
	if err != nil {
		return err
	}
	target := filepath.Join(dir, filepath.FromSlash(name))
	if err := removeParts(dir, old); err != nil {
		draft.Discard()
		return err
	}
	if err := disk.MakeDirs(disk.OS{}, filepath.Dir(target)); err != nil {
		draft.Discard()
		return err
	}
	return draft.Replace(target)
}

func removeParts(dir string, names []string) error {
	for _, name := range names {
		file := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.Remove(file); err != nil {
			return err
		}
		_ = os.Remove(filepath.Dir(file)) // This succeeds only if that was the folder's last file.
	}
	return nil
}
