package export

import (
	"errors"
	"net/url"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/params"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func FuzzParseRequest(f *testing.F) {
	f.Add("curves", "channel=speed,brake&start=1&end=2")
	f.Add("resampled", "rate=10&around=hazard&before=1&format=csv")
	f.Add("raw", "start=NaN&end=1e400")
	f.Add("raw", "start=2&end=1")
	f.Add("curve", "")
	f.Fuzz(func(t *testing.T, table, query string) {
		v, _ := url.ParseQuery(query)
		q, err := params.FromQuery[Query](v)
		if errors.Is(err, params.ErrInvalid) {
			return
		}
		testkit.Check(t, err)
		q.Table = table
		r, err := q.Request()
		if err != nil {
			if !errors.Is(err, ErrRequest) {
				t.Errorf("an error of another kind: %v", err)
			}
			return
		}
		if w := r.limits(); w.from < 0 || w.from > w.to || !(r.Before >= 0 && r.After >= 0 && r.Rate >= 0) {
			t.Errorf("accepted %+v", r)
		}
	})
}
