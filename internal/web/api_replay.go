package web

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/replay"
)

type curveList struct {
	Curves []export.Curve `json:"curves"`
}

func (s *server) getCurves(w http.ResponseWriter, r *http.Request) error {
	from, err1 := numberParam(r, "from", 0)
	to, err2 := numberParam(r, "to", 1e9)
	limit, err3 := numberParam(r, "max_points", 1e9)
	switch err := cmp.Or(err1, err2, err3); {
	case err != nil:
		return err
	case to < from:
		return problem(http.StatusBadRequest, "to: is before from")
	case limit < fewestThinned || limit != math.Trunc(limit):
		return problem(http.StatusBadRequest, "max_points: must be a whole number, %d or more", fewestThinned)
	}
	channels := strings.FieldsFunc(strings.Join(r.URL.Query()["channel"], ","), func(c rune) bool { return c == ',' })
	result, err := s.Service.Load(r.PathValue("id"), store.Parts{Curves: true, Channels: channels})
	if err != nil {
		return err
	}
	var names []string
	for _, c := range result.Session.Channels {
		names = append(names, c.Name)
	}
	for _, name := range channels {
		if !slices.Contains(names, name) {
			return problem(http.StatusBadRequest, "channel: the session has no %.80q%s", name, hint.Nearest(name, names))
		}
	}
	list := curveList{[]export.Curve{}}
	for _, c := range result.Curves {
		list.Curves = append(list.Curves, export.CurveOf(thin(c, tacho.FromSeconds(from), tacho.FromSeconds(to), int(limit)), 0, math.MaxInt64))
	}
	return writeJSON(w, list)
}

type moment struct {
	T      float64             `json:"t"`
	Values map[string]*float64 `json:"values" doc:"Null in a gap, and outside a channel's samples"`
	States map[string]string   `json:"states"`
}

func (s *server) getState(w http.ResponseWriter, r *http.Request) error {
	t, err := numberParam(r, "t", math.NaN())
	if err != nil || math.IsNaN(t) {
		return problem(http.StatusBadRequest, "t: must be a time in seconds")
	}
	return s.part(w, r, store.Parts{Curves: true, Events: true}, func(result *store.Result) any {
		state := (&replay.Drive{Curves: result.Curves, Events: result.Events}).At(tacho.FromSeconds(t))
		m := moment{state.T.Seconds(), map[string]*float64{}, state.States}
		for _, c := range result.Session.Channels {
			m.Values[c.Name] = nil
		}
		for name, v := range state.Values {
			m.Values[name] = &v
		}
		return m
	})
}
