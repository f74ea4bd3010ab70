package cli_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

const loadedDriveProfile = `time: {column: Clock, unit: ms}
path: "Participant_{driver}/{meta.traffic}_{meta.run}.txt"
frame: unity
channels:
  speed: {column: Speed, unit: km/h}
  position_x: {column: X}
  position_z: {column: Z}
road_users:
  truck:
    name: Red truck
    metadata: {length_m: 12}
    channels: {position_x: {column: X}, position_z: {column: TruckZ}}
  box:
    parent: truck
    channels: {position_x: {value: 9}, position_z: {column: TruckZ}}
`

// writeStudyFolder writes two drives for each of the participants 7 and 8, which differ only in their
// folders. Each participant's gaze file spans both drives, and its pupil is their number plus the minutes since nine.
func writeStudyFolder(t *testing.T) (folder string) {
	const nine = 1767603600
	folder = filepath.Join(t.TempDir(), "study [1]")
	write := func(name, text string) {
		path := filepath.Join(folder, name)
		testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testkit.Check(t, os.WriteFile(path, []byte(text), 0o600))
	}
	for _, participant := range []int{7, 8} {
		for run, traffic := range []string{"light", "dense"} {
			text := "Clock,Speed,X,Z,TruckZ\n"
			for i := range 101 {
				text += fmt.Sprintf("%d,72,0,%d,%d\n", (nine+60*run)*1000+100*i, 2*i, 46+2*i)
			}
			write(fmt.Sprintf("Participant_%d/%s_%d.txt", participant, traffic, run), text)
		}
		gaze := "timestamp [ns],pupil\n"
		for ms := -5003; ms < 80_000; ms += 40 {
			gaze += fmt.Sprintf("%d000000,%.5f\n", nine*1000+ms, float64(participant)+float64(ms)/60_000)
		}
		write(fmt.Sprintf("Participant_%d/gaze_%d.txt", participant, participant), gaze)
	}
	write("Participant_8/gaze_of another day.txt", "timestamp [ns],pupil\n1760000000000000000,1\n")
	write("Participant_8/notes.txt", "Felt sick.")
	write("Participant_8/._light_0.txt", "\x00")
	return folder
}

func TestAStudysFolderLoadsInOneCommand(t *testing.T) {
	s := serve(t)
	folder := writeStudyFolder(t)
	gazeProfile := testkit.WriteFile(t, "gaze.yaml", "time: {column: timestamp}\nchannels: {pupil: {column: pupil}}")
	profile := "--profile=" + testkit.WriteFile(t, "drive.yaml", loadedDriveProfile)
	with := "--with={dir}/gaze_*.txt=" + gazeProfile

	dry := s.send(t, folder, profile, with, "--dry-run")
	for _, want := range []string{"has 4 drives", "notes.txt", `driver as "8" from the path`, "250 of the 2126 rows of gaze_7.txt"} {
		if !strings.Contains(dry.stderr, want) {
			t.Errorf("the dry run does not say %q:\n%s", want, dry.stderr)
		}
	}

	ids := strings.Fields(s.send(t, folder, profile, with).ok(t))
	var got []string
	for _, id := range ids {
		var info session.Info
		var report perf.Report
		var moment struct{ Values map[string]float64 }
		s.api(t, "/sessions/"+id, &info)
		s.api(t, "/sessions/"+id+"/performance", &report)
		s.api(t, "/sessions/"+id+"/state?t=6", &moment)
		metadata := strings.Join(strings.Fields(string(info.Metadata)), "")
		got = append(got, fmt.Sprintf("%s %s %.3f", info.Driver, metadata, moment.Values["pupil"]))
		// The truck's middle is 46 m ahead, and half of it is 6 m.
		if report.MinHeadway == nil || math.Abs(*report.MinHeadway-2) > 1e-6 || len(info.Warnings) > 0 {
			t.Errorf("%s has the headway %v, and the warnings %q", id, report.MinHeadway, info.Warnings)
		}
	}
	want := []string{
		`7 {"run":1,"traffic":"dense"} 8.100`, `7 {"run":0,"traffic":"light"} 7.100`,
		`8 {"run":1,"traffic":"dense"} 9.100`, `8 {"run":0,"traffic":"light"} 8.100`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}

	// The same files, named in another way, are the same sessions.
	byField := "--with=" + filepath.Join(folder, "Participant_{driver}", "gaze_{driver}.txt=") + gazeProfile
	again := s.send(t, filepath.Join(folder, "Participant_8", "light_0.txt"), profile, byField).ok(t)
	if strings.TrimSpace(again) != ids[len(ids)-1] {
		t.Errorf("sending again gives %s, and at first gave %s", again, ids)
	}

	testkit.Check(t, os.Remove(filepath.Join(folder, "Participant_7", "gaze_7.txt")))
	partial := s.send(t, folder, profile, with)
	partial.fails(t, 1, "2 of the 4 files failed")
	if !slices.Equal(strings.Fields(partial.stdout), ids[2:]) {
		t.Errorf("without one gaze file, these are sent: %s", partial.stdout)
	}

	partial.fails(t, 1, "--with-optional in place of --with")

	s.send(t, folder, profile, "--with=gaze_8.txt="+gazeProfile).fails(t, 1, "write {dir}/gaze_8.txt")
	s.send(t, folder, profile, "--with={drivr}.csv="+gazeProfile).fails(t, 2, "nearest: driver")
	s.send(t, folder, profile, "--with=gaze.csv").fails(t, 2, "is not a file and its profile")
	s.send(t, folder, profile, "--id=one").fails(t, 2, "for one file")
	s.send(t, folder, "--profile=unity").fails(t, 1, "give a profile whose path")
	s.send(t, t.TempDir(), profile).fails(t, 1, "no file in it fits")
}

func TestDrivesThatLackAnOptionalStreamAreSent(t *testing.T) {
	s := serve(t)
	folder := writeStudyFolder(t)
	gaze := "={dir}/gaze_*.txt=" + testkit.WriteFile(t, "gaze.yaml", "time: {column: timestamp}\nchannels: {pupil: {column: pupil}}")
	profile := "--profile=" + testkit.WriteFile(t, "drive.yaml", loadedDriveProfile)
	required := strings.Fields(s.send(t, folder, profile, "--with"+gaze).ok(t))
	file := filepath.Join(folder, "Participant_7", "gaze_7.txt")

	testkit.Check(t, os.WriteFile(file, []byte("timestamp [ns],pupil\nnoon,1\n"), 0o600))
	s.send(t, folder, profile, "--with-optional"+gaze).fails(t, 1, "2 of the 4 files failed")

	testkit.Check(t, os.Remove(file))
	ids := strings.Fields(s.send(t, folder, profile, "--with-optional"+gaze).ok(t))
	if len(ids) != 4 || !slices.Equal(ids[2:], required[2:]) {
		t.Fatalf("the ids are %q, and with --with they were %q", ids, required)
	}
	var info session.Info
	s.api(t, "/sessions/"+ids[0], &info)
	if !slices.Equal(info.Warnings, []string{"The drive lacks a second stream: there is no file gaze_*.txt."}) {
		t.Errorf("the warnings are %q", info.Warnings)
	}
	if plain := strings.Fields(s.send(t, filepath.Join(folder, "Participant_7"), profile).ok(t)); !slices.Equal(plain, ids[:2]) {
		t.Errorf("with no stream the ids are %q, and not %q", plain, ids[:2])
	}

	for rows, want := range map[string]string{
		"1760000000000000000,1\n":                        "does not overlap the drive",
		"1767603000000000000,1\n1767609000000000000,1\n": "has no value during the drive",
	} {
		testkit.Check(t, os.WriteFile(file, []byte("timestamp [ns],pupil\n"+rows), 0o600))
		again := s.send(t, folder, profile, "--with-optional"+gaze)
		isWarned := strings.Contains(again.stderr, want) && strings.Contains(again.stderr, "is lacking for 2 of the 4 drives")
		if !slices.Equal(strings.Fields(again.ok(t)), ids) || !isWarned {
			t.Errorf("a stream that %s gives:\n%s%s", want, again.stdout, again.stderr)
		}
	}
}

func TestAStateIsEmptyAfterItsStreamStops(t *testing.T) {
	s := serve(t)
	drive := filepath.Join(writeStudyFolder(t), "Participant_7", "light_0.txt")
	gaze := testkit.WriteFile(t, "gaze.csv", "t,at\n1767603601,phone\n1767603602,phone\n1767603603,phone\n")
	with := "--with=" + gaze + "=" + testkit.WriteFile(t, "gaze.yaml", "time: {column: t, unit: s}\nstates: {target: {column: at}}")
	id := strings.TrimSpace(s.send(t, drive, "--profile="+testkit.WriteFile(t, "drive.yaml", loadedDriveProfile), with).ok(t))
	for at, want := range map[string]string{"3": "phone", "3.001": "", "9": ""} {
		var moment struct{ States map[string]string }
		s.api(t, "/sessions/"+id+"/state?t="+at, &moment)
		if got := moment.States["target"]; got != want {
			t.Errorf("at %s s the target is %q, and not %q", at, got, want)
		}
	}
}
