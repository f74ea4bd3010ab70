package cli

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/user"
	"strconv"
	"strings"

	"github.com/schollz/progressbar/v3"

	"github.com/tacho-telemetry/tacho/internal/api"
)

// serverFlag is for commands that work through a running Tacho.
type serverFlag struct {
	Server string `setting:"" default:"http://127.0.0.1:8420" placeholder:"URL" help:"The HTTP address of tacho ingest."`
	Token  string `setting:"" help:"A token from tacho token create. TACHO_TOKEN keeps it out of the list of processes."`
	CA     string `setting:"" name:"ca" placeholder:"FILE" help:"Trust this authority for the server's certificate."`

	// client is made at the first call, and keeps its connections open for the next.
	client *api.Client
}

// remote is a command that has a serverFlag.
type remote interface {
	connect() (*api.Client, error)
}

func (f *serverFlag) connect() (*api.Client, error) {
	if f.client != nil {
		return f.client, nil
	}
	transport, err := f.transport()
	if err != nil {
		return nil, err
	}
	f.client, err = api.NewClient(f.serverURL(), strings.TrimSpace(f.Token), transport)
	if err != nil {
		return nil, usage("--server: %v", err)
	}
	return f.client, nil
}

// serverURL gives an address with no scheme the one that --ca implies.
func (f *serverFlag) serverURL() string {
	switch {
	case strings.Contains(f.Server, "://"):
		return f.Server
	case f.CA != "":
		return "https://" + f.Server
	}
	return "http://" + f.Server
}

func (f *serverFlag) transport() (http.RoundTripper, error) {
	if f.CA == "" {
		return http.DefaultTransport, nil
	}
	authorities, err := readAuthorities("--ca", f.CA)
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: authorities, MinVersion: tls.VersionTLS12}
	return transport, nil
}

// call makes one request of the API, and returns its answer.
func call[In, Out any](e *env, to remote, op *api.Operation[In, Out], in In) (Out, error) {
	client, err := to.connect()
	if err != nil {
		var none Out
		return none, err
	}
	out, err := op.Call(e.ctx, client, in)
	return out, withAdvice(err)
}

// download makes one request of the API whose answer is a file. The caller closes the stream.
func download[In, Out any](e *env, from remote, op *api.Operation[In, Out], in In) (*api.Stream, error) {
	client, err := from.connect()
	if err != nil {
		return nil, err
	}
	stream, err := op.Open(e.ctx, client, in)
	return stream, withAdvice(err)
}

// withAdvice adds what to try to an error in reaching the server. Any other error is in the server's own words.
func withAdvice(err error) error {
	if silence, ok := errors.AsType[*api.NoAnswerError](err); ok {
		return fmt.Errorf("no answer from %s (is tacho ingest running there?): %w", silence.Host, silence.Err)
	}
	if secure, ok := errors.AsType[*api.NeedsTLSError](err); ok {
		return fmt.Errorf("%w: give --server https://%s, and --ca if its certificate is your own", err, secure.Host)
	}
	return err
}

// upload opens a file for send to read, and shows how far that has come.
func upload(e *env, path string, send func(content io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return fmt.Errorf("%s %w", path, errFolder)
	}
	bar := e.progress("uploading", info.Size(), progressbar.OptionShowBytes(true))
	defer bar.Close()
	if err := send(io.TeeReader(file, bar)); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// isURI tells something to refer to from a file to upload.
func isURI(fileOrURI string) bool { return strings.Contains(fileOrURI, "://") }

// authorFlag is for commands that edit sessions.
type authorFlag struct {
	Author string `setting:"" help:"Who is editing, for the journal. The default is the user's login."`
}

// editOf names a session to change, and its author.
func (f authorFlag) editOf(id string) api.SessionEdit {
	edit := api.SessionEdit{ID: id, Author: f.Author}
	if edit.Author != "" {
		return edit
	}
	if current, err := user.Current(); err == nil { // An edit needs no author.
		edit.Author = current.Username
	}
	return edit
}

// fileEditOf names a video or an attachment to change, and its author.
func (f authorFlag) fileEditOf(id, name string) api.FileEdit {
	return api.FileEdit{SessionEdit: f.editOf(id), Name: name}
}

// optionalNumber reads a flag that may be empty, as a script's unset variable is. It returns nil for that.
func optionalNumber(name, text string) (*float64, error) {
	if text == "" {
		return nil, nil
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return nil, fmt.Errorf("%s: %.40q is not a number", name, text)
	}
	return &number, nil
}
