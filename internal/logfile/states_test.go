package logfile_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// listStates returns each state that a drive's rows give, with its time.
func listStates(t *testing.T, d *logfile.Drive) string {
	var words []string
	testkit.Check(t, d.Each(t.Context(), func(r *logfile.Row) error {
		for _, state := range r.States {
			if state != "" {
				words = append(words, fmt.Sprintf("%.7g=%s", r.T.Seconds(), strings.TrimSuffix(state, logfile.Cleared)))
			}
		}
		return nil
	}))
	return strings.Join(words, " ")
}

func TestAStreamsStatesEndWithItsRows(t *testing.T) {
	if tacho.CheckText(logfile.Cleared) == nil {
		t.Error("a cell can clear a state")
	}
	const (
		drive     = "t,v\n1767603600,10\n1767603609,10\n"
		clock     = "time: {column: t, unit: s, offset: 1767603600}\n"
		pupil     = "channels: {pupil: {column: p}}\n"
		target    = "states: {target: {column: at}}"
		withPupil = clock + pupil + target
	)
	for _, c := range []struct{ name, profile, rows, want string }{
		{"an early end", withPupil, "0,1,a 2,1,b", "0=a 2=b 2.000001="},
		{"an end with the drive", withPupil, "8,1,a 9,1,a", "8=a 9=a"},
		{"a gap", withPupil, "1,1,a 8,1,b 10,1,b", "1=a 1.000001= 8=b"},
		{"a gap of blank rows", withPupil, "1,1,a 3,, 5,, 7,, 9,1,b", "1=a 1.000001= 9=b"},
		{"a blank cell after a gap", withPupil, "1,1,a 9,1,", "1=a 1.000001= 9=a"},
		{"a gap over the start", withPupil, "-1,1,a 9,1,b", "0= 9=b"},
		{"a gap over the end", withPupil, "8,1,a 20,1,a", "8=a 8.000001="},
		{"a tracker with no channel", clock + target, "0,1,a 1,1,a 2,1,a", "0=a 1=a 2=a 2.000001="},
		{"a log of changes", clock + target, "-60,1,a 1,1,b 2,1,a 6,1,b", "0=a 1=b 2=a 6=b"},
		{"a gear", clock + pupil + "states: {gear: {column: at}}", "1,1,3", "1=3"},
		{"a turn signal", clock + pupil + "states: {turn_signal: {column: at}}", "1,1,left", "1=left"},
	} {
		d, err := mergeTexts(t, drive, time.Time{}, [2]string{"t,p,at\n" + strings.ReplaceAll(c.rows, " ", "\n") + "\n", c.profile})
		testkit.Check(t, err)
		if got := listStates(t, d); got != c.want {
			t.Errorf("%s gives %q, and not %q", c.name, got, c.want)
		}
	}
}

func TestAFastTrackerThatLosesTheEyeCountsTowardsNoGlance(t *testing.T) {
	const drive = "t,v\n1767603600,10\n1767603601,10\n1767603602,10\n1767603603,10\n1767603604,10\n"
	const profile = "time: {column: t, unit: ms}\nchannels: {pupil: {column: p}}\n" +
		"states: {target: {column: at}}\nskip: {column: valid, values: ['0']}\n"
	// The tracker runs at 50 Hz, and writes each lost sample in one of these ways.
	lostRows := []string{"%d,4,phone,0\n", "%d,4,phone,0.0\n", "%d,4,phone,0.000\n", "%d,,,1\n", ""}
	for _, c := range []struct {
		name, maxGap string
		isLost       func(ms int) bool
		wantEnds     string // when the state is cleared
		wantWarnings []string
	}{
		{"a blink", "", func(ms int) bool { return ms > 1000 && ms < 1300 }, "", nil},
		{"a long loss", "", func(ms int) bool { return ms > 1000 && ms < 2500 }, "1.000001=",
			[]string{"no value for 1.5 s of the drive's 4.0 s", "interpolated across 1.5 s of that"}},
		{"many short losses", "", func(ms int) bool { return ms%1000 > 0 && ms%1000 < 400 }, "",
			[]string{"drop-outs that add up to 1.6 s"}},
		{"a shorter gap of its own", "max_gap_s: 0.1", func(ms int) bool { return ms > 1000 && ms < 1300 }, "1.000001=",
			[]string{"no value for 0.3 s", "give max_gap_s: 0.1 in the drive's profile"}},
		{"a longer gap of its own", "max_gap_s: 2", func(ms int) bool { return ms > 1000 && ms < 2500 }, "", nil},
	} {
		for _, lostRow := range lostRows {
			text := "t,p,at,valid\n"
			for ms := 0; ms <= 4000; ms += 20 {
				switch {
				case !c.isLost(ms):
					text += fmt.Sprintf("%d,4,phone,1\n", nine*1000+ms)
				case lostRow != "":
					text += fmt.Sprintf(lostRow, nine*1000+ms)
				}
			}
			d, err := mergeTexts(t, drive, time.Time{}, [2]string{text, profile + c.maxGap})
			testkit.Check(t, err)
			ends := slices.DeleteFunc(strings.Fields(listStates(t, d)), func(s string) bool { return !strings.HasSuffix(s, "=") })
			// Long blanks get a warning of their own, whatever the gap.
			warnings := slices.DeleteFunc(d.Warnings, func(w string) bool { return strings.Contains(w, "is blank for") })
			if strings.Join(ends, " ") != c.wantEnds || len(warnings) != len(c.wantWarnings) {
				t.Errorf("%s, as %q: the state ends at %q, with the warnings %q", c.name, lostRow, ends, warnings)
			}
			for _, want := range c.wantWarnings {
				checkMentions(t, warnings, want)
			}
		}
	}
}

// stateText returns 10 s at 10 Hz. The state's cell has the value in the rows that are chosen, and else the blank.
func stateText(value, blank string, isChosen func(row int) bool) string {
	text := "t,x,at\n"
	for i := range 100 {
		cell := blank
		if isChosen(i) {
			cell = value
		}
		text += fmt.Sprintf("%g,0,%s\n", float64(i)/10, cell)
	}
	return text
}

const stateProfile = "time: {column: t, unit: s}\nchannels: {position_x: {column: x, unit: m}}\n"

func TestBlanksAmongRepeatedStatesAreWarnedOf(t *testing.T) {
	glances := func(row int) bool { return row%50 >= 10 && row%50 < 30 }
	for _, c := range []struct{ state, value, blank, advice string }{
		{"target", "phone", "", `map: {"": nothing}`},
		{"turn_signal", "left", "", `map: {"": off}`},
		{"gear", "3", "NA", `map: {"NA": neutral}`},
	} {
		text := stateText(c.value, c.blank, glances)
		check := func(mapping string) *logfile.Drive {
			d, err := checkWith(t, text, stateProfile+"states: {"+c.state+": {column: at, "+mapping+"}}")
			testkit.Check(t, err)
			return d
		}
		confirmation := fmt.Sprintf(`map: {%q: ""}`, c.blank)
		warned, mapped, confirmed := check("first: true"), check(c.advice), check(confirmation)
		for _, want := range []string{"blank for 5.0 s", c.advice, confirmation} {
			checkMentions(t, warned.Warnings, want)
		}
		if len(mapped.Warnings)+len(confirmed.Warnings) > 0 || confirmed.Hash != warned.Hash || mapped.Hash == warned.Hash {
			t.Errorf("%s: the advice gives other samples than it says, or %q and %q", c.state, mapped.Warnings, confirmed.Warnings)
		}
	}

	const van = "road_users: {van: {channels: {position_x: {column: x}}, states: {lamp: {column: at}}}}"
	d, err := checkWith(t, stateText("on", "", glances), stateProfile+van)
	testkit.Check(t, err)
	checkMentions(t, d.Warnings, "repeats lamp row after row")
}

func TestOrdinaryBlanksAreNotWarnedOf(t *testing.T) {
	for name, isChosen := range map[string]func(int) bool{
		"only changes":    func(row int) bool { return row == 0 || row == 60 || row == 61 },
		"a slower rate":   func(row int) bool { return row%15 == 0 },
		"a late start":    func(row int) bool { return row > 50 },
		"short drop-outs": func(row int) bool { return row%20 > 3 },
	} {
		d, err := checkWith(t, stateText("phone", "", isChosen), stateProfile+"states: {target: {column: at}}")
		if err != nil || len(d.Warnings) > 0 {
			t.Errorf("%s: %v %q", name, err, d.Warnings)
		}
	}
}
