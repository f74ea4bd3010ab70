package logfile_test

import "testing"

const airSimLog = "VehicleName\tTimeStamp\tPOS_X\tQ_W\tThrottle\tBrake\tGear\tSpeed\n" +
	"Car1\t1752330600000\t0\t1\t0.5\t0\t1\t5\n" +
	"Car1\t1752330600200\t1\t1\t0.5\t0\t0\t5\n" +
	"Car1\t1752330600400\t2\t1\t-1\t0\t2\t5\n"

func TestWhatProgramsDoInTheirOwnWay(t *testing.T) {
	checkExamples(t, map[string]example{
		"AirSim slows with its throttle, and shifts through neutral": {
			file{text: airSimLog},
			facts{"throttle": "[0.5 0.5 0]", "brake": "[0 0 1]", "gear": "[1 2]"},
		},
		"AirSim reverses with its throttle": {
			file{text: replaced(airSimLog, "-1\t0\t2", "-1\t0\t-1")},
			facts{"last throttle": "1", "last brake": "0"},
		},
		"AirSim stays in neutral": {
			file{text: replaced(airSimLog, "600400", "601900")},
			facts{"gear": "[1 0 2]"},
		},
		"AirSim states another unit": {file{text: replaced(airSimLog, "Speed", "Speed (kmph)")}, facts{"last speed": "1.389"}},
		"CARLA states another unit":  {file{text: "time,speed (km/h)\n0,36\n", profile: "carla"}, facts{"speed": "[10]"}},
		"Unreal states other units": {
			file{text: "time (ms),speed_mph,x [m]\n0,10,3\n500,10,5\n", profile: "unreal"},
			facts{"t": "[0 0.5]", "speed": "[4.47 4.47]", "position_x": "[3 5]"},
		},
		"a profile of one's own wins over the file": {
			file{text: "time,speed (mph)\n0,36\n", profile: "{time: {column: time}, channels: {speed: {column: speed, unit: km/h}}}"},
			facts{"speed": "[10]"},
		},
		"MoTeC resamples the gear": {
			file{text: "time,gear\n0,0\n0.1,0.306\n0.2,1\n0.3,4\n0.4,4.2\n0.5,4.9\n0.6,5\n"},
			facts{"gear": "[0 1 4 5]"},
		},
		"AiM's titles": {
			file{text: "Time,steering,Throttle-pct\nsec,deg,\n0,20,50\n", profile: "motec"},
			facts{"steering": "[20]", "throttle": "[0.5]"},
		},
		"a remark in brackets": {file{text: "time,Speed (GPS) [km/h],Brake (estimated)\n0,36,1\n"}, facts{"speed": "[10]", "brake": "[1]"}},
		"a lap's clock":        {file{text: "lapTime\tspeed_Mph\tgear\n0\t10\t1\n2\t10\t2\n"}, facts{"seconds": "2", "gear": "[1 2]"}},
		"hemispheres in columns": {
			file{text: "time,lat,N/S,lon,E/W\n0,45,S,70,W\n1,45.0001,S,70.0001,W\n"},
			facts{"position_x": "[0 -7.885]", "position_y": "[0 -11.11]"},
		},
		"hemispheres in cells": {
			file{text: "time,lat,lon\n0,45S,70W\n1,45.0001 S,70.0001°W\n"},
			facts{"position_x": "[0 -7.885]", "position_y": "[0 -11.11]"},
		},
	})
}

func TestTwoCarsOfAirSimAreNotOneDrive(t *testing.T) {
	text := airSimLog + "Car2\t1752330600400\t50\t1\t0\t0\t1\t9\n"
	refused := file{text: text}.read(t)
	refused.expectRefusal(t, `values: ["Car1"]`)
	file{text: text, profile: refused.Starter}.read(t).expect(t, facts{"speed": "[5 5 5]", "road users": "[Car2]"})
}

func TestALastCellWithNoLineEnd(t *testing.T) {
	const start = "time,speed (m/s)\n0,31.25\n1,31.25\n2,31.25\n3,"
	for cell, isDoubtful := range map[string]bool{"3": true, "31.2": true, "31.25": false, "28.75": false, "3\n": false} {
		r := file{text: start + cell}.read(t)
		want := facts{"rows": "4", "marks": "[]"}
		if isDoubtful {
			want["marks"] = "[tacho.doubtful:speed]"
		}
		r.expect(t, want)
		if r.warns("looks cut short") != isDoubtful {
			t.Errorf("%q has the warnings %q", cell, r.Warnings)
		}
	}
}
