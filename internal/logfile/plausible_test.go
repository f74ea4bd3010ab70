package logfile_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

// car is the state of a simulated car, in Tacho's units.
type car struct{ t, speed, steering, x, y, distance float64 }

// slalom returns a file of a minute's drive through bends, at about this speed and 10 rows a second.
func slalom(speed float64, header string, cells func(car) []float64) string {
	const step, wheelbase, steeringRatio = 0.1, 2.7, 15
	text := header + "\n"
	var c car
	heading := 0.0
	for row := range 600 {
		c.t = float64(row) * step
		c.speed = speed * (1 + 0.1*math.Sin(c.t/5))
		c.steering = 40 * math.Sin(c.t/3)
		text += strings.ReplaceAll(strings.Trim(fmt.Sprintf("%.6f", cells(c)), "[]"), " ", ",") + "\n"

		moved := c.speed * step
		heading += moved * math.Tan(c.steering/steeringRatio*math.Pi/180) / wheelbase
		c.x += moved * math.Cos(heading)
		c.y += moved * math.Sin(heading)
		c.distance += moved
	}
	return text
}

const (
	kmh     = 3.6
	mph     = 1 / 0.44704
	radians = math.Pi / 180
)

// Each file is refused for the reason given. Its starter profile must then read it rightly at the first try.
func TestARefusalComesWithAProfileThatWorks(t *testing.T) {
	slow := facts{"most speed": "11", "seconds": "59.9"}
	steered := facts{"most steering": "40", "last steering": "35.95"}
	for name, c := range map[string]struct {
		file
		reason string
		want   facts
	}{
		"km/h, by the positions": {
			file{text: slalom(10, "time,speed,x,y", func(c car) []float64 { return []float64{c.t, c.speed * kmh, c.x, c.y} })},
			`speed: {column: "speed", unit: km/h}`, slow,
		},
		"mph, by the positions": {
			file{text: slalom(10, "time,speed,x,y", func(c car) []float64 { return []float64{c.t, c.speed * mph, c.x, c.y} })},
			"unit: mph", slow,
		},
		"km/h, by the limit": {
			file{text: slalom(10, "time,speed,speedLimit", func(c car) []float64 { return []float64{c.t, c.speed * kmh, 90} })},
			`unit: km/h}, and speed_limit: {column: "speedLimit", unit: km/h}`, facts{"most speed": "11", "most speed_limit": "25"},
		},
		"mph, by a limit that states it": {
			file{text: slalom(10, "time,speed,speed limit (mph)", func(c car) []float64 { return []float64{c.t, c.speed * mph, 20} })},
			"unit: mph", slow,
		},
		"km/h, by the odometer": {
			file{text: slalom(10, "time,speed,odometer", func(c car) []float64 { return []float64{c.t, c.speed * kmh, c.distance / 1000} })},
			"unit: km/h", slow,
		},
		"km/h, by the acceleration": {
			file{text: "time,speed\n0,0\n1,0\n2,12.6\n3,25.2\n4,37.8\n5,50.4\n6,50.4\n"},
			"which no car keeps up", facts{"most speed": "14"},
		},
		"minutes and km/h, by the distance": {
			file{text: slalom(10, "time,speed,distance", func(c car) []float64 { return []float64{c.t / 60, c.speed * kmh, c.distance / 1000} })},
			`"speed"`, slow,
		},
		"minutes, by the positions": {
			file{text: slalom(10, "time,speed (m/s),x,y", func(c car) []float64 { return []float64{c.t / 60, c.speed, c.x, c.y} })},
			"unit: min", slow,
		},
		"centimetres": {
			file{text: slalom(10, "time,speed (m/s),x,y", func(c car) []float64 { return []float64{c.t, c.speed, c.x * 100, c.y * 100} })},
			"unit: cm", slow,
		},
		"radians, by their size": {
			file{text: slalom(10, "time,SteeringAngle", func(c car) []float64 { return []float64{c.t, 2 * c.steering * radians} })},
			"unit: rad", facts{"most steering": "80"},
		},
		"radians, by the bends": {
			file{text: slalom(10, "time,steering,x,y", func(c car) []float64 { return []float64{c.t, c.steering * radians, c.x, c.y} })},
			"unit: rad", steered,
		},
		"steering that is positive to the right": {
			file{text: slalom(10, "time,steering,x,y", func(c car) []float64 { return []float64{c.t, -c.steering, c.x, c.y} })},
			"scale: -1", steered,
		},
		"a MoTeC car that steers the other way": {
			file{profile: "motec", text: slalom(10, "Time,Steering Angle,GPS Latitude,GPS Longitude\ns,deg,deg,deg", func(c car) []float64 {
				return []float64{c.t, -c.steering, 1 + c.y/110_575, 1 + c.x/111_303}
			})},
			"scale: -1", steered,
		},
		"two columns of one title": {
			file{text: "time,speed,speed\ns,m/s,m/s\n,gps,calc\n0,3,9\n1,4,9\n"},
			"positions 2 and 3", facts{"speed": "[3 4]"},
		},
		"no clock":              {file{text: "Speed,Gear\n3,1\n4,2\n"}, "time: {rate: 60}", facts{"seconds": "0.01667", "gear": "[1 2]"}},
		"a clock of a new name": {file{text: "Zeit,Speed\n0,3\n0.5,4\n"}, "no column is known as the time", facts{"t": "[0 0.5]"}},
		"no header":             {file{text: "0,3\n0.5,4\n"}, "no column is known as the time", facts{"t": "[0 0.5]", "column_2": "[3 4]"}},
		"one signal a row":      {file{text: signalsLog}, "no column is known", facts{"speed": "[20 25]"}},
		"an American date": {
			file{text: atTimes("3/4/2025 8:00:00 PM", "3/4/2025 8:00:01 PM")},
			"its format", facts{"start": "2025-03-04T20:00:00Z"},
		},
		"a spreadsheet's count of days": {
			file{text: atTimes("45850.5", "45850.500005787037", "45850.500011574074")},
			"unit: days", facts{"start": "2025-07-12T12:00:00Z", "t": "[0 0.5 1]"},
		},
		"a word for a pedal": {file{text: "time,brake\n0,false\n1,TRUE\n"}, "not a number", facts{"brake": "[0 1]"}},
		"a pressure":         {file{text: "time,Brake (bar)\n0,30\n"}, `is in "bar"`, facts{"brake_bar": "[30]"}},
		"several mistakes": {
			file{text: "time,Speed,Throttle,Brake\n0,200,80,0\n1,201,0,200\n"},
			"unit: km/h", facts{"speed": "[55.56 55.83]", "throttle": "[0.8 0]", "brake": "[0 0.7843]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			refused := c.read(t)
			refused.expectRefusal(t, c.reason)
			if len(refused.Columns) == 0 || !refused.StarterWorks {
				t.Errorf("the refusal lists %d columns, and its profile is not said to work: %q", len(refused.Columns), refused.Further)
			}
			file{text: c.text, profile: refused.Starter}.read(t).expect(t, c.want)
		})
	}
}

func TestRightFilesAreNotRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		speed := 3 + 25*random.Float64()
		noise := func(size float64) float64 { return size * random.NormFloat64() }
		text := slalom(speed, "Time,Velocity,SteeringAngle,PosX,PosY,Odometer", func(c car) []float64 {
			return []float64{c.t, c.speed + noise(0.1), c.steering + 3 + noise(0.5), c.x + noise(0.05), c.y + noise(0.05), c.distance}
		})
		r := file{text: text}.read(t)
		if r.err != nil || r.warns("speed in") || r.warns("steering") {
			t.Errorf("at %.1f m/s: %v, %q", speed, r.err, r.Warnings)
		}
	}
}

func TestWhatStaysAssumedIsAWarning(t *testing.T) {
	for want, f := range map[string]file{
		"speed in m/s":                    {text: "time,speed\n0,13\n"},
		"time in s":                       {text: "elapsed,speed (m/s)\n0,13\n"},
		"steering in deg":                 {text: "time,steering\n0,13\n"},
		"steering positive to the left":   {text: "Time,Steered Angle\ns,deg\n0,13\n", profile: "motec"},
		"a steering lock of 450°":         {text: openDSLog},
		"right-handed axes":               {text: "time,PosX,PosY\n0,1,2\n"},
		"times in the sender's time zone": {text: atTimes("2025-01-01 09:00:00")},
		"60 rows a second":                {text: "speed\n1\n", profile: withClock("{rate: 60, assumed: true}")},
	} {
		if r := f.read(t); r.err != nil || !r.warns(want) {
			t.Errorf("%q is not among %q: %v", want, r.Warnings, r.err)
		}
	}
}

func TestWhatIsStatedIsTakenAtItsWord(t *testing.T) {
	text := slalom(10, "time,speed (m/s),x (m),y (m)", func(c car) []float64 { return []float64{c.t, c.speed * kmh, c.x, c.y} })
	profile := "{time: {column: time, unit: s}, channels: {speed: {column: speed}, position_x: {column: x}, position_y: {column: y}}}"
	r := file{text: text, profile: profile}.read(t)
	r.expect(t, facts{"most speed": "39.6"})
	if !r.warns("3.6 times what the positions and the clock say") {
		t.Errorf("the warnings are %q", r.Warnings)
	}
}

// A profile that is said to work does, whatever the file.
func FuzzStarter(f *testing.F) {
	f.Add("time,Speed,Throttle,Brake (bar)\n0,200,80,0\n1,201,0,200\n")
	f.Add("0,3\n0.5,4\n")
	f.Add(signalsLog)
	f.Fuzz(func(t *testing.T, text string) {
		first := file{text: text}.read(t)
		if first.err == nil || !first.StarterWorks {
			return
		}
		if again := (file{text: text, profile: first.Starter}).read(t); again.err != nil {
			t.Errorf("%v\n%s", again.err, first.Starter)
		}
	})
}
