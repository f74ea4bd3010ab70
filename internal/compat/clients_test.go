//go:build outside

package compat

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/process"
)

// clientCommands run in order on the store of writtenStore. One that starts with "!" must fail.
const clientCommands = `
sessions list
sessions list --json --driver d-1 --driver Ng,Åse --sort score
sessions list --status deleted,interrupted --limit 1
sessions list --tag rain --from 2026-01-05 --to 2026-01-05 --q PLA --scenario town
sessions list --no-driver
sessions list --fault speeding
! sessions list --sort nothing
sessions show edited
sessions show sim-learner-again --json
! sessions show nothing
! sessions show purged
journal list edited
journal list fork --json
attachment list edited
attachment list edited --json
attachment get edited town-xosc
attachment get edited town-xosc -o fetched.xosc
! attachment get edited engine
export curves --session edited --session fork -o curves.parquet
export raw --driver d-1 --channel speed,gear --start 2 --end 6 -o raw.csv
export resampled --session plain --rate 5 --around hazard --before 1 --after 2 -o around.jsonl
export events --session sim-learner-1 --road-user all --format csv
export faults --session edited --as-driven --format csv
export process --session edited -o process.json
export performance --driver d-1 --to 2026-01-31 --dataset performance
export sessions --driver nobody --format csv
! export nothing
! export curves --session nothing -o nothing.parquet
send drive.csv --dry-run
send drive.csv --profile released.yaml --id by-released --started-at 2026-01-31T09:00:00Z
send drive.csv --profile own.yaml --id by-own --started-at 2026-01-31T10:00:00Z
export raw --session by-released --session by-own -o profiles.csv
export marks --session by-released --session by-own --format csv
send drive.csv --started-at 2026-02-01T09:00:00Z --driver d-9
send drive.csv --id new --started-at 2026-02-02T09:00:00Z --meta seat=2 --tag rain --tolerance speed=0.1
send drive.csv --id new --started-at 2026-02-02T09:00:00Z --meta seat=2 --tag rain --tolerance speed=0.1
send drive.csv --id filmed --started-at 2026-02-03T09:00:00Z --video cab.webm --video-offset 2 --attach town.xosc
! send drive.csv --id purged
sessions rename new Renamed --author ann
sessions edit new --driver d-1 --scenario town --started-at 2026-02-04T10:00
sessions tag new exam dusk
sessions tag new rain --remove
journal note new 3 Mirrors --end 4
journal mark new 12 junction left
journal mark new 12 junction left --to 13
journal mark new 13 junction left --remove
journal fault new 6 lane_change Late --severity critical --end 7
journal dismiss new 6 lane_change Simulator
journal event new 10 gear --value 5
journal trim new --start 1 --end 18
journal undo new 1
journal redo new 1
! journal note new 999 Late
! journal undo new 999
video attach new cab.webm --name cab --offset -0.5
video attach new file:///films/road.mp4 --name road --frame-rate 25
video sync new --name cab --point 0.5=0.1 --point 1=0.7
video remove new --name road
attachment add new town.xosc --meta version=2
attachment add new file:///demos/a.replay --name engine --replay --offset -2.5
attachment rename new town-xosc map
attachment remove new engine
sessions rebuild new --tolerance steering=2 --json
sessions rebuild --driver d-1 --dry-run --keep-rules
journal list new --json
sessions show new --json
sessions show filmed --json
sessions delete --driver d-1 --dry-run
sessions delete plain
export performance --driver d-1 --to 2026-01-31 --dataset performance
sessions restore plain deleted
sessions delete edited --purge
sessions list --json
`

func TestReleasedCommandsWorkAgainstTodaysServer(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today *version) {
		store := released.writtenStore(t)
		started := time.Now()
		releasedUser := newUser(t, released, today.serve(t, copyOf(t, store)))
		todayUser := newUser(t, today, today.serve(t, copyOf(t, store)))

		for line := range strings.Lines(strings.TrimSpace(clientCommands)) {
			line, mustFail := strings.CutPrefix(strings.TrimSpace(line), "! ")
			before := releasedUser.run(t, line)
			after := todayUser.run(t, line)
			if failed := before.ExitCode != 0; failed != mustFail {
				t.Errorf("the released %s: exit code %d\n%s", line, before.ExitCode, before.Stderr)
			}
			if after.ExitCode != before.ExitCode {
				t.Errorf("%s: exit code %d, and the release's is %d\n%s", line, after.ExitCode, before.ExitCode, after.Stderr)
			}
			if line == printProfile {
				releasedUser.keepProfiles(t, before.Stdout, before.Stdout)
				todayUser.keepProfiles(t, before.Stdout, after.Stdout)
				continue
			}
			printed := withoutLaterMeasures(withoutAssumptions(after.Stdout))
			report(t, line, compareContent(outputType(line), []byte(before.Stdout), []byte(printed), started))
		}
		compareFolders(t, releasedUser.folder, todayUser.folder, started)
	})
}

// user runs one version's commands in a folder of their own, against a server of their own.
type user struct {
	version *version
	server  *server
	folder  string
}

func newUser(t *testing.T, v *version, s *server) user {
	return user{version: v, server: s, folder: newWorkFolder(t)}
}

func (u user) run(t *testing.T, line string) process.Result {
	t.Helper()
	return process.Run(t, u.folder, u.version.program("tacho"), u.server.commandLine(line)...)
}

// printProfile prints a profile. Its comments are for people, so what is compared is the drive that it reads.
const printProfile = "send drive.csv --dry-run"

// keepProfiles saves the profile that the release printed, and that which the user's version did.
func (u user) keepProfiles(t *testing.T, released, own string) {
	t.Helper()
	testkit.Check(t, os.WriteFile(filepath.Join(u.folder, "released.yaml"), []byte(released), 0o600))
	testkit.Check(t, os.WriteFile(filepath.Join(u.folder, "own.yaml"), []byte(own), 0o600))
}

// outputType returns the media type of what a command prints.
func outputType(line string) string {
	switch {
	case strings.Contains(line, "--json"):
		return jsonType
	case strings.Contains(line, "--format csv"):
		return csvType
	}
	return "text/plain"
}

// datasetVersion is the part of a dataset's file name that changes whenever the file must be written again.
var datasetVersion = regexp.MustCompile(`\.[0-9a-f]{12}\.`)

// withoutVersions returns some files without the markers of datasets, and with no version in any name.
func withoutVersions(files map[string]string) map[string]string {
	plain := map[string]string{}
	for name, content := range files {
		if filepath.Ext(name) != ".dataset" {
			plain[datasetVersion.ReplaceAllString(name, ".")] = content
		}
	}
	return plain
}

// compareFolders checks that today's commands wrote the same files as the released ones, with the same values.
func compareFolders(t *testing.T, releasedFolder, todayFolder string, started time.Time) {
	t.Helper()
	mediaTypes := map[string]string{".parquet": parquetType, ".csv": csvType, ".jsonl": jsonLinesType, ".json": jsonType}
	released := withoutVersions(testkit.Snapshot(t, releasedFolder))
	today := withoutVersions(testkit.Snapshot(t, todayFolder))
	for _, name := range slices.Sorted(maps.Keys(released)) {
		if strings.HasPrefix(name, "spool/") || name == "own.yaml" { // The spool's folders have random names.
			continue
		}
		if _, exists := today[name]; !exists {
			t.Errorf("today's commands did not write %s", name)
			continue
		}
		report(t, name, compareContent(mediaTypes[filepath.Ext(name)], []byte(released[name]), []byte(today[name]), started))
	}
}
