package cli

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/schollz/progressbar/v3"
)

// serverFlag is for commands that work through a running Tacho.
type serverFlag struct {
	Server string `setting:"" default:"http://127.0.0.1:8420" placeholder:"URL" help:"The HTTP address of tacho ingest."`
	Token  string `setting:"" help:"A token from tacho token create. TACHO_TOKEN keeps it out of the list of processes."`
	CA     string `setting:"" name:"ca" placeholder:"FILE" help:"Trust this authority for the server's certificate."`
}

// transports keeps connections open between the calls of one command.
var transports sync.Map

func (f serverFlag) transport() (http.RoundTripper, error) {
	if f.CA == "" {
		return http.DefaultTransport, nil
	}
	pool, err := readAuthorities("--ca", f.CA)
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.TLSClientConfig = &tls.Config{RootCAs: pool, MinVersion: tls.VersionTLS12}
	if err != nil {
		return nil, err
	}
	kept, _ := transports.LoadOrStore(f.CA, t)
	return kept.(http.RoundTripper), nil
}

// call makes one request of the API. It returns a response that succeeded, or
// else an error in the server's own words.
func (f serverFlag) call(e *env, method, path string, query url.Values, body io.Reader) (*http.Response, error) {
	base := strings.TrimSuffix(f.Server, "/")
	if !strings.Contains(base, "://") {
		base = map[bool]string{true: "http://", false: "https://"}[f.CA == ""] + base
	}
	request, err := http.NewRequestWithContext(e.ctx, method, base+"/api/v1"+path+"?"+query.Encode(), body)
	if err != nil {
		return nil, usage("--server: %v", err)
	}
	if _, isJSON := body.(*bytes.Reader); isJSON {
		request.Header.Set("Content-Type", "application/json")
	} else if body != nil {
		request.Header.Set("Expect", "100-continue") // a large file is not sent only to be refused
	}
	if f.Token != "" {
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(f.Token))
	}
	transport, err := f.transport()
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil {
		return nil, fmt.Errorf("no answer from %s (is tacho ingest running there?): %w", request.URL.Host, errors.Unwrap(err))
	} else if response.StatusCode < 300 {
		return response, nil
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)) // else the status has to do
	var problem struct{ Detail string }
	if json.Unmarshal(answer, &problem) != nil && bytes.Contains(answer, []byte("HTTP request to an HTTPS server")) {
		return nil, fmt.Errorf("%s uses TLS: give --server https://%[1]s, and --ca if its certificate is your own", request.URL.Host)
	}
	return nil, errors.New(cmp.Or(problem.Detail, request.URL.Host+" answered "+response.Status))
}

// do sends body as it is if it is a reader and else as JSON, and decodes the
// answer into result. Either may be nil.
func (f serverFlag) do(e *env, method, path string, query url.Values, body, result any) error {
	content, isReader := body.(io.Reader)
	if body != nil && !isReader {
		data, err := json.Marshal(body)
		if err != nil {
			return err
		}
		content = bytes.NewReader(data)
	}
	response, err := f.call(e, method, path, query, content)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if result == nil {
		return nil
	}
	return json.NewDecoder(response.Body).Decode(result)
}

// upload puts a file at a path of the API.
func (f serverFlag) upload(e *env, path, name string, query url.Values, result any) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	} else if info.IsDir() {
		return fmt.Errorf("%s %w", name, errFolder)
	}
	bar := e.progress("uploading", info.Size(), progressbar.OptionShowBytes(true))
	defer bar.Close()
	if err := f.do(e, http.MethodPut, path, query, io.TeeReader(file, bar), result); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// segment escapes one part of a path, and its dots too, so that it stays one.
func segment(s string) string {
	return "/" + strings.ReplaceAll(url.PathEscape(cmp.Or(s, " ")), ".", "%2E")
}

func sessionPath(id string) string { return "/sessions" + segment(id) }

// filterFlags choose sessions, as the API's parameters of the same names do.
type filterFlags struct {
	Driver   []string `sep:"none" group:"Filters" help:"Only this driver's; may be repeated."`
	NoDriver bool     `group:"Filters" help:"Only those with no driver."`
	Scenario []string `sep:"none" group:"Filters" help:"Only this scenario's; may be repeated."`
	Tag      []string `sep:"none" group:"Filters" help:"Only those with this tag, such as passed; may be repeated."`
	Status   []string `group:"Filters" help:"recording, complete, interrupted or deleted. The default is all but deleted."`
	Fault    string   `group:"Filters" placeholder:"KIND" help:"Only those with a fault of this kind."`
	From     string   `group:"Filters" placeholder:"DAY" help:"Started on or after this day or RFC 3339 time."`
	To       string   `group:"Filters" placeholder:"DAY" help:"Started on or before this day or RFC 3339 time."`
	Q        string   `group:"Filters" placeholder:"TEXT" help:"With this text in the id, name, driver or scenario."`
}

func (f filterFlags) values() url.Values {
	v := url.Values{"driver": f.Driver, "scenario": f.Scenario, "tag": f.Tag, "status": f.Status}
	if f.NoDriver {
		v.Set("no_driver", "true")
	}
	return with(v, "fault", f.Fault, "from", f.From, "to", f.To, "q", f.Q)
}

// with sets pairs of name and value, but for empty values.
func with(v url.Values, pairs ...string) url.Values {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			v.Set(pairs[i], pairs[i+1])
		}
	}
	return v
}
