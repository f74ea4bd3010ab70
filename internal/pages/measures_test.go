package pages

import "testing"

func TestAMeasureIsWrittenByItsUnit(t *testing.T) {
	for _, c := range []struct {
		unit             string
		value            any
		metric, imperial string
	}{
		{"m/s", 20.0, "72 km/h", "45 mph"},
		{"m/s", 0.5, "1.8 km/h", "1.1 mph"},
		{"m", -0.3048, "-0.30 m", "-1.0 ft"},
		{"m/s2", 3.048, "3.05 m/s²", "10.0 ft/s²"},
		{"s", 1.234, "1.23 s", "1.23 s"},
		{"s", 61.26, "61.3 s", "61.3 s"},
		{"1/min", 5200.4, "5200 a min", "5200 a min"},
		{"mm", 0.01234, "0.0123 mm", "0.0123 mm"},
		{"", int64(12), "12", "12"},
		{"m", (*float64)(nil), none, none},
	} {
		metric := preferences{}.measure("own", c.unit, c.value)
		imperial := preferences{Imperial: true}.measure("own", c.unit, c.value)
		if metric != c.metric || imperial != c.imperial {
			t.Errorf("%v %s is %q and %q, want %q and %q", c.value, c.unit, metric, imperial, c.metric, c.imperial)
		}
	}
}
