package wire_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

func TestReportsKeepUnknownApartFromNone(t *testing.T) {
	for _, reports := range [][]string{nil, {}, {"collision", "red_light"}} {
		sent := &tacho.Batch{Session: testkit.Header("a1")}
		sent.Session.Rig = "bay 2"
		sent.Session.Reports = reports
		message, err := wire.Encode(sent)
		testkit.Check(t, err)
		got, err := message.Compressed().Decode()
		testkit.Check(t, err)
		if got.Session.Rig != "bay 2" || !reflect.DeepEqual(got.Session.Reports, reports) {
			t.Errorf("sent %#v, and got %#v from the rig %q", reports, got.Session.Reports, got.Session.Rig)
		}
	}
}

func TestARigOrReportsOfAnotherFormAreTheSendersOwn(t *testing.T) {
	for members, want := range map[string]tacho.Session{
		`"rig":"bay 2","reports":["collision"]`:     {Rig: "bay 2", Reports: []string{"collision"}},
		`"rig":2,"reports":[]`:                      {Rig: "2", Reports: []string{}},
		`"rig":null,"reports":null`:                 {},
		`"rig":{"seats":2},"reports":true`:          {},
		`"rig":["a"],"reports":["collision",7]`:     {},
		`"reports":["collision",""]`:                {},
		`"rig":"` + strings.Repeat("x", 2000) + `"`: {},
		"\"rig\":\"\xff\"":                          {},
	} {
		got, err := wire.Message{Body: []byte(batchWith(`"session":{` + members + `}`))}.Decode()
		testkit.Check(t, err)
		if got.Session.Rig != want.Rig || !reflect.DeepEqual(got.Session.Reports, want.Reports) {
			t.Errorf("%.60s gave the rig %q, and the reports %#v", members, got.Session.Rig, got.Session.Reports)
		}
	}
}
