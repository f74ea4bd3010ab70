package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/params"
)

// maxProblemBytes bounds what is read of an answer that is an error.
const maxProblemBytes = 1 << 20

// Client says how to reach a server. The methods Call and Open of an Operation take one.
type Client struct {
	base  string
	host  string
	token string
	http  *http.Client
}

// NewClient returns a client of the server at a URL such as http://127.0.0.1:8420.
// The token may be empty, and the transport may be nil for the default one.
func NewClient(serverURL, token string, transport http.RoundTripper) (*Client, error) {
	parsed, err := url.Parse(serverURL)
	if err != nil {
		return nil, err
	}
	return &Client{
		base:  strings.TrimSuffix(serverURL, "/") + Prefix,
		host:  parsed.Host,
		token: token,
		http:  &http.Client{Transport: transport},
	}, nil
}

// NoAnswerError says that a request got no answer.
type NoAnswerError struct {
	Host string
	Err  error
}

func (e *NoAnswerError) Error() string { return fmt.Sprintf("no answer from %s: %v", e.Host, e.Err) }

func (e *NoAnswerError) Unwrap() error { return e.Err }

// NeedsTLSError says that a request in plain HTTP reached a server that speaks TLS.
type NeedsTLSError struct{ Host string }

func (e *NeedsTLSError) Error() string { return e.Host + " uses TLS" }

// Call makes a request of an operation that answers with JSON or with nothing.
// An error that the server reports is a *Problem.
func (op *Operation[In, Out]) Call(ctx context.Context, c *Client, in In) (Out, error) {
	var out Out
	response, err := op.send(ctx, c, in)
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNoContent {
		return out, nil
	}
	if err := json.NewDecoder(response.Body).Decode(&out); err != nil {
		return out, fmt.Errorf("read the answer from %s: %w", c.host, err)
	}
	return out, nil
}

// Stream is the body of an answer. The caller closes it.
type Stream struct {
	io.ReadCloser
	// Warnings are those of a Download.
	Warnings []string
	// ETag holds the SHA-256 of a StoredFile. A proxy may have added to it.
	ETag string
}

// Open makes a request of an operation that answers with a Download or a StoredFile.
func (op *Operation[In, Out]) Open(ctx context.Context, c *Client, in In) (*Stream, error) {
	response, err := op.send(ctx, c, in) //nolint:bodyclose // The Stream's user closes it.
	if err != nil {
		return nil, err
	}
	stream := &Stream{ReadCloser: response.Body, ETag: response.Header.Get("ETag")}
	for _, encoded := range response.Header.Values(WarningHeader) {
		warning, err := url.QueryUnescape(encoded)
		if err != nil {
			warning = encoded
		}
		stream.Warnings = append(stream.Warnings, warning)
	}
	return stream, nil
}

// send returns a response that succeeded, or else an error.
func (op *Operation[In, Out]) send(ctx context.Context, c *Client, in In) (*http.Response, error) {
	body, header, err := encodeBody(in)
	if err != nil {
		return nil, err
	}
	method, pattern := op.methodAndPath()
	address := c.base + fillPath(pattern, params.Encode(in, params.Path)) + "?" + params.Encode(in, params.Query).Encode()
	request, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return nil, err
	}
	request.Header = header
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		// The outer error only repeats the method and the whole URL.
		return nil, &NoAnswerError{Host: c.host, Err: errors.Unwrap(err)}
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, c.errorOf(response)
	}
	return response, nil
}

// encodeBody returns the body of a request, which may be nil, and the headers that go with it.
func encodeBody(in any) (io.Reader, http.Header, error) {
	source := reflect.ValueOf(in)
	asJSON, asBytes := bodyFields(source.Type())
	if asBytes != nil {
		if content, isSet := source.FieldByIndex(asBytes.Index).Interface().(io.Reader); isSet {
			// With this header, a large file is not sent only to be refused.
			header := http.Header{"Expect": {"100-continue"}}
			if asJSON == nil || source.FieldByIndex(asJSON.Index).IsZero() {
				return content, header, nil
			}
			form, contentType, err := encodeForm(source.FieldByIndex(asJSON.Index).Interface(), content)
			header.Set("Content-Type", contentType)
			return form, header, err
		}
	}
	if asJSON == nil {
		return nil, http.Header{}, nil
	}
	data, err := json.Marshal(source.FieldByIndex(asJSON.Index).Interface())
	if err != nil {
		return nil, nil, err
	}
	return bytes.NewReader(data), http.Header{"Content-Type": {jsonType}}, nil
}

var wildcard = regexp.MustCompile(`\{\w+\}`)

// fillPath puts values in the place of a pattern's wildcards. Each stays one
// segment whatever it holds, so that no value can lead to another route: its dots
// are escaped too, and an empty one becomes a space.
func fillPath(pattern string, values url.Values) string {
	return wildcard.ReplaceAllStringFunc(pattern, func(name string) string {
		value := cmp.Or(values.Get(strings.Trim(name, "{}")), " ")
		return strings.ReplaceAll(url.PathEscape(value), ".", "%2E")
	})
}

// errorOf returns the error in a response that did not succeed.
func (c *Client) errorOf(response *http.Response) error {
	if refusesPlainHTTP(response) {
		return &NeedsTLSError{Host: c.host}
	}
	problem := new(Problem)
	err := json.NewDecoder(io.LimitReader(response.Body, maxProblemBytes)).Decode(problem)
	if err != nil || problem.Detail == "" {
		// The answer is not Tacho's. It may be a proxy's.
		return Problemf(response.StatusCode, "%s answered %s", c.host, response.Status)
	}
	return problem
}

// refusesPlainHTTP recognises what a Go server sends when its TLS handshake
// begins with an HTTP request: a 400 in HTTP/1.0, with no headers at all.
func refusesPlainHTTP(response *http.Response) bool {
	return response.StatusCode == http.StatusBadRequest && !response.ProtoAtLeast(1, 1) && len(response.Header) == 0
}
