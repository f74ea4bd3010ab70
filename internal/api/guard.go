package api

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

const contentSecurityPolicy = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

// staticPrefix begins the paths of the pages' scripts and styles, which are the same for everybody.
const staticPrefix = "/static/"

// admit sets the headers that every answer has, and returns a problem unless
// the request may use the route.
//
// It keeps out pages from other sites, which any browser on this machine could
// point at a loopback port. Where there are no tokens, checking Host defeats a
// name that an attacker resolves to 127.0.0.1.
func (s *Server) admit(w http.ResponseWriter, r *http.Request, route Route) error {
	header := w.Header()
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("Cache-Control", "private, no-cache")
	if s.Gate != nil && !strings.HasPrefix(r.URL.Path, staticPrefix) {
		// A browser's Back button shows what it has kept without asking, even after logging out.
		header.Set("Cache-Control", "no-store")
	}

	if s.Gate == nil && !IsLoopback(r.Host) {
		return Problemf(http.StatusForbidden, "the Host %.80q is not this machine: use localhost or 127.0.0.1", r.Host)
	}
	if fromAnotherOrigin(r) {
		return Problemf(http.StatusForbidden, "a page from another origin may not use this server")
	}
	return s.require(r.Context(), route.Right)
}

// fromAnotherOrigin reports whether a page of another origin made the request.
// A user who follows a link from such a page does not count.
func fromAnotherOrigin(r *http.Request) bool {
	origin, err := url.Parse(r.Header.Get("Origin"))
	if err != nil {
		return true
	}
	if origin.String() != "" && origin.Host != r.Host {
		return true
	}
	site := r.Header.Get("Sec-Fetch-Site")
	otherSite := site == "cross-site" || site == "same-site"
	followsLink := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document"
	return otherSite && !followsLink
}

// IsLoopback reports whether a host, with or without a port, is this machine.
func IsLoopback(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	if strings.EqualFold(strings.TrimSuffix(host, "."), "localhost") {
		return true
	}
	ip, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return err == nil && ip.IsLoopback()
}
