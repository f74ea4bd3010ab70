package pages

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

type sessionView struct {
	*session.Info
	kin
	Report    *perf.Report
	Why       string
	Measures  []measure
	Unchecked map[string][]string // the kinds, by reason
	Speed     *chart
	Notes     []journal.SignedNote
	RoadUsers []roadUser
	History   []entry
	Downloads []downloadRow
	// StartInput and TagsInput are the form's values.
	StartInput, TagsInput string
}

type measure struct {
	Name, Label, Value, Note string
	// URL leads to the moment that the note names.
	URL string
}

type entry struct {
	journal.Entry
	Text string
}

// Action is the last word of the route that reverses the entry, if one does.
func (e entry) Action() string {
	switch {
	case e.Undo > 0 || e.Redo > 0:
		return ""
	case e.Undone:
		return "redo"
	}
	return "undo"
}

func (p sessionView) SkippedEdits() []entry {
	return slices.DeleteFunc(slices.Clone(p.History), func(e entry) bool { return e.Skipped == "" })
}

func (s *server) sessionPage(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	result, err := s.Archive.Load(id, session.Parts{Curves: true, Channels: []string{tacho.Speed, tacho.SpeedLimit}, Events: true, Performance: true})
	if err != nil {
		return err
	}
	edits, _ := s.Archive.Journal(id) // a journal that cannot be read need not hide the result
	p := sessionView{
		Info: result.Session, Report: result.Performance, Why: explain(result.Performance), Unchecked: map[string][]string{},
		Measures: measures(result.Performance, preferencesOf(r)), Speed: speedChart(result, preferencesOf(r)), Downloads: downloads("?session=" + id),
		Notes: result.Notes, RoadUsers: roadUsers(result.Session),
	}
	if p.kin, err = s.kinOf(r.Context(), result.Session); err != nil {
		return err
	}
	p.Measures = append(p.Measures, encounters(result.Session, p.Report)...)
	p.StartInput, p.TagsInput = s.formValues(result.Session)
	for _, name := range slices.Sorted(maps.Keys(p.Report.Unavailable)) {
		if reason := p.Report.Unavailable[name]; !slices.ContainsFunc(p.Report.Scalars(), func(s perf.Scalar) bool { return s.Name == name }) {
			p.Unchecked[reason] = append(p.Unchecked[reason], name)
		}
	}
	for _, e := range slices.Backward(edits) {
		p.History = append(p.History, entry{e, e.Summary(s.Catalog.Zone())})
	}
	return s.render(w, r, "session", cmp.Or(p.Name, p.ID), p)
}

// explain says how a report came to its score and verdict.
func explain(r *perf.Report) string {
	var parts []string
	counts, points := map[perf.Severity]int{}, map[perf.Severity]float64{}
	for _, f := range r.Faults {
		counts[f.Severity], points[f.Severity] = counts[f.Severity]+1, points[f.Severity]+f.Points
	}
	for _, severity := range []perf.Severity{perf.Critical, perf.Serious, perf.Minor} {
		if points[severity] > 0 {
			parts = append(parts, fmt.Sprintf("%s for %d %s fault%s", fixed(2, points[severity]), counts[severity], severity, "s"[:min(counts[severity]-1, 1)]))
		}
	}
	why := "No points were lost."
	if r.Score == nil {
		why = "There is no score, because " + r.Unavailable["score"] + "."
	} else if parts != nil {
		why = "100, less " + strings.Join(parts, " and ") + "."
	}
	switch {
	case r.Score == nil && r.Verdict() != "":
		return why + " The simulator reported the drive as " + r.Verdict() + "."
	case r.Score == nil:
		return why
	case counts[perf.Critical] > 0:
		return why + " A critical fault fails the drive, whatever its score."
	case r.Verdict() == perf.Failed && *r.Score >= r.PassMark:
		return why + " The simulator reported the drive as failed."
	}
	return why + " The pass mark is " + fixed(2, r.PassMark) + "."
}

func measures(r *perf.Report, p preferences) (out []measure) {
	add := func(name, label, value string) {
		out = append(out, measure{Name: name, Label: label, Value: value, Note: sentence(r.Unavailable[name])})
	}
	add("completion_time_s", "Time", clock(r.CompletionTime))
	add("distance_m", "Distance", p.Distance(r.Distance))
	add("mean_speed_mps", "Mean speed", p.Speed(r.MeanSpeed))
	add("max_speed_mps", "Top speed", p.Speed(r.MaxSpeed))
	add("reaction_time_s", "Reaction time", withUnit(2, 1, " s", r.ReactionTime))
	if r.HazardsMissed != nil {
		out[len(out)-1].Note = fmt.Sprintf("Hazards: %d; missed: %d", *r.Hazards, *r.HazardsMissed)
	}
	add("speeding_s", "Over the limit", withUnit(1, 1, " s", r.Speeding))
	add("sdlp_m", "Lane wander (SDLP)", withUnit(2, 1, " m", r.SDLP))
	add("large_reversals_per_min", "Steering reversals", withUnit(1, 1, " a min", r.LargeReversals))
	if r.SmallReversals != nil {
		out[len(out)-1].Note = withUnit(1, 1, " small ones a minute", r.SmallReversals)
	}
	add("start_count", "Starts", fixed(0, r.StartCount))
	add("steering_count", "Steering inputs", fixed(0, r.SteeringCount))
	add("gear_changes", "Gear changes", fixed(0, r.GearChanges))
	add("signal_uses", "Signals", fixed(0, r.SignalUses))
	return out
}

func speedChart(r *session.Result, p preferences) *chart {
	if len(r.Trainee.Curves) == 0 || r.Trainee.Curves[0].Channel.Name != tacho.Speed {
		return nil
	}
	scale, unit := p.speedUnit()
	most := 0.0
	for i := range r.Trainee.Curves {
		for _, run := range r.Trainee.Curves[i].Runs {
			for _, point := range run {
				most = max(most, math.Abs(point.V)*scale)
			}
		}
	}
	c := newChart("Speed in "+unit, 900, 190, 0, r.Session.Duration, most)
	for i, path := range []*string{&c.Line, &c.Trend}[:len(r.Trainee.Curves)] { // the speed, and then any limit
		for _, run := range api.Thin(r.Trainee.Curves[i], 0, math.MaxInt64, 1800).Runs {
			var xs, ys []float64
			for _, point := range run {
				xs, ys = append(xs, point.T.Seconds()), append(ys, math.Abs(point.V)*scale)
			}
			*path += c.path(xs, ys)
		}
	}
	step := 60 * niceStep(max(r.Session.Duration/60/8, 1))
	for _, finer := range []float64{30, 10, 5, 1} {
		if r.Session.Duration/finer <= 8 {
			step = finer
		}
	}
	for t := 0.0; t < r.Session.Duration*0.98; t += step {
		c.XTicks = append(c.XTicks, tick{c.x(t), clock(t), "middle"})
	}
	for _, f := range r.Performance.Faults {
		speed, _ := r.Trainee.Curves[0].At(tacho.FromSeconds(f.T))
		c.Dots = append(c.Dots, dot{c.x(f.T), c.y(math.Abs(speed) * scale), string(f.Severity), f.Detail, fmt.Sprintf("/sessions/%s/replay?t=%g", r.Session.ID, f.T)})
	}
	return c
}

func (s *server) formValues(info *session.Info) (start, tags string) {
	return info.StartedAt.In(s.Catalog.Zone()).Format("2006-01-02T15:04:05"), strings.Join(api.TagsOnlyIn(info.Tags, nil), "\n")
}

// form runs what a session's form asks, and goes back to its page.
func (s *server) form(do func(*http.Request) error) api.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := parseForm(r); err != nil {
			return err
		}
		if err := s.Archive.Exists(r.PathValue("id")); err != nil {
			return err
		}
		if err := do(r); err != nil {
			return err
		}
		http.Redirect(w, r, "/sessions/"+r.PathValue("id"), http.StatusSeeOther)
		return nil
	}
}

// editOf returns the session and the author of a form that has been parsed.
func editOf(r *http.Request) api.SessionEdit {
	return api.SessionEdit{ID: r.PathValue("id"), Author: cmp.Or(r.URL.Query().Get("author"), r.PostForm.Get("author"))}
}

func (s *server) deleteForm(r *http.Request) error { return s.SetDeleted(r.Context(), editOf(r), true) }

func (s *server) restoreForm(r *http.Request) error {
	return s.SetDeleted(r.Context(), editOf(r), false)
}

// editForm applies only the fields that the user changed, so that it neither
// undoes another's edit nor rounds a start that the form cannot show exactly.
func (s *server) editForm(r *http.Request) error {
	changed := func(name string) *string {
		if value := r.PostForm.Get(name); r.PostForm.Has(name) && value != r.PostForm.Get("was_"+name) {
			return &value
		}
		return nil
	}
	lines := func(name string) (out []string) {
		for line := range strings.Lines(r.PostForm.Get(name)) {
			if line = strings.TrimSpace(line); line != "" {
				out = append(out, line)
			}
		}
		return out
	}
	p := api.Patch{
		Name: changed("name"), Driver: changed("driver"), Scenario: changed("scenario"), StartedAt: changed("started_at"),
		AddTags:    slices.DeleteFunc(lines("tags"), func(tag string) bool { return slices.Contains(lines("was_tags"), tag) }),
		RemoveTags: api.TagsOnlyIn(lines("was_tags"), lines("tags")),
	}
	if p.StartedAt != nil && *p.StartedAt+":00" == r.PostForm.Get("was_started_at") {
		p.StartedAt = nil // a browser leaves out seconds that are zero
	}
	return s.ApplyPatch(r.Context(), editOf(r), p)
}

func (s *server) purgeForm(w http.ResponseWriter, r *http.Request) error {
	if err := parseForm(r); err != nil {
		return err
	} else if r.PostForm.Get("confirm") != r.PathValue("id") {
		return api.Problemf(http.StatusBadRequest, "nothing was erased: type the session's id to confirm")
	} else if err := s.Purge(r.Context(), editOf(r)); err != nil {
		return err
	}
	copies, err := s.Catalog.Copies(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	} else if len(copies) > 0 {
		return s.render(w, r, "purged", "Erased", map[string]any{"ID": r.PathValue("id"), "Copies": copies})
	}
	http.Redirect(w, r, "/", http.StatusSeeOther)
	return nil
}

// PrintedFaults keeps the report on two pages.
func (sessionView) PrintedFaults() int { return 36 }
