package pages

import (
	"net/http"
)

const (
	unitsCookie = "tacho-units"
	themeCookie = "tacho-theme"

	secondsPerDay = 24 * 60 * 60
	// preferenceMaxAge is the longest that browsers keep a cookie, in seconds.
	preferenceMaxAge = 400 * secondsPerDay
)

// preferences are each browser's own, and live in its cookies.
type preferences struct {
	Imperial bool
	// Theme is "light", "dark", or "" to follow the system.
	Theme string
}

func preferencesOf(r *http.Request) preferences {
	var p preferences
	for _, cookie := range r.Cookies() {
		switch cookie.Name {
		case unitsCookie:
			p.Imperial = cookie.Value == "mph"
		case themeCookie:
			if cookie.Value == "light" || cookie.Value == "dark" {
				p.Theme = cookie.Value
			}
		}
	}
	return p
}

func setPreference(w http.ResponseWriter, r *http.Request) error {
	if err := parseForm(r); err != nil {
		return err
	}
	if r.PostForm.Has("units") {
		setPreferenceCookie(w, unitsCookie, r.PostForm.Get("units"))
	}
	if r.PostForm.Has("theme") {
		setPreferenceCookie(w, themeCookie, r.PostForm.Get("theme"))
	}
	goBack(w, r, r.PostForm.Get("back"))
	return nil
}

func setPreferenceCookie(w http.ResponseWriter, name, value string) {
	http.SetCookie(w, &http.Cookie{
		Name:     name,
		Value:    value,
		Path:     "/",
		MaxAge:   preferenceMaxAge,
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
	})
}
