package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// statusError is an answer of a server that is not a success.
type statusError struct {
	request string
	status  int
	body    []byte
}

func (e *statusError) Error() string {
	return fmt.Sprintf("%s answered %d: %.200s", e.request, e.status, e.body)
}

// call makes a request of the server, and returns the whole body of its answer.
// A status that is not a success gives a statusError.
func (p *process) call(ctx context.Context, client *http.Client, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, p.http+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if p.role == roleIngester && len(body) > 0 {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, &statusError{request: method + " " + path, status: response.StatusCode, body: answer}
	}
	return answer, nil
}

func (p *process) get(ctx context.Context, path string) ([]byte, error) {
	return p.call(ctx, http.DefaultClient, http.MethodGet, path, nil)
}

func (p *process) getJSON(ctx context.Context, path string, answer any) error {
	body, err := p.get(ctx, path)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, answer)
}

// awaitReady waits until a path of the server answers with a success.
func (p *process) awaitReady(ctx context.Context, path string) error {
	return until(ctx, 10*time.Millisecond, func() (bool, error) {
		_, err := p.get(ctx, path)
		if _, notYet := errors.AsType[*statusError](err); notYet {
			return false, nil
		}
		return err == nil, err
	})
}
