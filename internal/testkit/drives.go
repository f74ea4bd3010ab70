package testkit

import (
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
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

// Scene returns Drive with the trainee on a straight road, and with traffic: a
// lorry 0.5 s or so ahead for the first half, its trailer, and a cyclist who
// appears for the second half.
func Scene(id string, n int, seed uint64) *tacho.Batch {
	b := Drive(id, n, seed)
	column := func(name string, values []float64) tacho.Column {
		return tacho.Column{Channel: tacho.DefaultChannel(name), Values: values}
	}
	x := make([]float64, n)
	for i := 1; i < n; i++ {
		x[i] = x[i-1] + b.Columns[2].Values[i]*(b.Times[i]-b.Times[i-1]).Seconds()
	}
	b.Columns = append(b.Columns, column(tacho.PositionX, x), column(tacho.PositionY, make([]float64, n)))
	child := func(u tacho.RoadUser, from, to int, ahead, beside float64) tacho.Track {
		t := tacho.Track{RoadUser: u}
		var xs, ys []float64
		for i := from; i < to; i += 5 {
			t.Times, xs, ys = append(t.Times, b.Times[i]), append(xs, x[i]+ahead), append(ys, beside)
		}
		t.Columns = []tacho.Column{column(tacho.PositionX, xs), column(tacho.PositionY, ys)}
		t.Events = []tacho.Event{{T: t.Times[0], Channel: "lights", Value: "on"}}
		t.Marks = []tacho.Mark{{T: t.Times[0], Kind: "appears"}}
		return t
	}
	b.Children = []tacho.Track{
		child(tacho.RoadUser{ID: "lorry", Name: "the lorry", Metadata: []byte(`{"length_m":6}`)}, 0, n/2, 20, 0),
		child(tacho.RoadUser{ID: "trailer", Parent: "lorry", Name: "its trailer", Metadata: []byte(`{"length_m":8}`)}, 0, n/2, 11, 0),
		child(tacho.RoadUser{ID: "cyclist"}, n/2, n, 30, -3),
	}
	return b
}

// part returns what a track has from one time up to another.
func part(t tacho.Track, from, to tacho.Micros) tacho.Track {
	i, _ := slices.BinarySearch(t.Times, from)
	j, _ := slices.BinarySearch(t.Times, to)
	out := tacho.Track{RoadUser: t.RoadUser, Times: t.Times[i:j]}
	for _, c := range t.Columns {
		out.Columns = append(out.Columns, tacho.Column{Channel: c.Channel, Values: c.Values[i:j]})
	}
	out.Events = slices.DeleteFunc(slices.Clone(t.Events), func(e tacho.Event) bool { return e.T < from || e.T >= to })
	out.Marks = slices.DeleteFunc(slices.Clone(t.Marks), func(m tacho.Mark) bool { return m.T < from || m.T >= to })
	return out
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
		for _, child := range drive.Children {
			end := tacho.MaxDuration
			if !b.Last {
				end = drive.Times[to]
			}
			if child = part(child, drive.Times[from], end); len(child.Times)+len(child.Events)+len(child.Marks) > 0 {
				b.Children = append(b.Children, child)
			}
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
