package store

import (
	"path"
	"time"

	"github.com/tacho-telemetry/tacho/internal/blob"
)

const (
	rulesDir    = "rules"
	rulesFormat = "tacho.rules/1"
)

// SavedRules is a rules file that was saved through the pages. They are numbered from 1.
type SavedRules struct {
	Text string `json:"text"`
	// Replaces is the id of the rules that the server had been started with then.
	Replaces string    `json:"replaces"`
	At       time.Time `json:"at"`
	Author   string    `json:"author,omitempty"`
}

func rulesPath(n int) string { return path.Join(rulesDir, numberedName(n, ".json")) }

// CreateRules writes number n. It returns fs.ErrExist if that number is taken.
func (s *Store) CreateRules(n int, rules SavedRules) error {
	file := struct {
		Format string `json:"format"`
		SavedRules
	}{Format: rulesFormat, SavedRules: rules}
	return s.blobs.SaveJSON(rulesPath(n), file, blob.Create)
}

// ReadRules returns number n, or fs.ErrNotExist.
func (s *Store) ReadRules(n int) (SavedRules, error) {
	var rules SavedRules
	err := s.blobs.ReadJSON(rulesPath(n), rulesFormat, &rules)
	return rules, err
}
