package api

import (
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"time"
)

// WarningHeader carries one warning about a Download, URL-encoded.
const WarningHeader = "Tacho-Warning"

// maxWarnings keeps the headers of an answer within what clients and proxies take.
const maxWarnings = 50

// NoContent is the answer 204.
type NoContent struct{}

// Download is an answer that is written as it is made, for the client to save.
type Download struct {
	mediaType string
	fileName  string
	warnings  []string
	write     func(io.Writer) error
}

// streamedJSON is an answer in JSON that is written as it is made.
type streamedJSON func(io.Writer) error

// StoredFile is an answer that takes range requests and conditional ones.
type StoredFile struct {
	content io.ReadSeeker
	// file is what content reads. It is closed when the answer is written.
	file      io.Closer
	mediaType string
	// sha256 is that of the file as it was uploaded. It is the ETag.
	sha256 string
	// fileName, if set, makes a browser save the file and never run it, whatever it holds.
	fileName string
}

// table is an answer that is JSON unless the request asked for CSV.
type table interface {
	// asCSV returns nil for JSON.
	asCSV() *Download
}

// answer writes what an operation's handler returned.
func (s *Server) answer(w http.ResponseWriter, r *http.Request, out any) error {
	if value := reflect.ValueOf(out); value.Kind() == reflect.Pointer && value.IsNil() {
		out = NoContent{}
	}
	switch out := out.(type) {
	case NoContent:
		w.WriteHeader(http.StatusNoContent)
		return nil
	case Download:
		return s.writeDownload(w, r, out)
	case streamedJSON:
		w.Header().Set("Content-Type", jsonType)
		return s.writeStream(w, r, out)
	case StoredFile:
		writeStoredFile(w, r, out)
		return nil
	case table:
		if csv := out.asCSV(); csv != nil {
			return s.writeDownload(w, r, *csv)
		}
	}
	return writeJSON(w, out)
}

func writeJSON(w http.ResponseWriter, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", jsonType)
	_, _ = w.Write(append(data, '\n')) // This fails only if the client has gone.
	return nil
}

func writeStoredFile(w http.ResponseWriter, r *http.Request, f StoredFile) {
	defer f.file.Close()
	w.Header().Set("Content-Type", f.mediaType)
	// A video is too large to fetch at each seek. The server is still asked before each use.
	w.Header().Set("Cache-Control", "private, no-cache")
	w.Header().Set("ETag", strconv.Quote(f.sha256))
	if f.fileName != "" {
		setFileName(w, f.fileName)
		w.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox")
	}
	http.ServeContent(w, r, "", time.Time{}, f.content)
}

func (s *Server) writeDownload(w http.ResponseWriter, r *http.Request, d Download) error {
	for _, warning := range d.warnings[:min(len(d.warnings), maxWarnings)] {
		w.Header().Add(WarningHeader, url.QueryEscape(warning))
	}
	w.Header().Set("Content-Type", d.mediaType)
	setFileName(w, d.fileName)
	err := s.writeStream(w, r, d.write)
	if err != nil {
		w.Header().Del("Content-Disposition")
	}
	return err
}

// writeStream returns an error only if nothing was written. After that a failure
// breaks the connection, so that a client cannot take the part that it has for the whole.
func (s *Server) writeStream(w http.ResponseWriter, r *http.Request, write func(io.Writer) error) error {
	body := &watchedWriter{Writer: w}
	err := write(body)
	if err == nil || !body.written {
		return err
	}
	if !body.failed { // A client that has gone is not the server's fault.
		s.logFailure(r.Context(), err)
	}
	panic(http.ErrAbortHandler)
}

func setFileName(w http.ResponseWriter, name string) {
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

// watchedWriter notes whether anything has been written, and whether a write has failed.
type watchedWriter struct {
	io.Writer
	written bool
	failed  bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.written = true
	n, err := w.Writer.Write(p)
	if err != nil {
		w.failed = true
	}
	return n, err
}

// convertAll converts each item of a list. A nil list stays nil and an empty one
// stays empty, since JSON tells them apart.
func convertAll[From, To any](list []From, convert func(From) To) []To {
	if list == nil {
		return nil
	}
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
