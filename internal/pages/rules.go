package pages

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/perf"
)

// maxScoresListed bounds the drives that the page lists whose score changes, and whose verdict does not.
const maxScoresListed = 100

// rulesRoutes are the page for the rules.
func (s *server) rulesRoutes() []api.Route {
	return []api.Route{
		{Pattern: "GET /rules", Right: access.Administer, Handler: s.rulesPage},
		{Pattern: "POST /rules", Right: access.Administer, Limits: api.RescoreLimits, Handler: s.rulesSubmitted},
	}
}

type rulesView struct {
	InForce archive.RulesInForce
	// Others counts the drives that were scored by other rules.
	Others int
	Form   *rulesForm
	// Seen is the version of the rules that the form started from.
	Seen int
	// From is the first day of the drives to score again, as it was typed.
	From string

	// Result is what the rules would do, or with Applied have done. It is nil before either.
	Result  *rulesResult
	Applied bool
	// Tried ties the buttons that save to the rules and the drives that were shown.
	Tried, Until string
	// Notice says what was done, and Problem what could not be.
	Notice, Problem string
}

// rulesResult sorts the drives whose results differ.
type rulesResult struct {
	api.Rescored
	Verdicts, Scores []api.RescoredSession
	// MoreScores counts those that Scores has no room for.
	MoreScores int
}

// ScoreCount counts the drives whose score changes, and whose verdict does not.
func (r *rulesResult) ScoreCount() int { return len(r.Scores) + r.MoreScores }

// rescoredTable is what the template of one table of drives takes.
type rescoredTable struct {
	Page  view
	Rows  []api.RescoredSession
	Label string
}

// Table gathers the arguments of that template.
func (*rulesView) Table(page view, rows []api.RescoredSession, label string) rescoredTable {
	return rescoredTable{Page: page, Rows: rows, Label: label}
}

func newRulesResult(rescored api.Rescored) *rulesResult {
	result := &rulesResult{Rescored: rescored}
	for _, changed := range rescored.Changed {
		switch {
		case changed.Before.Verdict != changed.After.Verdict:
			result.Verdicts = append(result.Verdicts, changed)
		case len(result.Scores) < maxScoresListed:
			result.Scores = append(result.Scores, changed)
		default:
			result.MoreScores++
		}
	}
	return result
}

func (s *server) rulesPage(w http.ResponseWriter, r *http.Request) error {
	return s.showRules(w, r, http.StatusOK, s.currentRules())
}

func (s *server) currentRules() *rulesView {
	inForce := s.Archive.RulesInForce()
	return &rulesView{InForce: inForce, Form: rulesFormOf(inForce), Seen: inForce.Version}
}

func (s *server) showRules(w http.ResponseWriter, r *http.Request, status int, v *rulesView) error {
	others, err := s.Catalog.ScoredByOthers(r.Context(), catalog.Filter{}, v.InForce.Rules.ID())
	if err != nil {
		return err
	}
	v.Others = len(others)
	return s.renderStatus(w, r, status, "rules", "Rules", v)
}

// rulesSubmitted saves only what has been shown. Any other form gets a preview.
func (s *server) rulesSubmitted(w http.ResponseWriter, r *http.Request) error {
	if err := parseForm(r); err != nil {
		return err
	}
	v := s.currentRules()
	v.From = r.PostForm.Get("from")
	v.Form.fill(r.PostForm)
	isStale := r.PostForm.Get("seen") != strconv.Itoa(v.InForce.Version)
	text, rules := v.Form.check()
	if rules == nil {
		v.Seen, _ = strconv.Atoi(r.PostForm.Get("seen"))
		return s.showRules(w, r, http.StatusBadRequest, v)
	}

	v.Tried = rules.ID() + " " + v.From
	action := r.PostForm.Get("action")
	wantsToSave := action == "save" || action == "rebuild"
	switch {
	case isStale:
		v.Problem = "Somebody has saved other rules since you opened this page. Yours would replace theirs. Nothing has been saved."
	case wantsToSave && r.PostForm.Get("tried") == v.Tried:
		return s.saveRules(w, r, v, text, rules)
	case wantsToSave:
		v.Problem = "The form has changed since it was tried, so nothing has been saved. This is what it would do now."
	}
	return s.tryRules(w, r, v, text)
}

func (s *server) tryRules(w http.ResponseWriter, r *http.Request, v *rulesView, text string) error {
	v.Until = time.Now().UTC().Format(time.RFC3339Nano)
	rescored, err := s.TryRules(r.Context(), text, catalog.Filter{From: v.From})
	problem, isRefused := errors.AsType[*api.Problem](err)
	if errors.Is(err, catalog.ErrQuery) || isRefused {
		v.Form.Mistakes["from"] = "Give a day such as 2026-01-05."
		if isRefused {
			v.Form.Mistakes["from"] = problem.Detail
		}
		return s.showRules(w, r, http.StatusBadRequest, v)
	}
	if err != nil {
		return err
	}
	v.Result = newRulesResult(rescored)
	return s.showRules(w, r, http.StatusOK, v)
}

func (s *server) saveRules(w http.ResponseWriter, r *http.Request, v *rulesView, text string, rules *perf.Rules) error {
	isSaved := v.InForce.Saved != nil && v.InForce.Saved.Text == text
	if !isSaved {
		err := s.SaveRules(r.Context(), text, v.InForce.Version)
		if errors.Is(err, archive.ErrRulesChanged) {
			v.Problem = sentence(err.Error()) + ", so nothing has been saved."
			return s.tryRules(w, r, v, text)
		}
		if err != nil {
			return err
		}
	}
	saved := s.currentRules()
	saved.Notice = "The rules are saved, and score new drives from now on."
	if r.PostForm.Get("action") == "rebuild" {
		rescored, err := s.ApplyRules(r.Context(), rules, shownDrives(r.PostForm))
		if err != nil {
			return err
		}
		saved.Result, saved.Applied = newRulesResult(rescored), true
	}
	return s.showRules(w, r, http.StatusOK, saved)
}

// shownDrives leaves out the drives that have started since the preview.
func shownDrives(form url.Values) catalog.Filter {
	return catalog.Filter{From: form.Get("from"), To: cmp.Or(form.Get("until"), time.Now().Format(time.RFC3339Nano))}
}
