//go:build outside

package compat

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/process"
)

// mixedSessions differ in their channels and in their metadata.
const mixedSessions = " --session plain --session comma --session interrupted --session fork"

func TestAReleasedDatasetIsBroughtUpToDate(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today *version) {
		pair := servePair(t, released, today, released.writtenStore(t))
		for table, counts := range map[string]string{
			"curves":                   "0 written, 4 unchanged",
			"raw":                      "4 written",
			"resampled --rate 2":       "4 written",
			"performance":              "4 written",
			"sessions --format csv":    "4 written",
			"events --around hazard":   "0 written, 4 unchanged",
			"raw --channel gear,speed": "4 written",
		} {
			command := "export " + table + " --dataset set" + mixedSessions
			old, fresh := t.TempDir(), t.TempDir()
			released.tacho(t, old, pair.released.commandLine(command)...)
			if printed := today.tacho(t, old, pair.today.commandLine(command)...); !strings.HasPrefix(printed, counts) {
				t.Errorf("%s: %s", table, printed)
			}
			today.tacho(t, fresh, pair.today.commandLine(command)...)
			if got, want := fileNames(t, old), fileNames(t, fresh); !slices.Equal(got, want) {
				t.Errorf("%s has the files %q, and a new dataset has %q", table, got, want)
			}
		}

		t.Run("killed half way", func(t *testing.T) { checkKilledUpgrade(t, released, today, pair) })

		t.Run("the released command still gets one set of columns", func(t *testing.T) {
			dir := t.TempDir()
			released.tacho(t, dir, pair.today.commandLine("export performance --dataset set"+mixedSessions)...)
			if count := countSchemas(t, dir); count != 1 {
				t.Errorf("its files have %d schemas", count)
			}
		})
	})
}

// checkKilledUpgrade kills a run while it has written two files, and has begun a third.
func checkKilledUpgrade(t *testing.T, released, today *version, pair serverPair) {
	const command = "export raw --dataset set" + mixedSessions
	dir, fresh := t.TempDir(), t.TempDir()
	released.tacho(t, dir, pair.released.commandLine(command)...)
	if countSchemas(t, dir) < 2 {
		t.Fatal("the released files have the same columns already")
	}

	var parts atomic.Int32
	stalling := testkit.Proxy(t, pair.today.httpURL, func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if !r.URL.Query().Has("part") || parts.Add(1) <= 2 {
			pass.ServeHTTP(w, r)
			return
		}
		_, _ = w.Write(make([]byte, 64<<10)) // The client is killed in any case.
		<-r.Context().Done()
	})
	upgrade := process.Start(t, dir, today.program("tacho"), append(strings.Fields(command), "--server", stalling)...)
	testkit.Eventually(t, "the third file to begin", func() bool {
		drafts, _ := filepath.Glob(filepath.Join(dir, "set", ".tacho-*.tmp")) // The pattern is well formed.
		if parts.Load() < 3 || len(drafts) == 0 {
			return false
		}
		info, err := os.Stat(drafts[0])
		return err == nil && info.Size() > 0
	})
	upgrade.Kill()
	if files, _ := filepath.Glob(filepath.Join(dir, "set", "*", "*.parquet")); len(files) != 4 {
		t.Errorf("the killed run leaves %q", files)
	}

	if printed := today.tacho(t, dir, pair.today.commandLine(command)...); printed != "2 written, 2 unchanged, 0 removed\n" {
		t.Errorf("the next run prints %s", printed)
	}
	today.tacho(t, fresh, pair.today.commandLine(command)...)
	if !maps.Equal(testkit.Snapshot(t, dir), testkit.Snapshot(t, fresh)) || countSchemas(t, dir) != 1 {
		t.Errorf("the folder has %q, and a new one has %q", fileNames(t, dir), fileNames(t, fresh))
	}
}

func fileNames(t *testing.T, dir string) []string {
	return slices.Sorted(maps.Keys(testkit.Snapshot(t, dir)))
}

// countSchemas returns how many different schemas the Parquet files under a folder have.
func countSchemas(t *testing.T, dir string) int {
	schemas := map[string]bool{}
	for name, content := range testkit.Snapshot(t, dir) {
		if filepath.Ext(name) == ".parquet" {
			file, err := parquet.OpenFile(strings.NewReader(content), int64(len(content)))
			testkit.Check(t, err)
			schemas[file.Schema().String()] = true
		}
	}
	return len(schemas)
}
