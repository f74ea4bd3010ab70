package logfile_test

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

const clean = `time,speed,brake,gear,turn_signal,mark
0,0,0.5,-1,off,start
0.5,1.25,,0,,
1,,0,1,left,hazard:café
1.5,34.5,0,3,left,
`

const cleanRows = `0 [0.5 0] [-1 off] start:
500000 [NaN 1.25] [0 ] :
1000000 [0 NaN] [1 left] hazard:café
1500000 [0 34.5] [3 left] :
`

func read(t testing.TB, text string) (*logfile.Drive, string, error) {
	d, err := logfile.Check(t.Context(), io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))), logfile.Options{})
	if err != nil {
		return nil, "", err
	}
	var rows strings.Builder
	testkit.Check(t, d.Each(t.Context(), func(r *logfile.Row) error {
		var marks []string
		for _, mark := range r.Marks {
			marks = append(marks, mark.Kind+":"+mark.Label)
		}
		fmt.Fprintf(&rows, "%s%d %v %v %s\n", r.RoadUser, r.T, r.Values, r.States, cmp.Or(strings.Join(marks, " "), ":"))
		return nil
	}))
	return d, rows.String(), nil
}

func edit(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

func must(s string, err error) string {
	if err != nil {
		panic(err)
	}
	return s
}

var forms = map[string]string{
	"clean":                clean,
	"semicolons":           edit(",", ";"),
	"tabs":                 edit(",", "\t"),
	"hashes":               edit(",", "#"),
	"spaces":               edit(",,\n", "  .  .\n", ",\n", " .\n", ",,", "   . ", ",", "  "),
	"decimal commas":       edit(",", ";", ".", ","),
	"quoted":               `"` + strings.TrimSuffix(edit(",", `","`, "\n", "\"\n\""), `"`),
	"quoted, with comma":   `"` + strings.TrimSuffix(edit(",", `", "`, "\n", "\"\n\"", ".", ","), `"`),
	"padded":               edit(",", " , "),
	"BOM":                  "\xef\xbb\xbf" + clean,
	"UTF-16":               must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
	"UTF-16 with no BOM":   must(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(clean)),
	"Windows-1252":         must(charmap.Windows1252.NewEncoder().String(clean)),
	"CRLF":                 edit("\n", "\r\n"),
	"CR":                   edit("\n", "\r"),
	"empty rows":           "\n" + edit("\n", "\n\n,,,,,\n"),
	"trailing separator":   edit("\n", ",\n"),
	"another case":         edit("time,speed", "Time,SPEED", "turn_signal", "Turn Signal", "left", "Left", "off", "Off"),
	"a title":              "sep=,\nRig 3,time trial\n" + clean,
	"missing values":       edit("1.25,,0,,", "1.25,NA,0,.,NA", "1,,0", "1,NaN,0"),
	"gears in words":       edit(",-1,", ",R,", ",,0,,", ",,N,,", ",1,left", ",first,left", ",3,", ",3.0,"),
	"no last line end":     strings.TrimSpace(clean),
	"another column":       edit("mark\n", "mark,note\n", "start\n", "start,\"two\nlines\"\n", "\n", ",x\n"),
	"a unit in the header": edit("speed", "Speed [m/s]", "time", "time_s", "brake", "Brake (0..1)"),
	"milliseconds":         edit("time", "Time (ms)", "speed", "speed_mps", "brake", "brake [0-1]", "\n0.5,", "\n500,", "\n1,", "\n1000,", "\n1.5", "\n1500"),
	"across midnight":      edit("\n0,", "\n23:59:59.25,", "\n0.5,", "\n23:59:59.75,", "\n1,", "\n00:00:00.25,", "\n1.5", "\n00:00:00.750"),
	"ISO times":            edit("\n0,", "\n2026-01-05T09:00:00Z,", "\n0.5,", "\n2026-01-05 10:00:00.5+01:00,", "\n1,", "\n2026-01-05T09:00:01Z,", "\n1.5", "\n2026-01-05T09:00:01.5Z"),
	"epoch milliseconds":   edit("\n0,", "\n1767603600000,", "\n0.5,", "\n1767603600500,", "\n1,", "\n1767603601000,", "\n1.5", "\n1767603601500"),
	"MoTeC":                "\"Format\",\"MoTeC CSV File\",,,\"Workbook\",\"W\"\n\"Time\",\"09:00:00\"\n\n" + edit("mark\n", "mark\ns,m/s,,,,\n\n"),
	"AiM":                  "Format,AIM CSV File\n\n" + edit("mark\n", "mark\ntime,speed,brake,gear,turn_signal,mark\nsec,m/s,,#,,\n,1,2,3,4,5\n\n"),
	"JSON Lines": `{"time":0,"speed":0,"brake":0.5,"gear":-1,"turn_signal":"off","mark":"start"}
		{"gear":"N","speed":1.25,"brake":NaN,"time":0.5}
		{"time":1,"speed":null,"brake":0,"gear":1,"turn_signal":"left","mark":"hazard:café"}

		{"time":1.5,"speed":34.5,"brake":0,"gear":3.0,"turn_signal":"left"}`,
	"a comment":        edit("\n0.5", "\n# lap 2, wet\n0.5"),
	"dashes for units": edit("mark\n", "mark\n-,-,-,-,-,-\n"),
	"percent cells":    edit("0,0.5,", "0,50%,"),
	"a later origin":   edit("\n0,", "\n10,", "\n0.5", "\n10.5", "\n1,", "\n11,", "\n1.5", "\n11.5"),
}

func TestEveryFormGivesTheSameDrive(t *testing.T) {
	want, _, _ := read(t, clean)
	for name, text := range forms {
		d, rows, err := read(t, text)
		if err != nil || rows != cleanRows || d.Hash != want.Hash {
			t.Errorf("%s: %v\n%s", name, err, rows)
			continue
		}
		wantWarnings := []string{"The file does not state these, so they are assumed: speed in m/s. " +
			"That makes the top speed 124 km/h. If the vehicle did not go that fast, state the speed's unit."}
		if strings.Contains(text, "m/s") || strings.Contains(text, "_mps") {
			wantWarnings = nil
		}
		if !slices.Equal(d.Warnings, wantWarnings) {
			t.Errorf("%s has the warnings %q", name, d.Warnings)
		}
	}
	for _, other := range []string{edit("1.25", "1.26"), edit("café", "cafe"), edit(",3,", ",4,"), edit("brake", "throttle")} {
		if d, _, _ := read(t, other); d.Hash == want.Hash {
			t.Errorf("the hash misses a change:\n%s", other)
		}
	}
}

func TestWhatIsMendedEarnsAWarning(t *testing.T) {
	lines := strings.SplitAfter(clean, "\n")
	const lost = "[3 left] tacho.lost:1 line (the last was cut short, and may have had a mark)"
	for text, want := range map[string]string{
		lines[0] + lines[2] + lines[1] + lines[4] + lines[3]: "out of order",
		clean + "2,13":            "last line (6) was cut short",
		clean + `2,1,0,3,off,"ha`: "last line (6) was cut short",
		clean + "2,1\x00\x00":     "last line (6) was cut short",
	} {
		wantRows := cleanRows
		if strings.Contains(want, "cut short") {
			wantRows = strings.Replace(cleanRows, "[3 left] :", lost, 1)
		}
		if d, rows, err := read(t, text); err != nil || rows != wantRows || !strings.Contains(fmt.Sprint(d.Warnings), want) {
			t.Errorf("%q: %v\n%s", text, err, rows)
		}
	}
}

func TestUnixTimeSetsTheStart(t *testing.T) {
	d, rows, err := read(t, "time,speed\n1767603600.25,1\n1767603600.266667,2\n")
	if err != nil || d.Start.Format(time.RFC3339Nano) != "2026-01-05T09:00:00.25Z" || !strings.Contains(rows, "\n16667 ") {
		t.Errorf("%v\n%s", err, rows)
	}
}

var refusals = map[string]string{
	"":                                   "the file is empty",
	"time,speed\n":                       "no rows",
	"speed\n1\n":                         "time",
	"PK\x03\x04":                         "workbook",
	edit("1.25", "fast"):                 `line 3, column speed: "fast" is not a number`,
	edit("1.25", "Inf"):                  `line 3, column speed: "Inf" is infinite`,
	edit("1.25", "1_000"):                "line 3, column speed",
	edit("\n0.5", "\n"):                  "line 3, column time",
	edit(",3,", ",250,"):                 "line 5, column gear",
	edit("1,left", "1,up"):               "line 4, column turn_signal",
	edit("start", ":x"):                  "line 2, column mark",
	edit("1.25", "1,25,7"):               "line 3: has 8 cells, and the lines before have 6",
	edit("1.25,,0,,", "1.25"):            "line 3: has 2 cells",
	edit("start", `"start`):              "line 2: a quote is not closed",
	edit("\n1.5", "\n0"):                 "line 5, column time: time goes back by 1 s",
	edit("\n1.5", "\n700000"):            "line 5, column time: is more than 7 days",
	edit("brake", "Speed"):               "positions 2 and 3",
	edit("\n0.5", "\n#DIV/0!"):           "line 3, column time",
	edit("34.5", `"1,23,4"`):             "line 5, column speed",
	edit("34.5", `"1,234"`):              "a point on line 2 and a comma on line 5",
	"time,speed\n0,\"1,234\"\n":          "line 2: the comma",
	clean + strings.Repeat("1", 1<<20+1): "line 6: is over the limit of 1 MiB",
}

func TestARefusalNamesTheLineAndColumn(t *testing.T) {
	for text, want := range refusals {
		if _, _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, text := range forms {
		f.Add(text)
	}
	for text := range refusals {
		f.Add(text[:min(len(text), 500)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d, rows, err := read(t, text); err == nil && (d.Rows == 0 || !strings.HasPrefix(rows, "0 ")) {
			t.Errorf("a drive that does not start at 0:\n%s", rows)
		}
	})
}

func TestTheTextOfACellIsKept(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"spaces after the last of padded cells": {"time,speed,mark\n\"0\" , \"1\" , \"note:a, b\"  \n", "note:a, b"},
		"what looks like padding":               {"time,speed,mark\n0,1,\"note:\"\"a\"\" , b\"\n\"1\" ,2,\n", `note:"a" , b`},
		"a stray quote":                         {"time,speed,mark\n0,1,note:5\" pipe\n", `note:5" pipe`},
		"NaN in a string":                       {`{"time":0,"speed":NaN,"mark":"note:{\"a\": NaN}"}` + "\n", `note:{"a": NaN}`},
	} {
		_, rows, err := read(t, c.text)
		if first, _, _ := strings.Cut(rows, "\n"); err != nil || !strings.HasSuffix(first, " "+c.want) {
			t.Errorf("%s: %v\n%s", name, err, rows)
		}
	}
}
