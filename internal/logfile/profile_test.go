package logfile_test

import (
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// columns reads a text with a built-in profile, a profile's text, or none.
func columns(t *testing.T, text, profile string) (d *logfile.Drive, values map[string][]float64, err error) {
	var o logfile.Options
	if strings.Contains(profile, ":") {
		o.Profile, err = logfile.ParseProfile([]byte(profile))
	} else if o.Steady = profile == "steady"; profile != "" && !o.Steady {
		o.Profile, err = logfile.LoadProfile(profile)
	}
	if err == nil {
		d, err = logfile.Check(t.Context(), io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))), o)
	}
	if values = map[string][]float64{}; err != nil {
		return d, nil, err
	}
	return d, values, d.Each(t.Context(), func(r *logfile.Row) error {
		values["t"] = append(values["t"], r.T.Seconds())
		for i, c := range d.Channels {
			values[c.Name] = append(values[c.Name], r.Values[i])
		}
		if i, gear := slices.Index(d.States, tacho.Gear), math.NaN(); i >= 0 {
			_, _ = fmt.Sscan(r.States[i], &gear)
			values["gear"] = append(values["gear"], gear)
		}
		return nil
	})
}

const ownProfile = `time: {column: Stamp, format: "%Y%m%d %H:%M:%S:%f"}
frame: unity
steering_lock_deg: 400
speed_from: position
channels:
  steering: {column: wheel, unit: normalized, scale: -1}
  position_x: {column: 3, unit: ft}
  position_z: {column: pz}
  oil: {column: Oil T, unit: K, offset: 273, tolerance: 1}
states:
  gear: {column: g, offset: -1}
  turn_signal: {column: lamp, map: {L: left, "-": "off"}}
`

func TestProfilesAndUnits(t *testing.T) {
	for name, c := range map[string]struct{ profile, text, want string }{
		"units in titles":            {"", "Time,Speed (MPH),throttle_pct,Steering Angle [rad],PosX_cm\n0,50,25,0.5,150\n", "speed=[22.35] throttle=[0.25] steering=[28.65] position_x=[1.5]"},
		"grouped":                    {"", "time;x\n0;1.200,5\n1;2\u00a0300,25\n2;4 000\n", "position_x=[1200 2300 4000]"},
		"grouped with commas":        {"", "time,x\n0,\"1,200.5\"\n", "position_x=[1200]"},
		"dashes keep a title's unit": {"", "time,Speed (km/h)\n-,-\n0,36\n", "speed=[10]"},
		"km/h":                       {"", "t;speed_kmh\n0;72\n", "speed=[20]"},
		"a row of units":             {"motec", "\"Venue\",\"Ring\"\n\n\"Time\",\"Ground Speed\",\"Throttle Pos\"\n\"s\",\"km/h\",\"%\"\n\n0,36,50\n", "speed=[10] throttle=[0.5]"},
		"repeated times":             {"", "time,speed\n0,1\n0,2\n1,3\n", "t=[0 0 1] speed=[1 2 3]"},
		"steady":                     {"steady", "time,speed\n0,1\n0.01,1\n0.02,1\n0.3,1\n9,1\n9,1\n10,1\n", "t=[0 0.1 0.2 0.3 9 9.5 10]"},
		"a fix":                      {"", "time,lat,lon\n0,0,0\n1,60,10\n2,60.001,10.001\n", "position_x=[NaN 0 55.8] position_y=[NaN 0 111.4]"},
		"unreal": {"unreal", "time,x,y,z,yaw,vx,vy,steering,head_yaw\n0,100,200,300,30,300,400,20,10\n",
			"position_x=[1] position_y=[-2] position_z=[3] direction_x=[0.866] direction_y=[-0.5] speed=[5] steering=[-20] head_yaw=[-10]"},
		"carla": {"carla", "elapsed_seconds,location_x,location_y,steer,yaw,pitch\n7,1,2,0.5,90,30\n", "position_y=[-2] steering=[-225] direction_y=[-0.866] direction_z=[0.5]"},
		"unity": {"unity", "time,pos_x,pos_y,pos_z,qw,qx,qy,qz\n0,1,2,3,0.9659258,0,0.258819,0\n", "position_y=[3] position_z=[2] direction_x=[0.5] direction_y=[0.866]"},
		"airsim, recognised": {"", "VehicleName\tTimeStamp\tPOS_X\tPOS_Y\tPOS_Z\tQ_W\tQ_X\tQ_Y\tQ_Z\tSteering\n\nCar\t1767603600000\t1\t2\t-3\t0.9659258\t0\t0\t0.258819\t0.1\n",
			"position_y=[-2] position_z=[3] direction_x=[0.866] direction_y=[-0.5] steering=[-45]"},
		"forza, recognised": {"", "IsRaceOn,TimestampMS,Steer,Accelerator,Gear,Yaw\nFalse,0,0,0,0,0\nTrue,500,127,51,0,0\nTrue,750,0,0,11,0\n", "t=[0 0.25] steering=[-180 0] throttle=[0.2 0] gear=[-1 0] direction_y=[1 1]"},
		"openxc, recognised": {"", `{"metadata":{"version":"v3"}}
			{"timestamp":1767603600,"name":"vehicle_speed","value":36}
			{"timestamp":1767603600,"name":"transmission_gear_position","value":"second"}
			{"timestamp":1767603601,"name":"brake_pedal_status","value":true}
			{"timestamp":1767603601,"name":"engine_speed","value":800}
			{"timestamp":17676`, "t=[0 1] speed=[10 NaN] brake=[NaN 1] gear=[2 NaN]"},
		"one's own": {ownProfile, "Stamp,wheel,x,pz,Oil T,g,lamp,speed\n20260105 09:00:00:000,0.5,0,0,90,1,-,999\n20260105 09:00:00:500,0,10,4.064,91,3,L,999\n",
			"t=[0 0.5] steering=[-200 0] position_x=[0 3.048] position_y=[0 4.064] speed=[10.16 10.16] oil=[363 364] gear=[0 2]"},
	} {
		d, got, err := columns(t, c.text, c.profile)
		for _, want := range strings.SplitAfter(c.want, "]")[:strings.Count(c.want, "]")] {
			want = strings.TrimSpace(want)
			if channel, _, _ := strings.Cut(want, "="); err != nil || fmt.Sprintf("%s=%.4g", channel, got[channel]) != want {
				t.Fatalf("%s: %v; got %.4g, want %s", name, err, got[channel], want)
			}
		}
		if again, _, err := columns(t, c.text, d.Starter); c.profile != "steady" && (err != nil || again.Hash != d.Hash) {
			t.Errorf("%s: the starter profile reads it another way: %v\n%s", name, err, d.Starter)
		}
		if name == "a row of units" && d.Title["Venue"] != "Ring" {
			t.Errorf("the title block gives %v", d.Title)
		}
	}
}

// rows makes a file of 100 rows, a tenth of a second apart.
func rows(header string, row func(t float64) string) string {
	for i := range 100 {
		header += "\n" + row(float64(i)/10)
	}
	return header + "\n"
}

func TestAGuessThatWouldBeWrongIsRefused(t *testing.T) {
	for _, c := range []struct{ text, profile, want string }{
		{"time,Speed\n0,326\n", "", `speed: {column: "Speed", unit: km/h}`},
		{"t,VehicleSpeed\n0,80\n", "", `speed: {column: "VehicleSpeed", unit: km/h}`},
		{"time,brake\n0,255\n", "", `brake: {column: "brake", unit: byte}`},
		{"time,throttle\n0,80\n", "", `throttle: {column: "throttle", unit: "%"}`},
		{"time,Steer\n0,-0.8\n", "", "unit: normalized"},
		{"time,Brake (bar)\n0,8\n", "", `is in "bar"`},
		{"time,X,Y,X\n0,1,1,1\n", "", "positions 2 and 4"},
		{"time,speed\n05/01/2026 09:00:00,1\n", "", "line 2, column time"},
		{`[{"time":0}]`, "", "JSON array"},
		{"{\"time\":0,\"speed\":1}\nnonsense\n", "", "line 2: is not a JSON object"},
		{"// exported today\n{\"time\":0,\"speed\":1}\n", "", "line 1: is not a JSON object"},
		{rows("time,speed,x,y", func(t float64) string { return fmt.Sprint(t, ",36,", 10*t, ",0") }), "", "3.6 times what the positions say"},
		{rows("time,speed,x,y", func(t float64) string { return fmt.Sprint(t, ",10,", 1000*t, ",0") }), "", "unit: cm"},
		{rows("time,x,y,z", func(t float64) string { return fmt.Sprint(t, ",0,0,", 20*t) }), "", "frame: unity"},
		{rows("time,speed", func(t float64) string { return fmt.Sprint(160*t, ",1") }), "", "unit: ms"},
		{"time,sped\n0,1\n", "time: {column: time}\nchannels: {speed: {column: speed}}", `no column "speed" for speed; nearest: sped`},
		{"time,w\n0,1\n", "time: {column: time}\nchannels: {steering: {column: w, unit: normalized}}", "steering_lock_deg"},
		{"", "time: {column: t}\nchannels:\n  speed: {colum: v}", "line 3: "},
		{"", "time: {column: t}\ninputs: {yaws: {column: v}}", "nearest: yaw"},
		{"", "fortza", "forza, gpx, motec"},
	} {
		if _, _, err := columns(t, c.text, c.profile); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: got %v, want %s", c.text, err, c.want)
		}
	}
	d, _, err := columns(t, rows("t,Velocity", func(t float64) string { return fmt.Sprint(math.Floor(t*2.5)*0.4+t/1000, ",9") }), "")
	if err != nil || !d.Uneven || !strings.Contains(fmt.Sprint(d.Warnings), "speed in m/s") {
		t.Errorf("bursts and an assumed unit give %+v, %v", d, err)
	}
}

func foreign(t *testing.T, name string) string {
	data, err := os.ReadFile(testkit.Shared(t, "foreign/"+name))
	testkit.Check(t, err)
	return string(data)
}

func TestRealForeignFiles(t *testing.T) {
	for name, c := range map[string]struct {
		profile, refusal, channel string
		most                      float64 // as the file has it, converted by hand
	}{
		"forza.csv":    {"forza", "", "throttle", 1},
		"openxc.jsonl": {"openxc", "", "speed", 0},
		"f1-2019.csv": {`{time: {column: Timestamp, unit: ms}, frame: unity, steering_lock_deg: 180, states: {gear: {column: Gear}}, channels: {
			speed: {column: Speed, unit: km/h}, brake: {column: Brake}, steering: {column: Steer, unit: normalized, scale: -1},
			position_x: {column: Motion_WorldPositionX}, position_y: {column: Motion_WorldPositionY}, position_z: {column: Motion_WorldPositionZ}}}`, `"Speed" reaches 326`, "speed", 326 / 3.6},
		"gt7.csv": {`{time: {column: Timestamp}, frame: unity, states: {gear: {column: Gear}}, channels: {speed: {column: SpeedMS}, throttle: {column: Throttle, unit: byte},
			position_x: {column: 10}, position_y: {column: 11}, position_z: {column: 12}}}`, "positions 10 and 13", "throttle", 1},
		"simcreator.dat": {`{time: {column: SimTime}, speed_from: position, channels: {throttle: {column: Throttle, unit: "%"},
			position_x: {column: XPos}, position_y: {column: YPos}}}`, `"Throttle" reaches 18.6`, "throttle", 0.18605175},
	} {
		t.Run(name, func(t *testing.T) {
			text := foreign(t, name)
			d, got, err := columns(t, text, strings.ReplaceAll(c.profile, "\t", " "))
			testkit.Check(t, err)
			if most := slices.Max(slices.DeleteFunc(got[c.channel], math.IsNaN)); math.Abs(most-c.most) > 1e-9 || name == "gt7.csv" && len(d.Warnings) == 0 {
				t.Errorf("%s reaches %v; warnings %v", c.channel, most, d.Warnings)
			}
			if bare, _, err := columns(t, text, ""); c.refusal == "" && (err != nil || bare.Hash != d.Hash) || !strings.Contains(fmt.Sprint(err), c.refusal) {
				t.Errorf("with no profile: %v", err)
			}
		})
	}
}

func TestForzaGivesTheCircuitDrive(t *testing.T) {
	_, got, err := columns(t, foreign(t, "forza.csv"), "forza")
	testkit.Check(t, err)
	text, err := os.ReadFile(testkit.Shared(t, "drives/circuit-9hz.csv"))
	testkit.Check(t, err)
	_, want, err := columns(t, string(text), "")
	if err != nil || len(want) != 12 {
		t.Fatal(len(want), err)
	}
	for name := range want { // which has the digits of a float32
		if !slices.EqualFunc(got[name], want[name], func(a, b float64) bool { return math.Abs(a-b) <= 2e-7*max(1, math.Abs(b)) }) {
			t.Errorf("%s differs", name)
		}
	}
}

func FuzzProfile(f *testing.F) {
	f.Add(ownProfile)
	f.Add("time: {column: [1, t], unit: ms}\nchannels: {speed: {column: 2, scale: 1e308}}")
	f.Fuzz(func(t *testing.T, profile string) {
		_, got, _ := columns(t, clean, profile+"\n#:")
		for name, values := range got {
			if slices.ContainsFunc(values, func(v float64) bool { return math.IsInf(v, 0) }) {
				t.Errorf("%s is infinite", name)
			}
		}
	})
}

func TestAProfileMayHaveAByteOrderMark(t *testing.T) {
	const profile = "time: {column: Uhr}\nchannels: {speed: {column: Größe, unit: km/h}}\n"
	for name, text := range map[string]string{
		"UTF-8":  "\ufeff" + profile,
		"UTF-16": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(profile)),
	} {
		_, got, err := columns(t, "Uhr,Größe\n0,36\n", text)
		if err != nil || fmt.Sprintf("%.4g", got["speed"]) != "[10]" {
			t.Errorf("%s: %v, %v", name, got, err)
		}
	}
}
