package store

import (
	"encoding/json"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/perf"
)

// A release that knows only version 2 would score a drive without the rules' own faults.
const (
	claimFormat                   = "tacho.drive/3"
	claimFormatWithoutDefinitions = "tacho.drive/2"
)

// Claim gives an id to one drive, and fixes its header and its rules.
type Claim struct {
	Session tacho.Session `json:"session"`
	Rules   *perf.Rules   `json:"rules"`
}

// SaveClaim writes a claim, and waits until it is durable.
func (s *Store) SaveClaim(claim Claim, mode blob.Mode) error {
	file := struct {
		Format string `json:"format"`
		Claim
	}{Format: claimFormatWithoutDefinitions, Claim: claim}
	if claim.Rules.HasDefinitions() {
		file.Format = claimFormat
	}
	return s.blobs.SaveJSON(sessionPath(claim.Session.ID, claimFile), file, mode)
}

// ReadClaim returns a session's claim.
func (s *Store) ReadClaim(id string) (Claim, error) {
	rel := sessionPath(id, claimFile)
	var file struct {
		Session tacho.Session   `json:"session"`
		Rules   json.RawMessage `json:"rules"`
	}
	if err := s.blobs.ReadJSON(rel, claimFormat, &file); err != nil {
		return Claim{}, err
	}
	rules, err := s.parseRules(file.Rules)
	if err != nil || rules == nil || file.Session.ID != id {
		return Claim{}, blob.Damaged(rel, "it is not this session's")
	}
	return Claim{Session: file.Session, Rules: rules}, nil
}

type parsedRules struct {
	text  string
	rules *perf.Rules
}

// parseRules remembers the rules that it parsed last. Each batch reads its
// session's claim, and most sessions have the same rules.
func (s *Store) parseRules(text []byte) (*perf.Rules, error) {
	last := s.lastRules.Load()
	if last != nil && last.text == string(text) {
		return last.rules, nil
	}
	var rules *perf.Rules
	if err := json.Unmarshal(text, &rules); err != nil {
		return nil, err
	}
	s.lastRules.Store(&parsedRules{text: string(text), rules: rules})
	return rules, nil
}
