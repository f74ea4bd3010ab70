package web

import "net/http"

// Patterns returns every route of a handler that New made.
func Patterns(h http.Handler) []string { return h.(*server).mux.patterns }
