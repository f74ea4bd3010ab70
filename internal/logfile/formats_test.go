package logfile_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"

	"github.com/tacho-telemetry/tacho/internal/logfile"
)

// These files are invented, in the forms that their programs write.
const (
	torqueLog = `GPS Time, Device Time, Longitude, Latitude,GPS Speed (Meters/second),Speed (OBD)(km/h),Engine RPM(rpm)
Sat Jul 12 16:30:00 GMT+02:00 2025,12-Jul-2025 16:30:00.500,4.0,52.0,20,72,-
Sat Jul 12 16:30:01 GMT+02:00 2025,12-Jul-2025 16:30:01.500,4.0,52.00018,20,-,2100
GPS Time, Device Time, Longitude, Latitude,GPS Speed (Meters/second),Speed (OBD)(km/h),Engine RPM(rpm)
Sat Jul 12 16:30:02 GMT+02:00 2025,12-Jul-2025 16:30:02.500,4.0,52.00036,20,75.6,2200
`
	raceChronoLog = `This file is created using RaceChrono Pro v9.0.6 ( http://racechrono.com/ ).
Format,3
Session title,"Morning"

timestamp,lap_number,elapsed_time,latitude,longitude,speed,rpm,speed
unix time,,s,deg,deg,m/s,rpm,m/s
,,,100: gps,100: gps,100: gps,200: obd,calc
1752330600.25,1,0,52.0,4.0,20,3000,19
1752330601.25,1,1,52.00018,4.0,21,3100,19
`
	trackAddictLog = `# RaceRender Data: TrackAddict 4.8.0 on Android 14
# Vehicle: Hatchback
"Time","UTC Time","Lap","GPS_Update","Latitude","Longitude","Speed (MPH)","Brake (calculated)","Engine Speed (RPM) *OBD"
0.000,1752330600.000,0,1,52.0,4.0,45,0,2000
# Lap 0: 00:00:01.000
1.000,1752330601.000,1,1,52.00018,4.0,46,1,2100
# Session End
`
	openDSLog = `Driving Task: town.xml
Driver: d-4
Used Format = Time (ms): Position (x,y,z) : Rotation (x,y,z,w) : Speed (km/h) : Steering Wheel Position [-1,1] : Gas Pedal Position : Brake Pedal Position : Engine Running
1752330600000:7.0:0.5:0.0:0.0:0.0:0.0:1.0:72.0:0.1:0.25:0.0:true
1752330600500:7.0:0.5:-10.0:0.0:0.0:0.0:1.0:72.0:0.1:0.0:0.5:true
`
	vboxLog = `File created on 13/07/2025 at 01:59:58

[header]
satellites
time
latitude
longitude
velocity mph
height

[comments]
Log Rate (Hz) : 1.00

[column names]
sats time lat long velocity height

[data]
011 235959.50 -2040.00000 +04200.00000 045.000 +0100.00
011 000000.50 -2040.01080 +04200.00000 045.000 +0101.00
`
	gpxLog = `<?xml version="1.0" encoding="UTF-8"?>
<!-- A track -->
<gpx xmlns="http://www.topografix.com/GPX/1/1" xmlns:x="urn:example" version="1.1">
 <metadata><time>2020-01-01T00:00:00Z</time></metadata>
 <wpt lat="1" lon="1"><time>2020-01-01T00:00:00Z</time></wpt>
 <trk><trkseg>
  <trkpt lon="4" lat="52"><ele>10</ele><time>2025-07-12T14:30:00Z</time>
   <extensions><x:TrackPointExtension><x:hr>80</x:hr></x:TrackPointExtension></extensions></trkpt>
  <trkpt lon="4" lat="52.0009"><ele>10</ele><time>2025-07-12T16:30:05+02:00</time></trkpt>
 </trkseg><trkseg>
  <trkpt lon="4" lat="52.0018"><ele>12</ele><time>2025-07-12T14:30:10.000Z</time></trkpt>
 </trkseg></trk>
</gpx>
`
	signalsLog = `t,signal,value,unit
7.0,Vehicle speed,72,km/h
7.0,Engine RPM,2000,rpm
7.5,Coolant,90,°C
8.0,Vehicle speed,90,km/h
8.25,Engine RPM,2500,rpm
`
	byPosition     = "{time: {column: 1}, channels: {speed: {column: 2}}}"
	signalsProfile = `time: {column: t, unit: s}
signals: {name: signal, value: value}
channels:
  speed: {column: Vehicle speed}
  rpm: {column: Engine RPM, unit: 1/min}
  speed_limit: {value: 54, unit: km/h}
`
)

func replaced(text string, pairs ...string) string {
	return strings.NewReplacer(pairs...).Replace(text)
}

var formatExamples = map[string]example{
	"Torque": {
		file{text: torqueLog, zone: "Europe/Amsterdam"},
		facts{"start": "2025-07-12T14:30:00.5Z", "seconds": "2", "speed": "[20 21]", "rpm": "[2100 2200]"},
	},
	"Torque in mph":           {file{text: replaced(torqueLog, "(km/h)", "(mph)")}, facts{"speed": "[32.19 33.8]"}},
	"Torque with no OBD":      {file{text: replaced(torqueLog, "Speed (OBD)(km/h)", "Boost(psi)")}, facts{"speed": "[20 20 20]"}},
	"Torque in French":        {file{text: replaced(torqueLog, "-Jul-", "-juil.-")}, facts{"start": "2025-07-12T16:30:00.5Z"}},
	"RaceChrono":              {file{text: raceChronoLog}, facts{"start": "2025-07-12T14:30:00.25Z", "speed": "[20 21]", "rpm": "[3000 3100]"}},
	"TrackAddict":             {file{text: trackAddictLog}, facts{"speed": "[20.12 20.56]", "brake": "[]", "rpm": "[2000 2100]"}},
	"OpenDS":                  {file{text: openDSLog}, facts{"seconds": "0.5", "speed": "[20 20]", "position_y": "[0 10]", "position_z": "[0.5 0.5]", "steering": "[45 45]", "brake": "[0 0.5]"}},
	"VBOX":                    {file{text: vboxLog}, facts{"start": "2025-07-12T23:59:59.5Z", "seconds": "1", "speed": "[20.12 20.12]", "last position_y": "-19.97", "last position_z": "1"}},
	"VBOX, moving west":       {file{text: replaced(vboxLog, "-2040.01080 +04200.00000", "-2040.00000 +04200.01300")}, facts{"last position_x": "-20.02"}},
	"GPX":                     {file{text: gpxLog}, facts{"start": "2025-07-12T14:30:00Z", "t": "[0 5 10]", "speed": "[20.03 20.03 20.03]", "last position_z": "2"}},
	"GPX with its own speeds": {file{text: replaced(gpxLog, "</ele>", "</ele><speed>20.5</speed>")}, facts{"speed": "[20.5 20.5 20.5]"}},
	"GPX in Latin-1":          {file{text: replaced(gpxLog, "UTF-8", "ISO-8859-1", "<trk>", "<trk><name>K\xf6ln</name>")}, facts{"rows": "3"}},
	"signals": {
		file{text: signalsLog, profile: signalsProfile},
		facts{"seconds": "1.25", "speed": "[20 25]", "rpm": "[2000 2500]", "most speed_limit": "15"},
	},
	"signals whose names are spaced unevenly": {
		file{text: replaced(signalsLog, "7.0,Vehicle speed", "7.0,Vehicle\u00a0speed", "8.25,Engine RPM", "8.25,Engine  RPM"), profile: signalsProfile},
		facts{"speed": "[20 25]", "rpm": "[2000 2500]"},
	},
	"a separator that is said": {
		file{text: "t:v\n0:3\n1:4\n", profile: `{separator: ":", time: {column: t}, channels: {speed: {column: v}}}`},
		facts{"speed": "[3 4]"},
	},
	"no header": {
		file{text: "2.0,7\n2.5,8\n3.0,9\n", profile: byPosition},
		facts{"t": "[0 0.5 1]", "speed": "[7 8 9]"},
	},
	"no header, below a title": {
		file{text: "Rig report\n# Exported: 2025-07-12\n2.0,7\n2.5,8\n", profile: byPosition},
		facts{"speed": "[7 8]"},
	},
	"positions, and a header": {file{text: "Rig report\na,b (km/h)\n2.0,36\n", profile: byPosition}, facts{"speed": "[10]"}},
	"wide brackets":           {file{text: "time,Speed（km/h）\n,-\n0,36\n"}, facts{"speed": "[10]"}},
	"Torque in capitals":      {file{text: strings.ToUpper(torqueLog)}, facts{"rpm": "[2100 2200]"}},
	"no header, and a time within text": {
		file{
			text:    "cam/20250712_143000.png,cam/side.png,7\ncam/20250712_143002.png,cam/side.png,8\n",
			profile: `{time: {column: 1, format: "cam/%Y%m%d_%H%M%S.png"}, channels: {speed: {column: 3}}}`,
		},
		facts{"t": "[0 2]", "speed": "[7 8]"},
	},
	"no header, said so": {
		file{text: "left,7\nright,8\n", profile: "{header: false, time: {rate: 2}, states: {turn_signal: {column: 1}}}"},
		facts{"t": "[0 0.5]", "turn_signal": "[left right]"},
	},
	"Shift JIS, named in the profile": {
		file{
			text:    must(japanese.ShiftJIS.NewEncoder().String("時刻,速度\n0,36\n")),
			profile: "{encoding: shift_jis, time: {column: 時刻}, channels: {speed: {column: 速度, unit: km/h}}}",
		},
		facts{"speed": "[10]"},
	},
	"Cyrillic, named beside the file": {
		file{text: must(charmap.Windows1251.NewEncoder().String("time,speed,mark\n0,1,note:яма\n")), encoding: "windows-1251"},
		facts{"marks": "[note:яма]"},
	},
}

func TestEachFormatGivesItsDrive(t *testing.T) { checkExamples(t, formatExamples) }

func TestEveryBuiltInProfileLoads(t *testing.T) {
	for _, name := range logfile.BuiltInNames() {
		if _, found := logfile.BuiltInProfile(name); !found {
			t.Errorf("%s is not found", name)
		}
	}
}

func TestAFormatThatIsBrokenIsRefusedWithItsCause(t *testing.T) {
	packed := gzipped(t, clean)
	for name, c := range map[string]struct {
		file
		want string
	}{
		"a GPX route":              {file{text: `<gpx><rte><rtept lat="1" lon="1"/></rte></gpx>`}, "no track points"},
		"a GPX track with no time": {file{text: `<gpx><trk><trkpt lat="1" lon="1"/></trk></gpx>`}, "has no time"},
		"GPX that is not XML":      {file{text: replaced(gpxLog, "</ele>", "</el>")}, "line 7: is not XML"},
		"GPX nested too deeply":    {file{text: "<gpx>" + strings.Repeat("<a>", 100)}, "deeper than 64"},
		"a huge GPX element":       {file{text: "<gpx><a>" + strings.Repeat("x", 2<<20)}, "limit of 1 MiB"},
		"other XML":                {file{text: `<?xml version="1.0"?><kml/>`}, "XML but not GPX"},
		"VBOX with no rows":        {file{text: "[header]\n" + strings.Repeat("x\n", 20_000) + "[data]\n"}, "first 10000 lines"},
		"VBOX with a wrong time":   {file{text: replaced(vboxLog, "000000.50", "noon")}, "line 19, column time"},
		"OpenDS with a cell more":  {file{text: replaced(openDSLog, "0.5:true", "0:5:true")}, "line 5: has 14 cells"},
		"OpenDS that is too wide":  {file{text: "Used Format = " + strings.Repeat("a:", 5000)}, "more than 4096 columns"},
		"a signal's unit changes":  {file{text: signalsLog + "9,Vehicle speed,50,mph\n", profile: signalsProfile}, `from "km/h" to "mph"`},
		"too many signals":         {file{text: "t,signal,value\n" + manySignals(5000), profile: signalsProfile}, "more than 4096 signals"},
		"gzip that is cut short":   {file{text: packed[:len(packed)-10]}, "gzip is damaged or cut short"},
		"a first row with no time": {file{text: "NaN,7\n2.5,8\n", profile: byPosition}, "line 1, column 1"},
		"gzip within gzip":         {file{text: gzipped(t, packed)}, "gzip within gzip"},
		"an unknown encoding":      {file{text: clean, encoding: "klingon"}, "is not a name such as utf-8"},
		"an encoding not named": {
			file{text: must(japanese.ShiftJIS.NewEncoder().String("時刻,速度\n0,36\n1,37\n"))},
			"name any other encoding",
		},
	} {
		t.Run(name, func(t *testing.T) { c.read(t).expectRefusal(t, c.want) })
	}
}

func manySignals(count int) string {
	var rows strings.Builder
	for i := range count {
		rows.WriteString("0," + strings.Repeat("a", 1+i/100) + strings.Repeat("b", i%100) + ",1\n")
	}
	return rows.String()
}

func TestGzipThatInflatesHugelyIsRefused(t *testing.T) {
	// Members may follow each other, so this is 100 MiB of comments.
	member := gzipped(t, strings.Repeat("# "+strings.Repeat("x", 1021)+"\n", 1024))
	bomb := gzipped(t, clean) + strings.Repeat(member, 100)
	file{text: bomb}.read(t).expectRefusal(t, "inflates to over 200 times its size")
}

func TestAGPXFileThatACrashCutShortKeepsItsPoints(t *testing.T) {
	cutShort, _, _ := strings.Cut(gpxLog, "<ele>12")
	r := file{text: cutShort}.read(t)
	r.expect(t, facts{"t": "[0 5]"})
	if !r.warns("cut short") {
		t.Errorf("the warnings are %q", r.Warnings)
	}
}

func fuzzFormat(f *testing.F, seed, profile string) {
	f.Add(seed)
	f.Fuzz(func(t *testing.T, text string) { checkAnyReading(t, file{text: text, profile: profile}) })
}

func FuzzGPX(f *testing.F)     { fuzzFormat(f, gpxLog, "") }
func FuzzVBOX(f *testing.F)    { fuzzFormat(f, vboxLog, "") }
func FuzzOpenDS(f *testing.F)  { fuzzFormat(f, openDSLog, "") }
func FuzzTorque(f *testing.F)  { fuzzFormat(f, torqueLog, "") }
func FuzzSignals(f *testing.F) { fuzzFormat(f, signalsLog, signalsProfile) }
func FuzzGzip(f *testing.F)    { fuzzFormat(f, gzipped(f, clean), "") }
