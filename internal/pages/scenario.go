package pages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/params"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/study"
)

const (
	// defaultMeasure is one that nearly every drive has, in any region too.
	defaultMeasure = "mean_speed_mps"
	// wholeDrive is what tables call the whole drive, where they name a region.
	wholeDrive = "all"
)

// scenarioQuery is the address of the Scenario page. Its filter names the scenario.
type scenarioQuery struct {
	catalog.Filter
	Study string `query:"study,once"`
	// Route is the drive whose path is the route.
	Route string `query:"route,once"`
	// Kind is the only kind of fault on the map.
	Kind    string `query:"kind,once"`
	Channel string `query:"channel,once"`
	// Over has the groups that are drawn over all the drives, each as KEY=VALUE.
	Over     []string `query:"over"`
	Measure  string   `query:"measure,once"`
	Region   string   `query:"region,once"`
	By       string   `query:"by,once"`
	Download string   `query:"download,once"`
}

// scenarioView is the page of one scenario. Its parts are nil where there is nothing to draw.
type scenarioView struct {
	*filterForm
	Name    string
	Survey  *study.Survey
	Map     *faultMap
	Along   *alongRoute
	ByGroup *measureByGroup

	// These are the choices of the menus.
	Routes, Kinds, Channels, Measures, Regions, Groupings []option
	Overs                                                 [maxOver][]optionGroup

	asked scenarioQuery
	preferences
}

// scenarioFiles has the part of the page that each download is of.
var scenarioFiles = map[string]scenarioPart{
	"faults.svg": mapPart, "faults.csv": mapPart,
	"along.svg": alongPart, "along.csv": alongPart,
	"groups.svg": groupsPart, "groups.csv": groupsPart, "values.csv": groupsPart,
}

type scenarioPart int

const (
	everyPart scenarioPart = iota
	mapPart
	alongPart
	groupsPart
)

func (s *server) scenariosPage(w http.ResponseWriter, r *http.Request) error {
	if err := checkDownload[scenarioQuery](r); err != nil {
		return err
	}
	form, q := readFilter[scenarioQuery](r)
	if form.tidyAddress(w, r) {
		return nil
	}
	names := q.Scenarios
	if q.NoScenario != nil && *q.NoScenario {
		names = append(names, "Drives with no scenario")
	}
	if len(names) != 1 {
		return s.totalsPage(w, r, form, catalog.ByScenario, q.Filter)
	}
	q.Channel, q.Measure = cmp.Or(q.Channel, tacho.Speed), cmp.Or(q.Measure, defaultMeasure)
	if q.Region == wholeDrive {
		q.Region = ""
	}
	return s.scenarioPage(w, r, &scenarioView{filterForm: form, Name: names[0], asked: q, preferences: preferencesOf(r)})
}

func (s *server) scenarioPage(w http.ResponseWriter, r *http.Request, v *scenarioView) error {
	part, isFile := scenarioFiles[v.asked.Download]
	if v.asked.Download != "" && !isFile {
		known := slices.Sorted(maps.Keys(scenarioFiles))
		return api.Problemf(http.StatusBadRequest, "download: there is no %.40q%s", v.asked.Download, hint.Nearest(v.asked.Download, known))
	}
	if len(v.asked.Over) > maxOver {
		v.Mistakes["filter"] = fmt.Sprintf("over: at most %d groups are drawn over the drives", maxOver)
		v.Query["over"] = v.asked.Over[:maxOver]
	}
	if !v.hasMistakes() {
		if err := v.note("study", s.surveyScenario(r.Context(), v, part)); err != nil {
			return err
		}
	}
	if v.Survey != nil && len(v.Survey.Drives) > 0 {
		v.fillParts(part)
	}
	if isFile {
		return v.sendFile(w)
	}
	v.fillMenus()
	if err := s.fillFilter(r.Context(), v.filterForm, "scenario", "no_scenario"); err != nil {
		return err
	}
	return s.renderStatus(w, r, v.status(), "scenario", v.Name, v)
}

// sendFile answers with a download. Only its own part of the view has been filled.
func (v *scenarioView) sendFile(w http.ResponseWriter) error {
	name, format, _ := strings.Cut(v.asked.Download, ".")
	var chart interface {
		figure(width float64) *figure
		writeCSV(w http.ResponseWriter)
	}
	switch {
	case v.Map != nil:
		chart = v.Map
	case v.Along != nil:
		chart = v.Along
	case v.ByGroup != nil && len(v.ByGroup.Groups) > 0:
		chart = v.ByGroup
	default:
		why := strings.Join(slices.Sorted(maps.Values(v.Mistakes)), "; ")
		return api.Problemf(http.StatusBadRequest, "there is nothing to draw: %s", cmp.Or(why, "no drive has a value"))
	}
	setWarnings(w, v.Survey.Warnings)
	switch {
	case format == "svg":
		return sendFigure(w, name, chart.figure(paperFigure))
	case name == "values":
		v.ByGroup.writeValues(w)
	default:
		chart.writeCSV(w)
	}
	return nil
}

// surveyScenario reads of the drives only what a part of the page needs.
func (s *server) surveyScenario(ctx context.Context, v *scenarioView, part scenarioPart) error {
	q := v.asked
	applied, err := parseStudy(q.Study)
	if err != nil {
		return err
	}
	ids, err := s.Catalog.IDs(ctx, q.Filter)
	if err != nil {
		return err
	}
	if q.Route != "" && !slices.Contains(ids, q.Route) {
		// The route may be a drive that the filter leaves out, but not one that the user may not see.
		err := s.Archive.ExistsFor(ctx, q.Route)
		if errors.Is(err, session.ErrNotFound) || errors.Is(err, session.ErrPurged) {
			v.Mistakes["filter"] = fmt.Sprintf("route: there is no drive %.80q. Apply takes a typical one.", q.Route)
			v.Query.Del("route")
			return nil
		}
		if err != nil {
			return err
		}
	}
	question := study.Question{Route: q.Route, Faults: part == everyPart || part == mapPart}
	if part == everyPart || part == alongPart {
		question.Channel = q.Channel
	}
	if part == everyPart || part == groupsPart {
		question.Measure, question.Region = q.Measure, q.Region
	}
	openCatalog := func() (*catalog.Catalog, error) { return s.Catalog, nil }
	measurer := study.Measurer{Archive: s.Archive, OpenCatalog: openCatalog, Study: applied, Cache: s.studies}
	if v.Survey, err = measurer.Survey(ctx, ids, question); err != nil {
		return err
	}
	v.Survey.Warnings = append(v.Survey.Warnings, s.unreadableWarnings(ctx)...)
	return nil
}

func (v *scenarioView) fillParts(part scenarioPart) {
	if v.Survey.Route != nil {
		if part != alongPart {
			v.Map = newFaultMap(v)
		}
		if v.Survey.Channel.Name != "" {
			v.Along = newAlongRoute(v)
		}
	}
	if part == everyPart || part == groupsPart {
		v.ByGroup = newMeasureByGroup(v)
	}
}

func (v *scenarioView) fillMenus() {
	// maxRoutes is how many of the latest drives the menu offers as the route.
	const maxRoutes = 200
	survey := cmp.Or(v.Survey, &study.Survey{})
	for _, drive := range survey.Drives[max(len(survey.Drives)-maxRoutes, 0):] {
		v.Routes = append(v.Routes, option{Value: drive.ID, Label: driveLabel(drive)})
	}
	if v.Map != nil {
		for _, kind := range v.Map.kinds {
			v.Kinds = append(v.Kinds, option{Value: kind, Label: kindName(kind)})
		}
	}
	for _, measure := range survey.Measures {
		v.Measures = append(v.Measures, option{Value: measure.Name, Label: measure.Label})
	}
	keys := groupKeysOf(survey.Drives)
	for _, key := range keys {
		v.Groupings = append(v.Groupings, option{Value: string(key), Label: key.label()})
	}
	for i := range v.Overs {
		chosen := ""
		if i < len(v.asked.Over) {
			chosen = v.asked.Over[i]
		}
		v.Overs[i] = groupOptions(survey.Drives, keys, chosen)
	}
	v.Routes = selecting(v.Routes, v.asked.Route)
	v.Kinds = selecting(v.Kinds, v.asked.Kind)
	v.Channels = selecting(optionsOf(slices.SortedFunc(maps.Keys(survey.Channels), tacho.CompareChannels)), v.asked.Channel)
	v.Measures = selecting(v.Measures, v.asked.Measure)
	v.Regions = selecting(optionsOf(survey.Regions), v.asked.Region)
	v.Groupings = selecting(v.Groupings, v.asked.By)
}

// Length writes the route's length.
func (v *scenarioView) Length() string {
	length := v.Survey.Route.Length
	return v.routeUnit(length).Amount(length)
}

// Results returns the address of the list of the page's drives.
func (v *scenarioView) Results() string {
	return addressOf("/", params.Encode(v.asked.Filter, params.Query))
}

// driveLabel names a drive among those of other drivers.
func driveLabel(d *study.Surveyed) string {
	if d.Driver == "" {
		return cmp.Or(d.Name, d.ID)
	}
	return fmt.Sprintf("%s, %s", d.Driver, cmp.Or(d.Name, d.ID))
}

func countDrives(n int) string { return hint.Count(n, "drive", "drives") }

// ChartFields returns the parameters of the charts, which the form keeps while a mistake hides those.
func (*scenarioView) ChartFields() []string {
	return []string{"kind", "route", "channel", "over", "measure", "region", "by"}
}
