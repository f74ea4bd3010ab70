package logfile_test

import (
	"fmt"
	"strings"
	"testing"
)

// atTimes returns a file with a row at each time.
func atTimes(times ...string) string {
	return "time;speed (m/s)\n" + strings.Join(times, ";5\n") + ";5\n"
}

func withClock(clock string) string {
	return "time: " + clock + "\nchannels: {speed: {column: speed}}"
}

func TestClocks(t *testing.T) {
	const london, newYork = "Europe/London", "America/New_York"
	checkExamples(t, map[string]example{
		"into the hour that autumn has twice": {
			file{text: atTimes("2025-10-26 00:59:59", "2025-10-26 01:00:00"), zone: london},
			facts{"t": "[0 1]", "start": "2025-10-25T23:59:59Z"},
		},
		"the clocks go back":    {file{text: atTimes("2025-11-02 01:59:59", "2025-11-02 01:00:00"), zone: newYork}, facts{"t": "[0 1]"}},
		"out of the twice hour": {file{text: atTimes("2025-11-02 01:59:59", "2025-11-02 02:00:00"), zone: newYork}, facts{"t": "[0 1]"}},
		"the clocks go forward": {file{text: atTimes("2025-03-09 01:59:59", "2025-03-09 03:00:00"), zone: newYork}, facts{"t": "[0 1]"}},
		"a logger that does not follow spring": {
			file{text: atTimes("2025-03-09 01:59:59", "2025-03-09 02:00:00"), zone: newYork},
			facts{"t": "[0 1]"},
		},
		"a zone in the profile": {
			file{text: atTimes("2025-07-12 12:00:00"), profile: withClock("{column: time, zone: Asia/Tokyo}"), zone: london},
			facts{"start": "2025-07-12T03:00:00Z"},
		},
		"past noon":      {file{text: atTimes("11:59:59 AM", "12:00:00 PM")}, facts{"t": "[0 1]"}},
		"past one":       {file{text: atTimes("12:59:59.5 am", "1:00:00 am")}, facts{"t": "[0 0.5]"}},
		"past midnight":  {file{text: atTimes("11:59:59 PM", "12:00:01 AM")}, facts{"t": "[0 2]"}},
		"a German date":  {file{text: atTimes("01.02.2025 08:00:00,5")}, facts{"start": "2025-02-01T08:00:00.5Z"}},
		"a month's name": {file{text: atTimes("1-Feb-2025 08:00:00")}, facts{"start": "2025-02-01T08:00:00Z"}},
		"a format": {
			file{text: atTimes("Feb 1 25 8:00:00 PM"), profile: withClock(`{column: time, format: "%b %d %y %I:%M:%S %p"}`)},
			facts{"start": "2025-02-01T20:00:00Z"},
		},
		"a date in a column of its own": {
			file{text: "Date,Time,speed\n2021-12-31,23:59:59,5\n2022-01-01,00:00:01,5\n"},
			facts{"start": "2021-12-31T23:59:59Z", "t": "[0 2]"},
		},
		"a date that stays that of the start": {
			file{text: "Day,Clock,speed\n2021-12-31,23:59:59,5\n2021-12-31,00:00:01,5\n", profile: withClock("{date: Day, column: Clock}")},
			facts{"start": "2021-12-31T23:59:59Z", "t": "[0 2]"},
		},
		"minutes":            {file{text: atTimes("1", "1.0125"), profile: withClock("{column: time, unit: min}")}, facts{"t": "[0 0.75]"}},
		"minutes in a title": {file{text: "Time (min),speed\n0,5\n0.01,5\n"}, facts{"t": "[0 0.6]"}},
		"a rate":             {file{text: "speed\n1\n2\n3\n", profile: withClock("{rate: 50}")}, facts{"t": "[0 0.02 0.04]", "speed": "[1 2 3]"}},
	})
}

func TestAClockThatCannotBeTrustedIsRefused(t *testing.T) {
	for want, text := range map[string]string{
		"every row has the same time":    atTimes("1,75E+12", "1,75E+12", "1,75E+12"),
		"a profile must give its format": atTimes("03/04/2025 08:00:00"),
		"13:00:00 PM":                    atTimes("11:00:00 AM", "13:00:00 PM"),
		"2025-02-30":                     atTimes("2025-02-30 08:00:00"),
	} {
		t.Run(want, func(t *testing.T) { file{text: text}.read(t).expectRefusal(t, want) })
	}
}

// A program may write a row every 0.35 s, and pause now and then.
func TestSlowStepsAndPausesAreNoBursts(t *testing.T) {
	var times []string
	now := 0.0
	for row := range 200 {
		now += 0.35
		if row%10 == 9 {
			now += 3
		}
		times = append(times, fmt.Sprintf("%.2f", now))
	}
	for _, steady := range []bool{false, true} {
		if r := (file{text: atTimes(times...), steady: steady}).read(t); r.err != nil || r.Uneven {
			t.Errorf("with steady %v, the clock is called uneven: %v", steady, r.err)
		}
	}
}

func FuzzClock(f *testing.F) {
	f.Add("2025-10-26 01:30:00", "2025-10-26 01:00:00.5+01:00", "")
	f.Add("Feb 1 25 8:00:00 PM", "Feb 1 25 8:00:01 PM", "%b %d %y %I:%M:%S %p")
	f.Fuzz(func(t *testing.T, first, second, format string) {
		profile := withClock(fmt.Sprintf("{column: time, format: %q}", format))
		checkAnyReading(t, file{text: atTimes(first, second), profile: profile, zone: "Europe/London"})
	})
}
