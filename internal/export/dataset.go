package export

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/disk"
)

// markerFile says what a dataset is of. Readers skip a name that starts with _.
const markerFile = "_tacho.dataset"

// A part's name holds its session's version, so the folder needs no other
// record of what it has, and a run that is cut off leaves nothing to repair.
var partName = regexp.MustCompile(`^date=[0-9-]{10}/([a-z0-9_-]+)\.[0-9a-f]{12}\.(parquet|csv|jsonl)$`)

// Synced counts what a run did to a dataset's sessions.
type Synced struct{ Written, Kept, Removed int }

// SyncDataset makes dir hold a file for each session of the plan and for no
// other, in a folder for each date. It calls write for those that are new or
// changed, and done after each session.
func SyncDataset(ctx context.Context, dir string, r Request, plan Plan, write func(id string, w io.Writer) error, done func()) (n Synced, err error) {
	if err := claimDataset(dir, r); err != nil {
		return n, err
	}
	found, err := fs.Glob(os.DirFS(dir), "date=*/*")
	if err != nil {
		return n, err
	}
	old := map[string][]string{}
	for _, name := range found {
		if match := partName.FindStringSubmatch(name); match != nil {
			old[match[1]] = append(old[match[1]], name)
		}
	}
	_, extension := r.MediaType()
	for _, s := range plan.Sessions {
		name := path.Join("date="+s.Date, s.ID+"."+s.Version+extension)
		if tacho.CheckID(s.ID) != nil || !partName.MatchString(name) {
			return n, fmt.Errorf("the plan has a malformed session %q", name)
		}
		if slices.Equal(old[s.ID], []string{name}) {
			n.Kept++
		} else if err := replacePart(dir, name, old[s.ID], func(w io.Writer) error { return write(s.ID, w) }); err != nil {
			return n, err
		} else {
			n.Written++
		}
		delete(old, s.ID)
		if done(); ctx.Err() != nil {
			return n, ctx.Err()
		}
	}
	for id, names := range old {
		if slices.Contains(plan.Unreadable, id) {
			continue // its last good file is worth more than none
		}
		if err := removeParts(dir, names); err != nil {
			return n, err
		}
		n.Removed++
	}
	return n, nil
}

// claimDataset makes sure that dir is this export's to change.
func claimDataset(dir string, r Request) error {
	r.Channels, r.RoadUsers = slices.Sorted(slices.Values(r.Channels)), slices.Sorted(slices.Values(r.RoadUsers))
	marker, err := marshal(struct {
		Format  string `json:"format"`
		Request Request
	}{"tacho.dataset/1", r})
	if err = errors.Join(err, disk.MakeDirs(disk.OS{}, dir)); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		draft, _ := path.Match(".tacho-*.tmp", entry.Name())
		if info, err := entry.Info(); draft && err == nil && time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // left by a crash; readers skip it
		}
		return draft
	})
	if err != nil {
		return err
	} else if len(entries) == 0 {
		return disk.Publish(disk.OS{}, filepath.Join(dir, markerFile), disk.Bytes(marker))
	}
	if has, _ := os.ReadFile(filepath.Join(dir, markerFile)); !bytes.Equal(has, marker) {
		return fmt.Errorf("%s holds other files, or a dataset of another table, format or options: choose an empty folder", dir)
	}
	return nil
}

// replacePart never lets a reader see a session twice.
func replacePart(dir, name string, old []string, write func(io.Writer) error) error {
	draft, err := disk.WriteDraft(disk.OS{}, dir, write)
	if err != nil {
		return err
	}
	target := filepath.Join(dir, filepath.FromSlash(name))
	if err = removeParts(dir, old); err == nil {
		err = disk.MakeDirs(disk.OS{}, filepath.Dir(target))
	}
	if err != nil {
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
		_ = os.Remove(filepath.Dir(file)) // only if that was its last file
	}
	return nil
}
