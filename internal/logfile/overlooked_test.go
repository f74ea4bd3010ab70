package logfile_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestWhatAReadingOverlooksIsAWarning(t *testing.T) {
	const inKmh = "{time: {column: time, unit: s}, channels: {speed: {column: speed, unit: km/h}}}"
	for want, f := range map[string]file{
		`not read as marks: "mark".`:                         {text: "time,speed,mark\n0,1,collision\n", profile: inKmh},
		`not read as marks: "Collision", "HasCrashed".`:      {text: "time,speed,Collision,HasCrashed,time_to_collision\n0,1,1,0,3\n"},
		`not read as marks: "marks".`:                        {text: `{"time":0,"speed":1,"marks":"collision"}`},
		`"speed (mph)" is read in km/h, where the file says`: {text: "time,speed (mph)\n0,1\n", profile: inKmh},
		`"time" is read in s, where the file says ms`:        {text: "time,speed\nms,kph\n0,1\n", profile: inKmh},
		"top speed 396 km/h":                                 {text: "time,speed\n0,110\n1,109\n"},
		"one signal in each row":                             {text: "time,pid,value,lat,lon\n0,Speed,3,52,4\n"},
		`"speed" has no value`:                               {text: "time,speed,brake\n0,-,0\n"},
		"speed is 0 while the positions move by 36 m":        {text: "time,speed,x,y\n0,0,0,0\n1,0,12,0\n2,0,24,0\n3,0,36,0\n"},
	} {
		if r := f.read(t); r.err != nil || !r.warns(want) {
			t.Errorf("%q is not among %q: %v", want, r.Warnings, r.err)
		}
	}
	for name, f := range map[string]file{
		"a unit that agrees": {text: "time,speed_kph\n0,1\n", profile: inKmh},
		"a reset at rest":    {text: "time,speed (m/s),position_x,position_y\n0,0,0,0\n1,0,0,0\n2,0,90,0\n3,0,90,0\n"},
	} {
		if r := f.read(t); r.err != nil || len(r.Warnings) > 0 {
			t.Errorf("%s: %v, %q", name, r.err, r.Warnings)
		}
	}
}

func TestACutLineThatMayHaveHadAMarkIsLost(t *testing.T) {
	const start = "time,speed,mark\n0,5,\n"
	isLost := map[string]bool{
		start + "1":           true,
		start + "1,5,":        false,
		start + "1,5,start":   false,
		start + "1,5,colli\n": false,
		"time,speed\n0,5\n1":  false,
		`{"time":0,"speed":5}` + "\n" + `{"time":1,"mark":"co`: true,
	}
	for _, kind := range []string{"collision", "red_light", "wrong_way", "stop_sign", "off_road"} {
		isLost[start+"1,5,"+kind] = false
		isLost[start+"1,5,"+kind[:len(kind)-1]] = true
	}
	for text, want := range isLost {
		if r := (file{text: text}).read(t); r.err != nil || strings.Contains(r.fact("marks"), "tacho.lost:1 line") != want {
			t.Errorf("%q has the marks %q: %v", text, r.marks, r.err)
		}
	}
}

func TestTheRightColumnIsRead(t *testing.T) {
	checkExamples(t, map[string]example{
		"an exact title": {file{text: "time,_speed,speed\n0,1,2\n"}, facts{"speed": "[2]"}},
		"OBD at 0":       {file{text: replaced(torqueLog, ",72,", ",0,", ",75.6,", ",0,")}, facts{"speed": "[20 20 20]"}},
		"OBD silent":     {file{text: replaced(torqueLog, ",72,", ",-,", ",75.6,", ",-,")}, facts{"speed": "[20 20 20]"}},
		"a flag as a mark": {
			file{text: "time,crash\n0,0\n1,1\n", profile: `{time: {column: time}, mark: {column: crash, map: {"1": collision, "0": ""}}}`},
			facts{"marks": "[collision:]"},
		},
		"a compass heading": {
			file{text: "time,Heading\n0,30\n", profile: "{time: {column: time}, inputs: {yaw: {column: Heading, unit: deg, scale: -1, offset: 90}}}"},
			facts{"direction_x": "[0.5]", "direction_y": "[0.866]"},
		},
	})
}

func TestTheSuggestionForSignalsBesideAPositionHasTheSpeed(t *testing.T) {
	const text = "SECONDS;PID;VALUE;UNITS;LATITUDE;LONGITUDE;\n7;Speed (GPS);36;km/h;52;4;\n8;Speed (GPS);54;km/h;52.0001;4;\n"
	refused := file{text: text}.read(t)
	refused.expectRefusal(t, "time")
	file{text: text, profile: refused.Starter}.read(t).expect(t, facts{"speed": "[10 15]"})
}

func TestRangesCoverTheWholeFile(t *testing.T) {
	var records strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&records, "%d,5,%d\n", i, -i)
	}
	for _, header := range []string{"time,speed,other\n", "Zeit,Tempo,Anderes\n"} {
		columns := file{text: header + records.String()}.read(t).Columns
		if len(columns) != 3 || columns[0].High != 999 || columns[2].Low != -999 {
			t.Errorf("%+v", columns)
		}
	}
}

func TestSpeedFromPositionsPassesOverALoneWildOne(t *testing.T) {
	const profile = "{time: {column: time, unit: s}, max_gap_s: 5, speed_from: position, " +
		"channels: {position_x: {column: x, unit: m}, position_y: {column: y, unit: m}}}"
	for name, c := range map[string]struct {
		positions, speeds string
		isWild            bool
	}{
		"steady":           {"0,0 14,0 28,0", "[14 14 14]", false},
		"ahead":            {"0,0 14,0 36,0 42,0 56,0", "[14 14 14 14]", true},
		"aside":            {"0,0 14,0 28,8 42,0 56,0", "[14 14 14 14]", true},
		"the second":       {"0,0 22,0 28,0 42,0", "[14 14 14]", true},
		"the last but one": {"0,0 14,0 36,0 42,0", "[14 14 14]", true},
		"a crash":          {"0,0 14,0 28,0 28.5,0 29,0", "[14 14 14 0.5 0.5]", false},
		"a crash, last":    {"0,0 14,0 28,0 29,0", "[14 14 14 1]", false},
		"hard braking":     {"0,0 24,0 48,0 64,0 72,0 73,0", "[24 24 24 16 8 1]", false},
		"a stab of brakes": {"0,0 20,0 40,0 52,0 67,0 85,0", "[20 20 20 12 15 18]", false},
	} {
		t.Run(name, func(t *testing.T) {
			text := "time,x,y\n"
			for second, position := range strings.Fields(c.positions) {
				text += fmt.Sprintf("%d,%s\n", second, position)
			}
			r := file{text: text, profile: profile}.read(t)
			r.expect(t, facts{"speed": c.speeds})
			if r.warns("lone positions") != c.isWild {
				t.Errorf("the warnings are %q", r.Warnings)
			}
		})
	}
}
