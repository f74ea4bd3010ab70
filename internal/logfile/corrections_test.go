package logfile_test

import (
	"io"
	"math"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// checkCorrected takes the corrections of columns as the API does, with spaces between them.
func checkCorrected(t *testing.T, file string, o logfile.Options, c logfile.Corrections, columns string) (*logfile.Drive, error) {
	for text := range strings.FieldsSeq(columns) {
		column, err := logfile.ParseColumnCorrection(text)
		testkit.Check(t, err)
		c.Columns = append(c.Columns, column)
	}
	return logfile.CheckCorrected(t.Context(), io.NewSectionReader(strings.NewReader(file), 0, int64(len(file))), o, c)
}

// valuesOfLastRow has the time in seconds too, and 1 for each "state=value".
func valuesOfLastRow(t *testing.T, d *logfile.Drive) map[string]float64 {
	var last map[string]float64
	testkit.Check(t, d.Each(t.Context(), func(row *logfile.Row) error {
		last = map[string]float64{"time": row.T.Seconds()}
		for i, channel := range d.Channels {
			last[channel.Name] = row.Values[i]
		}
		for i, state := range d.States {
			last[state+"="+row.States[i]] = 1
		}
		return nil
	}))
	return last
}

func TestCorrectionsGiveTheRightValuesAndAProfileThatDoesToo(t *testing.T) {
	type values = map[string]float64
	const twoSpeeds = "time,speed,speed\n0,10,20\n1,11,21\n"
	for name, c := range map[string]struct {
		file, profile, columns string
		whole                  logfile.Corrections
		want                   values
	}{
		"a unit":               {file: "time,speed\n0,180\n1,180\n", columns: "2:speed:km/h", want: values{"time": 1, "speed": 50}},
		"a unit that is wrong": {file: "time,Speed (mph)\n0,36\n1,36\n", columns: "2:speed:km/h", want: values{"time": 1, "speed": 10}},
		"a unit and a sign": {
			file: "time,Steer\n0,0\n1,1.6\n", columns: "2:steering:rad:reversed", want: values{"time": 1, "steering": -91.6732},
		},
		"a share of the lock": {
			file: "time,Steer\n0,0\n1,0.5\n", columns: "2:steering:normalized", whole: logfile.Corrections{SteeringLock: 540},
			want: values{"time": 1, "steering": 270},
		},
		"one of two":          {file: twoSpeeds, columns: "3:speed", want: values{"time": 1, "speed": 21}},
		"one of two left out": {file: twoSpeeds, columns: "2:", want: values{"time": 1, "speed": 21}},
		"the later wins":      {file: twoSpeeds, columns: "3:speed 2:speed", want: values{"time": 1, "speed": 11}},
		"a swap": {
			file: "time,throttle,brake\n0,1,0\n1,1,0.25\n", columns: "2:brake 3:throttle", want: values{"time": 1, "throttle": 0.25, "brake": 1},
		},
		"no other column stands in": {
			file: "time,speed,velocity,brake\n0,1,2,0\n1,1,2,0\n", columns: "2:", want: values{"time": 1, "brake": 0},
		},
		"titles that are not known": {
			file: "Zeit;Tempo;Gang;Öl;Licht\n0;36;1;90;an\n500;36;2;91;aus\n", columns: "1:time:ms 2:speed:km/h 3:gear 4:own 5:own",
			want: values{"time": 0.5, "speed": 10, "gear=2": 1, "l": 91, "licht=aus": 1},
		},
		"no header": {file: "0,5\n2,6\n", columns: "1:time:s 2:speed:m/s", want: values{"time": 2, "speed": 6}},
		"no clock":  {file: "speed\n5\n5\n5\n", whole: logfile.Corrections{Rate: 4}, want: values{"time": 0.5, "speed": 5}},
		"axes": {
			file: "time,x,y,z\n0,0,0,0\n1,1,2,3\n", whole: logfile.Corrections{Frame: "unity"},
			want: values{"time": 1, "position_x": 1, "position_y": 3, "position_z": 2},
		},
		"a built-in profile keeps its sign": {
			file: "time,speed,steering\n0,500,0\n1,500,1\n", profile: "unreal", columns: "3:steering:rad",
			want: values{"time": 1, "speed": 5, "steering": -57.2958},
		},
		"a built-in profile's sign": {
			file: "time,steering\n0,0\n1,30\n", profile: "unreal", columns: "2:steering::plain", want: values{"time": 1, "steering": 30},
		},
	} {
		t.Run(name, func(t *testing.T) {
			profile, _ := logfile.BuiltInProfile(c.profile)
			d, err := checkCorrected(t, c.file, logfile.Options{Profile: profile}, c.whole, c.columns)
			testkit.Check(t, err)
			got := valuesOfLastRow(t, d)
			for name, want := range c.want {
				if value, found := got[name]; !found || math.Abs(value-want) > 1e-4 || len(got) != len(c.want) {
					t.Fatalf("got %v; want %v", got, c.want)
				}
			}

			saved, err := logfile.ParseProfile([]byte(d.Starter))
			testkit.Check(t, err)
			again, err := checkCorrected(t, c.file, logfile.Options{Profile: saved}, logfile.Corrections{}, "")
			if testkit.Check(t, err); again.Hash != d.Hash {
				t.Errorf("other samples come of\n%s", d.Starter)
			}
		})
	}
}

func TestACorrectionLeavesTheOtherColumnsChecked(t *testing.T) {
	const file = "time,Speed,SteeringWheelAngle\n0,250,0\n1,250,1.6\n"
	_, err := checkCorrected(t, file, logfile.Options{}, logfile.Corrections{}, "2:speed:km/h")
	if err == nil || !strings.Contains(err.Error(), "radians") {
		t.Errorf("steering in radians gives %v", err)
	}
}

func FuzzCorrections(f *testing.F) {
	f.Add("time,speed,x,x\n0,5,1,2\n1,6,2,3\n", "3:position_x:cm:reversed", "1:date")
	f.Add("date,time,lat,lon\n2025-01-01,10:00:00,1,2\n", "1:time", "3:own")
	f.Add("0,5\n2,6\n", "2:road_user", "1:skip")
	f.Add("time,lat,lon,ns\n0,1,2,N\n", "4:north_south:deg:reversed", "2:mark:s")
	f.Fuzz(func(t *testing.T, file, first, second string) {
		var c logfile.Corrections
		for _, text := range []string{first, second} {
			if column, err := logfile.ParseColumnCorrection(text); err == nil {
				c.Columns = append(c.Columns, column)
			}
		}
		d, err := checkCorrected(t, file, logfile.Options{}, c, "")
		for _, column := range d.Columns {
			d.Scaling(column)
		}
		if err == nil && len(d.Columns) > 0 {
			valuesOfLastRow(t, d)
		}
	})
}
