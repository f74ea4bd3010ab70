package pages_test

// probe is one way to ask a route: what follows its path, and a body.
type probe struct{ query, body string }

// scopeRow says how TestALimitedTokenFindsNoTraceOfAnybodyElse tries a route.
type scopeRow struct {
	probes []probe
	// isImpersonal says that a route which is read with GET gives even an admin nothing of any drive or person.
	isImpersonal bool
}

var (
	plainRow      = queries("")
	impersonalRow = scopeRow{probes: plainRow.probes, isImpersonal: true}
)

func queries(all ...string) scopeRow {
	var row scopeRow
	for _, query := range all {
		row.probes = append(row.probes, probe{query: query})
	}
	return row
}

func bodies(all ...string) scopeRow {
	var row scopeRow
	for _, body := range all {
		row.probes = append(row.probes, probe{body: body})
	}
	return row
}

// filtered is queries, with the first one also under each filter that could find the others.
func filtered(all ...string) scopeRow {
	for _, filter := range []string{
		"driver=Zq+Trainee", "person=zq-person", "class=zq-class", "no_driver=true", "status=deleted", "status=recording",
		"scenario=zq-hills", "rig=zq-rig", "tag=zq-tag", "meta=zq_key%3Dzq", "q=zq",
	} {
		all = append(all, all[0]+"&"+filter)
	}
	return queries(all...)
}

const smallDrive = "time,speed\n0,1\n1,2\n"

var exportRow = filtered("format=csv", "format=csv&session=own-1", "format=csv&session=own-1&session=zq-1",
	"session=zq-0", "session=zq-purged", "session=zq-deleted", "format=csv&channel=zq_channe", "format=csv&by=meta.zq_ke")

// scopeRows has a row for every route. A route that is not here fails the test.
var scopeRows = map[string]scopeRow{
	"GET /healthz":              impersonalRow,
	"GET /readyz":               impersonalRow,
	"GET /metrics":              plainRow,
	"GET /static/{name}":        impersonalRow,
	"GET /login":                impersonalRow,
	"POST /login":               bodies("token=wrong"),
	"POST /logout":              plainRow,
	"POST /preferences":         bodies("units=mph"),
	"GET /api/v1/openapi.json":  impersonalRow,
	"GET /{$}":                  filtered("sort=score", "sort=zq_measur"),
	"GET /drivers":              queries("", "name=Trainee+1", "name=Zq+Trainee", "name=Zq+Traine", "name=Trainee+1&scenario=zq-hills"),
	"GET /find":                 filtered("when=speed>1", "", "when=zq_channe>1"),
	"GET /live":                 impersonalRow,
	"GET /live/stream":          plainRow,
	"GET /scenarios":            filtered("", "scenario=town", "scenario=town&route=zq-1", "scenario=town&over=zq-1", "scenario=town&by=driver"),
	"GET /sessions/{id}":        plainRow,
	"GET /sessions/{id}/replay": queries("", "with=zq-1", "with=zq-0", "with=zq-purged", "with=zq-fork"),
	"GET /sessions/{id}/stream": queries("", "follow"),

	"POST /sessions/{id}/edit":    bodies("driver=Trainee+1"),
	"POST /sessions/{id}/delete":  plainRow,
	"POST /sessions/{id}/restore": plainRow,
	"POST /sessions/{id}/purge":   bodies("confirm=zq-1"),

	"GET /api/v1/sessions":            filtered("limit=100", "limit=1", "format=csv"),
	"GET /api/v1/aggregates":          filtered("by=driver", "", "by=person", "by=class", "by=scenario,rig,tag", "by=fault", "by=meta.zq_key", "measure=all"),
	"GET /api/v1/moments":             filtered("when=speed>1&limit=5", "when=zq_channel>1"),
	"GET /api/v1/live":                queries("", "limit=1"),
	"GET /api/v1/export/{table}":      exportRow,
	"GET /api/v1/export/{table}/plan": exportRow,
	"POST /api/v1/sessions": {probes: []probe{
		{"dry_run&id=zq-1&started_at=2026-01-05", smallDrive},
		{"dry_run&id=zq-purged&started_at=2026-01-05", smallDrive},
		{"id=zq-1&driver=Zq+Trainee", smallDrive},
		{"id=new&driver=Zq+Trainee", smallDrive},
		{"id=new", smallDrive},
	}},

	"GET " + apiSession:                            plainRow,
	"GET " + apiSession + "/performance":           plainRow,
	"GET " + apiSession + "/process":               plainRow,
	"GET " + apiSession + "/events":                plainRow,
	"GET " + apiSession + "/curves":                plainRow,
	"GET " + apiSession + "/derived":               queries("expr=speed*2"),
	"GET " + apiSession + "/state":                 queries("t=1"),
	"GET " + apiSession + "/journal":               plainRow,
	"GET " + apiSession + "/attachments/{name}":    plainRow,
	"GET " + apiSession + "/videos/{name}":         plainRow,
	"GET " + apiSession + "/videos/{name}/play":    plainRow,
	"GET " + apiSession + "/videos/{name}/stills":  plainRow,
	"GET " + apiSession + "/videos/{name}/frames":  plainRow,
	"PATCH " + apiSession:                          bodies(`{"driver": "Trainee 1"}`),
	"DELETE " + apiSession:                         queries("", "purge=true"),
	"POST " + apiSession + "/restore":              plainRow,
	"POST " + apiSession + "/rebuild":              bodies("{}"),
	"POST " + apiSession + "/clip":                 plainRow,
	"POST " + apiSession + "/journal":              bodies(`{"note": {"t": 0, "text": "x"}}`),
	"POST " + apiSession + "/journal/{n}/undo":     plainRow,
	"POST " + apiSession + "/journal/{n}/redo":     plainRow,
	"PUT " + apiSession + "/videos/{name}":         {probes: []probe{{"", "x"}, {"drive=d1", "x"}}},
	"PATCH " + apiSession + "/videos/{name}":       bodies(`{"offset": 1}`),
	"DELETE " + apiSession + "/videos/{name}":      plainRow,
	"PUT " + apiSession + "/attachments/{name}":    {probes: []probe{{"", "x"}, {"drive=d1", "x"}, {"drive=d2", "x"}}},
	"PATCH " + apiSession + "/attachments/{name}":  bodies(`{"name": "other"}`),
	"DELETE " + apiSession + "/attachments/{name}": plainRow,

	"GET /api/v1/people":                plainRow,
	"GET /api/v1/people/{id}":           plainRow,
	"PUT /api/v1/people/{id}":           bodies(`{"name": "Trainee 1", "aliases": ["zq-guest"]}`),
	"GET /api/v1/classes":               plainRow,
	"GET /api/v1/classes/{id}":          plainRow,
	"GET /api/v1/classes/{id}/progress": queries("", "format=csv"),
	"PUT /api/v1/classes/{id}":          bodies(`{"name": "Renamed"}`),
	"DELETE /api/v1/classes/{id}":       plainRow,
	"GET /api/v1/courses":               plainRow,
	"GET /api/v1/courses/{id}":          plainRow,
	"PUT /api/v1/courses/{id}":          bodies(`{"name": "Renamed"}`),
	"DELETE /api/v1/courses/{id}":       plainRow,

	"DELETE /api/v1/people/{id}":   queries("", "purge=true"),
	"GET /api/v1/people/{id}/data": plainRow,

	"GET /people":                 queries("", "q=zq", "class=zq-class"),
	"GET /people/{id}":            plainRow,
	"GET /people/{id}/transcript": plainRow,
	"GET /people/{id}/erase":      plainRow,
	"GET /classes":                plainRow,
	"GET /classes/{id}":           plainRow,
	"GET /courses":                plainRow,
	"GET /courses/{id}":           plainRow,
	"GET /roster/import":          queries("", "class=zq-class"),
	"GET /rigs":                   queries("", "class=zq-class"),
	"POST /people":                bodies("action=add&name=Zq+Trainee"),
	"POST /people/{id}":           bodies("action=save&name=Zq+Trainee"),
	"POST /people/{id}/erase":     bodies("confirm=zq-person"),
	"POST /classes":               bodies("name=Zq+class"),
	"POST /classes/{id}":          bodies("action=remove"),
	"POST /courses":               bodies("name=Zq+course"),
	"POST /courses/{id}":          bodies("action=remove"),
	"POST /roster/import":         bodies("text=name%0AZq+Trainee"),
	"POST /rigs":                  bodies("action=seat&rig=zq-rig&trainee=Zq+Trainee", "action=seat&rig=zq-rig&trainee=Zq+Traine", "action=free&taken=zq-bay"),

	"GET /outbox":              impersonalRow, // This site sends nothing out.
	"POST /outbox":             plainRow,
	"GET /rules":               plainRow,
	"POST /rules":              bodies("action=try"),
	"GET /tokens":              queries("", "person=zq-person"),
	"POST /tokens":             bodies("name=more&role=viewer&sees=everyone"),
	"POST /tokens/class":       bodies("class=zq-class"),
	"POST /tokens/{id}/revoke": plainRow,
}
