package outbox

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/perf"
)

const (
	xapiVersion   = "1.0.3"
	adlVerbs      = "http://adlnet.gov/expapi/verbs/"
	adlActivities = "http://adlnet.gov/expapi/activities/"
	// anyLanguage is the tag of a text whose language is not known.
	anyLanguage = "und"
	maxScore    = 100
)

// LRS describes a learning record store.
type LRS struct {
	// Endpoint is the address that "statements" is under.
	Endpoint *url.URL
	// User and Password are for basic authentication. With neither, there is none.
	User, Password string
	// PublicURL is where Tacho's pages are. The ids of activities and accounts start with it.
	PublicURL *url.URL
	// AccountsOnly identifies a person by their id even if they have an email.
	AccountsOnly bool
}

// XAPI returns a receiver of xAPI 1.0.3 statements.
func XAPI(store LRS) Receiver {
	return Receiver{
		protocol:    xapi{LRS: store, site: siteAt(store.PublicURL)},
		kind:        xapiKind,
		address:     store.Endpoint,
		needsDriver: true,
		goesByEmail: !store.AccountsOnly,
	}
}

type xapi struct {
	LRS
	site site
}

// object is a JSON object in a statement.
type object = map[string]any

func (x xapi) encode(e event) any {
	switch {
	case e.drive != nil:
		return x.driveStatement(e)
	case e.course != nil:
		course := e.course.course
		return object{
			"id":        e.id,
			"timestamp": xapiTime(e.course.completedAt),
			"actor":     x.actor(e.learner),
			"verb":      verb("completed"),
			"object":    activity(x.site.page("courses", course.ID), "course", course.Name),
			"result":    object{"completion": true, "success": true},
			"context":   object{"platform": "Tacho"},
		}
	default:
		// Tacho itself is the actor, so that the statement names nobody.
		return object{
			"id":        e.id,
			"timestamp": xapiTime(e.at),
			"actor":     agent("Tacho", string(x.site), "tacho"),
			"verb":      verb("voided"),
			"object":    object{"objectType": "StatementRef", "id": e.voids},
		}
	}
}

func (x xapi) driveStatement(e event) object {
	drive := e.drive
	result := object{"success": drive.Verdict == perf.Passed, "duration": fmt.Sprintf("PT%.2fS", drive.Duration)}
	if score := drive.Score; score != nil {
		result["score"] = object{"raw": *score, "min": 0, "max": maxScore, "scaled": *score / maxScore}
	}
	scenario := activity(string(x.site)+"/scenarios", "simulation", "A drive with no scenario")
	if drive.Scenario != "" {
		scenario = activity(string(x.site)+"/scenarios?scenario="+url.QueryEscape(drive.Scenario), "simulation", drive.Scenario)
	}
	return object{
		"id":        e.id,
		"timestamp": xapiTime(drive.StartedAt),
		"actor":     x.actor(e.learner),
		"verb":      verb(drive.Verdict),
		"object":    scenario,
		"result":    result,
		"context": object{
			"platform":   "Tacho",
			"extensions": object{string(x.site) + "/xapi/session": x.site.page("sessions", drive.SessionID)},
		},
	}
}

// actor gives exactly one identifier, as the specification requires.
func (x xapi) actor(l learner) object {
	person := l.person
	switch {
	case person.ID == "":
		return agent(strings.TrimSpace(l.driver), string(x.site)+"/drivers", roster.Key(l.driver))
	case person.Email == "" || x.AccountsOnly:
		return agent(person.Name, string(x.site)+"/people", person.ID)
	default:
		return object{"objectType": "Agent", "name": person.Name, "mbox": "mailto:" + person.Email}
	}
}

func agent(name, homePage, account string) object {
	return object{"objectType": "Agent", "name": name, "account": object{"homePage": homePage, "name": account}}
}

func verb(name string) object {
	return object{"id": adlVerbs + name, "display": object{"en": name}}
}

func activity(id, kind, name string) object {
	definition := object{"type": adlActivities + kind, "name": object{anyLanguage: name}}
	return object{"objectType": "Activity", "id": id, "definition": definition}
}

func xapiTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

func (x xapi) request(ctx context.Context, id, body string) (*http.Request, error) {
	address := x.Endpoint.JoinPath()
	if path.Base(address.Path) != "statements" {
		address = address.JoinPath("statements")
	}
	query := address.Query()
	query.Set("statementId", id)
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, address.String(), strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("X-Experience-API-Version", xapiVersion)
	if x.User != "" || x.Password != "" {
		request.SetBasicAuth(x.User, x.Password)
	}
	return request, nil
}

// accepts takes a conflict too. A store may answer so to any id that it has already, and
// an id is random and never has another content.
func (xapi) accepts(status int) bool { return status/100 == 2 || status == http.StatusConflict }
