package pages_test

import (
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestARigIsAFilterAGroupingAndAColumn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Send(t, testkit.Drive("plain", 100, 1))
	if strings.Contains(s.Ask(t, "GET /", "").Is(t, 200, "plain").Body, "Rig") {
		t.Error("the results show a rig, and no session has one")
	}

	drive := testkit.Drive("rigged", 100, 1)
	drive.Session.Rig = "<Bay>"
	s.Send(t, drive)
	s.Server.Wall.Hear("now", []byte(`{"rig":"bay 3"}`))
	for request, want := range map[string][]string{
		"/":                                     {`<select name="rig">`, `<input name="rig">`, ">Rig</a>", `<td class="text wide">&lt;Bay&gt;</td>`},
		"/sessions/rigged":                      {`href="/?rig=%3cBay%3e"`},
		"/api/v1/live":                          {`"rig":"bay 3"`},
		"/api/v1/sessions?format=csv":           {",score_as_driven,rig", ",<Bay>"},
		"/api/v1/aggregates?by=rig&format=csv":  {"rig,sessions,", "\n,1,", "\n<Bay>,1,"},
		"/api/v1/export/sessions?format=csv":    {",warnings,rig", ",<Bay>"},
		"/api/v1/export/performance?format=csv": {",score_as_driven,rig", ",<Bay>"},
	} {
		s.Ask(t, "GET "+request, "").Is(t, 200, want...)
	}

	for query, want := range map[string]string{"rig=%3CBay%3E": "rigged", "q=bay": "rigged", "no_rig=true": "plain"} {
		var list struct{ Items []struct{ ID string } }
		s.Ask(t, "GET /api/v1/sessions?"+query, "").Into(t, &list)
		if len(list.Items) != 1 || list.Items[0].ID != want {
			t.Errorf("%s gives %v", query, list.Items)
		}
	}
}

func TestTheReportSaysWhyALossHasNoScore(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	drive := testkit.Drive("a", 4000, 1)
	drive.Marks = []tacho.Mark{{T: tacho.FromSeconds(12), Kind: tacho.MarkLost, Label: "3 datagrams"}}
	s.Send(t, drive)
	s.Ask(t, "GET /sessions/a", "").Is(t, 200,
		"At 0:12.0: The recording lost 3 datagrams.",
		"There is no score, because part of the recording was lost",
		"because the simulator sent no mark")
}
