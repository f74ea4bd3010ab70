package tacho_test

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
)

func valid() *tacho.Batch {
	return &tacho.Batch{
		Session: tacho.Session{ID: "a1", Drive: "d", StartedAt: time.Unix(1767603600, 0)},
		Times:   []tacho.Micros{0, 10, 10},
		Columns: []tacho.Column{
			{Channel: tacho.DefaultChannel(tacho.Speed), Values: []float64{0, math.NaN(), 1}},
			{Channel: tacho.Channel{Name: "rpm"}, Values: []float64{1, 2, 3}},
		},
		Events: []tacho.Event{{T: 5, Channel: tacho.Gear, Value: "-1"}, {T: 5, Channel: "wipers", Value: "on"}},
		Marks:  []tacho.Mark{{T: 5, Kind: "hazard"}},
	}
}

func TestValidateNamesTheField(t *testing.T) {
	if err := valid().Validate(); err != nil {
		t.Fatal(err)
	}
	type B = *tacho.Batch
	for want, spoil := range map[string]func(B){
		`session.id: "../x"`:          func(b B) { b.Session.ID = "../x" },
		`session.id: "com1"`:          func(b B) { b.Session.ID = "com1" },
		"session.drive:":              func(b B) { b.Session.Drive = "a.b" },
		"session.started_at:":         func(b B) { b.Session.StartedAt = time.Time{} },
		"session.name:":               func(b B) { b.Session.Name = "\xff" },
		"session.metadata: is not":    func(b B) { b.Session.Metadata = []byte(`{"a":1e999}`) },
		"session.metadata: is nested": func(b B) { b.Session.Metadata = []byte(strings.Repeat("[", 65) + strings.Repeat("]", 65)) },
		"session.metadata: 65537":     func(b B) { b.Session.Metadata = make([]byte, 65537) },
		"session.videos[0].uri:":      func(b B) { b.Session.Videos = []tacho.VideoLink{{Name: "main"}} },
		"seq:":                        func(b B) { b.Seq = -1 },
		"interrupted:":                func(b B) { b.Interrupted = true },
		"t_us: 10001":                 func(b B) { b.Times = make([]tacho.Micros, 10_001) },
		"t_us[0]:":                    func(b B) { b.Times[0] = -1 },
		"t_us[1]:":                    func(b B) { b.Times[1] = tacho.MaxDuration + 1 },
		"t_us[2]: time goes back":     func(b B) { b.Times[2] = 9 },
		"channels[0].unit:":           func(b B) { b.Columns[0].Unit = "km/h" },
		"channels[0].angle:":          func(b B) { b.Columns[0].Angle = true },
		"channels[0].rest:":           func(b B) { b.Columns[0].Min = new(1.0) },
		"channels[0].values[1]:":      func(b B) { b.Columns[0].Values[1] = math.Inf(1) },
		"channels[1].values:":         func(b B) { b.Columns[1].Values = nil },
		"channels[1].tolerance:":      func(b B) { b.Columns[1].Tolerance = math.NaN() },
		"channels[1].min:":            func(b B) { b.Columns[1].Min, b.Columns[1].Max = new(2.0), new(1.0) },
		`channels[1].name: "time"`:    func(b B) { b.Columns[1].Name = "time" },
		`channels[1].name: "gear"`:    func(b B) { b.Columns[1].Name = "gear" },
		`channels[1].name: "speed"`:   func(b B) { b.Columns[1] = b.Columns[0] },
		"events[0].value:":            func(b B) { b.Events[0].Value = "01" },
		"events[1].value:":            func(b B) { b.Events[1].Channel = tacho.TurnSignal },
		"events[1].channel:":          func(b B) { b.Events[1].Channel = "rpm" },
		"events[1].t_us:":             func(b B) { b.Events[1] = tacho.Event{T: 4, Channel: tacho.Gear, Value: "2"} },
		"marks[0].kind:":              func(b B) { b.Marks[0].Kind = "" },
		"tags[0]:":                    func(b B) { b.Tags = []string{""} },
	} {
		b := valid()
		spoil(b)
		if err := b.Validate(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want an error that starts with %s", err, want)
		}
	}
}

// tracks reads road users written as id or id<parent.
func tracks(batch string) (out []tacho.Track) {
	for word := range strings.FieldsSeq(batch) {
		id, parent, _ := strings.Cut(word, "<")
		out = append(out, tacho.Track{RoadUser: tacho.RoadUser{ID: id, Parent: parent}})
	}
	return out
}

func TestTreeHoldsAcrossBatches(t *testing.T) {
	chain, crowd := "c0", "c0"
	for i := 1; i < tacho.MaxRoadUsers; i++ {
		if crowd += fmt.Sprint(" c", i); i < tacho.MaxDepth {
			chain += fmt.Sprintf("|c%d<c%d", i, i-1)
		}
	}
	for _, c := range []struct {
		batches string
		partial bool
		want    string
	}{
		{"b<a a|b|c<b", false, ""},
		{"a|b<c", false, "children[0].parent: there is no road user c"},
		{"a b c<a|c<b", false, "children[0].parent: that of c cannot change"},
		{"a b|b<a", false, "children[0].parent: that of b cannot change"},
		{"b|c<a|b<a", true, ""},
		{"a b c<a|c<b", true, "children[0].parent: that of c cannot change"},
		{"a<b|b<a", true, "children[0].parent: b is its own ancestor"},
		{chain, false, ""},
		{chain + "|more<c15", false, "children[0].parent: the tree is deeper than the limit of 16"},
		{crowd + "|c7", false, ""},
		{crowd + "|more", false, "children: the session is over the limit of 1000"},
	} {
		var tree tacho.Tree
		var err error
		for batch := range strings.SplitSeq(c.batches, "|") {
			err = cmp.Or(err, tree.Add(tracks(batch), c.partial))
		}
		if (err == nil) != (c.want == "") || err != nil && !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%.40s: got %v, want %q", c.batches, err, c.want)
		}
	}
}

func TestTheFirstNameAndMetadataStand(t *testing.T) {
	var tree tacho.Tree
	for _, u := range []tacho.RoadUser{{ID: "a"}, {ID: "b", Parent: "a", Name: "B"}, {ID: "b", Name: "C", Metadata: []byte("1")}, {ID: "b", Metadata: []byte("2")}} {
		if err := tree.Add([]tacho.Track{{RoadUser: u}}, false); err != nil {
			t.Fatal(err)
		}
	}
	if got := fmt.Sprintf("%s", tree.Users); got != "[{a   } {b a B 1}]" {
		t.Error(got)
	}
}

func Example() {
	speed := tacho.DefaultChannel(tacho.Speed)
	fmt.Println(speed.Tolerance, speed.Unit)

	speed.Unit = "km/h"
	fmt.Println(speed.Validate())
	// Output:
	// 0.05 m/s
	// unit: speed is always in m/s, not "km/h": convert it, or use another name
}
