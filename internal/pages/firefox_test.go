//go:build outside

package pages_test

// This file drives a real Firefox through geckodriver, by the W3C's WebDriver protocol.

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// firefoxPatience is how long one command may take before the test gives up.
const firefoxPatience = 2 * time.Minute

// object is a JSON object.
type object = map[string]any

// firefox is the engine that geckodriver drives.
type firefox struct {
	// url is that of the WebDriver session.
	url         string
	downloadDir string
}

// browseFirefox starts Firefox. TEST_GECKODRIVER and TEST_FIREFOX name the two programs,
// if they are not on the PATH.
func (s *site) browseFirefox(t *testing.T) *tab {
	f := &firefox{downloadDir: t.TempDir()}
	options := object{"args": []string{"-headless"}, "prefs": firefoxPreferences(t, f.downloadDir)}
	if program := os.Getenv("TEST_FIREFOX"); program != "" {
		options["binary"] = program
	}
	patience := firefoxPatience.Milliseconds()
	wanted := object{"moz:firefoxOptions": options, "timeouts": object{"script": patience, "implicit": patience}}

	f.url = startGeckodriver(t, s.Base) + "/session"
	var session struct{ SessionID string }
	testkit.Check(t, f.post("", object{"capabilities": object{"alwaysMatch": wanted}}, &session))
	f.url += "/" + session.SessionID
	t.Cleanup(func() { testkit.Check(t, f.call(http.MethodDelete, "", nil, nil)) })

	testkit.Check(t, f.post("/window/rect", object{"width": windowWidth, "height": windowHeight}, nil))
	return &tab{t: t, engine: f, base: s.Base}
}

// firefoxPreferences keep Firefox on loopback. Its own services are turned off, and whatever
// it still asks of another host goes to a proxy of the test's, which refuses.
func firefoxPreferences(t *testing.T, downloadDir string) object {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	address := proxy.Listener.Addr().(*net.TCPAddr)

	const manualProxy, noDNSOverHTTPS, chosenFolder = 1, 5, 2
	preferences := object{
		"network.proxy.type":            manualProxy,
		"network.proxy.http":            address.IP.String(),
		"network.proxy.http_port":       address.Port,
		"network.proxy.ssl":             address.IP.String(),
		"network.proxy.ssl_port":        address.Port,
		"network.proxy.failover_direct": false,
		"network.proxy.allow_bypass":    false,
		"network.dns.disabled":          true,
		"network.trr.mode":              noDNSOverHTTPS,
	}
	for _, service := range []string{
		"app.normandy.enabled", "app.update.auto", "browser.region.update.enabled",
		"browser.safebrowsing.downloads.enabled", "datareporting.healthreport.uploadEnabled",
		"datareporting.policy.dataSubmissionEnabled", "dom.push.connection.enabled", "extensions.update.enabled",
		"media.gmp-manager.updateEnabled", "network.captive-portal-service.enabled",
		"network.connectivity-service.enabled", "toolkit.telemetry.enabled",
	} {
		preferences[service] = false
	}
	maps.Copy(preferences, object{
		"browser.download.folderList":      chosenFolder,
		"browser.download.dir":             downloadDir,
		"browser.download.alwaysOpenPanel": false,
	})
	return preferences
}

// startGeckodriver returns geckodriver's URL. The test fails if Firefox logs an error in a script of the site's.
func startGeckodriver(t *testing.T, site string) string {
	output, writer, err := os.Pipe()
	testkit.Check(t, err)
	// This outlives the test's context, since Firefox has to be closed through it.
	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(stop)
	program := cmp.Or(os.Getenv("TEST_GECKODRIVER"), "geckodriver")
	cmd := exec.CommandContext(ctx, program, "--host=127.0.0.1", "--port=0", "--websocket-port=0",
		"--profile-root="+t.TempDir())
	cmd.Env = append(os.Environ(), "HOME="+t.TempDir(), "MOZ_CRASHREPORTER_DISABLE=1")
	cmd.Stdout = writer
	cmd.Stderr = writer
	testkit.Check(t, cmd.Start())
	testkit.Check(t, writer.Close())

	address := make(chan string, 1)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer close(address)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			line := lines.Text()
			if _, listening, found := strings.Cut(line, "geckodriver\tINFO\tListening on "); found {
				address <- listening
			}
			if strings.HasPrefix(line, "JavaScript error: "+site) {
				t.Errorf("the console says: %.400s", line)
			}
		}
	}()
	t.Cleanup(func() {
		stop()
		_ = cmd.Wait() // It was killed.
		output.Close()
		<-done
	})
	listening, started := <-address
	if !started {
		t.Fatal("geckodriver ended before it listened")
	}
	return "http://" + listening
}

// call sends a command of the session, and decodes its value into result unless that is nil.
func (f *firefox) call(method, path string, body io.Reader, result any) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*firefoxPatience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, f.url+path, body)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()

	var answer struct{ Value json.RawMessage }
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s %s in Firefox: %.600s", method, path, answer.Value)
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(answer.Value, result)
}

func (f *firefox) post(path string, parameters object, result any) error {
	body, err := json.Marshal(parameters)
	if err != nil {
		return err
	}
	return f.call(http.MethodPost, path, bytes.NewReader(body), result)
}

func (f *firefox) navigate(url string) error { return f.post("/url", object{"url": url}, nil) }

func (f *firefox) evaluate(expression string) (string, error) {
	var text string
	err := f.post("/execute/sync", object{"script": "return " + expression, "args": []any{}}, &text)
	return text, err
}

func (f *firefox) click(selector string) error {
	const idField = "element-6066-11e4-a52e-4f735466cecf" // The protocol fixes this name.
	var element map[string]string
	if err := f.post("/element", object{"using": "css selector", "value": selector}, &element); err != nil {
		return err
	}
	return f.post("/element/"+element[idField]+"/click", object{}, nil)
}

// webDriverKeys has the protocol's codes for the keys that are not characters.
var webDriverKeys = map[string]string{
	kb.Backspace: "\ue003", kb.Tab: "\ue004", kb.Enter: "\ue006", kb.Escape: "\ue00c",
	kb.End: "\ue010", kb.Home: "\ue011",
	kb.ArrowLeft: "\ue012", kb.ArrowUp: "\ue013", kb.ArrowRight: "\ue014", kb.ArrowDown: "\ue015",
}

func (f *firefox) press(key string) error {
	code := cmp.Or(webDriverKeys[key], key)
	strokes := []object{{"type": "keyDown", "value": code}, {"type": "keyUp", "value": code}}
	keyboard := object{"type": "key", "id": "keyboard", "actions": strokes}
	return f.post("/actions", object{"actions": []object{keyboard}}, nil)
}

func (f *firefox) screenshot() ([]byte, error) {
	var picture []byte
	err := f.call(http.MethodGet, "/moz/screenshot/full", nil, &picture)
	return picture, err
}

func (f *firefox) downloads() (string, error) { return f.downloadDir, nil }
