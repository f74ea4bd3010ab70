package logfile_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// nine is 2026-01-05T09:00:00Z in Unix time.
const nine = 1767603600

const (
	carProfile  = "time: {column: t, unit: s}\nchannels: {speed: {column: v, unit: m/s}}"
	carText     = "t,v\n1767603600,10\n1767603601,11\n1767603602,12\n"
	gazeProfile = "time: {column: t, unit: s}\nchannels: {pupil: {column: p}}\nstates: {target: {column: at}}\nmark: {column: m}"
)

// mergeTexts merges streams, each a text and its profile, into a drive that carProfile reads.
func mergeTexts(t testing.TB, text string, start time.Time, streams ...[2]string) (*logfile.Drive, error) {
	d, err := checkWith(t, text, carProfile)
	testkit.Check(t, err)
	var chosen []*logfile.Stream
	for i, stream := range streams {
		s, err := logfile.CheckStream(t.Context(), fileOf(stream[0]), fmt.Sprint("gaze", i), profileOf(t, stream[1]))
		if err != nil {
			return nil, err
		}
		if s, err = d.ChooseStream(start, []*logfile.Stream{s}); err != nil {
			return nil, err
		}
		chosen = append(chosen, s)
	}
	return d.Merge(t.Context(), start, chosen)
}

func TestAStreamIsMergedByAbsoluteTime(t *testing.T) {
	const gaze = `t,p,at,m
1766000000,1,mirror,early
1767603599,2,road,
1767603599.9,3,,
1767603600.5,4,,glance
1767603600.7,,,
1767603601,5,phone,
1767603602.1,6,road,late
`
	const want = `0 speed=10 target=road
0.5 pupil=4 !glance
1 speed=11 pupil=5 target=phone
2 speed=12
`
	d, err := mergeTexts(t, carText, time.Time{}, [2]string{gaze, gazeProfile})
	testkit.Check(t, err)
	if got := listRows(t, d); got != want || d.Rows != 4 || len(d.Warnings) > 0 {
		t.Errorf("%d rows, with the warnings %q:\n%s", d.Rows, d.Warnings, got)
	}

	grown := gaze + "1767604000,7,road,\n"
	again, err := mergeTexts(t, "t,v\n5,10\n6,11\n7,12\n", time.Unix(nine, 0), [2]string{grown, gazeProfile})
	if err != nil || again.Hash != d.Hash {
		t.Errorf("a start that is given, and a stream that has grown, give another drive: %v", err)
	}
}

func TestAnotherLongestGapMakesAnotherSession(t *testing.T) {
	idWith := func(line string) string {
		d, err := checkWith(t, carText, carProfile+line)
		testkit.Check(t, err)
		header, err := d.Session(tacho.Session{}, logfile.Labels{})
		testkit.Check(t, err)
		return header.ID
	}
	if plain := idWith(""); idWith("\nmax_gap_s: 1.5") == plain || idWith("\nmax_gap_s: 2") != plain {
		t.Error("the id does not follow the gap that is in force")
	}
}

func TestTheClocksOfEyeTrackers(t *testing.T) {
	const pupil = "\nchannels: {pupil: {column: p}}"
	for name, stream := range map[string][2]string{
		"Pupil Labs Neon": {"timestamp [ns],p\n1767603600500001000,4\n", "time: {column: timestamp}"},
		"Pupil Core":      {"gaze_timestamp,p\n8123.500001,4\n", "time: {column: gaze_timestamp, unit: s, offset: 1767595477}"},
		"Smart Eye":       {"RealTimeClock\tp\n134120772005000010\t4\n", "time: {column: RealTimeClock}"},
		".NET's ticks":    {"Ticks,p\n639032040005000010,4\n", "time: {column: Ticks, zone: Europe/Berlin}"},
		"a clock in text": {"t,p\n2026-01-05T09:00:02.000001Z,4\n", "time: {column: t, offset: -1.5}"},
		"Tobii Pro Lab": {
			"Recording timestamp [μs]\tRecording date UTC\tRecording start time UTC\tp\n60250001\t01/05/2026\t08:59:00.250\t4\n",
			`time: {column: Recording timestamp, start: Recording start time UTC, date: Recording date UTC, format: "%m/%d/%Y %H:%M:%S", zone: UTC}`,
		},
	} {
		d, err := mergeTexts(t, carText, time.Time{}, [2]string{stream[0], stream[1] + pupil})
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		checkMentions(t, name+listRows(t, d), "\n0.500001 pupil=4\n")

		first, _ := checkWith(t, stream[0], stream[1]+pupil)
		if again, err := checkWith(t, stream[0], first.Starter); err != nil || !again.Start.Equal(first.Start) {
			t.Errorf("%s: the starter profile reads it another way: %v\n%s", name, err, first.Starter)
		}
	}
}

func TestAStreamThatDoesNotGoWithTheDrive(t *testing.T) {
	gaze := func(times ...float64) [2]string {
		text := "t,p,at,m\n"
		for _, t := range times {
			text += fmt.Sprintf("%f,1,,\n", t)
		}
		return [2]string{text, gazeProfile}
	}
	for _, c := range []struct {
		drive   string
		streams [][2]string
		want    string
	}{
		{carText, [][2]string{gaze(nine+3600, nine+3601)}, "gaze0 does not overlap the drive: it runs from 2026-01-05 10:00:00 to"},
		{carText, [][2]string{gaze(nine-9, nine+9)}, "gaze0 has no value during the drive"},
		{carText, [][2]string{{"t,p,at,m\n1767603599.999999,1,road,\n1767603609,1,road,\n", gazeProfile}}, "has no value during the drive"},
		{carText, [][2]string{gaze(0, 1)}, "its clock is not absolute"},
		{"t,v\n0,1\n", [][2]string{gaze(nine)}, "the drive's clock is not absolute"},
		{carText, [][2]string{{carText, carProfile}}, "both the drive and gaze0 have speed"},
		{carText, [][2]string{gaze(nine), gaze(nine + 1)}, "both gaze0 and gaze1 have pupil"},
		{carText, [][2]string{{"t,v,road_user\n1767603600,1,\n1767603600,1,van\n", carProfile}}, "it has other road users"},
		{carText, [][2]string{gaze(nine, nine+1)}, "gaze0: It has no target during the drive."},
		{carText + "1767603605,12\n", [][2]string{gaze(nine, nine+1)}, "gaze0: It has no value for 4.0 s of the drive's 5.0 s."},
	} {
		d, err := mergeTexts(t, c.drive, time.Time{}, c.streams...)
		if err == nil {
			checkMentions(t, d.Warnings, c.want)
		} else {
			checkMentions(t, err, c.want)
		}
	}
}

func TestMergingKeepsEverySampleWithinTheDrive(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// draw returns some seconds in order, with repeats, and with those that are sure among them.
	draw := func(from, to int, sure ...int) []int {
		for range random.IntN(20) {
			sure = append(sure, from+random.IntN(to-from+1))
		}
		return slices.Sorted(slices.Values(sure))
	}
	for range 40 {
		times := map[string][]int{"speed": draw(0, 10, 0, 10), "a": draw(-5, 15, 4), "b": draw(-5, 15, 7)}
		texts, want := map[string]string{}, map[string][]string{}
		for name, list := range times {
			texts[name] = "t,v\n"
			for i, second := range list {
				texts[name] += fmt.Sprintf("%d,%d\n", nine+second, i)
				if second >= 0 && second <= 10 {
					want[name] = append(want[name], fmt.Sprint(second, ":", i))
				}
			}
		}
		stream := func(name string) [2]string {
			return [2]string{texts[name], "time: {column: t, unit: s}\nchannels: {" + name + ": {column: v}}"}
		}
		d, err := mergeTexts(t, texts["speed"], time.Time{}, stream("a"), stream("b"))
		testkit.Check(t, err)
		got := map[string][]string{}
		for line := range strings.Lines(listRows(t, d)) {
			words := strings.Fields(line)
			for _, word := range words[1:] {
				name, value, _ := strings.Cut(word, "=")
				got[name] = append(got[name], words[0]+":"+value)
			}
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("got %v\nwant %v", got, want)
		}
	}
}

// longGaze is a file that is made up as it is read. It has a row for every 3 s until the drive,
// so that each step is a gap. It notes the most memory that is in use after a collection.
type longGaze struct {
	rows int64
	peak uint64
}

const longGazeRow = int64(len("1767603600,1\n"))

func (g *longGaze) ReadAt(p []byte, offset int64) (int, error) {
	const bytesBetweenLooks = 512 << 10
	if offset/bytesBetweenLooks != (offset+int64(len(p)))/bytesBetweenLooks {
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		g.peak = max(g.peak, stats.HeapAlloc)
	}
	var text []byte
	for row := offset / longGazeRow; int64(len(text)) < int64(len(p))+longGazeRow; row++ {
		text = fmt.Appendf(text, "%d,1\n", nine-3*(g.rows-1-row))
	}
	return copy(p, text[offset%longGazeRow:]), nil
}

func TestMemoryDoesNotGrowWithAStream(t *testing.T) {
	d, err := checkWith(t, carText, carProfile)
	testkit.Check(t, err)
	profile := profileOf(t, "header: false\ntime: {column: 1, unit: s}\nchannels: {pupil: {column: 2}}")
	peakFor := func(rows int64) uint64 {
		gaze := &longGaze{rows: rows}
		s, err := logfile.CheckStream(t.Context(), io.NewSectionReader(gaze, 0, rows*longGazeRow), "gaze", profile)
		testkit.Check(t, err)
		merged, err := d.Merge(t.Context(), time.Time{}, []*logfile.Stream{s})
		testkit.Check(t, err)
		checkMentions(t, merged.Mapped, fmt.Sprintf("1 of the %d rows", rows))
		return gaze.peak
	}
	// Eight bytes for each further row would be more than is allowed.
	short, long := peakFor(100_000), peakFor(260_000)
	if long > short+1<<20 {
		t.Errorf("%d bytes are in use for the shorter stream, and %d for the longer", short, long)
	}
}

func TestLostTrackingInRowsThatAreThereIsWarnedOf(t *testing.T) {
	// At 50 Hz, tracking is lost after 0.2 s and until 1.7 s. The temperature has a value once a second.
	gaze := "t,p,at,valid,warmth\n"
	for i := range 101 {
		cells, warmth := "3,road,1", ""
		if i > 10 && i < 85 {
			cells = ",,0"
		}
		if i%50 == 0 {
			warmth = "20"
		}
		gaze += fmt.Sprintf("%.2f,%s,%s\n", 1767603600+float64(i)/50, cells, warmth)
	}
	const profile = "time: {column: t, unit: s}\nstates: {target: {column: at}}\n" +
		"channels: {warmth: {column: warmth}, valid: {column: valid}, pupil: {column: p}}\n"
	const advice = `skip: {column: "at", values: [""]}`
	d, err := mergeTexts(t, carText, time.Time{}, [2]string{gaze, profile})
	testkit.Check(t, err)
	checkMentions(t, d.Warnings, advice)
	checkMentions(t, d.Warnings, "pupil is blank for 1.5 s of the drive. It is interpolated across 1.5 s of that")

	d, err = mergeTexts(t, carText, time.Time{}, [2]string{gaze, profile + advice})
	testkit.Check(t, err)
	checkMentions(t, d.Warnings, "no value for 1.5 s of the drive's 2.0 s")
	if warnings := fmt.Sprint(d.Warnings); strings.Contains(warnings, "blank") {
		t.Errorf("with the advice taken, it warns %s", warnings)
	}
}
