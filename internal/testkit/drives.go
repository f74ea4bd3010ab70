package testkit

import (
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
)

// TinyVideo is the path of a grey WebM: 10 frames in a second, 2 of them keys.
func TinyVideo() string { return filepath.Join(Root(), "internal", "testkit", "testdata", "tiny.webm") }

// Drive returns a simulated drive of n samples at 50 Hz as one batch. It has
// what is awkward at a seam: rests, an angle that wraps, a slower channel,
// repeated times, a gap, repeated states, and marks.
func Drive(id string, n int, seed uint64) *tacho.Batch {
	r := rand.New(rand.NewPCG(seed, 7))
	b := &tacho.Batch{Session: Header(id), Last: true, Tags: []string{"simulated"}}
	for _, name := range []string{tacho.Steering, tacho.Brake, tacho.Speed, tacho.HeadYaw} {
		b.Columns = append(b.Columns, tacho.Column{Channel: tacho.DefaultChannel(name)})
	}
	var t tacho.Micros
	for i := range n {
		if i == n/2 {
			t += 3 * tacho.Second
		} else if i%97 != 0 {
			t += 20_000
		}
		s := t.Seconds()
		values := []float64{40*math.Sin(s/2) + r.NormFloat64()*0.3, max(0, math.Sin(s)-0.4), max(0, 8+10*math.Sin(s/5)), math.Remainder(70*s, 360)}
		if i%3 != 0 {
			values[3] = math.NaN()
		}
		b.Times = append(b.Times, t)
		for c, v := range values {
			b.Columns[c].Values = append(b.Columns[c].Values, math.Round(v*1e4)/1e4+0)
		}
		if i%50 == 0 {
			b.Events = append(b.Events, tacho.Event{T: t, Channel: tacho.Gear, Value: strconv.Itoa(i/150%5 - 1)})
		}
		if i%500 == 260 {
			b.Marks = append(b.Marks, tacho.Mark{T: t, Kind: "hazard", Label: "cyclist"})
		}
	}
	return b
}

// Cut splits a drive into batches, each of as many samples as size returns.
func Cut(drive *tacho.Batch, size func() int) (out []*tacho.Batch) {
	events, marks := drive.Events, drive.Marks
	for from := 0; len(out) == 0 || from < len(drive.Times); {
		to := min(from+size(), len(drive.Times))
		b := &tacho.Batch{Session: drive.Session, Seq: len(out), Last: to == len(drive.Times), Times: drive.Times[from:to]}
		for _, c := range drive.Columns {
			b.Columns = append(b.Columns, tacho.Column{Channel: c.Channel, Values: c.Values[from:to]})
		}
		for len(events) > 0 && (b.Last || events[0].T < drive.Times[to]) {
			b.Events, events = append(b.Events, events[0]), events[1:]
		}
		for len(marks) > 0 && (b.Last || marks[0].T < drive.Times[to]) {
			b.Marks, marks = append(b.Marks, marks[0]), marks[1:]
		}
		if b.Last {
			b.Tags = drive.Tags
		}
		out, from = append(out, b), to
	}
	return out
}

// Every returns a size for Cut that is always n.
func Every(n int) func() int { return func() int { return n } }

// WriteCSV writes a drive, with its gears and marks, in Tacho's own CSV.
func WriteCSV(t testing.TB, b *tacho.Batch) (path string) {
	t.Helper()
	var out strings.Builder
	out.WriteString("time")
	for _, c := range b.Columns {
		out.WriteString("," + c.Name)
	}
	out.WriteString(",gear,mark\n")
	events, marks := b.Events, b.Marks
	for i, at := range b.Times {
		cells := []string{strconv.FormatFloat(at.Seconds(), 'f', 6, 64)}
		for _, c := range b.Columns {
			cells = append(cells, strings.Replace(strconv.FormatFloat(c.Values[i], 'g', -1, 64), "NaN", "", 1))
		}
		var gear, mark string
		if len(events) > 0 && events[0].T == at {
			gear, events = events[0].Value, events[1:]
		}
		if len(marks) > 0 && marks[0].T == at {
			mark, marks = marks[0].Kind+":"+marks[0].Label, marks[1:]
		}
		out.WriteString(strings.Join(append(cells, gear, mark), ",") + "\n")
	}
	return WriteFile(t, b.Session.ID+".csv", out.String())
}

// WriteFile writes a file in a new folder of the test's.
func WriteFile(t testing.TB, name, content string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), name)
	Check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Snapshot returns the content of every file under a folder, by path.
func Snapshot(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	Check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return err
	}))
	return files
}
