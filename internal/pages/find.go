package pages

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/study"
)

const (
	momentsPerPage = 100
	// maxLinkedStudy, in bytes, keeps a study that each row links to from swelling the page.
	maxLinkedStudy = 2000
	// maxMomentsInFile bounds the rows of the CSV, which are all found before any is sent.
	maxMomentsInFile = 100_000
	// drivesReadForNames is how many of the latest drives the list of names comes from.
	drivesReadForNames = 50
)

// findQuery is the address of the Find page.
type findQuery struct {
	catalog.Filter
	When string `query:"when,once"`
	// For is a text, so that the form can show a mistake in it.
	For   string `query:"for,once"`
	Study string `query:"study,once"`
	// After is the last moment of the page before, as its microseconds, a colon and its session.
	After    string `query:"after,once"`
	Download string `query:"download,once"`
}

// findExample is a search that the demo's drives answer.
type findExample struct{ Label, When, For string }

var findExamples = []findExample{
	{"Over the limit by 5 km/h, for two seconds", "speed > speed_limit + 5 / 3.6", "2"},
	{"Hard braking at speed", "brake > 0.5 && speed > 8", ""},
	{"Turning with no signal", `abs(steering) > 90 && turn_signal == "off"`, "0.5"},
	{"Far from the middle of the lane", "abs(lane_offset) > 0.5", "1"},
}

type findView struct {
	*filterForm
	// Found is nil until there is a search with no mistake.
	Found    *study.Found
	Drives   int // how many the filter chooses
	Rows     []momentRow
	Next     string // the address of the next page, if there is one
	Examples []findExample
	// Channels and States are the names that a condition can use.
	Channels []tacho.Channel
	States   []string
}

type momentRow struct {
	Session  *session.Info
	URL      string
	Start    float64
	Duration float64
}

func (s *server) findPage(w http.ResponseWriter, r *http.Request) error {
	if err := checkDownload[findQuery](r); err != nil {
		return err
	}
	form, q := readFilter[findQuery](r)
	if form.tidyAddress(w, r) {
		return nil
	}
	v := findView{filterForm: form, Examples: findExamples}
	if q.Download != "" && q.Download != "moments.csv" {
		return api.Problemf(http.StatusBadRequest, "download: %.40q is not moments.csv", q.Download)
	}
	ids, err := s.Catalog.IDs(r.Context(), q.Filter)
	if err := v.note("filter", err); err != nil {
		return err
	}
	slices.Reverse(ids) // The latest drives come first, as in the results.
	v.Drives = len(ids)
	search := v.searchOf(q)
	if q.When != "" && !v.hasMistakes() {
		if err := v.note("when", s.findMoments(r.Context(), &v, q, ids, search)); err != nil {
			return err
		}
	}
	if q.Download != "" && v.Found != nil {
		return sendMoments(w, v.Found)
	}

	s.fillNames(r.Context(), &v, ids, search.Study)
	if err := s.fillFilter(r.Context(), v.filterForm); err != nil {
		return err
	}
	return s.renderStatus(w, r, v.status(), "find", "Find", v)
}

// searchOf notes the mistakes in the least duration and the study.
func (v *findView) searchOf(q findQuery) study.Search {
	search := study.Search{When: q.When, Limit: momentsPerPage}
	if q.Download != "" {
		search.Limit = maxMomentsInFile
	}
	if q.For != "" {
		seconds, err := strconv.ParseFloat(strings.TrimSpace(q.For), 64)
		if isInRange := seconds >= 0 && seconds <= tacho.MaxDuration.Seconds(); err != nil || !isInRange {
			v.Mistakes["for"] = fmt.Sprintf("give seconds from 0 to %.0f, such as 1.5", tacho.MaxDuration.Seconds())
		}
		search.For = tacho.FromSeconds(seconds)
	}
	var err error
	if search.Study, err = parseStudy(q.Study); err != nil {
		v.Mistakes["study"] = strings.TrimPrefix(err.Error(), "study: ")
	}
	return search
}

// findMoments fills in one page of moments.
func (s *server) findMoments(ctx context.Context, v *findView, q findQuery, ids []string, search study.Search) error {
	if q.After != "" {
		microseconds, id, _ := strings.Cut(q.After, ":")
		after, err := strconv.ParseInt(microseconds, 10, 64)
		first := slices.Index(ids, id)
		if err != nil || first < 0 {
			v.Mistakes["filter"] = "the drive at which this page starts is no longer among those chosen: search again"
			return nil
		}
		ids, search.After = ids[first:], new(tacho.Micros(after))
	}
	found, err := study.Find(ctx, s.Archive, ids, search)
	if err != nil {
		return err
	}
	found.Warnings = append(found.Warnings, s.unreadableWarnings(ctx)...)
	v.Found = &found
	if q.Download != "" {
		return nil
	}
	for _, moment := range found.Moments {
		start := moment.From.Seconds()
		address := replayURL(moment.Session.ID, start) + drawing(q.When, q.Study)
		v.Rows = append(v.Rows, momentRow{moment.Session, address, start, (moment.To - moment.From).Seconds()})
	}
	if found.More {
		last := found.Moments[len(found.Moments)-1]
		v.Next = v.With("after", fmt.Sprintf("%d:%s", last.From, last.Session.ID))
	}
	return nil
}

// drawing returns the end of a replay's address that makes it draw the condition.
func drawing(when, studyText string) string {
	query := url.Values{"expr": {when}}
	if studyText != "" && len(studyText) <= maxLinkedStudy {
		query.Set("study", studyText)
	} else if studyText != "" {
		return "" // The condition may name the study's channels.
	}
	return "&" + query.Encode()
}

func sendMoments(w http.ResponseWriter, found *study.Found) error {
	if found.More {
		return api.Problemf(http.StatusBadRequest,
			"there are more than %d moments, which is the limit of a file: narrow the search, or use tacho find", maxMomentsInFile)
	}
	setWarnings(w, found.Warnings)
	file := startCSV(w, "moments", "session_id", "name", "driver", "scenario", "t", "end", "replay")
	defer file.finish()
	for _, moment := range found.Moments {
		info, start := moment.Session, moment.From.Seconds()
		file.row(info.ID, info.Name, info.Driver, info.Scenario, start, moment.To.Seconds(), replayURL(info.ID, start))
	}
	return nil
}

// fillNames lists what the latest drives record and derive. It is only a help, so a
// drive that cannot be read adds nothing.
func (s *server) fillNames(ctx context.Context, v *findView, ids []string, applied *study.Study) {
	channels := map[string]tacho.Channel{}
	for _, id := range ids[:min(len(ids), drivesReadForNames)] {
		loaded, err := s.Archive.Summary(id)
		if err != nil || loaded == nil || ctx.Err() != nil {
			continue
		}
		for _, channel := range loaded.Session.Channels {
			channels[channel.Name] = channel.Channel
		}
		derived, _ := applied.Channels(s.Archive, loaded.Session)
		for _, channel := range derived {
			channels[channel.Name] = channel.Channel
		}
		v.States = append(v.States, loaded.Session.States...)
	}
	for _, name := range slices.SortedFunc(maps.Keys(channels), tacho.CompareChannels) {
		v.Channels = append(v.Channels, channels[name])
	}
	if len(ids) == 0 {
		v.Channels, v.States = tacho.StandardChannels(), []string{tacho.Gear, tacho.TurnSignal}
	}
	slices.Sort(v.States)
	v.States = slices.Compact(v.States)
}
