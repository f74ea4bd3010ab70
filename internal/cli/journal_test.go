package cli_test

import (
	"strings"
	"testing"

	vocabulary "github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/sampler"
)

func (o outcome) has(t testing.TB, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(o.ok(t), part) {
			t.Errorf("no %q in %.2000s", part, o.stdout)
		}
	}
}

func TestExportsFollowEditsAndRoadUsers(t *testing.T) {
	s := serve(t)
	s.publish(t, testkit.Scene("a", 1500, 1))
	csv := func(args ...string) outcome {
		return s.do(t, append([]string{"export", "--format", "csv"}, args...)...)
	}
	driven := map[string]string{}
	for _, table := range []string{"curves", "events", "marks", "faults", "raw"} {
		driven[table] = csv(table).ok(t)
	}
	for _, edit := range []string{
		"note a 1 =cmd --end 2", "mark a 7 junction", "mark a 7 junction --to 8", "fault a 9 mirror", "dismiss a 9 mirror unfair",
		"fault a 10 horn", "event a 10 gear --value -1", "trim a --start 4 --end 20", "undo a 1", "redo a 1",
	} {
		s.do(t, append([]string{"journal"}, strings.Fields(edit)...)...).ok(t)
	}
	s.do(t, "journal", "note", "a", "99", "x").fails(t, 1, "outside the drive")
	s.do(t, "journal", "list", "a").has(t, "Dismissed mirror at 0:09.0: unfair", "Redid edit 1")
	s.do(t, "sessions", "show", "a").has(t, "score as driven", "4 s to 20 s", "lorry/trailer")
	for table, want := range driven {
		if csv(table, "--as-driven").ok(t) != want || (csv(table).ok(t) == want) != (table == "raw") {
			t.Errorf("%s does not follow --as-driven", table)
		}
	}
	csv("notes").has(t, ",2.0,'=cmd,")
	csv("events").has(t, "value\na,,4.0,", "Z,gear,-1\n")
	csv("faults").has(t, "horn,10.0,minor,3.0,Your instructor noted: horn.,6\n")
	csv("road_users").has(t, `a,trailer,lorry,its trailer,"{""length_m"":8}",150,0.0,`)
	csv("performance").has(t, "min_headway_s", ",trailer,")
	csv("marks", "--road-user", "all").has(t, "\na,cyclist,")
	csv("raw", "--road-user", "trailer", "--channel", "position_x,lights", "--end", "0").has(t, "\na,,0.0,2026-01-05T09:00:00.000000Z,0.0,\na,trailer,0.0,2026-01-05T09:00:00.000000Z,11.0,on\n")
	if rows := csv("resampled", "--rate", "1", "--road-user", "cyclist").ok(t); strings.Count(rows, "\na,,") != 17 || strings.Count(rows, "\na,cyclist,") != 3 {
		t.Errorf("4 s to 20 s, with the cyclist from 17.8 s: %s", rows)
	}
	s.do(t, "export", "process", "--road-user", "lorry").has(t, `"children":[{"id":"lorry"`)
	csv("curves", "--road-user", "bus").fails(t, 1, "no road user")
	csv("faults", "--road-user", "all").fails(t, 2, "not by road user")
}

func TestAttachmentCommands(t *testing.T) {
	s := serve(t)
	drive, scenario := testkit.WriteFile(t, "drive.csv", harshDrive), testkit.WriteFile(t, "Town Map.xosc", "<roads/>")
	for range 2 {
		s.send(t, drive, "--id", "a", "--attach", scenario).ok(t)
	}
	s.send(t, drive, "--id", "b", "--attach", "absent").fails(t, 1, "--attach")
	s.do(t, "attachment", "add", "a", "file:///demos/7.replay", "--replay", "--offset", "-1.5", "--meta", "engine=unreal").has(t, "7-replay")
	s.do(t, "attachment", "rename", "a", "7-replay", "engine").ok(t)
	s.do(t, "attachment", "list", "a").has(t, "town-map-xosc", "Town Map.xosc", "engine", "-1.5")
	s.do(t, "attachment", "get", "a", "town-map-xosc").has(t, "<roads/>")
	s.do(t, "attachment", "remove", "a", "engine").ok(t)
	s.do(t, "attachment", "remove", "a", "engine").fails(t, 1, "no attachment")
	if list := s.do(t, "journal", "list", "a").ok(t); strings.Count(list, "\n") != 5 {
		t.Errorf("sending it again should add no edit: %s", list)
	}
}

func TestAForkThatIsRefusedCanBeSavedByItself(t *testing.T) {
	s := serve(t)
	s.send(t, testkit.WriteFile(t, "drive.csv", harshDrive), "--id", "a").ok(t)
	fork, err := sampler.Start(sampler.Config{URL: s.listen, SpoolDir: s.spool, Session: vocabulary.Session{ID: "b", Fork: &vocabulary.Fork{ID: "a", T: 7 * vocabulary.Second}}})
	testkit.Check(t, err)
	var sample sampler.Sample
	sample.Set(sampler.Speed, 3)
	testkit.Check(t, fork.Record(&sample))
	folder := fork.Wait(t.Context()).SetAside
	s.send(t, folder, "--id", "c").fails(t, 1, "--no-fork")
	s.send(t, folder, "--no-fork").has(t, "b\n")
	s.do(t, "export", "raw", "--session", "b", "--format", "csv").has(t, "\nb,,7.")
}
