package api_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func clientOf(t *testing.T, url string) *api.Client {
	t.Helper()
	client, err := api.NewClient(url, "", nil)
	testkit.Check(t, err)
	return client
}

func TestAClientCarriesParametersBodiesAndAnswers(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	s.Send(t, testkit.Drive("a", 100, 1), testkit.Drive("b", 100, 1))
	client := clientOf(t, s.Base+"/")
	const driver = "Ng, Åse & co+?"
	edit := api.SessionEdit{ID: "a", Author: "ann"}

	patch := api.PatchRequest{SessionEdit: edit, Patch: api.Patch{Driver: new(driver)}}
	_, err := api.EditSession.Call(t.Context(), client, patch)
	testkit.Check(t, err)
	byDriver := api.ListRequest{Query: catalog.Query{Filter: catalog.Filter{Drivers: []string{driver}}}}
	list, err := api.ListSessions.Call(t.Context(), client, byDriver)
	if err != nil || len(list.Items) != 1 || list.Items[0]["id"] != "a" {
		t.Errorf("the driver's sessions are %v, %v", list.Items, err)
	}

	purged, err := api.DeleteSession.Call(t.Context(), client, api.DeleteRequest{SessionEdit: edit})
	if err != nil || purged != nil {
		t.Errorf("a delete gives %v, %v", purged, err)
	}
	purged, err = api.DeleteSession.Call(t.Context(), client, api.DeleteRequest{SessionEdit: edit, Purge: true})
	if err != nil || purged == nil || purged.ID != "a" {
		t.Errorf("a purge gives %v, %v", purged, err)
	}
	_, err = api.GetSession.Call(t.Context(), client, api.SessionRef{ID: "a"})
	if problem, ok := errors.AsType[*api.Problem](err); !ok || problem.Status != http.StatusGone {
		t.Errorf("a purged session gives %v", err)
	}
}

func TestAClientCarriesFilesAndWarnings(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	s.Send(t, testkit.Drive("a", 100, 1))
	client := clientOf(t, s.Base)

	const content = `{"is": "not read as JSON"}`
	_, err := api.PutAttachment.Call(t.Context(), client, api.PutAttachmentRequest{
		FileEdit: api.FileEdit{SessionEdit: api.SessionEdit{ID: "a"}, Name: "map"},
		Content:  strings.NewReader(content),
	})
	testkit.Check(t, err)
	file, err := api.GetAttachment.Open(t.Context(), client, api.FileRef{ID: "a", Name: "map"})
	testkit.Check(t, err)
	defer file.Close()
	data, err := io.ReadAll(file)
	if err != nil || string(data) != content || file.ETag != fmt.Sprintf(`"%x"`, sha256.Sum256(data)) {
		t.Errorf("got %q with the ETag %s, %v", data, file.ETag, err)
	}

	table, err := api.Export.Open(t.Context(), client, export.Query{Table: "events", Around: "ö"})
	testkit.Check(t, err)
	defer table.Close()
	if len(table.Warnings) != 1 || !strings.HasPrefix(table.Warnings[0], `no mark or change matches "ö"`) {
		t.Errorf("the warnings are %q", table.Warnings)
	}
}

func TestNoNameLeadsAClientToAnotherRoute(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	s.Send(t, testkit.Drive("a", 100, 1))
	client := clientOf(t, s.Base)
	for _, name := range []string{"", ".", "..", "../../a", "x?purge=true", "x#"} {
		remove := api.FileEdit{SessionEdit: api.SessionEdit{ID: "a"}, Name: name}
		_, err := api.RemoveVideo.Call(t.Context(), client, remove)
		if err == nil || !strings.Contains(err.Error(), "no video") {
			t.Errorf("the name %q gives %v", name, err)
		}
	}
}

func TestAClientSaysWhatStandsInPlaceOfTheServer(t *testing.T) {
	t.Parallel()
	// Only the form of an answer shows that a server speaks TLS, so these words must not.
	proxy := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "Client sent an HTTP request to an HTTPS server.", http.StatusBadRequest)
	})
	errorFrom := func(server *httptest.Server) error {
		client := clientOf(t, "http://"+server.Listener.Addr().String())
		_, err := api.GetLive.Call(t.Context(), client, api.LiveRequest{})
		return err
	}

	secure := httptest.NewUnstartedServer(proxy)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	if err := errorFrom(secure); !errors.As(err, new(*api.NeedsTLSError)) {
		t.Errorf("a TLS server gives %v", err)
	}

	plain := httptest.NewServer(proxy)
	defer plain.Close()
	if err := errorFrom(plain); err == nil || !strings.HasSuffix(err.Error(), " answered 400 Bad Request") {
		t.Errorf("a proxy gives %v", err)
	}

	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer silent.Close()
	if err := errorFrom(silent); !errors.As(err, new(*api.NoAnswerError)) {
		t.Errorf("a server that hangs up gives %v", err)
	}
}
