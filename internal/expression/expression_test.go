package expression_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/expr-lang/expr"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/expression"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestMistakesAreNamed(t *testing.T) {
	derived := map[string]string{"over": "speed - speed_limit", "fast": "speed > 20", "a": "b + 1", "b": "a", "d0": "speed"}
	for i := 1; i < 40; i++ {
		derived[fmt.Sprint("d", i)] = fmt.Sprintf("d%d + d%[1]d", i-1)
	}
	for text, want := range map[string]string{
		" ":                               "empty",
		`aoi == ""`:                       "no value while it is empty",
		"speed >":                         "ends too soon",
		"(speed > 1":                      "ends too soon",
		"speed = 3":                       "write ==",
		"speed > 3 )":                     "character 11",
		"speed > 3,5":                     `from ",5" on`,
		"gear == “3”":                     "character 9",
		"speed":                           "is a number, where a condition",
		"over":                            "is a number, where a condition",
		"Speed > 3":                       "nearest: speed",
		"time > 3":                        `"time"`,
		"gear == 3":                       `write gear == "3"`,
		`gear == "N"`:                     "0 (neutral)",
		`turn_signal == "Left"`:           "off, left, right or hazard",
		"turn_signal == left":             `write turn_signal == "left"`,
		`speed == "3"`:                    "speed is a number",
		`over == "3"`:                     "over is a number",
		`belt == "on" && belt > 1`:        "both as a channel and as a state",
		"aoi == Phone":                    "If it is a state's value, put it in quotes",
		"lead.speed > 3":                  "not another road user's",
		`belt > "a"`:                      "only be compared with a state",
		"speed && fast":                   `takes a condition, and "speed" is a number`,
		"fast + 1 > 2":                    `takes a number, and "fast" is a condition`,
		"speed ? fast : fast":             "must follow a condition",
		"fast ? 1 : fast":                 "both be numbers",
		"sqr(speed) > 1":                  "nearest: sqrt",
		"max(speed) > 1":                  "max takes 2 numbers",
		"float(1) > 1":                    "name of one state",
		"speed % 2 > 1":                   "no operator %",
		"speed in 1..1000000000":          "no operator in",
		"all(1..9, # > 1)":                "no function",
		"let x = 1; x > 0":                "not allowed",
		"car.speed > 1":                   "not allowed",
		"$env > 1":                        "no channel or state can be called",
		"a > 1":                           "derived from itself",
		"d39 > 1":                         "limit of",
		strings.Repeat("!", 60) + "fast":  "deeper than the limit of 50",
		strings.Repeat("(", 5000):         "limit of 1000 characters",
		"d5 + d5 + d5 + d5 + d5 + d5 > 1": "limit of 200 parts",
	} {
		if _, err := expression.CompileCondition(text, derived); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", text, err, want)
		}
	}
}

func seconds(times ...float64) []tacho.Micros {
	var micros []tacho.Micros
	for _, t := range times {
		micros = append(micros, tacho.FromSeconds(t))
	}
	return micros
}

func TestValuesAreAtTheSamplesOfTheNamedChannels(t *testing.T) {
	type runs = []expression.Run
	drive := expression.Drive{
		Channels: map[string]expression.Channel{
			"a":   {Runs: runs{{seconds(0, 2, 4), []float64{0, 20, 0}}, {seconds(8, 9), []float64{1, 2}}}},
			"b":   {Runs: runs{{seconds(1, 3, 8), []float64{100, 300, 800}}}},
			"yaw": {Runs: runs{{seconds(0, 4), []float64{170, -170}}}, Angle: true},
		},
		Events: []tacho.Event{{T: 2 * tacho.Second, Channel: "gear", Value: "1"}, {T: 3_500_000, Channel: "gear", Value: "2"},
			{T: 0, Channel: "aoi", Value: "phone"}, {T: tacho.Second + 1, Channel: "aoi"}, {T: 4 * tacho.Second, Channel: "aoi", Value: "road"}},
		Clock: runs{{Times: seconds(0, 1, 2, 3, 4)}, {Times: seconds(8, 9)}},
	}
	for text, want := range map[string]runs{
		"a + b":                      {{seconds(1, 2, 3, 4), []float64{110, 220, 310, 400}}, {seconds(8), []float64{801}}},
		"a * float(gear)":            {{seconds(2, 4), []float64{20, 0}}, {seconds(8, 9), []float64{2, 4}}},
		`gear != "2"`:                {{seconds(2, 3, 4), []float64{1, 1, 0}}, {seconds(8, 9), []float64{0, 0}}},
		"0 < a < 10 and gear == '2'": {{seconds(2, 4), []float64{0, 0}}, {seconds(8, 9), []float64{1, 1}}},
		`aoi != "road"`:              {{seconds(0, 1), []float64{1, 1}}, {seconds(4), []float64{0}}, {seconds(8, 9), []float64{0, 0}}},
		"20 / a":                     {{seconds(2), []float64{1}}, {seconds(8, 9), []float64{20, 10}}},
		"yaw + 0 * b":                {{seconds(1, 3, 4), []float64{175, -175, -170}}},
		"t":                          {{seconds(0, 1, 2, 3, 4), []float64{0, 1, 2, 3, 4}}, {seconds(8, 9), []float64{8, 9}}},
		"a + absent":                 nil,
		`belt == "on"`:               nil,
	} {
		compiled, err := expression.Compile(text, nil)
		testkit.Check(t, err)
		got, err := compiled.Evaluate(t.Context(), drive, expression.AllTime)
		testkit.Check(t, err)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}

// writer makes up expressions over the channels a and b, and the gear.
type writer struct{ *rand.Rand }

func (w writer) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w writer) number(depth int) string {
	if depth == 0 {
		return w.pick("a", "b", "a", "b", "float(gear)", "t", "0.0", "0.5", "2.0", "3.0")
	}
	x, y := w.number(depth-1), w.number(w.IntN(depth))
	switch w.IntN(6) {
	case 0:
		return w.pick("abs", "floor", "ceil", "round", "-", "sqrt") + "(" + x + ")"
	case 1:
		return w.pick("min", "max", "hypot") + "(" + x + ", " + y + ")"
	case 2:
		return "(" + w.condition(depth-1) + " ? " + x + " : " + y + ")"
	default:
		return "(" + x + " " + w.pick("+", "-", "*", "/", "**") + " " + y + ")"
	}
}

func (w writer) condition(depth int) string {
	switch choice := w.IntN(8); {
	case depth == 0 || choice > 3:
		return "(" + w.number(depth) + " " + w.pick("<", "<=", ">", ">=", "==", "!=") + " " + w.number(depth/2) + ")"
	case choice == 0:
		return "!" + w.condition(depth-1)
	case choice == 1:
		return "(gear " + w.pick("==", "!=") + ` "1")`
	default:
		return "(" + w.condition(depth-1) + " " + w.pick("&&", "||", "and", "or") + " " + w.condition(depth-1) + ")"
	}
}

// wander returns a drive whose channels rest at 0 now and then, with their curves.
func wander(r *rand.Rand) (expression.Drive, []curves.Curve) {
	drive := expression.Drive{Channels: map[string]expression.Channel{}}
	var times []tacho.Micros
	for i := range 60 {
		times = append(times, tacho.Micros(i)*100_000)
		if i%20 == 0 {
			drive.Events = append(drive.Events, tacho.Event{T: times[i], Channel: tacho.Gear, Value: fmt.Sprint(i / 20)})
		}
	}
	drive.Clock = []expression.Run{{Times: times}}
	var fitted []curves.Curve
	for _, name := range []string{"a", "b"} {
		phase := 6 * r.Float64()
		var values []float64
		for _, t := range times {
			value := 4*math.Sin(t.Seconds()+phase) + 0.1*r.NormFloat64()
			if math.Abs(value) < 0.7 {
				value = 0
			}
			values = append(values, value)
		}
		drive.Channels[name] = expression.Channel{Runs: []expression.Run{{Times: times, Values: values}}}
		fitted = append(fitted, curves.Fit(tacho.Channel{Name: name, Tolerance: 0.2}, tacho.Second, times, values))
	}
	return drive, fitted
}

func TestConditionsAgreeWithTheLibraryAndWithTheirBounds(t *testing.T) {
	// The library has no sqrt or hypot, and its min and max pass over a value that is no number.
	env := map[string]any{
		"a": 0.0, "b": 0.0, "t": 0.0, "gear": "", "sqrt": math.Sqrt,
		"hypot": func(x, y float64) float64 { return math.Sqrt(float64(x*x) + float64(y*y)) },
		"min":   func(x, y float64) float64 { return min(x, y) },
		"max":   func(x, y float64) float64 { return max(x, y) },
	}
	w := writer{rand.New(rand.NewPCG(1, 2))}
	var held, failed, ruledOut int
	for range 1500 {
		text := w.condition(w.IntN(4))
		compiled, err := expression.CompileCondition(text, nil)
		testkit.Check(t, err)
		program, err := expr.Compile(text, expr.Env(env), expr.AsBool())
		testkit.Check(t, err)
		drive, fitted := wander(w.Rand)
		possible, err := compiled.MayHold(t.Context(), fitted, drive.Events, expression.AllTime)
		testkit.Check(t, err)
		runs, err := compiled.Evaluate(t.Context(), drive, expression.AllTime)
		testkit.Check(t, err)

		got := runs[0]
		for i, at := range got.Times {
			env["a"], env["b"] = drive.Channels["a"].Runs[0].Values[i], drive.Channels["b"].Runs[0].Values[i]
			env["t"], env["gear"] = at.Seconds(), fmt.Sprint(i/20)
			want, err := expr.Run(program, env)
			testkit.Check(t, err)
			holds := got.Values[i] == 1
			mayHold := slices.ContainsFunc(possible, func(s expression.Span) bool { return s.From <= at && at <= s.To })
			if holds != want || (holds && !mayHold) {
				t.Fatalf("%s with %v: it holds: %v; the library says %v; the bounds say %v", text, env, holds, want, mayHold)
			}
			switch {
			case holds:
				held++
			case mayHold:
				failed++
			default:
				ruledOut++
			}
		}
	}
	if held < 10_000 || ruledOut < failed {
		t.Errorf("%d samples held; of the rest, the bounds ruled out %d and not %d", held, ruledOut, failed)
	}
}

// endingContext ends after it has been asked some number of times.
type endingContext struct {
	context.Context
	looksLeft int
}

func (c *endingContext) Err() error {
	if c.looksLeft--; c.looksLeft < 0 {
		return context.Canceled
	}
	return nil
}

func TestWorkStopsWithinADriveWhenItsContextEnds(t *testing.T) {
	compiled, err := expression.CompileCondition("a > 0", nil)
	testkit.Check(t, err)
	long := expression.Run{Values: make([]float64, 10_000)}
	for i := range long.Values {
		long.Times = append(long.Times, tacho.Micros(i))
	}
	drive := expression.Drive{Channels: map[string]expression.Channel{"a": {Runs: []expression.Run{long}}}}
	if _, err := compiled.Evaluate(&endingContext{t.Context(), 2}, drive, expression.AllTime); !errors.Is(err, context.Canceled) {
		t.Errorf("Evaluate gives %v", err)
	}
	_, fitted := wander(rand.New(rand.NewPCG(3, 4)))
	if _, err := compiled.MayHold(&endingContext{t.Context(), 2}, fitted, nil, expression.AllTime); !errors.Is(err, context.Canceled) {
		t.Errorf("MayHold gives %v", err)
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(`gear == "1" && abs(a - b) > 2 ? t < 3 : !(a ** 2 > 1)`)
	drive, fitted := wander(rand.New(rand.NewPCG(3, 4)))
	f.Fuzz(func(t *testing.T, text string) {
		compiled, err := expression.CompileCondition(text, nil)
		if err != nil {
			return
		}
		possible, err := compiled.MayHold(t.Context(), fitted, drive.Events, expression.AllTime)
		testkit.Check(t, err)
		runs, err := compiled.Evaluate(t.Context(), drive, expression.AllTime)
		testkit.Check(t, err)
		if stretches := expression.Stretches(runs); len(stretches) > 0 && len(possible) == 0 {
			t.Errorf("it holds at %v, which the bounds rule out", stretches)
		}
	})
}
