package api_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
)

func TestAnImportTakesWhatItCanOfAStudysProfile(t *testing.T) {
	const text = "t,v,tv\n0,10,36\n1,10,36\n"
	profile := "profile=" + url.QueryEscape(`time: {column: t, unit: s}
path: "P{driver}/{scenario}.csv"
channels: {speed: {column: v, unit: m/s}}
road_users: {truck: {channels: {speed: {column: tv, unit: m/s}}}}`)
	s := apitest.NewSite(t)

	whole := importFile(t, s, profile+"&column=3:truck.speed:km/h&file="+url.QueryEscape(`C:\study\P7\wet.csv`), text)
	var saved api.Session
	s.Ask(t, "GET /api/v1/sessions/"+whole.ID, "").Into(t, &saved)
	if saved.Driver != "7" || saved.Scenario != "wet" || saved.Name != "wet" {
		t.Errorf("a whole path gives %+v", saved)
	}
	if column := whole.Columns[2]; column.ReadAs != "truck.speed" || column.Unit != "km/h" || whole.Columns[1].ReadAs != "speed" {
		t.Errorf("a correction of the truck's unit gives %+v", whole.Columns)
	}

	for query, isWarned := range map[string]bool{"": true, "&driver=7": false} {
		bare := importFile(t, s, profile+"&dry_run&file=wet.csv"+query, text)
		hasWarning := strings.Contains(strings.Join(bare.Warnings, " "), "does not give {driver}")
		if hasWarning != isWarned || !strings.Contains(strings.Join(bare.Mapped, " "), `scenario as "wet"`) {
			t.Errorf("a bare name with %q gives %q and %q", query, bare.Mapped, bare.Warnings)
		}
	}

	for query, want := range map[string]string{"&file=wet.txt": "does not fit", "&file=wet.csv&with=gaze.csv": "tacho send --with"} {
		if body := s.Ask(t, importRoute+profile+query, text).Is(t, http.StatusBadRequest).Body; !strings.Contains(body, want) {
			t.Errorf("%s gives %s", query, body)
		}
	}
}
