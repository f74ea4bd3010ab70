package api_test

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// releasedColumns keep their places, whatever is added.
const releasedColumns = "id,name,driver,scenario,started_at,status,tags,verdict,rules_id,samples,duration_s,revision,faults," +
	"score,completion_time_s,start_count,steering_count,reaction_time_s,hazards,hazards_missed,gear_changes,signal_uses," +
	"distance_m,mean_speed_mps,max_speed_mps,large_reversals_per_min,small_reversals_per_min,sdlp_m,speeding_s," +
	"min_headway_s,min_ttc_s,score_as_driven,rig"

func TestMetadataIsColumnsAndGroupsInCSV(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	for id, metadata := range map[string]string{
		"a": `{"run":-2,"road":"=1+1","deep":{"x":1}}`,
		"b": `{"run":"-2","wet":true}`,
		"c": `{}`,
	} {
		drive := testkit.Drive(id, 50, 1)
		drive.Session.Metadata = []byte(metadata)
		s.Send(t, drive)
	}
	// lastColumns returns the last few cells of each line.
	lastColumns := func(query string, count int) []string {
		answer := s.Ask(t, "GET /api/v1/sessions?format=csv&sort=id"+query, "").Is(t, 200, releasedColumns)
		records, err := csv.NewReader(strings.NewReader(answer.Body)).ReadAll()
		testkit.Check(t, err)
		var lines []string
		for _, record := range records {
			lines = append(lines, strings.Join(record[len(record)-count:], "|"))
		}
		return lines
	}
	want := []string{"meta_road|meta_run|meta_wet", "'=1+1|-2|", "|-2|true", "||"}
	if got := lastColumns("", 3); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := lastColumns("&meta=wet=true", 2); !slices.Contains(got, "meta_run|meta_wet") || len(got) != 2 {
		t.Errorf("with a filter, got %q", got)
	}

	answer := s.Ask(t, "GET /api/v1/aggregates?format=csv&by=meta.run,rig&measure=hazards,sdlp_m", "")
	answer.Is(t, 200, "meta_run,rig,sessions,", ",mixed_rules,mean_hazards,mean_sdlp_m\n-2,,2,", "\n,,1,")
	if name := answer.Header.Get("Content-Disposition"); !strings.HasSuffix(name, "=results-by-meta-run-rig.csv") {
		t.Errorf("the file is %s", name)
	}
	s.Ask(t, "GET /api/v1/aggregates?format=csv&by=driver", "").
		Is(t, 200, "driver,sessions,passed,failed,pass_rate,mean_score,mean_reaction_time_s,distance_m,faults,mixed_rules\n")
}
